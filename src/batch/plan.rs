use std::collections::HashMap;

use super::arguments::Item;
use super::models::Models;
use super::{Arguments, Call, Refusal, kinds, resume, template};
use crate::journal::{Access, Kind, Plan, Run, TaskPlan};
use crate::model::Model;
use crate::report::shorten;
use crate::settings::Settings;

/// A call that passed its own checks.
#[derive(Debug)]
pub struct Prepared {
    pub run: Run,
    pub is_new: bool,
    /// The model of the tasks that name none.
    pub model: Model,
    pub budget: Option<u64>,
    pub notes: Vec<String>,
    pub only: Option<Vec<usize>>,
}

impl Prepared {
    pub fn open_tasks(&self) -> impl Iterator<Item = &TaskPlan> {
        self.run.rows().filter(|(_, _, task)| !task.is_completed()).map(|(_, plan, _)| plan)
    }
}

/// `journals` are the ones that [`Arguments::needs`] asked for.
pub fn prepare(call: &Call, journals: &[Vec<u8>], settings: &Settings) -> Result<Prepared, Refusal> {
    let mut notes = Vec::new();
    let arguments = Arguments::read(call.arguments.clone(), &mut notes)?;
    let models = Models { arguments: &arguments, call, settings };
    let (run, model) = match &arguments.resume_run {
        Some(id) => resume::run(id, journals, &models, &mut notes)?,
        None => new_run(journals, &models, &mut notes)?,
    };
    let asked = arguments.budget_tokens.map(|tokens| tokens.0).or(run.budget);
    let budget = asked.into_iter().chain(settings.budget_tokens.map(|tokens| tokens.0)).min();
    if let Some(cap) = budget.filter(|&cap| asked.is_some_and(|asked| asked > cap)) {
        notes.push(format!("The budgetTokens setting lowered the budget to {cap}."));
    }
    let prepared =
        Prepared { run, is_new: arguments.resume_run.is_none(), model, budget, notes, only: call.only.clone() };
    for task in prepared.open_tasks() {
        let kind = prepared.run.plan.kind_of(task);
        budget.map_or(Ok(()), |_| require_countable(kind, call))?;
        require_in_process(kind, call, kind.access != Access::Full, "their tools cannot be restricted")?;
    }
    Ok(prepared)
}

pub fn require_countable(kind: &Kind, call: &Call) -> Result<(), Refusal> {
    require_in_process(kind, call, true, "their tokens cannot be counted against a budget")
}

fn require_in_process(kind: &Kind, call: &Call, needed: bool, what: &'static str) -> Result<(), Refusal> {
    if !kinds::provider_named(&kind.provider, call)?.in_process && needed {
        return Err(Refusal::OutOfProcess { provider: kind.provider.clone(), what });
    }
    Ok(())
}

fn new_run(journals: &[Vec<u8>], models: &Models, notes: &mut Vec<String>) -> Result<(Run, Model), Refusal> {
    let Models { arguments, call, settings } = *models;
    let description = arguments.description.as_deref().ok_or(Refusal::NoDescription)?;
    let (items, resumed) = (&arguments.items, arguments.resume_agent_ids.len());
    if resumed == 0 && items.len() < 2 {
        return Err(Refusal::TooFewItems(items.len()));
    }
    let limit = settings.max_agents.count();
    if items.len() + resumed > limit {
        return Err(Refusal::TooManyAgents { tasks: items.len() + resumed, limit, room: limit });
    }
    let mut template = String::new();
    if !items.is_empty() {
        template.clone_from(arguments.prompt_template.as_ref().ok_or(Refusal::NoTemplate)?);
        notes.extend(template::check(&template)?);
    }
    refuse_duplicates(items)?;

    let kind = kinds::resolve(arguments.subagent_type.as_deref(), call, settings)?;
    let model = models.choose(None, &kind)?;
    let mut tasks = resume::workers(journals, arguments, call)?;
    for item in items {
        let own_kind = item.r#type.as_deref().map(|name| kinds::resolve(Some(name), call, settings)).transpose()?;
        let task_kind = own_kind.as_ref().unwrap_or(&kind);
        let names_model = [&item.model, &arguments.model, &arguments.reasoning_effort].into_iter().any(Option::is_some);
        require_in_process(task_kind, call, names_model, "their model cannot be chosen")?;
        let may_differ = item.model.is_some() || own_kind.is_some();
        let own_model = may_differ.then(|| models.choose(item.model.as_deref(), task_kind)).transpose()?;
        tasks.push(TaskPlan {
            item: item.item.clone(),
            kind: own_kind,
            model: own_model.filter(|own| item.model.is_some() || *own != model),
            continues: None,
        });
    }
    for task in &mut tasks {
        task.kind.take_if(|own| *own == kind);
    }
    let plan = Plan {
        id: call.new_run.clone(),
        description: shorten(description, 200),
        workspace: call.caller.workspace.clone(),
        created: call.time.clone(),
        template,
        follows_lead: models.follows_lead(&kind),
        kind,
        tasks,
    };
    Ok((Run::new(plan), model))
}

/// One template fills all prompts, so two are equal exactly when their items are.
fn refuse_duplicates(items: &[Item]) -> Result<(), Refusal> {
    let mut seen = HashMap::new();
    for (second, Item { item, .. }) in items.iter().enumerate() {
        if let Some(first) = seen.insert(item, second) {
            return Err(Refusal::Duplicate { first, second, item: shorten(item, 80) });
        }
    }
    Ok(())
}
