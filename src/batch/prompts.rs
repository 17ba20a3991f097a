//! What a batch's worker is told. Whatever all workers share comes first, where the provider can cache it.

use serde_json::Value;

use super::{synthesis, template};
use crate::journal::Run;

/// The task for a worker that has no history.
pub fn whole(run: &Run, index: usize) -> Option<String> {
    let (plan, task) = run.row(index)?;
    if !plan.merges.is_empty() {
        return synthesis::prompt(run, index);
    }
    if let Some(earlier) = plan.continues.as_ref().filter(|_| task.stage == 0) {
        return Some(format!("{}\n\n{}", earlier.briefing, with_schema(run.schema(index), &earlier.prompt)));
    }
    let values = template::values(&run.plan.columns, &plan.item, (task.stage > 0).then_some(&task.previous));
    let objective = run.plan.objective.as_ref().map(|objective| format!("The overall objective: {objective}\n\n"));
    let isolated = run.worktree(index).map(|_| format!("{}\n", include_str!("../tools/text/isolated.md")));
    let task: String =
        isolated.into_iter().chain(objective).chain([template::fill(&run.stage(index)?.template, &values)]).collect();
    Some(with_schema(run.schema(index), &task))
}

/// The task for an agent that exists already.
pub fn continued(run: &Run, index: usize, agent: &str) -> Option<String> {
    match &run.plan.tasks.get(index)?.continues {
        Some(earlier) if earlier.agent == agent && earlier.is_briefed => {
            Some(with_schema(run.schema(index), &earlier.prompt))
        }
        _ => whole(run, index),
    }
}

fn with_schema(schema: Option<&Value>, task: &str) -> String {
    match schema {
        Some(schema) => format!(
            "Your final message must be one JSON value that fits this JSON Schema, and nothing else:\n{schema}\n\n{task}"
        ),
        None => task.into(),
    }
}
