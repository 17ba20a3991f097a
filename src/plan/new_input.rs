//! A new input for an old run. An item keeps its work if its prompts, its schemas and its model are as they were.

use std::hash::Hash;

use indexmap::IndexMap;

use super::{CallError, template};
use crate::journal::{Plan, Run, Stage, TaskPlan, needs};
use crate::types::model::Model;

/// `named` is the run's model, if the call chose one. Otherwise answers stand, whichever model the lead has now.
pub(super) fn apply(
    run: &mut Run,
    mut plan: Plan,
    named: Option<&Model>,
    notes: &mut Vec<String>,
) -> Result<(), CallError> {
    if plan.tasks.is_empty() {
        return Err(CallError::EmptyInput);
    }
    let old = &run.plan;
    let items = run.rows().filter(|(_, task, _)| task.origin.is_none());
    let (continued, items): (Vec<_>, Vec<_>) =
        items.map(|(at, task, _)| (at, task)).partition(|it| it.1.continues.is_some());
    let before = continued.len() + items.len();
    if is_same_job(old, &plan) {
        let usable = items.into_iter().filter(|(at, _)| named.is_none_or(|model| has_model(run, *at, model)));
        pair(old, usable.collect(), &mut plan);
        plan.tasks.iter_mut().flat_map(|task| &mut task.after).for_each(|need| *need += continued.len());
        plan.tasks.splice(..0, continued.into_iter().map(|(at, task)| TaskPlan { keeps: Some(at), ..task.clone() }));
        unpair_dependents(run, &mut plan.tasks);
    }
    let stays = |index: usize| plan.tasks.get(index).is_some_and(|task| task.keeps == Some(index));
    if run.rows().any(|(index, _, task)| (task.has_worktree || task.edits.is_some()) && !stays(index)) {
        return Err(CallError::EditsMoved);
    }
    let (kept, now) = (plan.tasks.iter().filter(|task| task.keeps.is_some()).count(), plan.tasks.len());
    notes.push(format!(
        "Of the {now} items, {kept} are unchanged and keep their work, and {} are new or changed. {} earlier ones have \
         left the run.",
        now - kept,
        before - kept
    ));
    let is_as_it_was = |(new, old): (&TaskPlan, &TaskPlan)| (&new.item, &new.id) == (&old.item, &old.id);
    let has_same_items = before == now && (0..now).all(stays) && plan.tasks.iter().zip(&old.tasks).all(is_as_it_was);
    let has_same_form = plan.stages == old.stages && plan.synthesis == old.synthesis && plan.columns == old.columns;
    if let Some((check, old)) = plan.check.as_mut().zip(old.check.as_ref()) {
        check.is_final_only = old.is_final_only && check.command == old.command;
    }
    if !(has_same_items && has_same_form && plan.rows_per_request == old.rows_per_request && plan.check == old.check) {
        (plan.id, plan.created, plan.is_job) = (old.id.clone(), old.created.clone(), old.is_job);
        plan.follows_lead &= old.follows_lead || named.is_some();
        run.replan(plan);
    }
    Ok(())
}

/// A task is shown the answers of those that it needs, so it changes with them.
fn unpair_dependents(run: &Run, tasks: &mut [TaskPlan]) {
    for index in needs::in_order(tasks) {
        let Some((task, old)) = tasks.get(index).and_then(|task| Some((task, task.keeps?))) else { continue };
        let kept = task.after.iter().map(|need| tasks.get(*need)?.keeps);
        if !kept.eq(run.needs(old).iter().copied().map(Some)) {
            tasks.get_mut(index).into_iter().for_each(|task| task.keeps = None);
        }
    }
}

/// Whether the two differ in nothing but their items and templates.
fn is_same_job(old: &Plan, new: &Plan) -> bool {
    let rest = |stage: &Stage| Stage { template: String::new(), ..stage.clone() };
    old.objective == new.objective
        && old.is_isolated == new.is_isolated
        && old.stages.iter().map(rest).eq(new.stages.iter().map(rest))
}

/// Whether its work so far was done as the run's new model would do it.
fn has_model(run: &Run, index: usize, model: &Model) -> bool {
    let Some((plan, task)) = run.row(index) else { return false };
    let has_own = run.stage(index).is_some_and(|it| it.model.is_some()) || (task.stage() == 0 && plan.model.is_some());
    let used = task.assignee.as_ref().filter(|_| !has_own).and_then(|it| it.model.as_ref()).or(run.model.as_ref());
    used.is_some_and(|used| used.route() == model.route() && used.reasoning_effort == model.reasoning_effort)
}

/// Sets `keeps`. Filling the templates is slow, so it is left for the items that cheaper tests have not paired.
fn pair(old: &Plan, mut free: Vec<(usize, &TaskPlan)>, new: &mut Plan) {
    let Plan { tasks, stages, columns, .. } = new;
    let choices =
        |task: &TaskPlan| (task.kind.as_ref().map(|it| it.name.clone()), task.model.as_ref().map(Model::route));
    if old.stages == *stages && old.columns == *columns {
        free.retain(|&(at, old)| match tasks.get_mut(at) {
            Some(task) if task.item == old.item && choices(task) == choices(old) => task.keeps.replace(at).is_some(),
            _ => true,
        });
        let key = |task: &TaskPlan| (task.item.clone(), choices(task));
        free = pair_by(free, tasks, key, key);
    }
    let prompts = |stages: &[Stage], columns: &[String], task: &TaskPlan| {
        let values = template::values(columns, &task.item, None);
        (stages.iter().map(|stage| template::fill(&stage.template, &values)).collect::<Vec<_>>(), choices(task))
    };
    pair_by(free, tasks, |task| prompts(&old.stages, &old.columns, task), |task| prompts(stages, columns, task));
}

/// Returns the old tasks that are still free. Rows may repeat, and then they pair in order.
fn pair_by<'a, K: Eq + Hash>(
    free: Vec<(usize, &'a TaskPlan)>,
    tasks: &mut [TaskPlan],
    old_key: impl Fn(&TaskPlan) -> K,
    new_key: impl Fn(&TaskPlan) -> K,
) -> Vec<(usize, &'a TaskPlan)> {
    if free.is_empty() || tasks.iter().all(|task| task.keeps.is_some()) {
        return free;
    }
    let mut by_key: IndexMap<K, Vec<_>> = IndexMap::new();
    for old in free.into_iter().rev() {
        by_key.entry(old_key(old.1)).or_default().push(old);
    }
    for task in tasks.iter_mut().filter(|task| task.keeps.is_none()) {
        task.keeps = by_key.get_mut(&new_key(task)).and_then(Vec::pop).map(|(at, _)| at);
    }
    let mut free: Vec<_> = by_key.into_values().flatten().collect();
    free.sort_unstable_by_key(|(at, _)| *at);
    free
}
