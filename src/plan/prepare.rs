use indexmap::IndexMap;
use serde_json::Value;

use super::arguments::Item;
use super::error::NoIsolation;
use super::items;
use super::models::Models;
use super::template::Sources;
use super::{Arguments, Call, CallError, Stored, field, kinds, new_input, resume, template};
use crate::journal::{Access, Kind, Plan, Run, Stage, Synthesis, TaskPlan};
use crate::plan::Format;
use crate::types::bounded::UNBOUNDED;
use crate::types::model::Model;
use crate::types::price::Price;
use crate::types::settings::Settings;
use crate::types::shorten;

const MAX_STAGES: usize = 9;
/// What one worker of the synthesis gets, in characters: half its context at a token a character, within these bounds.
const SYNTHESIS_LOAD: std::ops::RangeInclusive<usize> = 1_000..=120_000;

/// A call that passed its own checks.
#[derive(Debug)]
pub struct Prepared {
    pub run: Run,
    pub is_new: bool,
    /// The model of the tasks that name none.
    pub model: Model,
    pub budget: Option<u64>,
    /// What the budget would be without the user's setting.
    pub asked_budget: Option<u64>,
    pub output_file: Option<String>,
    pub notes: Vec<String>,
    pub only: Option<Vec<usize>>,
    /// For a sample: how many unfinished items it leaves.
    pub rest: Option<usize>,
    /// The file or glob that gave the items of this call.
    pub source: Option<String>,
    pub in_background: bool,
}

impl Prepared {
    pub fn open_tasks(&self) -> impl Iterator<Item = &TaskPlan> {
        self.run.rows().filter(|(_, _, task)| !task.is_completed()).map(|(_, plan, _)| plan)
    }

    /// The tasks that this call queues at once. Elements of `for_each` are left out, since they count as they start.
    pub fn first_tasks(&self) -> impl Iterator<Item = usize> {
        let is_chosen = |index: &usize| self.only.as_ref().is_none_or(|only| only.binary_search(index).is_ok());
        let open = self.run.rows().filter(|(.., task)| !task.is_completed() && task.element.is_none());
        open.map(|(index, ..)| index).filter(is_chosen)
    }

    /// Narrows the call to this many of its items, spread evenly. With no more items than that, it is no sample.
    pub fn take_sample(&mut self, count: usize) {
        let all = self.first_tasks().count();
        let can_start = |index: &usize| self.run.needs(*index).iter().all(|need| self.run.has_landed(*need));
        let open: Vec<usize> = self.first_tasks().filter(can_start).collect();
        if count < all {
            let count = count.min(open.len());
            let middle = |part: usize| ((2 * part + 1) as u64 * open.len() as u64 / (2 * count) as u64) as usize;
            self.only = Some((0..count).filter_map(|part| open.get(middle(part)).copied()).collect());
            self.rest = Some(all - count);
        }
    }

    /// Each model that the run may use, once.
    pub fn models(&self) -> Vec<&Model> {
        let plan = &self.run.plan;
        let own = plan.stages.iter().flat_map(|it| &it.model).chain(plan.tasks.iter().flat_map(|it| &it.model));
        let by_route: IndexMap<_, _> = [&self.model].into_iter().chain(own).map(|it| (it.route(), it)).collect();
        by_route.into_values().collect()
    }

    pub fn prices(&self, settings: &Settings) -> Vec<Price> {
        let models = self.models().into_iter().filter(|_| self.run.team.is_none());
        models.filter_map(|model| Price::of(&settings.prices, model).cloned()).collect()
    }

    /// Every kind of worker that the run may yet start.
    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        let plan = &self.run.plan;
        let first = self.open_tasks().filter_map(|task| task.kind.as_ref().or(plan.kind()));
        let later = plan.stages.iter().skip(1).map(|stage| &stage.kind);
        first.chain(later).chain(plan.synthesis.iter().map(|synthesis| &synthesis.kind))
    }
}

/// `notes` are those of reading the arguments.
pub fn prepare(
    arguments: &Arguments,
    mut notes: Vec<String>,
    call: &Call,
    mut stored: Stored,
    settings: &Settings,
) -> Result<Prepared, CallError> {
    let models =
        Models { named: arguments.model.as_deref(), effort: arguments.reasoning_effort.as_deref(), call, settings };
    let (run, model) = match &arguments.resume_run {
        Some(id) => {
            let (mut run, model) = resume::run(id, &mut stored, arguments, &models)?;
            if arguments.has_input() {
                let (plan, _) = new_plan(&mut stored, arguments, &models, Some(model.clone()), &mut notes)?;
                let named = (arguments.names("model") || arguments.names("reasoning_effort")).then_some(&model);
                new_input::apply(&mut run, plan, named, &mut notes)?;
            }
            (run, model)
        }
        None => {
            let (plan, model) = new_plan(&mut stored, arguments, &models, None, &mut notes)?;
            (Run::new(plan), model)
        }
    };
    let asked =
        arguments.budget_tokens.map(|tokens| tokens.0).or(run.asked_budget).filter(|&tokens| tokens < UNBOUNDED);
    let budget = asked.into_iter().chain(settings.budget_tokens.map(|tokens| tokens.0)).min();
    if let Some(cap) = budget.filter(|&cap| asked.is_some_and(|asked| asked > cap)) {
        notes.push(format!("The budgetTokens setting lowered the budget to {cap}."));
    }
    let output_file = arguments.output_file.clone().or(run.output_file.clone());
    if let Some(name) = output_file.as_ref().filter(|name| Format::of(name).is_none()) {
        return Err(CallError::OutputFormat(name.clone()));
    }
    let is_new = arguments.resume_run.is_none();
    // A worker's batch must end within the worker's life, so only a lead's can go to the background. A job's
    // result would wake the lead's model there.
    let in_background = arguments.run_in_background && call.caller.depth == 0 && !call.is_job;
    let source = arguments.items_file.clone().or(arguments.items_glob.clone());
    let mut only = call.only.clone();
    only.iter_mut().for_each(|only| only.sort_unstable());
    let mut prepared = Prepared {
        run,
        is_new,
        model,
        budget,
        asked_budget: asked,
        output_file,
        notes,
        only,
        rest: None,
        source,
        in_background,
    };
    if let Some(count) = arguments.sample {
        prepared.take_sample(count.count());
    }
    for kind in prepared.kinds() {
        budget.map_or(Ok(()), |_| require_countable(kind, call))?;
        require_in_process(kind, call, kind.access != Access::Full, "their tools cannot be restricted")?;
    }
    if prepared.run.plan.is_isolated {
        check_isolation(&prepared, call)?;
    }
    Ok(prepared)
}

fn check_isolation(prepared: &Prepared, call: &Call) -> Result<(), CallError> {
    if call.caller.depth > 0 {
        return Err(CallError::Isolation(NoIsolation::NotTheLead));
    } else if prepared.run.has_for_each() {
        return Err(CallError::Isolation(NoIsolation::SharedByElements));
    } else if prepared.open_tasks().any(|task| task.continues.as_ref().is_some_and(|it| it.worktree.is_none())) {
        return Err(CallError::Isolation(NoIsolation::BeganShared));
    }
    for kind in prepared.kinds().filter(|kind| !kind.is_direct()) {
        let provider = kinds::provider_named(&kind.provider, call)?;
        if !provider.resumable || provider.forks {
            return Err(CallError::Isolation(NoIsolation::FixedFolder(provider.name.clone())));
        }
    }
    Ok(())
}

pub fn require_countable(kind: &Kind, call: &Call) -> Result<(), CallError> {
    require_in_process(kind, call, true, "their tokens cannot be counted against a budget")
}

fn require_in_process(kind: &Kind, call: &Call, needed: bool, what: &'static str) -> Result<(), CallError> {
    if needed && !kind.is_direct() && !kinds::provider_named(&kind.provider, call)?.in_process {
        return Err(CallError::OutOfProcess { provider: kind.provider.clone(), what });
    }
    Ok(())
}

/// A plan with one stage and no tasks yet.
pub(super) fn blank(description: &str, first: Stage, call: &Call) -> Plan {
    Plan {
        id: call.new_run.clone(),
        description: shorten(description, 200),
        workspace: call.caller.workspace.clone(),
        created: call.time.clone(),
        is_team: false,
        is_isolated: false,
        check: None,
        objective: None,
        columns: Vec::new(),
        stages: vec![first],
        follows_lead: false,
        rows_per_request: None,
        synthesis: None,
        tasks: Vec::new(),
        arguments: serde_json::Map::new(),
        is_job: call.is_job,
    }
}

/// `model` is given for a run that has one already.
fn new_plan(
    stored: &mut Stored,
    arguments: &Arguments,
    models: &Models,
    model: Option<Model>,
    notes: &mut Vec<String>,
) -> Result<(Plan, Model), CallError> {
    let Models { call, settings, .. } = *models;
    let description = arguments.description.as_deref().ok_or(CallError::NoDescription)?;
    let mut items = items::gather(arguments, call, stored.table.take(), settings, notes)?;
    let (count, resumed, limit) = (items.list.len(), arguments.resume_agent_ids.len(), arguments.max_items(settings));
    let is_inline = arguments.items_file.is_none() && arguments.items_glob.is_none();
    if is_inline && resumed == 0 && count < 2 && model.is_none() {
        return Err(CallError::TooFewItems(count));
    } else if count + resumed > limit {
        return Err(CallError::TooManyAgents { tasks: count + resumed, limit, room: limit });
    } else if arguments.then.len() >= MAX_STAGES {
        return Err(CallError::TooManyStages(MAX_STAGES - 1));
    }

    let texts: Vec<&str> = items.list.iter().map(|it| it.item.as_str()).collect();
    let mut check = |template: &str, previous: Option<&mut Option<Value>>, for_each: Option<&[String]>| match count
        + resumed
    {
        // An empty file may not even have columns.
        0 => Ok(()),
        _ => template::check(template, Sources { columns: &items.columns, items: &texts, previous, for_each }, notes),
    };
    let template = arguments.prompt_template.as_deref().or(items.template);
    if count > 0 || !is_inline {
        check(template.ok_or(CallError::NoTemplate)?, None, None)?;
    }
    let kind = kinds::resolve(arguments.subagent_type.as_deref(), call, settings)?;
    let model = model.map_or_else(|| models.choose(None, &kind), Ok)?;
    let first = Stage {
        template: template.unwrap_or_default().into(),
        kind,
        model: None,
        schema: arguments.output_schema.clone(),
        for_each: None,
    };
    let mut plan = blank(description, first.clone(), call);
    plan.tasks = resume::workers(stored, arguments, call)?;

    for stage in &arguments.then {
        let for_each = stage.for_each.as_deref().map(|name| array_path(name, &mut plan.stages)).transpose()?;
        check(&stage.prompt_template, plan.stages.last_mut().map(|before| &mut before.schema), for_each.as_deref())?;
        let kind = kinds::resolve(
            stage.subagent_type.as_ref().or(arguments.subagent_type.as_ref()).map(String::as_str),
            call,
            settings,
        )?;
        let model = own_model(stage.model.as_deref(), &kind, &model, models)?;
        plan.stages.push(Stage {
            template: stage.prompt_template.clone(),
            kind,
            model,
            schema: stage.output_schema.clone(),
            for_each,
        });
    }
    if arguments.synthesize.unwrap_or(settings.enable_synthesis) {
        let load = models.context(&model).map_or(usize::MAX, |tokens| tokens / 2);
        let load = load.clamp(*SYNTHESIS_LOAD.start(), *SYNTHESIS_LOAD.end());
        let piece = settings.worker_output_cap.count().min(load / 3);
        plan.synthesis = Some(Synthesis { kind: kinds::resolve(Some("plain"), call, settings)?, piece, load });
    }
    plan.tasks.extend(tasks(&mut items.list, &first.kind, &model, models)?);
    plan.tasks.iter_mut().for_each(|task| _ = task.kind.take_if(|own| *own == first.kind));
    (plan.objective, plan.follows_lead) = (arguments.objective.clone(), models.follows_lead(&first.kind));
    (plan.columns, plan.is_isolated) = (items.columns, arguments.isolation.is_some());
    super::after::link(&mut plan.tasks, &items.list)?;
    if plan.stages.iter().any(|it| it.for_each.is_some()) && plan.tasks.iter().any(|task| !task.after.is_empty()) {
        return Err(CallError::ForEachAfter);
    }
    super::check::add(&mut plan, arguments, stored, call)?;
    plan.arguments = arguments.given.clone();
    plan.rows_per_request = arguments.rows_per_request.map(|rows| rows.count()).filter(|rows| *rows > 1);
    let mut kinds = plan.stages.iter().map(|stage| &stage.kind).chain(plan.tasks.iter().flat_map(|task| &task.kind));
    if plan.rows_per_request.is_some() && !kinds.any(Kind::is_direct) {
        return Err(CallError::NothingToPack);
    }
    Ok((plan, model))
}

fn array_path(name: &str, before: &mut [Stage]) -> Result<Vec<String>, CallError> {
    if before.iter().any(|stage| stage.for_each.is_some()) {
        return Err(CallError::SecondForEach);
    }
    let path = before.last_mut().and_then(|stage| field::for_each(name, &mut stage.schema));
    path.ok_or_else(|| CallError::NoArray(name.into()))
}

/// Takes each text out of its item, since a table may be large.
fn tasks(items: &mut [Item], run_kind: &Kind, run_model: &Model, models: &Models) -> Result<Vec<TaskPlan>, CallError> {
    let mut tasks = Vec::new();
    for item in items {
        let kind =
            item.r#type.as_deref().map(|name| kinds::resolve(Some(name), models.call, models.settings)).transpose()?;
        let is_like_the_run = kind.is_none() && item.model.is_none() && !tasks.is_empty();
        let model = match is_like_the_run {
            true => None,
            false => own_model(item.model.as_deref(), kind.as_ref().unwrap_or(run_kind), run_model, models)?,
        };
        tasks.push(TaskPlan { item: std::mem::take(&mut item.item), kind, model, ..TaskPlan::default() });
    }
    Ok(tasks)
}

/// The model of an item or stage, unless it is simply the run's.
fn own_model(named: Option<&str>, kind: &Kind, run_model: &Model, models: &Models) -> Result<Option<Model>, CallError> {
    let is_chosen = named.or(models.named).or(models.effort).is_some();
    require_in_process(kind, models.call, is_chosen, "their model cannot be chosen")?;
    Ok(Some(models.choose(named, kind)?).filter(|own| named.is_some() || own != run_model))
}
