//! What a batch's worker is told. Whatever all workers share comes first, where the provider can cache it.

use serde_json::{Value, json};

use super::{Form, correction, edits, synthesis};
use crate::answer::{Problem, pack};
use crate::journal::{LostText, Run};
use crate::plan::template;
use crate::text::xml;

/// The task for a worker that has no history.
pub fn initial(run: &Run, index: usize) -> Result<String, LostText> {
    let redo = run.tasks.get(index).and_then(|task| task.redo.as_deref());
    let redo = redo.map(|redo| format!("\n\nYou have worked on this task before. {}", edits::redo(redo)));
    Ok(own_task(run, index)? + &redo.unwrap_or_default())
}

fn own_task(run: &Run, index: usize) -> Result<String, LostText> {
    let Some(((plan, task), stage)) = run.row(index).zip(run.stage(index)) else {
        impossible!("a prompt was wanted for task {index}, which is not in the plan");
        return Ok(String::new());
    };
    if let Some(synthesis) = run.plan.synthesis.as_ref().filter(|_| !plan.merges.is_empty()) {
        return synthesis::prompt(run, index, &plan.merges, synthesis);
    }
    if let Some(earlier) = plan.continues.as_ref().filter(|_| task.stage() == 0) {
        return Ok(format!("{}\n\n{}", earlier.briefing, with_schema(run.schema(index), earlier.next_prompt())));
    }
    let isolated = run.worktree(index).filter(|_| !run.is_direct(index));
    let isolated = isolated.map(|_| format!("{}\n", include_str!("../messages/isolated.md")));
    let task = isolated.unwrap_or_default()
        + &objective(run)
        + &edits::briefing(run, index)?
        + &template::fill(&stage.template, &values(run, index)?);
    Ok(with_schema(run.schema(index), &task))
}

/// The turns of a direct request, the user's first and last.
pub fn conversation(run: &Run, index: usize) -> Result<Vec<String>, LostText> {
    let earlier = run.row(index).and_then(|(plan, task)| plan.continues.as_ref().filter(|_| task.stage() == 0));
    Ok(match earlier.filter(|earlier| !earlier.turns.is_empty()) {
        Some(earlier) => [earlier.turns.clone(), vec![with_schema(run.schema(index), earlier.next_prompt())]].concat(),
        None => vec![initial(run, index)?],
    })
}

/// One request for several tasks of one stage. It has the template once, and each row's values.
pub fn packed(run: &Run, tasks: &[usize]) -> Result<String, LostText> {
    let Some((&first, stage)) = tasks.first().and_then(|first| Some((first, run.stage(*first)?))) else {
        impossible!("a prompt was wanted for a pack without a stage");
        return Ok(String::new());
    };
    let form = Form::of(run.schema(first).unwrap_or(&json!({ "type": "string" })));
    let task = without_row_tags(&format!("{}{}The task:\n{}", form.rules, objective(run), stage.template));
    let mut prompt = format!("{}\n{task}\n\n", include_str!("../messages/packed.md"));
    for (place, &index) in tasks.iter().enumerate() {
        let text = match template::used(&stage.template, &values(run, index)?).as_slice() {
            [(_, only)] => only.clone(),
            several => several.iter().map(|(name, text)| format!("{name}: {text}")).collect::<Vec<_>>().join("\n"),
        };
        prompt += &format!("<row id=\"{}\">{}</row>\n", pack::id(place), without_row_tags(&text));
    }
    let (count, first, second, each) = (tasks.len(), pack::id(0), pack::id(1), without_row_tags(&form.outline));
    let all = format!("{{\"{first}\": {each}, \"{second}\": ..., ...}}");
    Ok(prompt + &format!("\nAnswer with one JSON object alone, from each of the {count} ids to its answer:\n{all}"))
}

fn without_row_tags(text: &str) -> String {
    xml::escape_tags(text, |name| name.eq_ignore_ascii_case("row")).into()
}

fn objective(run: &Run) -> String {
    run.plan.objective.as_ref().map(|objective| format!("The overall objective: {objective}\n\n")).unwrap_or_default()
}

fn values(run: &Run, index: usize) -> Result<Vec<(&str, String)>, LostText> {
    let Some((plan, task)) = run.row(index) else { return Ok(Vec::new()) };
    let result = match task.element.as_deref().filter(|_| run.is_at_elements(index)) {
        Some(element) => Some(element.into()),
        None => task.earlier.last().map(|answer| run.load(answer)).transpose()?,
    };
    Ok(template::values(&run.plan.columns, &plan.item, result.as_deref()))
}

/// The task for an agent that exists already.
pub fn continued(run: &Run, index: usize, agent: &str) -> Result<String, LostText> {
    if let Some(redo) = run.tasks.get(index).and_then(|task| task.redo.as_deref()) {
        return Ok(with_schema(run.schema(index), &edits::redo(redo)));
    }
    match run.plan.tasks.get(index).and_then(|plan| plan.continues.as_ref()) {
        Some(earlier) if earlier.agent == agent && earlier.is_briefed => {
            Ok(with_schema(run.schema(index), earlier.next_prompt()))
        }
        _ => initial(run, index),
    }
}

/// A correction for a worker that cannot be continued, so that a new one must be told everything.
pub fn again(task: &str, answer: &str, problem: &Problem, schema: Option<&Value>) -> String {
    format!("{task}\n\nYou answered:\n{answer}\n\n{}", correction(problem, schema))
}

fn with_schema(schema: Option<&Value>, task: &str) -> String {
    schema.map(Form::of).map_or(task.into(), |form| format!("{}{}\n\n{task}", form.rules, form.request()))
}
