use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::{Piece, Plan, TaskPlan};
use crate::journal::team::TeamFact;
use crate::types::Millis;
use crate::types::model::{Model, Route, Usage};
use crate::types::price::Price;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Entry {
    pub at: Millis,
    pub fact: Fact,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// A tool call opened the run. Every task that is not completed is queued, or `only` those listed.
    Opened {
        session: String,
        call: String,
        model: Model,
        budget: Option<u64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        only: Option<Vec<usize>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        output_file: Option<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        in_background: bool,
    },
    /// A plan is being written. Its tasks follow, a few to a line, and it counts from `Planned` on.
    Draft(Box<Plan>),
    Tasks(Vec<TaskPlan>),
    Planned,
    /// The call has queued only `items` of its unfinished items, and leaves `rest`.
    Sampled {
        items: usize,
        rest: usize,
    },
    /// The prices of its models from now on.
    Priced(Vec<Price>),
    /// What the next stage is to run for, in the answer whose `Ended` follows.
    Elements(Vec<String>),
    /// The budget of the call that has just opened is the user's setting. The run itself asks for this one, or none.
    Capped {
        asked: Option<u64>,
    },
    /// The user holds the run, or lets it go on.
    Suspended(bool),
    Requeued {
        task: usize,
    },
    /// Something that the lead should hear with the result.
    Noted {
        text: String,
    },
    /// A worker took the task. `message` is the id of the message that carried the task to it.
    Started {
        task: usize,
        agent: String,
        model: Option<Model>,
        message: Option<String>,
    },
    /// A direct request took these tasks. What it spends is recorded for the first, and shared among them.
    Asked(Vec<usize>),
    /// A request by the task's worker or a descendant waited `waited` for admission, then took `took`.
    Spent {
        task: usize,
        usage: Usage,
        waited: Millis,
        took: Millis,
        /// In its response.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tool_calls: Option<u32>,
    },
    /// A worker's last message as it came, where reasoning or words around a JSON value were taken out of it.
    Said {
        task: usize,
        message: String,
    },
    /// An answer in any stage but the last moves the task on to the next, and queues it.
    Ended {
        task: usize,
        ending: Ending,
    },
    /// Its worker or a descendant changed this file of the shared tree, with one of DSH's file tools.
    Touched {
        task: usize,
        path: String,
    },
    /// These files of the shared tree changed, and the tool calls of these tasks may have written them.
    Changed {
        paths: Vec<String>,
        tasks: Vec<usize>,
    },
    /// The task is about to get a worktree.
    CheckedOut {
        task: usize,
    },
    /// Its worktree is gone, and this is what became of its edits.
    Edits {
        task: usize,
        edits: Edits,
    },
    /// The run's check has judged its edits, in its worktree or as merged.
    Checked {
        task: usize,
        has_passed: bool,
    },
    /// Its change goes back to its worker, so it is queued again although it had completed.
    Redo {
        task: usize,
        redo: Redo,
    },
    /// It had completed, but its change keeps failing the check as merged. It has failed, and keeps its answer.
    Rejected {
        task: usize,
        cause: Cause,
    },
    /// Its edits will not land in this call, so the tasks that need them are skipped.
    HeldBack {
        task: usize,
    },
    /// A round of the synthesis: a new task for each group.
    #[serde(rename = "merging")]
    SynthesisRound {
        groups: Vec<Vec<Piece>>,
    },
    /// The provider rejected this task of the synthesis, so these groups take its place. Without any, what it was to merge
    /// is left out.
    SynthesisSplit {
        task: usize,
        groups: Vec<Vec<Piece>>,
    },
    Team(TeamFact),
    Closed {
        status: Status,
    },
    /// The run is about to write its output file, with this content.
    Output {
        sha256: String,
    },
    /// Why the output file could not be written.
    OutputFailed {
        problem: String,
        /// The same as data, in JSON, where the plugin itself refused.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        refusal: Option<String>,
    },
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Ending<T = String> {
    pub outcome: Outcome,
    /// The answer, or as much as an unfinished worker had said.
    pub text: T,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

/// What an isolated task changed. The files are in the user's tree unless they are held back.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize, Tsify)]
pub struct Edits {
    pub files: Vec<String>,
    /// The file that holds the change, while it is not applied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// What a journal of version 1 has in place of `patch`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<String>,
    /// The folder with the files that git ignores.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignored: Option<String>,
    /// Why git could not collect or merge them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The user took them back out, so no resume merges them again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_undone: bool,
}

/// Why a change goes back to its worker.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Redo {
    pub conflicts: Vec<String>,
    /// Its change to those files.
    pub diff: String,
    /// How the check failed on the merged tree.
    pub failure: Option<String>,
}

impl Redo {
    pub fn new(conflicts: Vec<String>, diff: &str, failure: Option<String>) -> Self {
        const LONGEST_DIFF: usize = 40_000;
        let mut chars = diff.chars();
        let mut diff: String = chars.by_ref().take(LONGEST_DIFF).collect();
        diff.extend(chars.next().map(|_| "\n[The rest is cut off.]"));
        Self { conflicts, diff, failure }
    }
}

const LOCKFILES: [&str; 10] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "Pipfile.lock",
];

impl Edits {
    /// The changed files that say what is installed. What a worker installed in its worktree is not merged.
    pub fn lockfiles(&self) -> Vec<String> {
        let is_lockfile =
            |name: &str| LOCKFILES.contains(&name) || (name.starts_with("requirements") && name.ends_with(".txt"));
        self.files.iter().filter(|path| path.rsplit('/').next().is_some_and(is_lockfile)).cloned().collect()
    }

    pub fn is_held_back(&self) -> bool {
        self.patch.is_some() || self.branch.is_some() || self.problem.is_some()
    }

    /// Whether it is a patch that no merge has been tried with.
    pub fn is_unmerged(&self) -> bool {
        self.patch.is_some() && self.conflicts.is_empty() && self.problem.is_none() && !self.is_undone
    }

    pub fn state(&self) -> Option<&'static str> {
        match self {
            Self { problem: Some(_), .. } => Some("error"),
            Self { conflicts, .. } if !conflicts.is_empty() => Some("conflict"),
            Self { is_undone: true, .. } => Some("undone"),
            _ if self.is_held_back() => Some("not_applied"),
            Self { files, .. } => (!files.is_empty()).then_some("applied"),
        }
    }
}

impl Ending {
    pub const ABORTED: Self = Self { outcome: Outcome::Aborted, text: String::new(), cause: None };
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize, Tsify)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Failed,
    Aborted,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Aborted => "aborted",
        }
    }
}

/// Why a task failed.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The provider will not take this worker's conversation, so a new attempt starts without it.
    #[error("{0}")]
    Rejected(String),
    #[error("{0}")]
    Error(String),
    #[error("The worker gave a blank answer.")]
    Blank,
    #[error("The answer was cut off at the output token limit.")]
    TokenLimit,
    #[error("Its answer did not fit output_schema: {0}")]
    Misfit(String),
    #[error("The worker wrote a tool call as text, and gave no answer. Its server may not parse this model's calls.")]
    ToolMarkup,
    #[error("The worker could not do the task: {0}")]
    GaveUp(String),
    #[error("The worker declined the task.")]
    Declined,
    #[error("Timed out after {} s (workerTimeoutMs) while it was still working.", seconds(*.0))]
    Slow(Millis),
    #[error("Timed out after {} s (workerTimeoutMs): the model was silent.", seconds(*.0))]
    Silent(Millis),
    #[error("Timed out after {} s (workerTimeoutMs): the worker never started.", seconds(*.0))]
    NeverStarted(Millis),
    #[error("The worker was stopped in a loop: it made the same {0} call, with the same result, again and again.")]
    Loop(String),
    #[error("The worker was stopped after {0} requests (maxWorkerRequests), before it had finished.")]
    RequestLimit(u64),
    #[error("The worker could not be started: {0}")]
    Unstartable(String),
    #[error("Its edits did not pass the check: {0}")]
    Check(String),
    #[error("Its edits did not pass the check once merged with the others: {0}")]
    MergedCheck(String),
}

impl Cause {
    /// Keeps the report's first line, which names the command, and its end.
    pub fn check(report: &str, is_merged: bool) -> Self {
        const KEPT: usize = 1_200;
        let (head, output) = report.split_once('\n').unwrap_or((report, ""));
        let cut = output.char_indices().rev().nth(KEPT).and_then(|(at, _)| output.get(at..));
        let text = format!("{head}\n{}", cut.map_or(output.into(), |end| format!("…{end}"))).trim_end().into();
        if is_merged { Self::MergedCheck(text) } else { Self::Check(text) }
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Finished,
    Cancelled,
    Paused(Pause),
}

impl Status {
    /// Whether it stops workers at once, rather than at their next request.
    pub fn is_abrupt(&self) -> bool {
        matches!(self, Self::Cancelled | Self::Paused(Pause::Unloaded | Pause::CutOff))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Finished => "finished",
            Self::Cancelled => "cancelled",
            Self::Paused(_) => "paused",
        }
    }
}

/// Why a run stopped short without being cancelled.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Pause {
    #[error("{route} refused the account: {message}")]
    Account { route: Route, message: String },
    #[error("{route} turns every request away: {message}")]
    Route { route: Route, message: String },
    #[error("{route} asks to wait until {}: {message}", humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(*.until)))]
    RetryAfter { route: Route, until: Millis, message: String },
    #[error("The first {count} tasks all failed in the same way. {cause}")]
    FailingAlike { count: usize, cause: Cause },
    #[error("{route} admitted nothing for {} s (outageTimeoutMs): {message}", seconds(*.after))]
    Outage { route: Route, after: Millis, message: String },
    #[error("The budget of {0} tokens is spent.")]
    Budget(u64),
    #[error("The sample is done.")]
    Sample,
    #[error("The elements of for_each have used up maxAgents ({0}).")]
    Agents(usize),
    #[error("The run's journal could not be written: {0}")]
    Storage(String),
    #[error("Other subagents held all of DSH's slots (subagent.maxActiveSubagents) for too long.")]
    HostFull,
    #[error("DSH or the swarm plugin was shut down during the run.")]
    Unloaded,
    #[error("The program that made the call ended or ran out of time first. Use run_in_background for a long run.")]
    CutOff,
    /// Never written: it is what a journal without an end and without a writer means.
    #[error("The run was interrupted by a crash.")]
    Crashed,
}

fn seconds(ms: Millis) -> String {
    match ms % 1000 / 100 {
        0 => format!("{}", ms / 1000),
        tenths => format!("{}.{tenths}", ms / 1000),
    }
}
