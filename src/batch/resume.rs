//! The two ways to go on with earlier work: a whole run, or chosen workers.

use super::models::Models;
use super::{Arguments, Call, Refusal, kinds};
use crate::journal::{self, Predecessor, Run, TaskPlan};
use crate::model::Model;

pub fn run(id: &str, journals: &[Vec<u8>], models: &Models, notes: &mut Vec<String>) -> Result<(Run, Model), Refusal> {
    let arguments = models.arguments;
    if !arguments.resume_agent_ids.is_empty() {
        return Err(Refusal::ResumeRunWith("resume_agent_ids"));
    }
    let journal = journals.first().ok_or_else(|| Refusal::UnknownRun(id.into()))?;
    let run = journal::read(journal).map_err(|problem| Refusal::Unreadable { run: id.into(), problem })?;
    refuse_changes(arguments, &run)?;
    if !arguments.items.is_empty() {
        notes.push("Ignored items: the run already has them.".into());
    }
    let model = match &run.model {
        Some(stored) if !run.plan.follows_lead && arguments.model.is_none() => match arguments.reasoning_effort {
            Some(_) => models.on(stored.route())?,
            None => stored.clone(),
        },
        _ => models.choose(None, &run.plan.kind)?,
    };
    Ok((run, model))
}

/// Models often repeat the first call's arguments beside `resume_run`. That is harmless; a change would be dropped.
fn refuse_changes(arguments: &Arguments, run: &Run) -> Result<(), Refusal> {
    let plan = &run.plan;
    let known: std::collections::HashSet<&String> = plan.tasks.iter().map(|task| &task.item).collect();
    if arguments.items.iter().any(|item| !known.contains(&item.item)) {
        Err(Refusal::ResumeRunWith("new items"))
    } else if arguments.prompt_template.as_ref().is_some_and(|template| *template != plan.template) {
        Err(Refusal::ResumeRunWith("another prompt_template"))
    } else if arguments.subagent_type.as_ref().is_some_and(|name| name.to_lowercase() != plan.kind.name) {
        Err(Refusal::ResumeRunWith("another subagent_type"))
    } else {
        Ok(())
    }
}

/// A task for each of `resume_agent_ids`, with the item, kind and model that its worker had.
pub fn workers(journals: &[Vec<u8>], arguments: &Arguments, call: &Call) -> Result<Vec<TaskPlan>, Refusal> {
    let runs: Vec<Run> = journals.iter().filter_map(|journal| journal::read(journal).ok()).collect();
    let continued = |(agent, prompt): (&String, &String)| {
        let (plan, task, state, assignee) = runs
            .iter()
            .flat_map(|run| {
                run.rows().filter_map(|(_, plan, task)| Some((&run.plan, plan, task, task.assignee.as_ref()?)))
            })
            .find(|(.., assignee)| assignee.agent == agent.trim() && assignee.session == call.caller.session)
            .ok_or_else(|| Refusal::UnknownAgent(agent.clone()))?;
        let (agent, kind) = (assignee.agent.clone(), plan.kind_of(task));
        if !kinds::provider_named(&kind.provider, call)?.resumable {
            return Err(Refusal::OneShot { agent, provider: kind.provider.clone() });
        }
        Ok(TaskPlan {
            item: task.item.clone(),
            kind: Some(kind.clone()),
            model: assignee.model.clone(),
            continues: Some(Predecessor {
                agent,
                prompt: prompt.clone(),
                briefing: plan.whole_prompt(task),
                is_briefed: state.requests > 0 || state.is_completed(),
            }),
        })
    };
    arguments.resume_agent_ids.iter().map(continued).collect()
}
