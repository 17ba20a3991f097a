//! What a run is doing at this moment. It is for display only, and is not journalled.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::journal::team::{Role, Team};
use crate::types::shorten;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Starting,
    /// Its request waits at the gate, or is being tried again.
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
    /// The run's check is judging its edits.
    Checking,
    /// It waits for a batch of its own.
    Delegating,
    /// Between two of the above, or in another process.
    Working,
    Stopping,
}

/// The arguments that best say what a tool call is about, best first.
const SUBJECTS: [&str; 7] = ["command", "file_path", "pattern", "query", "url", "path", "description"];

impl Activity {
    pub(super) fn of_tool(name: &str, arguments: &str) -> Self {
        let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
        let subject = SUBJECTS.iter().find_map(|key| arguments.get(key)?.as_str()).unwrap_or_default();
        Self::Tool { name: shorten(name, 40), subject: shorten(subject, 100) }
    }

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
