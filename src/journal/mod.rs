//! A run's journal: a plan, then facts, one JSON document a line. docs/internals.md specifies the format.

mod fact;
mod graph;
pub mod needs;
mod plan;
mod reader;
mod retention;
mod run;
mod synthesis;
mod task;
pub mod team;
mod text;

use serde::{Deserialize, Serialize};

pub use fact::{Cause, Edits, Ending, Entry, Fact, Outcome, Pause, Redo, Status};
pub use plan::{Access, CONTINUE_PROMPT, CheckPlan, Kind, Piece, Plan, Predecessor, Stage, Synthesis, TaskPlan};
pub use reader::{Reader, Unreadable, read};
pub use retention::{Retention, retention};
pub use run::{Counts, Opening, Projection, Run};
pub use synthesis::Rounds;
pub use task::{Assignee, Phase, Task};
pub use text::{File, LostText, Span, Text};

pub const VERSION: u32 = 2;

#[derive(Deserialize, Serialize)]
struct Header<P> {
    version: u32,
    plan: P,
}

pub fn line(value: &impl Serialize) -> String {
    // These types hold only string keys and finite numbers, so serializing them cannot fail.
    serde_json::to_string(value).unwrap_or_default() + "\n"
}
