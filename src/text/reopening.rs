//! What a worker is held to, and told, when it is opened again.

use serde::Serialize;
use tsify::Tsify;

use crate::journal::Access;
use crate::types::shorten;

/// The limits that must outlast a run. They end the worker's label, which DSH stores with its session.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Limit {
    Access(Access),
    Refused(&'static str),
}

const ISOLATED: &str = "This agent worked in a worktree of a swarm run, so only that run can open it. \
    Resume the run with resume_run, or start a new batch.";

const TAGS: [(&str, Limit); 3] = [
    (" [isolated]", Limit::Refused(ISOLATED)),
    (" [explore]", Limit::Access(Access::ReadOnly)),
    (" [plain]", Limit::Access(Access::None)),
];

pub fn tagged(label: &str, access: Access, is_isolated: bool) -> String {
    let limit = if is_isolated { Limit::Refused(ISOLATED) } else { Limit::Access(access) };
    let tag = TAGS.iter().find(|(_, tagged)| *tagged == limit).map_or("", |(tag, _)| tag);
    format!("{label}{tag}")
}

/// The limit on an agent that something other than a run opens.
pub fn limit_of(label: &str) -> Option<Limit> {
    TAGS.iter().find(|(tag, _)| label.ends_with(tag)).map(|&(_, limit)| limit)
}

/// The prompt for a task whose earlier worker had used the shell when DSH died.
pub fn with_crash_note(prompt: &str, last_command: &str, has_ended: bool) -> String {
    let command = serde_json::Value::from(shorten(last_command, 300));
    let state = if has_ended { "Nothing that it started is still running" } else { "That may still be running" };
    format!(
        "{prompt}\n\nDSH crashed during an earlier attempt at this task, whose last shell command was {command}. \
         {state}. Check what it has already done before you run it again."
    )
}
