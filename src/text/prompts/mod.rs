//! What workers and roles are told.

mod batch;
mod edits;
mod form;
mod synthesis;
pub mod team;

pub use crate::journal::CONTINUE_PROMPT;
pub use batch::{again, continued, conversation, initial, packed};

use form::Form;
use serde_json::Value;

use crate::answer::Problem;
use crate::journal::Cause;

/// Follows what the user types in a worker's session.
pub const STEERING_NOTE: &str = include_str!("../messages/steering.md").trim_ascii_end();
pub const ANSWER_MARK: &str = "TASK ANSWER:";
pub const FAILURE_INSTRUCTION: &str = include_str!("../messages/failure.md");

/// What a worker is told whose answer has this problem.
pub fn correction(problem: &Problem, schema: Option<&Value>) -> String {
    match problem {
        Problem::Misfit(why) => {
            format!("Your answer does not fit: {why}\n{}", schema.map(|it| Form::of(it).request()).unwrap_or_default())
        }
        Problem::Check(report) => edits::check_failed(report),
        Problem::ToolMarkup => include_str!("../messages/markup.md").trim_end().into(),
    }
}

/// The same for a direct request.
pub fn direct_correction(problem: &Problem, schema: Option<&Value>) -> String {
    let reminder = if *problem == Problem::ToolMarkup { "You have no tools. " } else { "" };
    format!("{reminder}{}", correction(problem, schema))
}

/// What an agent is told with its last request, which has no tools.
pub fn last_turn_prompt(cause: &Cause) -> String {
    format!("{cause}\n{}", include_str!("../messages/last-turn.md").trim_end())
}
