//! Judges a worker's last message: it is an answer, a failure, or a reason to ask again.

mod echo;
mod json;
mod literal;
mod markup;
pub mod pack;
mod reasoning;

use serde_json::Value;

use crate::journal::{Access, Cause, Run};
use crate::plan::field;
use crate::types::shorten;
pub use echo::TEXT_BLANK;
pub use reasoning::without_reasoning;

const FAILURE_MARK: &str = "TASK FAILED";

/// What a worker was asked for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expected<'a> {
    pub schema: Option<&'a Value>,
    /// The path to an array that it must hold, for the next stage's `for_each`.
    pub array: Option<&'a [String]>,
    pub has_tools: bool,
    /// Whether it was told how to report a failure. From any other worker those words are an answer.
    pub may_give_up: bool,
}

impl<'a> Expected<'a> {
    pub fn of(run: &'a Run, task: usize) -> Self {
        let has_tools = run.kind(task).is_some_and(|kind| kind.access != Access::None);
        Self {
            schema: run.schema(task),
            array: run.fan_out(task),
            has_tools,
            may_give_up: has_tools && run.team.is_none(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Judgement {
    /// Under a schema this is the text of one JSON value, which has yet to be validated.
    Answer(String),
    Failed(Cause),
    AskAgain(Problem),
}

/// What is wrong with a message that the worker can correct.
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    /// It is not one JSON value that fits the schema.
    Misfit(String),
    ToolMarkup,
    /// Its edits fail the run's check, with this report.
    Check(String),
}

impl Problem {
    pub fn misfit(why: &str) -> Self {
        Self::Misfit(shorten(why, 1_000))
    }

    /// Why the task fails, once the worker has been asked often enough.
    pub fn cause(self) -> Cause {
        match self {
            Self::Misfit(why) => Cause::Misfit(why),
            Self::ToolMarkup => Cause::ToolMarkup,
            Self::Check(report) => Cause::check(&report, false),
        }
    }
}

pub fn judge(message: &str, expected: Expected) -> Judgement {
    let text = without_reasoning(message);
    if text.trim().is_empty() {
        return Judgement::Failed(Cause::Blank);
    }
    if let Some(reason) = reason_for_failure(&text).filter(|_| expected.may_give_up) {
        return Judgement::Failed(Cause::GaveUp(shorten(reason, 300)));
    }
    let could_be_bare_call = expected.has_tools && expected.schema.is_none();
    if markup::is_tagged_call(&text) || (could_be_bare_call && markup::is_bare_call(&text)) {
        return Judgement::AskAgain(Problem::ToolMarkup);
    }
    match expected.schema.map(|schema| json::only_value(&text, schema)) {
        None => Judgement::Answer(text),
        Some(Ok(json)) if expected.schema.is_some_and(|schema| echo::is_echo(json, schema)) => {
            Judgement::AskAgain(Problem::misfit("it repeats the schema or the form, and does not fill it in."))
        }
        Some(Ok(json)) => match expected.array.filter(|path| field::elements_at(json, path).is_none()) {
            Some(path) => {
                let why = format!("/{} must be an array, an empty one if there is nothing.", path.join("/"));
                Judgement::AskAgain(Problem::misfit(&why))
            }
            None => Judgement::Answer(json.into()),
        },
        Some(Err(why)) => Judgement::AskAgain(Problem::misfit(&why)),
    }
}

/// The first line after the mark, which models like to set in bold or as a heading.
fn reason_for_failure(text: &str) -> Option<&str> {
    let is_decoration = |c: char| c.is_whitespace() || "*_#`\"".contains(c);
    let (mark, rest) = text.trim_start_matches(is_decoration).split_at_checked(FAILURE_MARK.len())?;
    let reason = match rest.trim_start_matches(['*', '_', '`', ' ']).strip_prefix([':', '：']) {
        Some(reason) if mark.eq_ignore_ascii_case(FAILURE_MARK) => reason,
        None if mark == FAILURE_MARK && !rest.trim_start_matches(' ').starts_with(char::is_alphanumeric) => rest,
        _ => return None,
    };
    let reason = reason.trim_start_matches(|c: char| c.is_whitespace() || "*-–—".contains(c));
    Some(reason.lines().next().unwrap_or("it gave no reason."))
}
