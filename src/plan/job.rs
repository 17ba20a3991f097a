//! Job files: the arguments of a batch, kept in the workspace. The host parses and writes their syntax.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tsify::Tsify;

use super::repair::loosely;
use crate::journal::{Run, Stage, TaskPlan};

/// A job's arguments go into the lead's history. Long lists belong in an `items_file`.
pub const MAX_BYTES: usize = 1_000_000;

/// These were for one call in one session.
const NOT_SAVED: [&str; 4] = ["resume_run", "resume_agent_ids", "run_in_background", "sample"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    Json,
    Yaml,
}

impl Syntax {
    pub fn of(file: &str) -> Option<Self> {
        match file.rsplit_once('.')?.1.to_lowercase().as_str() {
            "json" => Some(Self::Json),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }
}

/// A value in a job file.
#[derive(Debug, Deserialize, Tsify)]
pub struct Spot {
    /// Such as `then[0].model`.
    pub path: String,
    /// Of a scalar.
    #[serde(default)]
    pub text: Option<String>,
    pub line: usize,
}

/// The line that a refusal is about. Every refusal names the value or the parameter at fault, since a model must mend
/// the call from it, so this finds the spot that is named most exactly, and among equals the one named first.
pub fn line_of(refusal: &str, spots: &[Spot]) -> Option<usize> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let word_at = |word: &str| {
        let is_whole = |at: &usize| {
            let (before, after) = (refusal.get(..*at), refusal.get(at + word.len()..));
            !before.is_some_and(|it| it.ends_with(is_in_word)) && !after.is_some_and(|it| it.starts_with(is_in_word))
        };
        refusal.match_indices(word).map(|(at, _)| at).find(is_whole)
    };
    let parameter_at = |path: &str| {
        let words = refusal.split(|c| !is_in_word(c));
        word_at(words.filter(|word| !word.is_empty()).find(|word| loosely(word) == loosely(path))?)
    };
    let placeholder = refusal.split_once("uses {{").and_then(|(_, rest)| Some(rest.split_once("}}")?.0));
    let rank = |Spot { path, text, .. }: &Spot| {
        let (key, text) = (path.rsplit('.').next().unwrap_or(path), text.as_deref().unwrap_or_default());
        let quoted = |name: &str| refusal.find(&format!("{name:?}")).filter(|_| !name.is_empty());
        let fills =
            |name: &str| text.split("{{").skip(1).any(|rest| rest.split("}}").next().map(str::trim) == Some(name));
        let is_unfilled = refusal.contains("no {{item}}")
            && loosely(key) == "prompttemplate"
            && !(fills("item") || text.contains("{{result"));
        let clues = [
            quoted(key).filter(|_| refusal.starts_with("Unknown parameter")),
            path.contains(['.', '['])
                .then(|| Some(refusal.len().saturating_sub(word_at(path)? + path.len())))
                .flatten(),
            placeholder.filter(|name| fills(name)).map(|_| 0),
            // The first stage may fill columns instead.
            is_unfilled.then(|| usize::from(path == key && text.contains("{{"))),
            quoted(text),
            parameter_at(path),
            parameter_at(key).filter(|_| key.contains('_')),
            word_at(text).filter(|_| key == "mode"),
        ];
        clues.into_iter().enumerate().find_map(|(rank, at)| Some((rank, at?)))
    };
    spots.iter().filter_map(|spot| Some((rank(spot)?, spot.line))).min().map(|(_, line)| line)
}

/// The arguments that run it again. `None` where the journal does not hold them.
pub fn arguments_of(run: &Run) -> Option<Map<String, Value>> {
    let plan = &run.plan;
    if plan.is_team || (run.rows().next().is_some() && run.rows().all(|(_, task, _)| task.continues.is_some())) {
        return None;
    }
    let mut arguments = parameters_of(run).filter(|_| !plan.arguments.is_empty() || plan.columns.is_empty())?;
    arguments.extend(run.output_file.as_ref().map(|file| ("output_file".into(), file.as_str().into())));
    Some(arguments)
}

/// The run's arguments, without those that were for one call.
pub(super) fn parameters_of(run: &Run) -> Option<Map<String, Value>> {
    let mut arguments = if run.plan.arguments.is_empty() { rebuilt(run)? } else { run.plan.arguments.clone() };
    arguments.retain(|name, _| !NOT_SAVED.contains(&name.as_str()));
    Some(arguments)
}

/// A journal of version 1 has only the plan, which does not name the table that its rows came from.
fn rebuilt(run: &Run) -> Option<Map<String, Value>> {
    let plan = &run.plan;
    let present = |value: Value| -> Map<String, Value> {
        value
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, it)| !it.is_null())
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect()
    };
    let stage = |stage: &Stage| {
        let model = stage.model.as_ref().map(|model| model.route().to_string());
        present(json!({
            "prompt_template": stage.template, "subagent_type": stage.kind.name, "model": model, "output_schema": stage.schema,
        }))
    };
    let item = |task: &TaskPlan| match (task.kind.as_ref().map(|kind| &kind.name), &task.model) {
        (None, None) => json!(task.item),
        (kind, model) => present(
            json!({ "item": task.item, "type": kind, "model": model.as_ref().map(|it| it.route().to_string()) }),
        )
        .into(),
    };
    let (first, later) = plan.stages.split_first()?;
    let items = run.rows().filter(|(_, task, _)| task.continues.is_none()).map(|(_, task, _)| item(task));
    let mut arguments = present(json!({
        "description": plan.description,
        "objective": plan.objective,
        "items": items.collect::<Vec<_>>(),
        "model": run.model.as_ref().filter(|_| !plan.follows_lead).map(|model| model.route().to_string()),
        "then": (!later.is_empty()).then(|| later.iter().map(stage).collect::<Vec<_>>()),
        "synthesize": plan.synthesis.as_ref().map(|_| true),
        "isolation": plan.is_isolated.then_some("worktree"),
        "budget_tokens": run.budget,
    }));
    arguments.extend(stage(first));
    Some(arguments)
}

/// A file name for a job that the user saves without naming one. `attempt` counts from 1.
pub fn file_name(description: &str, attempt: usize) -> String {
    let lowered = description.to_lowercase().chars().take(48).collect::<String>();
    let words: Vec<&str> = lowered.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem = if words.is_empty() { "job".into() } else { words.join("-") };
    if attempt > 1 { format!("{stem}-{attempt}.swarm.yaml") } else { format!("{stem}.swarm.yaml") }
}
