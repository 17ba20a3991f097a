//! What a run is doing at this moment. It is for display only, and is not journalled.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::requests::{Request, State as RequestState};
use super::worker::{State, Worker};
use super::{DriveId, Engine, WorkerId};
use crate::gate::Limit;
use crate::model::Route;
use crate::report::shorten;
use crate::team::{Role, Team};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Starting,
    /// Its request waits at the gate, or is being tried again after a refusal.
    WaitingForProvider,
    /// Its request waits for room in the budget, or the run is suspended.
    Held,
    WaitingForCommandSlot,
    /// Its request is sent, and nothing has come back yet.
    Asking,
    Streaming,
    Tool {
        name: String,
        subject: String,
    },
    /// It waits for a batch of its own.
    Delegating,
    /// Between two of the above, or in another process.
    Working,
    Stopping,
}

impl Activity {
    /// A role's status, given what the worker of its open turn is doing.
    pub fn role_status(team: &Team, role: &Role, activity: Option<&Self>) -> &'static str {
        match (role.open_turn, activity) {
            _ if team.is_terminated => "completed",
            (Some(_), None | Some(Self::WaitingForProvider | Self::Held | Self::WaitingForCommandSlot)) => "waiting",
            (Some(_), Some(_)) => "active",
            (None, _) if role.error.is_some() => "error",
            (None, _) => "idle",
        }
    }
}

/// The arguments that best say what a tool call is about, best first.
const SUBJECTS: [&str; 7] = ["command", "file_path", "pattern", "query", "url", "path", "description"];

impl Engine {
    /// Each task of this drive that has a worker, with what that worker is doing.
    pub fn activities(&self, drive: DriveId) -> Vec<(usize, Activity)> {
        let own = self.workers.iter().filter(|(_, worker)| worker.drive == drive);
        own.map(|(id, worker)| (worker.task, self.activity(*id, worker))).collect()
    }

    /// The provider's limits that hold this drive back now.
    pub fn limits(&self, drive: DriveId) -> Vec<(Route, Limit)> {
        let routes = self.drives.get(&drive).into_iter().flat_map(|drive| drive.queues.keys().flatten());
        routes.filter_map(|route| Some((route.clone(), self.gates.get(route)?.limit(self.now)?))).collect()
    }

    fn activity(&self, id: WorkerId, worker: &Worker) -> Activity {
        let of_request = |request: &Request| match request.state {
            RequestState::Held => Activity::Held,
            RequestState::Sent { stream: Some(_), .. } => Activity::Streaming,
            RequestState::Sent { .. } if request.attempt == 0 => Activity::Asking,
            _ => Activity::WaitingForProvider,
        };
        let request = self.requests.values().find(|request| Some(&request.agent) == worker.agent.as_ref());
        match worker.state {
            State::Stopping { .. } => Activity::Stopping,
            _ if !worker.is_under_way => Activity::Starting,
            _ if self.drives.values().any(|drive| drive.parent == Some(id)) => Activity::Delegating,
            _ if self.commands.waiting().any(|owner| owner == id) => Activity::WaitingForCommandSlot,
            _ => request.map(of_request).or_else(|| worker.tool.clone()).unwrap_or(Activity::Working),
        }
    }

    pub(super) fn tool_called(&mut self, id: WorkerId, name: String, arguments: &str) {
        let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
        let subject = SUBJECTS.iter().find_map(|key| arguments.get(key)?.as_str()).unwrap_or_default();
        let tool = Activity::Tool { name: shorten(&name, 40), subject: shorten(subject, 100) };
        self.workers.entry(id).and_modify(|worker| worker.tool = Some(tool));
    }
}
