//! A run's journal: a plan, then facts, one JSON document a line. docs/recovery.md specifies the format.

mod fact;
mod plan;
mod run;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use fact::{Cause, Edits, Ending, Entry, Fact, Outcome, Pause, Status};
pub use plan::{Access, Kind, Piece, Plan, Predecessor, Stage, Synthesis, TaskPlan};
pub use run::{Assignee, Counts, Phase, Run, Task};

pub const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct Header<P> {
    version: u32,
    plan: P,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("its journal is empty: the process ended before the run began")]
    Empty,
    #[error("its journal has format version {0}, which needs a newer dsh-swarm-wasm")]
    Newer(u32),
    #[error("line {line} of its journal is damaged: {error}")]
    Damaged { line: usize, error: serde_json::Error },
}

pub fn header_line(plan: &Plan) -> String {
    line(&Header { version: VERSION, plan })
}

pub fn entry_line(entry: &Entry) -> String {
    line(entry)
}

/// Text that is in a journal exactly if it records this worker's start. Searching for it is far cheaper than folding,
/// and no answer can hold it, since quotes are escaped there.
pub fn started_phrase(agent: &str) -> String {
    format!(r#""agent":{},"model":"#, Value::from(agent))
}

/// Likewise for the tool call that opened a run.
pub fn opened_phrase(session: &str, call: &str) -> String {
    format!(r#""session":{},"call":{}"#, Value::from(session), Value::from(call))
}

pub(crate) fn line(value: &impl Serialize) -> String {
    // These types hold only string keys and finite numbers, so serializing them cannot fail.
    serde_json::to_string(value).unwrap_or_default() + "\n"
}

/// Folds a journal. A last line without its line feed was torn by a crash, and never happened.
pub fn read(journal: &[u8]) -> Result<Run, Unreadable> {
    let mut lines = journal.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    let first = lines.next().ok_or(Unreadable::Empty)?;
    let version = parse::<Header<serde::de::IgnoredAny>>(first, 1)?.version;
    if version > VERSION {
        return Err(Unreadable::Newer(version));
    }
    let mut run = Run::new(parse::<Header<Plan>>(first, 1)?.plan);
    for (text, number) in lines.zip(2..) {
        run.apply(parse(text, number)?);
    }
    Ok(run)
}

fn parse<T: serde::de::DeserializeOwned>(text: &[u8], line: usize) -> Result<T, Unreadable> {
    serde_json::from_slice(text).map_err(|error| Unreadable::Damaged { line, error })
}
