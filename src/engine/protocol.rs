//! All that passes between the engine and its host.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::History;
use crate::edits::shared::Writer;
use crate::edits::{CheckResult, Rebased, Trial};
use crate::journal::{Access, Edits};
use crate::plan::Call;
use crate::types::fault::Failure;
use crate::types::model::{Model, Route, Usage};
use crate::types::{Millis, Question, UserAnswer};

/// Names a run for as long as one call has it open. The host picks it.
#[tsify::declare]
pub type RunHandle = u32;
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
        run: RunHandle,
        control: Control,
    },
    JournalFailed {
        run: RunHandle,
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
        agent: String,
        name: String,
        arguments: String,
    },
    ToolReturned {
        agent: String,
        result: String,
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
    RowsChecked {
        worker: WorkerId,
        fits: Vec<bool>,
    },
    /// `path` is relative to the workspace.
    FileChanged {
        agent: String,
        path: String,
    },
    /// These files of the shared tree changed while `writers` were under way.
    TreeChanged {
        run: RunHandle,
        paths: Vec<String>,
        writers: Vec<Writer>,
    },
    Collected {
        run: RunHandle,
        task: usize,
        edits: Edits,
    },
    Merged {
        run: RunHandle,
        task: usize,
        conflicts: Vec<String>,
        problem: Option<String>,
    },
    Verified {
        worker: WorkerId,
        result: CheckResult,
    },
    Tried {
        run: RunHandle,
        trial: Trial,
    },
    /// Without `rebased` if git could not do it.
    Rebased {
        run: RunHandle,
        task: usize,
        #[serde(default)]
        rebased: Option<Rebased>,
    },
    /// An agent of ours started another, by any tool.
    DescendantCreated {
        agent: String,
        parent: String,
    },
    AgentDisposed {
        agent: String,
    },

    RequestMade {
        ticket: TicketId,
        request: RequestStart,
    },
    /// Sent at the first token, and then at most once per [`PULSE`], with the characters received so far.
    RequestStreaming {
        ticket: TicketId,
        chars: u64,
    },
    RequestEnded {
        ticket: TicketId,
        response: Response,
    },

    CommandMade {
        ticket: TicketId,
        agent: String,
    },
    /// A run's check waits its turn among the commands. It is a worker's, unless it judges merged changes.
    CheckQueued {
        ticket: TicketId,
        #[serde(default)]
        worker: Option<WorkerId>,
    },
    CommandEnded {
        ticket: TicketId,
    },

    /// Answered by [`Effect::Return`]. A role's call needs no `run`.
    TeamCalled {
        ticket: TicketId,
        run: Option<RunHandle>,
        tool: String,
        call: Box<Call>,
    },
    TeamCallStopped {
        run: RunHandle,
        ticket: TicketId,
    },
    UserAnswered {
        run: RunHandle,
        ticket: TicketId,
        answer: UserAnswer,
    },
    /// The user has pressed Resume, or written to a role. `call` describes the lead as it is now.
    UserActed {
        run: RunHandle,
        call: Box<Call>,
        act: UserAct,
    },
    /// The lead has taken a step, and read its mail up to `through` in it.
    LeadStepped {
        run: RunHandle,
        through: Option<usize>,
    },
}

/// With neither field, it only lets a team go on.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize, Tsify)]
pub struct UserAct {
    #[tsify(optional)]
    pub message: Option<UserMessage>,
    /// For the roles whose model has paused the team.
    #[tsify(optional)]
    pub model: Option<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
pub struct UserMessage {
    pub to: String,
    pub text: String,
}

pub const PULSE: Millis = 250;

/// What a user can do to a live run.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Control {
    /// Stops the run, keeping its finished answers. A team is only interrupted.
    Cancel,
    /// The program that made the call is over, in code mode.
    CutOff,
    /// The lead has left the process.
    Unload,
    /// Holds every request and start, with the call still open. Requests in flight finish.
    Suspend,
    Unsuspend,
    StopTask(usize),
    /// Queues again those of these tasks that failed or were aborted.
    Retry(Vec<usize>),
}

#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct RequestStart {
    pub agent: String,
    pub route: Route,
    /// The number of earlier tries.
    pub attempt: u32,
    /// The request's size, where [`super::Engine::needs_size`] asked for it.
    pub bytes: u64,
    /// Whether DSH makes it on the agent's behalf, as when it compacts the context.
    pub is_auxiliary: bool,
}

#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Response {
    pub end: RequestEnd,
    #[serde(default)]
    pub usage: Option<Usage>,
    pub tool_calls: u32,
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
    /// The user wrote to it, so its last message may not be its answer.
    #[serde(default)]
    pub was_steered: bool,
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
        run: RunHandle,
        line: String,
        sync: bool,
    },
    /// Its fold waits in [`super::Engine::take_closed`].
    Closed {
        run: RunHandle,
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
    /// A direct request, which passes the gate as that agent's. Answered by [`Event::WorkerEnded`].
    Request {
        worker: WorkerId,
        agent: String,
        model: Model,
        /// The user's and the model's in turn.
        turns: Vec<String>,
    },
    Stop {
        worker: WorkerId,
    },
    /// Answered by [`Event::Checked`]. Both are JSON text.
    Check {
        worker: WorkerId,
        schema: String,
        json: String,
    },
    /// Answered by [`Event::RowsChecked`].
    CheckRows {
        worker: WorkerId,
        schema: String,
        answers: Vec<String>,
    },
    /// Save a task's edits as a patch and remove its worktree. Answered by [`Event::Collected`].
    Collect {
        run: RunHandle,
        task: usize,
        key: String,
    },
    /// Answered by [`Event::Merged`].
    Merge {
        run: RunHandle,
        task: usize,
        key: String,
    },
    /// Run the check in a task's worktree. Answered by [`Event::Verified`], also after a [`Self::Stop`].
    Verify {
        worker: WorkerId,
        run: RunHandle,
        task: usize,
        key: String,
        command: String,
    },
    /// Take the repository's lock on trials, merge the changes aside, then run `also` and their commands. Answered by
    /// [`Event::Tried`].
    Try {
        run: RunHandle,
        changes: Vec<TrialChange>,
        also: Vec<String>,
    },
    StopTrial {
        run: RunHandle,
    },
    /// Give up the lock that [`Effect::Try`] took.
    Unlock {
        run: RunHandle,
    },
    /// Move a task's change onto the user's files as they are now. Answered by [`Event::Rebased`].
    Rebase {
        run: RunHandle,
        task: usize,
        key: String,
    },
    /// Ends the turn of a descendant that outlives its worker.
    Cancel {
        agent: String,
    },

    /// With `last_turn`, the request goes without tools, and with that message at its end.
    #[serde(rename_all = "camelCase")]
    Admit {
        ticket: TicketId,
        last_turn: Option<String>,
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
        run: RunHandle,
        ticket: TicketId,
        question: Question,
    },
    /// The lead has mail.
    Wake {
        run: RunHandle,
    },
    /// Whether any of a team's roles is at work.
    Busy {
        run: RunHandle,
        busy: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub worker: WorkerId,
    pub run: RunHandle,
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
    /// Whether it needs other tasks, so that its worktree must have their edits.
    pub follows: bool,
    /// For a role: the end of its system prompt.
    #[tsify(optional)]
    pub role: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
pub struct TrialChange {
    pub task: usize,
    pub key: String,
    pub command: String,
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
