//! All that passes between the engine and its host.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::{Control, UserAnswer};
use crate::Millis;
use crate::batch::Call;
use crate::fault::Failure;
use crate::journal::{Access, Edits};
use crate::model::{Model, Route, Usage};
use crate::team::Question;

/// Names one tool call while it drives a run. The host picks it.
#[tsify::declare]
pub type DriveId = u32;
/// Names one attempt at a task. The engine picks it.
#[tsify::declare]
pub type WorkerId = u32;
/// Names one attempt at a model request, one shell command, or one team tool call. The host picks it.
#[tsify::declare]
pub type TicketId = u32;

#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Event {
    /// The deadline has come.
    Timer {},
    Controlled {
        drive: DriveId,
        control: Control,
    },
    JournalFailed {
        drive: DriveId,
        message: String,
    },
    Unloading {},

    Inspected {
        worker: WorkerId,
        history: History,
    },
    /// The worker's agent exists, and may make requests from now on.
    WorkerCreated {
        worker: WorkerId,
        agent: String,
    },
    /// The worker has its prompt, in the message with this id.
    WorkerStarted {
        worker: WorkerId,
        agent: String,
        message: Option<String>,
    },
    StartFailed {
        worker: WorkerId,
        code: Option<String>,
        message: String,
    },
    /// The worker's prompt is in its history.
    WorkerHeard {
        worker: WorkerId,
    },
    /// `arguments` is JSON text, as the model wrote it.
    ToolCalled {
        worker: WorkerId,
        name: String,
        arguments: String,
    },
    /// What the worker has said so far, in case it never reports its end.
    WorkerSaid {
        worker: WorkerId,
        text: String,
    },
    WorkerEnded {
        worker: WorkerId,
        end: WorkerEnd,
    },
    Checked {
        worker: WorkerId,
        problem: Option<String>,
    },
    /// `path` is relative to the workspace.
    FileChanged {
        agent: String,
        path: String,
    },
    Collected {
        drive: DriveId,
        task: usize,
        edits: Edits,
    },
    Merged {
        drive: DriveId,
        task: usize,
        conflicts: Vec<String>,
        problem: Option<String>,
    },
    /// An agent of ours started another, by any tool.
    DescendantCreated {
        agent: String,
        parent: String,
    },
    AgentDisposed {
        agent: String,
    },

    /// `attempt` counts the earlier tries. `bytes` is the request's size, and is measured only under a budget.
    RequestMade {
        ticket: TicketId,
        agent: String,
        route: Route,
        attempt: u32,
        bytes: u64,
    },
    /// Sent at the first token, and then at most once per [`PULSE`], with the characters received so far.
    RequestStreaming {
        ticket: TicketId,
        chars: u64,
    },
    RequestEnded {
        ticket: TicketId,
        end: RequestEnd,
        usage: Option<Usage>,
    },

    CommandMade {
        ticket: TicketId,
        agent: String,
    },
    CommandEnded {
        ticket: TicketId,
    },

    /// Answered by [`Effect::Return`]. A role's call needs no `drive`.
    TeamCalled {
        ticket: TicketId,
        drive: Option<DriveId>,
        tool: String,
        call: Box<Call>,
    },
    TeamCallStopped {
        drive: DriveId,
        ticket: TicketId,
    },
    UserAnswered {
        drive: DriveId,
        ticket: TicketId,
        answer: UserAnswer,
    },
    /// The lead has taken a step, and read its mail up to `through` in it.
    LeadStepped {
        drive: DriveId,
        through: Option<usize>,
    },
}

pub const PULSE: Millis = 250;

/// What DSH has kept of a worker, from the message that gave it its task onward.
#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum History {
    Gone,
    WithoutTask,
    Unfinished,
    /// Its last turn ended normally, with this text.
    Answered(String),
}

#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct WorkerEnd {
    pub stop_reason: String,
    /// The text of its last message.
    pub answer: String,
    /// The last text that it produced at all, whole or not.
    pub partial: String,
    #[serde(default)]
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum RequestEnd {
    Served,
    Aborted,
    Failed(Failure),
}

/// Each effect is a call to the injected callback of that name.
#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    /// Always comes before the effects that depend on what it records. An answer is worth a sync to the disk.
    Append {
        drive: DriveId,
        line: String,
        sync: bool,
    },
    /// The run is closed, and its journal has all that there is to report.
    Reply {
        drive: DriveId,
    },
    SetTimer {
        at: Option<Millis>,
    },

    /// Answered by [`Event::Inspected`].
    Inspect {
        worker: WorkerId,
        agent: String,
        message: Option<String>,
    },
    Start(Start),
    Stop {
        worker: WorkerId,
    },
    /// Answered by [`Event::Checked`]. Both are JSON text.
    Check {
        worker: WorkerId,
        schema: String,
        json: String,
    },
    /// Save a task's edits as a patch and remove its worktree. Answered by [`Event::Collected`].
    Collect {
        drive: DriveId,
        task: usize,
        key: String,
    },
    /// Answered by [`Event::Merged`].
    Merge {
        drive: DriveId,
        task: usize,
        key: String,
    },
    /// Ends the turn of a descendant that outlives its worker.
    Cancel {
        agent: String,
    },

    Admit {
        ticket: TicketId,
    },
    /// Close this request's connection and end it as failed.
    Cut {
        ticket: TicketId,
        message: String,
    },
    Judge {
        ticket: TicketId,
        verdict: Verdict,
    },

    Return {
        ticket: TicketId,
        text: String,
    },
    /// Answered by [`Event::UserAnswered`].
    Ask {
        drive: DriveId,
        ticket: TicketId,
        question: Question,
    },
    /// The lead has mail.
    Wake {
        drive: DriveId,
    },
    /// Whether any of a team's roles is at work.
    Busy {
        drive: DriveId,
        busy: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub worker: WorkerId,
    pub drive: DriveId,
    pub task: usize,
    pub provider: String,
    pub label: String,
    /// Absent where the agent is only to be created, with no request to the model.
    #[tsify(optional)]
    pub prompt: Option<String>,
    /// The agent to continue, where it is not a new one.
    #[tsify(optional)]
    pub agent: Option<String>,
    /// Absent for a provider outside this process.
    #[tsify(optional)]
    pub model: Option<Model>,
    pub access: Access,
    /// The key of the worktree that it works in.
    #[tsify(optional)]
    pub worktree: Option<String>,
    /// For a role: the end of its system prompt.
    #[tsify(optional)]
    pub role: Option<String>,
}

/// What to do about a failed request.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Retry,
    GiveUp,
    /// DSH may know a mend, such as compacting the context.
    LeaveToHost,
}
