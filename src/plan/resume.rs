//! The two ways to go on with earlier work: a whole run, or chosen workers.

use super::models::Models;
use super::table::Table;
use super::{Arguments, Call, CallError, kinds};
use crate::journal::{LostText, Predecessor, Run, TaskPlan, Unreadable};
use crate::types::model::Model;

/// The stored runs that [`Arguments::needs`] asked for.
pub struct Stored {
    pub runs: Vec<Run>,
    /// What `items_file` holds.
    pub table: Option<Table>,
    /// What a task's worker was told, which one that goes on from it may need to hear again.
    pub prompt_of: fn(&Run, usize) -> Result<String, LostText>,
}

pub fn run(id: &str, stored: &mut Stored, arguments: &Arguments, models: &Models) -> Result<(Run, Model), CallError> {
    if !arguments.resume_agent_ids.is_empty() {
        return Err(CallError::ResumeBoth);
    }
    let run = stored.runs.pop().ok_or_else(|| CallError::UnknownRun(id.into()))?;
    if run.openings.is_empty() && run.tasks.is_empty() {
        return Err(CallError::Unreadable { run: id.into(), problem: Unreadable::Empty });
    } else if !arguments.has_input() {
        refuse_changes(arguments, &run)?;
    }
    let (named, effort) = (arguments.names("model"), arguments.names("reasoning_effort"));
    let model = match &run.model {
        Some(stored) if !run.plan.follows_lead && !named => match effort {
            true => models.on(stored.route())?,
            false => stored.clone(),
        },
        _ => models.choose(None, run.plan.kind().ok_or_else(|| CallError::UnknownRun(id.into()))?)?,
    };
    Ok((run, model))
}

/// Models often repeat the first call's arguments beside `resume_run`. That is harmless; a change would be dropped.
fn refuse_changes(arguments: &Arguments, run: &Run) -> Result<(), CallError> {
    let plan = &run.plan;
    let first = plan.stages.first();
    let changes = [
        ("another prompt_template", differs(arguments.prompt_template.as_ref(), first.map(|stage| &stage.template))),
        (
            "another subagent_type",
            differs(
                arguments.subagent_type.as_ref().map(|name| name.to_lowercase()).as_ref(),
                plan.kind().map(|it| &it.name),
            ),
        ),
        (
            "another output_schema",
            differs(arguments.output_schema.as_ref(), first.and_then(|stage| stage.schema.as_ref())),
        ),
        (
            "other stages",
            !arguments.then.is_empty()
                && !arguments.then.iter().map(|it| &it.prompt_template).eq(plan
                    .stages
                    .iter()
                    .skip(1)
                    .map(|it| &it.template)),
        ),
        (
            "another check",
            arguments.check.is_some()
                && arguments.check.as_deref() != plan.arguments.get("check").and_then(|it| it.as_str()),
        ),
        (
            "another rows_per_request",
            arguments.rows_per_request.is_some_and(|it| it.count() != plan.rows_per_request.unwrap_or(1)),
        ),
        ("isolation that it began without", arguments.isolation.is_some() && !plan.is_isolated),
        ("a synthesis that it began without", arguments.synthesize == Some(true) && plan.synthesis.is_none()),
    ];
    changes
        .into_iter()
        .find(|(_, is_changed)| *is_changed)
        .map_or(Ok(()), |(what, _)| Err(CallError::ResumeRunWith(what)))
}

fn differs<T: PartialEq>(given: Option<&T>, stored: Option<&T>) -> bool {
    given.is_some() && given != stored
}

/// A task for each of `resume_agent_ids`, with the item, kind and model that its worker had.
pub fn workers(
    Stored { runs, prompt_of, .. }: &Stored,
    arguments: &Arguments,
    call: &Call,
) -> Result<Vec<TaskPlan>, CallError> {
    let continued = |(agent, prompt): (&String, &String)| {
        let unknown = || CallError::UnknownAgent(agent.clone());
        let (run, index, plan, task, assignee) = runs
            .iter()
            .flat_map(|run| {
                run.rows().filter_map(move |(at, plan, task)| Some((run, at, plan, task, task.assignee.as_ref()?)))
            })
            .find(|(.., assignee)| assignee.agent == agent.trim() && assignee.session == call.caller.session)
            .ok_or_else(unknown)?;
        let kind = run.kind(index).ok_or_else(unknown)?;
        if !kind.is_direct() && !kinds::provider_named(&kind.provider, call)?.resumable {
            return Err(CallError::OneShot { agent: agent.clone(), provider: kind.provider.clone() });
        }
        let earlier = Predecessor {
            agent: assignee.agent.clone(),
            prompt: prompt.clone(),
            briefing: prompt_of(run, index).unwrap_or_default(),
            turns: if kind.is_direct() { turns(run, index, *prompt_of).unwrap_or_default() } else { Vec::new() },
            is_briefed: task.is_completed() || (task.requests > 0 && task.stage() == 0),
            worktree: run.worktree(index),
            schema: run.schema(index).filter(|_| !task.is_completed()).cloned(),
        };
        let (item, kind, model) = (plan.item.clone(), Some(kind.clone()), assignee.model.clone());
        Ok(TaskPlan { item, kind, model, continues: Some(earlier), ..TaskPlan::default() })
    };
    arguments.resume_agent_ids.iter().map(continued).collect()
}

/// The conversation of a direct request that was answered.
fn turns(run: &Run, index: usize, prompt_of: fn(&Run, usize) -> Result<String, LostText>) -> Option<Vec<String>> {
    let (plan, task) = run.row(index)?;
    let mut turns = match plan.continues.as_ref().filter(|earlier| task.stage() == 0 && !earlier.turns.is_empty()) {
        Some(earlier) => [earlier.turns.clone(), vec![earlier.next_prompt().into()]].concat(),
        None => vec![prompt_of(run, index).ok()?],
    };
    turns.push(run.load(task.answer()?).ok()?.into());
    Some(turns)
}
