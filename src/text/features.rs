//! What a DSH release lacks, and what that costs the user.

use serde::Deserialize;
use tsify::Tsify;

#[derive(Clone, Copy, Debug, Deserialize, thiserror::Error, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Missing {
    #[error("It lacks a service or the subagent API that the plugin needs, so the plugin is off.")]
    Subagents,
    #[error("It cannot deny a worker's tool calls, so the plugin is off.")]
    ToolGuard,
    #[error("It cannot hide tools, so explore and plain workers see tools that they are not allowed to call.")]
    ToolFilter,
    #[error(
        "It cannot take a worker out of code mode, so explore workers do not start in that mode. Use coder workers there."
    )]
    NativeTools,
    #[error("It cannot give a worker a folder of its own, so isolated workers do not start. Leave out isolation.")]
    WorkerFolder,
    #[error(
        "Its sandbox does not follow a worker into a worktree, so isolated workers do not start under workspace-write. Update DSH, or leave out isolation."
    )]
    WorkerSandbox,
    #[error("It cannot read stored sessions, so a resumed task starts afresh.")]
    History,
    #[error(
        "It does not show a live session's log, so /swarm on does not last, and a lead is not told of a run that crashed."
    )]
    SessionLog,
    #[error("It has no file service, so items_file, items_glob, output_file and isolation are refused.")]
    Files,
    #[error("It has no job service, so DSH's job tools cannot read or stop a background run.")]
    Jobs,
    #[error("It cannot ask the user, so a batch or team that needs an answer gets none.")]
    Questions,
}

/// A paragraph for `/swarm` or the terminal, unless nothing is missing.
pub fn report(missing: &[Missing]) -> Option<String> {
    let lines: String = missing.iter().map(|feature| format!("\n- {feature}")).collect();
    (!missing.is_empty()).then(|| format!("This release of DSH limits the swarm plugin:{lines}"))
}
