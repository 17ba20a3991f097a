//! What the host must see to between the planning of a call and its start.

use serde::Serialize;
use tsify::Tsify;

use super::{Call, CallError, Output, Prepared};
use crate::types::settings::Settings;
use crate::types::{Question, UserAnswer};

const YES: &str = "Start";
const NO: &str = "Do not start";

#[derive(Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Preflight {
    /// In order. The user is asked last, so that a yes is never followed by an error.
    pub checks: Vec<Check>,
    #[tsify(optional)]
    pub output: Option<Output>,
    pub in_background: bool,
}

#[derive(Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Check {
    /// The output file may be written.
    Output {},
    /// The workspace is in a git repository, and the session may write to it.
    Repository {},
    /// Answered by [`require_consent`].
    Consent { question: Question, tasks: usize },
}

pub fn preflight(prepared: &Prepared, call: &Call, settings: &Settings) -> Preflight {
    let run = &prepared.run;
    let output = prepared.output_file.clone().map(|path| Output::of(run, path));
    let mut checks: Vec<Check> = output.iter().map(|_| Check::Output {}).collect();
    if run.rows().any(|(index, ..)| run.worktree(index).is_some()) {
        checks.push(Check::Repository {});
    }
    let tasks = prepared.open_tasks().count();
    if prepared.is_new && call.caller.depth == 0 && tasks > settings.confirm_above.count() {
        let text = format!(
            "Start {tasks} workers for “{}”? Each is a subagent that spends tokens of its own. {}",
            run.plan.description,
            prepared.budget.map_or("The run has no budget.".into(), |n| format!("The run pauses at {n} tokens.")),
        );
        checks.push(Check::Consent { question: Question::with_labels(text, [YES, NO]), tasks });
    }
    Preflight { checks, output, in_background: prepared.in_background }
}

/// A large run starts only on the user's yes, or where there is no user to ask.
pub fn require_consent(tasks: usize, answer: UserAnswer) -> Result<(), CallError> {
    let words = match answer {
        UserAnswer::Nobody => return Ok(()),
        UserAnswer::Given(choice) if choice == YES => return Ok(()),
        UserAnswer::Given(words) if words != NO => format!(" They wrote: {words}"),
        UserAnswer::Given(_) | UserAnswer::Cancelled => String::new(),
    };
    Err(CallError::Declined { tasks, words })
}
