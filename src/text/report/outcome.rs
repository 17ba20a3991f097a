//! How a job ended, for the script that ran it and for the user.

use serde::Serialize;
use serde_json::json;
use tsify::Tsify;

use super::{Files, Saved, row};
use crate::journal::{Outcome, Run, Status};
use crate::text::reply::{FailedTask, Reply, RunLine};
use crate::types::shorten;

#[derive(Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct JobOutcome {
    pub json: String,
    pub exit_code: u8,
    pub reply: Reply,
}

pub fn outcome(run: &Run, files: &Files) -> JobOutcome {
    let (counts, not_applied) = (run.counts(), run.not_applied());
    let (results_file, results_error) = files.results.split();
    let (output_file, output_error) = files.output.as_ref().map(Saved::split).unwrap_or_default();
    let synthesis = row::synthesis(run);
    let has_work_left =
        counts.failed + counts.aborted > 0 || synthesis.as_ref().is_some_and(|it| !it.task.is_completed());
    let pause = if let Status::Paused(pause) = &run.status { Some(pause) } else { None };
    let unwritten = output_error.clone().or(results_error.clone());
    let mut object = json!({
        "run": run.plan.id,
        "status": run.status.name(),
        "completed": counts.completed,
        "failed": counts.failed,
        "aborted": counts.aborted,
        "not_applied": not_applied,
        "input_tokens": run.usage.input,
        "cached_tokens": run.usage.cached,
        "output_tokens": run.usage.output,
        "cost": run.cost().and_then(|cost| cost.figure().parse::<f64>().ok()),
        "results_file": results_file,
        "output_file": output_file,
    });
    let remarks = [
        ("reason", pause.map(ToString::to_string)),
        ("currency", run.cost().map(|cost| cost.currency.clone())),
        ("synthesis", synthesis.as_ref().map(|row| row.outcome_name().into())),
        ("results_error", results_error),
        ("output_error", output_error),
    ];
    if let Some(object) = object.as_object_mut() {
        if let Some(all) = run.projection() {
            object.insert("projected_tokens".into(), all.tokens.into());
            object.insert("projected_cost".into(), all.cost.and_then(|cost| cost.figure().parse::<f64>().ok()).into());
        }
        object.extend(remarks.into_iter().filter_map(|(name, text)| Some((name.into(), text?.into()))));
    }
    let failure = row::rows(run).chain(synthesis).find_map(|row| {
        let cause = row.task.ending.as_ref()?.cause.clone().filter(|_| row.outcome() == Some(Outcome::Failed))?;
        Some(FailedTask { item: shorten(&super::label(&run.plan, row.plan), 60), cause })
    });
    JobOutcome {
        json: object.to_string(),
        exit_code: if pause.is_some() { 3 } else { u8::from(has_work_left || not_applied > 0 || unwritten.is_some()) },
        reply: Reply::Ended {
            run: RunLine::of(run),
            failure,
            file: output_file.or(results_file).map(Into::into),
            unwritten,
            can_resume: has_work_left || pause.is_some(),
        },
    }
}
