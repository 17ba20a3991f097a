use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::answer::without_reasoning;
use crate::text::prompts::ANSWER_MARK;

/// What DSH has kept of a worker, from the message that gave it its task onward.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum History {
    Gone,
    WithoutTask,
    Unfinished,
    /// It has given this answer.
    Answered(String),
}

/// An event of a worker's session.
#[derive(Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum LogEntry {
    /// The id of a message to it.
    Heard(String),
    /// The user typed a message in its session.
    UserWrote,
    /// A message of its own that called a tool.
    Worked,
    /// One that called none.
    Said(String),
    /// With DSH's reason.
    TurnEnded(String),
}

impl History {
    /// `task` is the id of the message that carried its task.
    ///
    /// What a worker says in reply to the user is not its answer, unless it marks it as that. The reply lasts until the
    /// turn ends, or until a worker that has yet to answer goes back to its tools.
    pub fn of(log: &[LogEntry], task: Option<&str>) -> Self {
        let start = log.iter().position(|entry| matches!(entry, LogEntry::Heard(id) if Some(id.as_str()) == task));
        let Some(since) = start.and_then(|start| log.get(start..)) else { return Self::WithoutTask };
        // The answer that stands, and the one that will if its step proves to have ended well.
        let (mut answer, mut latest, mut is_replying) = (None, None, false);
        for entry in since {
            match entry {
                LogEntry::UserWrote => (answer, is_replying) = (latest.take().or(answer), true),
                LogEntry::Said(text) => latest = marked_answer(text).or((!is_replying).then(|| text.clone())),
                LogEntry::TurnEnded(reason) => {
                    let is_cut = reason == "max-tokens" && latest.is_none();
                    answer = latest.take().filter(|_| reason == "completed").or(answer.filter(|_| !is_cut));
                    is_replying = false;
                }
                LogEntry::Worked if answer.is_none() => (latest, is_replying) = (None, false),
                LogEntry::Heard(_) | LogEntry::Worked if !is_replying => (answer, latest) = (None, None),
                LogEntry::Heard(_) | LogEntry::Worked => {}
            }
        }
        answer.map_or(Self::Unfinished, Self::Answered)
    }
}

pub(super) fn marked_answer(message: &str) -> Option<String> {
    without_reasoning(message).trim_start().strip_prefix(ANSWER_MARK).map(|answer| answer.trim_start().into())
}
