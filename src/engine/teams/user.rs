//! What the user does to a team without its lead: write to a role, stop one, and resume after a pause.

use super::TeamRuntime;
use crate::engine::{UserAct, UserMessage};
use crate::journal::team::{Role, Stopper, TeamFact, TurnKind};
use crate::plan::Call;
use crate::plan::team::{RoleModel, role_model};

impl TeamRuntime<'_> {
    /// The team may have ended while the message was on its way.
    pub fn user_acted(&mut self, call: Call, UserAct { message, model }: UserAct) {
        if self.team().is_none_or(|team| team.is_terminated) {
            return;
        }
        if let Some(model) = model {
            self.switch_blocked_roles(&model, &call);
        }
        self.lift_pause(call);
        if let Some(UserMessage { to, text }) = message {
            self.record(TeamFact::UserWrote { to, content: text });
        }
    }

    /// A model that has gone since the page listed it changes nothing, so the team pauses again as it did.
    fn switch_blocked_roles(&mut self, model: &str, call: &Call) {
        let (Some(run), Some(team)) = (self.runs.get(self.id), self.team()) else { return };
        // A team that has just been loaded has blocked no route yet.
        let is_blocked =
            |role: &&Role| run.is_blocked(&role.model.route()) || (team.pause.is_none() && role.open_turn.is_some());
        let chosen = |role: &Role| {
            let asked = RoleModel { provider: None, model: Some(model.into()) };
            Some((role.name.clone(), role_model(Some(asked), &role.name, call, &self.cx.settings).ok()?))
        };
        for (role, model) in team.present_roles().filter(is_blocked).filter_map(chosen).collect::<Vec<_>>() {
            self.switch(role, model, false);
        }
    }

    /// The role then takes what the user has written to it meanwhile, or else rests until its next message.
    pub fn user_stopped(&mut self, task: usize) {
        let is_stopping = self.workers.of_run(self.id).any(|(_, worker)| worker.task == task && worker.is_stopping());
        let Some(team) = self.team().filter(|_| !is_stopping) else { return };
        let Some(role) = team.role_of(task).filter(|role| role.open_turn == Some(task)) else { return };
        let Some(turn) = team.turns.get(task) else { return };
        let is_awaited = self.live.waits.iter().any(|wait| wait.awaits_reply_to(&turn.messages));
        let is_news = turn.kind == TurnKind::Mail && !is_awaited;
        let (name, rests) = (role.name.clone(), team.turn_due(role) != Some(TurnKind::User));
        if is_news {
            self.tell_lead(format!("The user stopped {name} before it replied. Do not restart that work unasked."));
        }
        if rests {
            self.record(TeamFact::Parked { role: name });
        }
        self.stop_turn(task, Stopper::User);
    }
}
