//! Live teams. A team's run stays open for as long as its lead is loaded, whether or not a role is at work.

mod calls;
mod chat;
mod runtime;
mod user;
mod waits;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tsify::Tsify;

use super::context::Context;
use super::runs::Runs;
use super::workers::Workers;
use super::{Activity, Effect, RunHandle, TicketId};
use crate::journal::team::TeamFact;
use crate::journal::{Fact, Pause};
use crate::plan::Call;
use crate::plan::team::{Code, Command, Error, Request};
use crate::types::Map;
use runtime::{LiveTeam, TeamRuntime};

/// What the lead's own log says about a team that is opened again.
#[derive(Debug, Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct LeadRecord {
    pub read_through: usize,
    #[serde(default)]
    pub lost_call: Option<String>,
}

/// The team that a lead's call is for.
#[derive(Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Addressed {
    pub swarm_id: String,
    /// Whether the call makes the team if there is none, and needs the model catalog.
    pub spawns: bool,
}

/// `None` for a call that is wrong in itself, which needs no team to be refused.
pub fn addressed(tool: &str, arguments: Value) -> Option<Addressed> {
    let Request { swarm_id, command } = Request::read(tool, arguments).ok()?;
    Some(Addressed { swarm_id, spawns: matches!(command, Command::SwarmSpawn { .. }) })
}

pub(super) struct ToolCall {
    pub ticket: TicketId,
    pub tool: String,
    pub call: Call,
    /// Set where a role makes it.
    pub turn: Option<usize>,
    /// What the team's roles are doing.
    pub activities: Vec<(usize, Activity)>,
}

#[derive(Default)]
pub(super) struct Teams {
    live: Map<RunHandle, LiveTeam>,
}

impl Teams {
    /// `lead` is absent for a new team.
    pub fn open(&mut self, cx: &mut Context, runs: &mut Runs, id: RunHandle, lead: Option<LeadRecord>) {
        self.live.insert(id, LiveTeam::default());
        if let Some(LeadRecord { read_through, lost_call }) = lead {
            runs.record(cx, id, Fact::Team(TeamFact::Resumed { read_through, lost_call }));
        }
    }

    /// Does nothing if the run is no team, or has closed.
    pub fn with(
        &mut self,
        cx: &mut Context,
        runs: &mut Runs,
        workers: &mut Workers,
        id: RunHandle,
        action: impl FnOnce(&mut TeamRuntime),
    ) {
        if let Some(live) = self.live.get_mut(&id) {
            action(&mut TeamRuntime { id, live, cx, runs, workers });
        }
    }

    pub fn called(
        &mut self,
        cx: &mut Context,
        runs: &mut Runs,
        workers: &mut Workers,
        team: Option<RunHandle>,
        mut call: ToolCall,
    ) {
        let error = match (Request::read(&call.tool, call.call.arguments.take()), team) {
            (Ok(Request { command, .. }), Some(id)) if self.live.contains_key(&id) => {
                return self.with(cx, runs, workers, id, |team| team.called(command, call));
            }
            (Ok(_), Some(_)) => Error::unavailable("The team was unloaded. Call again."),
            (Ok(Request { swarm_id, .. }), None) => {
                Error::new(Code::NotFound, format!("There is no team {swarm_id:?}. swarm_spawn creates one."))
            }
            (Err(error), _) => error,
        };
        cx.emit(Effect::Return { ticket: call.ticket, text: error.text() });
    }

    pub fn poll(&mut self, cx: &mut Context, runs: &mut Runs, workers: &mut Workers) {
        for (&id, live) in &mut self.live {
            TeamRuntime { id, live, cx, runs, workers }.poll();
        }
    }

    pub fn close(&mut self, cx: &mut Context, runs: &mut Runs, workers: &mut Workers, id: RunHandle) {
        self.with(cx, runs, workers, id, |team| team.abandon(None));
        self.live.shift_remove(&id);
    }
}

fn paused(pause: &Pause) -> Error {
    Error::unavailable(format!(
        "The team is paused. {pause} No message is lost: its turns go on with your next swarm_send_to or \
         swarm_next_turn, or when the user presses Resume, once the cause has passed. Tell the user."
    ))
}
