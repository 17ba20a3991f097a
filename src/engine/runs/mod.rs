//! The runs that are open in this process. All their facts are recorded here, and so is all that stops them.

mod active;
mod budget;
mod first_answers;
mod queue;
mod stop;

pub(super) use active::ActiveRun;
pub(super) use budget::{Budget, Size};
pub(super) use queue::Line;

use super::context::{Context, Signal};
use super::{Effect, RunHandle, WorkerId};
use crate::journal::team::Team;
use crate::journal::{Ending, Entry, Fact, Outcome, Pause, Run, Status};
use crate::plan::synthesis::{self, Next};
use crate::plan::{Call, Prepared, field};
use crate::types::model::Route;
use crate::types::{Map, Millis};
use active::Place;
use first_answers::FirstAnswers;

/// Direct requests end by the thousand, so they share a sync to the disk for this long.
const DIRECT_SYNC: Millis = 200;

/// The worker that makes a nested call.
#[derive(Clone, Copy)]
pub(super) struct Parent {
    pub worker: WorkerId,
    /// `None` if the worker is stopping or gone.
    pub run: Option<RunHandle>,
}

#[derive(Default)]
pub(super) struct Runs {
    active: Map<RunHandle, ActiveRun>,
    /// The folds of runs that have closed, until the host takes them for its report.
    closed: Map<RunHandle, Run>,
}

/// Questions.
impl Runs {
    pub fn get(&self, id: RunHandle) -> Option<&ActiveRun> {
        self.active.get(&id)
    }

    pub fn state(&self, id: RunHandle) -> Option<&Run> {
        self.get(id).map(ActiveRun::state)
    }

    pub fn team(&self, id: RunHandle) -> Option<&Team> {
        self.state(id)?.team.as_ref()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (RunHandle, &ActiveRun)> {
        self.active.iter().map(|(id, run)| (*id, run))
    }

    /// This run, then the ones that it is nested in.
    pub fn lineage(&self, id: RunHandle) -> impl Iterator<Item = (RunHandle, &ActiveRun)> {
        let ids = self.get(id).into_iter().flat_map(|run| &run.place.lineage);
        ids.filter_map(|&id| Some((id, self.get(id)?)))
    }

    /// The budgets that this run's workers draw on.
    pub fn budgets(&self, id: RunHandle) -> impl Iterator<Item = (RunHandle, &Budget)> {
        self.lineage(id).filter_map(|(id, run)| Some((id, run.budget()?)))
    }

    /// Whether this task is an element of `for_each` for which `maxAgents` has no room, and if so that limit.
    pub fn limit_on_element(&self, cx: &Context, id: RunHandle, task: usize) -> Option<usize> {
        self.get(id).filter(|run| run.state.is_at_elements(task) && !run.counted.contains(&task))?;
        let (_, outermost) = self.lineage(id).last()?;
        Some(cx.settings.agent_limit(outermost.state.plan.is_all_direct())).filter(|limit| outermost.agents >= *limit)
    }

    pub fn is_suspended(&self, id: RunHandle) -> bool {
        self.lineage(id).any(|(_, run)| run.state.is_suspended)
    }

    /// The workers that wait for a nested run. One with several is listed for each.
    pub fn delegating(&self) -> impl Iterator<Item = WorkerId> {
        self.active.values().filter_map(|run| run.place.parent)
    }

    pub fn is_any_stopped(&self) -> bool {
        self.active.values().any(|run| !run.stops.is_empty())
    }

    /// A team whose roles are all idle has no work under way.
    pub fn is_idle(&self) -> bool {
        self.active.values().all(|run| run.state.team.is_some() && !run.has_startable())
    }
}

/// The life of a run.
impl Runs {
    pub fn open(&mut self, cx: &mut Context, id: RunHandle, call: Call, prepared: Prepared, parent: Option<Parent>) {
        let (prices, agents) = (prepared.prices(&cx.settings), prepared.first_tasks().count());
        let is_capped = prepared.run.team.is_none() && prepared.budget != prepared.asked_budget;
        let capped = is_capped.then_some(Fact::Capped { asked: prepared.asked_budget });
        let Prepared { run: mut state, model, budget, output_file, notes, only, rest, in_background, .. } = prepared;
        let sampled = rest.map(|rest| Fact::Sampled { items: agents, rest });
        let priced = (prices != state.prices()).then_some(Fact::Priced(prices));
        // A batch's budget is for one call, and a team's for its whole life.
        let (tasks, spent) = match state.team {
            Some(_) => (0, state.usage.total()),
            None => (agents, 0),
        };
        while let Some(line) = state.next_plan_line() {
            cx.emit(Effect::Append { run: id, line, sync: false });
        }
        let outer = parent.and_then(|parent| self.get(parent.run?));
        let mut stops = outer.map(|outer| outer.stops.inherited()).unwrap_or_default();
        let place = Place {
            parent: parent.map(|parent| parent.worker),
            lineage: [id].into_iter().chain(outer.iter().flat_map(|outer| outer.place.lineage.clone())).collect(),
            root_session: call.caller.root,
            worker_depth: call.caller.depth + 1,
        };
        if let Some(Parent { worker, run }) = parent {
            cx.signal(Signal::WaitChanged(worker));
            match run {
                Some(outer) => self.count_agents(outer, tasks),
                None => stops.stop(&Status::Cancelled),
            }
        }
        let first_answers = FirstAnswers::new(&state);
        let run = ActiveRun {
            queue: queue::ReadyQueue::new(state.heights().into()),
            state,
            opened: cx.now,
            place,
            limits: call.limits,
            providers: call.subagent_providers,
            agents: tasks,
            budget: budget.map(|limit| Budget::new(limit, spent)),
            stops,
            packed: Default::default(),
            counted: Default::default(),
            synced: 0,
            first_answers,
        };
        self.active.insert(id, run);
        let (session, call) = (call.caller.session, call.caller.call_id);
        self.record(cx, id, Fact::Opened { session, call, model, budget, only, output_file, in_background });
        for fact in priced.into_iter().chain(sampled).chain(capped) {
            self.record(cx, id, fact);
        }
        for text in notes {
            self.note(cx, id, text);
        }
    }

    /// Appends a fact, folds it, and queues the tasks that it makes ready.
    pub fn record(&mut self, cx: &mut Context, id: RunHandle, fact: Fact) {
        let Some(run) = self.active.get_mut(&id) else {
            return impossible!("a fact was recorded for run {id}, which is not open");
        };
        let sync = match fact {
            Fact::Ended { task, .. } => !run.state.is_direct(task) || cx.now >= run.synced + DIRECT_SYNC,
            _ => matches!(fact, Fact::Edits { .. } | Fact::Team(_)),
        };
        if sync {
            run.synced = cx.now;
        }
        let change = match fact {
            Fact::Ended { task, .. } => Some(Fact::Ended { task, ending: Ending::ABORTED }),
            Fact::Requeued { .. } | Fact::CheckedOut { .. } => Some(fact.clone()),
            _ => None,
        };
        if let Some(fact) = change {
            cx.signal(Signal::TaskChanged { run: id, fact });
        }
        let (line, ready) = run.state.append(Entry { at: cx.host_now, fact });
        cx.emit(Effect::Append { run: id, line, sync });
        for task in ready {
            run.enqueue(task);
        }
    }

    /// Also for a run that has just closed, whose files are looked at once more before its report.
    pub fn record_late(&mut self, cx: &mut Context, id: RunHandle, fact: Fact) {
        let Some(run) = self.closed.get_mut(&id) else { return self.record(cx, id, fact) };
        let (line, _) = run.append(Entry { at: cx.host_now, fact });
        cx.emit(Effect::Append { run: id, line, sync: false });
    }

    pub fn note(&mut self, cx: &mut Context, id: RunHandle, text: String) {
        if self.state(id).is_some_and(|run| !run.notes.contains(&text)) {
            self.record(cx, id, Fact::Noted { text });
        }
    }

    /// The host has carried out all effects so far.
    pub fn mark_written(&mut self) {
        for run in self.active.values_mut() {
            run.state.mark_written();
        }
    }

    /// Adds the next round of each synthesis whose answers are in, and will not be redone.
    pub fn poll(&mut self, cx: &mut Context, is_final: impl Fn(RunHandle) -> bool) {
        let due = self.iter().filter(|(id, run)| run.state.is_round_ready() && is_final(*id) && run.is_uninterrupted());
        let rounds: Vec<_> = due.filter_map(|(id, run)| Some((id, synthesis::next(&run.state)?))).collect();
        for (id, next) in rounds {
            match next {
                Next::Round(groups) => self.record(cx, id, Fact::SynthesisRound { groups }),
                Next::Stuck => {
                    self.note(cx, id, "The synthesis was given up: its partial reports did not get shorter.".into())
                }
            }
        }
    }

    pub fn close(&mut self, cx: &mut Context, id: RunHandle) {
        let Some(status) = self.get(id).map(ActiveRun::closing_status) else {
            return impossible!("run {id} was closed twice");
        };
        self.record(cx, id, Fact::Closed { status });
        if let Some(ActiveRun { state, place, .. }) = self.active.shift_remove(&id) {
            if let Some(parent) = place.parent {
                cx.signal(Signal::WaitChanged(parent));
            }
            self.closed.insert(id, state);
        }
        cx.emit(Effect::Closed { run: id });
    }

    pub fn take_closed(&mut self, id: RunHandle) -> Option<Run> {
        let mut run = self.closed.swap_remove(&id)?;
        run.mark_written();
        Some(run)
    }
}

/// Tasks.
impl Runs {
    /// Hands the first queued task of this line to a worker, with any that share its request.
    pub fn take_tasks(&mut self, id: RunHandle, line: &Line, worker: WorkerId) -> Option<Vec<usize>> {
        let run = self.active.get_mut(&id)?;
        let tasks = run.dequeue(line)?;
        if let Some(budget) = &mut run.budget {
            budget.worker_started(worker);
        }
        let elements = run.count_elements(&tasks);
        self.count_agents(id, elements);
        Some(tasks)
    }

    /// For a task whose worker never came to be.
    pub fn return_task(&mut self, id: RunHandle, task: usize) {
        if let Some(run) = self.active.get_mut(&id) {
            run.enqueue(task);
        }
    }

    /// For a queued task whose model has changed.
    pub fn reroute(&mut self, id: RunHandle, task: usize) {
        if let Some(run) = self.active.get_mut(&id)
            && run.queue.remove(task)
        {
            run.enqueue(task);
        }
    }

    /// `is_heard` tells whether the task reached a worker. If not, a role gets the messages of its turn back.
    pub fn end_task(&mut self, cx: &mut Context, id: RunHandle, task: usize, ending: Ending, is_heard: bool) {
        let team = self.team(id).filter(|_| !is_heard);
        for fact in team.map(|team| team.unheard(task, ending.outcome == Outcome::Failed)).unwrap_or_default() {
            self.record(cx, id, Fact::Team(fact));
        }
        let pause = self.active.get_mut(&id).and_then(|run| run.first_answers.count(task, &ending));
        let split = self.state(id).and_then(|run| synthesis::split(run, task, &ending));
        let path = self.state(id).and_then(|run| run.fan_out(task)).filter(|_| ending.outcome == Outcome::Completed);
        if let Some(elements) = path.and_then(|path| field::elements_at(&ending.text, path)) {
            self.record(cx, id, Fact::Elements(elements));
        }
        self.record(cx, id, Fact::Ended { task, ending });
        if let Some(groups) = split {
            self.record(cx, id, Fact::SynthesisSplit { task, groups });
        }
        if let Some(pause) = pause {
            self.stop(cx, id, &Status::Paused(pause));
        }
    }

    /// Ends the task if it is queued.
    pub fn abort_queued(&mut self, cx: &mut Context, id: RunHandle, task: usize) {
        if let Some(run) = self.active.get_mut(&id)
            && run.queue.remove(task)
        {
            let is_heard = run.state.tasks.get(task).is_some_and(|task| task.assignee.is_some());
            self.end_task(cx, id, task, Ending::ABORTED, is_heard);
        }
    }

    pub fn retry(&mut self, cx: &mut Context, id: RunHandle, task: usize) {
        if self.state(id).is_some_and(|run| run.has_ended(task) && run.can_rerun(task)) {
            self.record(cx, id, Fact::Requeued { task });
        }
    }

    pub fn count_agents(&mut self, id: RunHandle, agents: usize) {
        let outermost = self.lineage(id).last().map(|(id, _)| id);
        if let Some(run) = outermost.and_then(|id| self.active.get_mut(&id)) {
            run.agents += agents;
        }
    }

    pub fn budget_mut(&mut self, id: RunHandle) -> Option<&mut Budget> {
        self.active.get_mut(&id)?.budget.as_mut()
    }
}

/// Stops.
impl Runs {
    /// Stops a run and those nested in it. A pause lets requests in flight finish; an abrupt stop does not.
    pub fn stop(&mut self, cx: &mut Context, id: RunHandle, status: &Status) {
        for run in self.active.values_mut().filter(|run| run.place.lineage.contains(&id)) {
            run.stops.stop(status);
        }
        if status.is_abrupt() {
            cx.signal(Signal::RunAborted { run: id, status: status.clone() });
        }
    }

    pub fn stop_all(&mut self, cx: &mut Context, status: &Status) {
        for id in self.active.keys().copied().rev().collect::<Vec<_>>() {
            self.stop(cx, id, status);
        }
    }

    /// Stops the runs that this worker opened.
    pub fn stop_nested(&mut self, cx: &mut Context, parent: WorkerId) {
        let nested = self.iter().filter(|(_, run)| run.place.parent == Some(parent));
        let reason = |run: &ActiveRun| run.stops.of_run().filter(|status| status.is_abrupt()).cloned();
        for (id, status) in nested.map(|(id, run)| (id, reason(run))).collect::<Vec<_>>() {
            self.stop(cx, id, &status.unwrap_or(Status::Cancelled));
        }
    }

    /// Blocks a route for the runs that were open at `since`.
    pub fn block(&mut self, route: &Route, pause: &Pause, since: Millis) {
        for run in self.active.values_mut().filter(|run| run.opened <= since) {
            run.stops.block(route, pause);
        }
    }

    /// A stop has cost one of this run's workers its task.
    pub fn interrupted(&mut self, id: RunHandle, status: Status) {
        if let Some(run) = self.active.get_mut(&id) {
            run.stops.applied(status);
        }
    }

    pub fn suspend(&mut self, cx: &mut Context, id: RunHandle, is_suspended: bool) {
        if self.state(id).is_some_and(|run| run.is_suspended != is_suspended) {
            self.record(cx, id, Fact::Suspended(is_suspended));
        }
    }

    pub fn lift_pause(&mut self, cx: &mut Context, id: RunHandle, call: Call) {
        if let Some(run) = self.active.get_mut(&id) {
            if !run.stops.is_empty() {
                cx.signal(Signal::PauseLifted);
            }
            run.lift_pause(cx.now, call, cx.settings.budget_tokens.map(|tokens| tokens.0));
        }
    }
}
