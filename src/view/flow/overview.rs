//! What surrounds the swimlanes: the roles, the totals, and what the team has noted down.

use serde::Serialize;
use tsify::Tsify;

use super::Flow;
use crate::engine::Activity;
use crate::journal::team::{Topology, memory};
use crate::journal::{Cause, Pause};
use crate::types::Millis;
use crate::view::Holder;

#[derive(Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Overview<'a> {
    pub name: &'a str,
    #[tsify(type = "'working' | 'paused' | 'idle' | 'stored' | 'terminated'")]
    pub standing: &'static str,
    #[tsify(type = "[Coded, string] | null")]
    pub pause: Option<(&'a Pause, String)>,
    /// It is stored with turns that were under way.
    pub is_cut_off: bool,
    /// Another process has it, so it can be watched but not controlled.
    pub is_elsewhere: bool,
    #[tsify(type = "'parent-child' | 'peer' | 'mixed'")]
    pub topology: Topology,
    pub roles: Vec<RoleView<'a>>,
    pub tokens: u64,
    /// The newest question that is still open.
    pub question: Option<&'a str>,
    pub visible: usize,
    pub total: usize,
    /// The times of the first and the last visible message.
    pub span: Option<(Millis, Millis)>,
    pub height: u32,
}

#[derive(Debug, Serialize, Tsify)]
pub struct RoleView<'a> {
    pub name: &'a str,
    #[tsify(type = "'active' | 'waiting' | 'idle' | 'error' | 'completed'")]
    pub status: &'static str,
    #[tsify(type = "[Coded, string] | null")]
    pub error: Option<(&'a Cause, String)>,
    #[tsify(type = "string | { tool: { name: string; subject: string } } | null")]
    pub doing: Option<&'a Activity>,
    /// The task of the turn that it is taking.
    #[tsify(type = "number | null")]
    pub turn: Option<usize>,
    /// How many messages wait for it.
    pub queued: usize,
    pub model: &'a str,
    pub tokens: u64,
    pub agent: Option<&'a str>,
}

#[derive(Debug, Default, Serialize, Tsify)]
pub struct Notes<'a> {
    pub context: Vec<Note<'a>>,
    pub memory: Vec<Note<'a>>,
}

#[derive(Debug, Serialize, Tsify)]
pub struct Note<'a> {
    pub key: String,
    pub text: String,
    pub by: Option<&'a str>,
    pub tags: &'a [String],
}

impl<'a> Flow<'a> {
    pub fn overview(self) -> Overview<'a> {
        let Self { progress, team } = self;
        let layout = progress.history.layout.borrow();
        let is_held = progress.holder != Holder::Nobody && !team.is_terminated;
        let pause = team.pause.as_ref().filter(|_| !team.is_terminated);
        let mut roles = Vec::new();
        for &index in team.names.values() {
            let Some(role) = team.roles.get(index) else { continue };
            let doing = role.open_turn.and_then(|turn| progress.tracks.get(turn)?.doing.as_ref());
            let doing = doing.map(|(activity, _)| activity);
            roles.push(RoleView {
                name: &role.name,
                status: Activity::role_status(team, role, doing),
                error: role.error.as_ref().map(|cause| (cause, cause.to_string())),
                doing,
                turn: role.open_turn.filter(|_| is_held),
                queued: role.inbox.len(),
                model: &role.model.model,
                tokens: progress.history.tokens.get(index).copied().unwrap_or(0),
                agent: role.agent.as_deref(),
            });
        }
        Overview {
            name: &progress.run.plan.description,
            standing: match progress.holder {
                _ if team.is_terminated => "terminated",
                Holder::Nobody => "stored",
                _ if pause.is_some() => "paused",
                _ if progress.is_live() => "working",
                _ => "idle",
            },
            pause: pause.map(|pause| (pause, pause.to_string())),
            is_cut_off: progress.holder == Holder::Nobody && !team.is_terminated && !team.is_quiet(),
            is_elsewhere: progress.holder == Holder::Elsewhere,
            topology: team.topology,
            roles,
            tokens: progress.run.usage.total(),
            question: team.open_question().filter(|_| is_held).map(|asked| asked.question.question.as_str()),
            visible: layout.cards,
            total: progress.history.cards,
            span: layout.span,
            height: layout.height,
        }
    }

    pub fn notes(self) -> Notes<'a> {
        let mut notes = Notes::default();
        for (key, value) in &self.team.context {
            let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
            notes.context.push(Note { key: key.clone(), text, by: None, tags: &[] });
        }
        for (index, it) in self.team.memories.iter().enumerate() {
            notes.memory.push(Note { key: memory::id(index), text: it.text.clone(), by: Some(&it.by), tags: &it.tags });
        }
        notes
    }
}
