use serde::{Deserialize, Serialize};
use tsify::Tsify;

/// What DSH has kept of a worker, from the message that gave it its task onward.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum History {
    Gone,
    WithoutTask,
    Unfinished,
    /// Its last turn ended normally, with this text.
    Answered(String),
}

/// An event of a worker's session.
#[derive(Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum LogEntry {
    /// The id of a message to it.
    Heard(String),
    Said(String),
    /// With DSH's reason.
    TurnEnded(String),
}

impl History {
    /// `task` is the id of the message that carried its task.
    pub fn of(log: &[LogEntry], task: Option<&str>) -> Self {
        let start = log.iter().position(|entry| matches!(entry, LogEntry::Heard(id) if Some(id.as_str()) == task));
        let Some(since) = start.and_then(|start| log.get(start..)) else { return Self::WithoutTask };
        match since.iter().rfind(|entry| !matches!(entry, LogEntry::Said(_))) {
            Some(LogEntry::TurnEnded(reason)) if reason == "completed" => {
                let mut said =
                    since.iter().filter_map(|it| if let LogEntry::Said(text) = it { Some(text) } else { None });
                Self::Answered(said.next_back().cloned().unwrap_or_default())
            }
            _ => Self::Unfinished,
        }
    }
}
