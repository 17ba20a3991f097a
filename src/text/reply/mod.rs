//! What `/swarm` tells the user. A reply is data, and each language has a file that words it. No model is meant to
//! read these.

mod chinese;
mod english;

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::journal::{self, Cause, Run, Status};
use crate::types::settings::Settings;
use crate::types::{Language, Millis, shorten};

#[derive(Debug, Deserialize, Serialize, Tsify)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Reply {
    ModeOn,
    ModeOff,
    TaskStarted,
    Status {
        is_on: bool,
        runs: Vec<RunEntry>,
        total: usize,
        folder: String,
        bytes: u64,
    },

    JobStarted,
    /// In a terminal or a log, once the run has its id.
    Opened {
        run: String,
    },
    Progress {
        total: usize,
        done: usize,
        failed: usize,
        running: usize,
        waiting: usize,
        tokens: u64,
        #[tsify(optional)]
        left: Option<Millis>,
    },
    Stopping,
    StoppedBeforeStart,
    Ended {
        run: RunLine,
        #[tsify(optional)]
        failure: Option<FailedTask>,
        #[tsify(optional)]
        file: Option<String>,
        /// Why a file is missing.
        #[tsify(optional)]
        unwritten: Option<String>,
        can_resume: bool,
    },
    /// `cause` is the tool's refusal, or why the file cannot be read.
    Mistake {
        file: String,
        #[tsify(optional)]
        line: Option<usize>,
        cause: String,
    },
    /// `text` is that of the line. `cause` is the YAML parser's, and would only puzzle the author of JSON.
    BadSyntax {
        file: String,
        line: usize,
        text: String,
        #[tsify(optional)]
        cause: Option<String>,
    },
    NoJobFile {
        file: String,
        cwd: String,
    },
    JobTooLarge {
        file: String,
    },
    NotAJob {
        file: String,
        line: usize,
    },
    BarePlaceholder {
        file: String,
        line: usize,
    },

    UnknownRun {
        run: String,
    },
    RunElsewhere {
        run: String,
        workspace: String,
        folder: String,
        here: String,
    },

    Saved {
        run: String,
        file: String,
    },
    Unsavable {
        run: String,
    },
    FileExists {
        file: String,
    },
    OutsideWorkspace {
        file: String,
    },
    ReadOnly,

    /// `others` changed in the shared tree by other means than workers' file tools. `whole` has a diff that is cut.
    Diff {
        run: String,
        patch: String,
        #[tsify(optional)]
        whole: Option<String>,
        others: Vec<String>,
    },
    /// `patch` has what was removed. There is none if there was nothing to undo.
    Undone {
        files: usize,
        #[tsify(optional)]
        patch: Option<String>,
        others: Vec<String>,
    },
    UndoOverlaps {
        files: Vec<String>,
    },
    /// `marked` did not merge cleanly.
    Applied {
        files: usize,
        marked: Vec<String>,
    },
    NothingToApply {
        run: String,
        index: usize,
    },
    Unwritable {
        files: Vec<String>,
    },
    NoSuchTask {
        run: String,
        index: usize,
        rows: usize,
    },
    StillRunning {
        run: String,
    },

    Cleaned {
        removed: usize,
        bytes: u64,
        days: u32,
        unapplied: usize,
    },
}

#[derive(Debug, Deserialize, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum RunEntry {
    Run(RunLine),
    Unreadable { id: String, problem: String },
}

#[derive(Debug, Deserialize, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct RunLine {
    pub id: String,
    pub description: String,
    #[tsify(type = "unknown")]
    pub status: Status,
    pub completed: usize,
    pub failed: usize,
    pub aborted: usize,
    pub open: usize,
    pub not_applied: usize,
}

#[derive(Debug, Deserialize, Serialize, Tsify)]
pub struct FailedTask {
    pub item: String,
    #[tsify(type = "unknown")]
    pub cause: Cause,
}

impl RunLine {
    pub fn of(run: &Run) -> Self {
        let counts = run.counts();
        Self {
            id: run.plan.id.clone(),
            description: shorten(&run.plan.description, 60),
            status: run.status.clone(),
            completed: counts.completed,
            failed: counts.failed,
            aborted: counts.aborted,
            open: counts.open,
            not_applied: run.not_applied(),
        }
    }
}

/// Words a cause or a pause, which it gets as JSON, as the cards do. A terminal has none, and names settings by their keys.
pub type Explain<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Reply {
    pub fn text(&self, settings: &Settings, language: Language, explain: Explain) -> String {
        let swarm = format!("/{}", settings.command_name.as_deref().unwrap_or("swarm"));
        let translated = if language == Language::Chinese { chinese::word(self, &swarm, explain) } else { None };
        translated.unwrap_or_else(|| english::word(self, &swarm, explain))
    }
}

impl RunLine {
    fn reason(&self, explain: Explain) -> String {
        let Status::Paused(pause) = &self.status else { return String::new() };
        format!(" {}", shorten(&explain(&journal::line(pause)).unwrap_or_else(|| pause.to_string()), 400))
    }
}

impl FailedTask {
    fn reason(&self, explain: Explain) -> String {
        shorten(&explain(&journal::line(&self.cause)).unwrap_or_else(|| self.cause.to_string()), 300)
    }
}

/// As a command takes it.
fn argument(file: &str) -> String {
    if file.contains(char::is_whitespace) { format!("\"{file}\"") } else { file.into() }
}

/// With one decimal, and `k`, `M` or `G` between the `gap` and the `unit`.
fn scaled(amount: u64, gap: &str, unit: &str) -> String {
    let steps = [(1_000_000_000, "G"), (1_000_000, "M"), (1000, "k")];
    match steps.into_iter().find(|(size, _)| amount >= *size) {
        Some((size, prefix)) => format!("{}.{}{gap}{prefix}{unit}", amount / size, amount % size * 10 / size),
        None => format!("{amount}{gap}{unit}"),
    }
}

fn size(bytes: u64) -> String {
    scaled(bytes, " ", "B")
}
