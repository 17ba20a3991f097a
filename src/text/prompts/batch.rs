//! What a batch's worker is told. Whatever all workers share comes first, where the provider can cache it.

use serde_json::Value;

use super::{CONTINUE_PROMPT, correction, synthesis};
use crate::answer::Problem;
use crate::journal::{LostText, Predecessor, Run};
use crate::plan::template;

/// The task for a worker that has no history.
pub fn initial(run: &Run, index: usize) -> Result<String, LostText> {
    let Some(((plan, task), stage)) = run.row(index).zip(run.stage(index)) else {
        impossible!("a prompt was wanted for task {index}, which is not in the plan");
        return Ok(String::new());
    };
    if let Some(synthesis) = run.plan.synthesis.as_ref().filter(|_| !plan.merges.is_empty()) {
        return synthesis::prompt(run, index, &plan.merges, synthesis);
    }
    if let Some(earlier) = plan.continues.as_ref().filter(|_| task.stage() == 0) {
        return Ok(format!("{}\n\n{}", earlier.briefing, with_schema(run.schema(index), next_prompt(earlier))));
    }
    let result = task.earlier.last().map(|answer| run.load(answer)).transpose()?;
    let values = template::values(&run.plan.columns, &plan.item, result.as_deref());
    let objective = run.plan.objective.as_ref().map(|objective| format!("The overall objective: {objective}\n\n"));
    let isolated = run.worktree(index).map(|_| format!("{}\n", include_str!("../messages/isolated.md")));
    let task: String =
        isolated.into_iter().chain(objective).chain([template::fill(&stage.template, &values)]).collect();
    Ok(with_schema(run.schema(index), &task))
}

/// The task for an agent that exists already.
pub fn continued(run: &Run, index: usize, agent: &str) -> Result<String, LostText> {
    match run.plan.tasks.get(index).and_then(|plan| plan.continues.as_ref()) {
        Some(earlier) if earlier.agent == agent && earlier.is_briefed => {
            Ok(with_schema(run.schema(index), next_prompt(earlier)))
        }
        _ => initial(run, index),
    }
}

/// A correction for a worker that cannot be continued, so that a new one must be told everything.
pub fn again(task: &str, answer: &str, problem: &Problem) -> String {
    format!("{task}\n\nYou answered:\n{answer}\n\n{}", correction(problem))
}

fn next_prompt(earlier: &Predecessor) -> &str {
    if earlier.prompt.is_empty() { CONTINUE_PROMPT } else { &earlier.prompt }
}

fn with_schema(schema: Option<&Value>, task: &str) -> String {
    match schema {
        Some(schema) => format!(
            "Your final message must be one JSON value that fits this JSON Schema, and nothing else:\n{schema}\n\n{task}"
        ),
        None => task.into(),
    }
}
