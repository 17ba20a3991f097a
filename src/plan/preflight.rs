//! What the host must see to between the planning of a call and its start.

use indexmap::IndexSet;
use serde::Serialize;
use tsify::Tsify;

use super::{Call, CallError, Output, Prepared, consent};
use crate::edits::CheckResult;
use crate::types::Question;
use crate::types::settings::Settings;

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
    /// The lead may run these commands.
    Commands(Vec<String>),
    /// This command is run on the files as they are. Answered by [`judge_baseline`].
    Baseline(String),
    /// Answered by [`super::require_consent`].
    Consent { question: Question },
}

pub fn preflight(prepared: &Prepared, call: &Call, settings: &Settings) -> Preflight {
    let run = &prepared.run;
    let output = prepared.output_file.clone().map(|path| Output::of(run, path));
    let mut checks: Vec<Check> = output.iter().map(|_| Check::Output {}).collect();
    if run.rows().any(|(index, ..)| run.worktree(index).is_some()) {
        checks.push(Check::Repository {});
    }
    let unlanded =
        run.rows().map(|(index, ..)| index).filter(|index| run.judges_final_tree() || !run.has_landed(*index));
    let commands: IndexSet<&str> = unlanded.filter_map(|index| run.check_command(index)).collect();
    if let Some(check) = run.plan.check.as_ref().filter(|_| !commands.is_empty()) {
        checks.push(Check::Commands(commands.into_iter().map(String::from).collect()));
        let is_resume = !prepared.is_new || run.plan.tasks.iter().any(|task| task.continues.is_some());
        checks.extend((!check.is_per_item && !is_resume).then(|| Check::Baseline(check.command.clone())));
    }
    checks.extend(consent::question(prepared, call, settings).map(|question| Check::Consent { question }));
    Preflight { checks, output, in_background: prepared.in_background }
}

/// A check that fails before any edit could judge no task, but it can still judge what a whole graph builds.
pub fn judge_baseline(prepared: &mut Prepared, result: CheckResult) -> Result<(), CallError> {
    let is_graph = !prepared.run.heights().is_empty();
    match (result, &mut prepared.run.plan.check) {
        (CheckResult::Passed, _) => {}
        (CheckResult::Error(problem), _) => return Err(CallError::BrokenCheck(problem)),
        (CheckResult::Failed { .. }, Some(check)) if is_graph => {
            check.is_final_only = true;
            let note = "check failed before any edit, so it judges only the final tree, once every task has completed.";
            prepared.notes.push(note.into());
        }
        (CheckResult::Failed { report, .. }, _) => return Err(CallError::FailingCheck(report)),
    }
    Ok(())
}
