//! The live workers, each from its start to the fact that ends its task.
//!
//! The host may report on a worker that has ended without it, so an event for an unknown worker is passed over.

mod answers;
mod direct;
mod launch;
mod verify;
mod worker;

pub(super) use worker::{Stop, Worker};

use super::context::{Context, Signal};
use super::deadlines::Deadlines;
use super::runs::{Line, Runs};
use super::{Activity, Effect, RunHandle, WorkerId};
use crate::journal::{Cause, Ending, Fact, Outcome, Status, Task};
use crate::types::model::Route;
use crate::types::{Map, Millis};
use worker::State;

/// How long a stopped worker may take to report its end before its task ends without it.
const STOP_GRACE: Millis = 3_000;

#[derive(Default)]
pub(super) struct Workers {
    all: Map<WorkerId, Worker>,
    last_id: WorkerId,
    /// When each worker was born that has yet to make a request, unless it makes them where we cannot see.
    starting: Map<WorkerId, Millis>,
    /// How many of `all` each run has from each line.
    counts: Vec<(RunHandle, Line, usize)>,
    deadlines: Deadlines,
}

/// Questions.
impl Workers {
    pub fn get(&self, id: WorkerId) -> Option<&Worker> {
        self.all.get(&id)
    }

    /// The worker, unless it is stopping or gone.
    pub fn active(&self, id: WorkerId) -> Option<&Worker> {
        self.get(id).filter(|worker| !worker.is_stopping())
    }

    pub fn iter(&self) -> impl Iterator<Item = (WorkerId, &Worker)> {
        self.all.iter().map(|(id, worker)| (*id, worker))
    }

    pub fn of_run(&self, run: RunHandle) -> impl Iterator<Item = (WorkerId, &Worker)> {
        self.iter().filter(move |(_, worker)| worker.run == run)
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn count(&self, run: RunHandle) -> usize {
        self.count_where(|of, _| of == run)
    }

    pub fn count_on(&self, run: RunHandle, route: &Option<Route>) -> usize {
        self.count_where(|of, line| of == run && line.route == *route)
    }

    pub fn count_where(&self, is_wanted: impl Fn(RunHandle, &Line) -> bool) -> usize {
        self.counts.iter().filter(|(run, line, _)| is_wanted(*run, line)).map(|(.., count)| count).sum()
    }

    /// The workers that are not under way yet, each with the time of its birth.
    pub fn starting(&self) -> impl Iterator<Item = (&Worker, Millis)> {
        self.starting.iter().filter_map(|(id, born)| Some((self.get(*id)?, *born)))
    }

    pub fn is_starting(&self, id: WorkerId) -> bool {
        self.starting.contains_key(&id)
    }

    /// This worker, then the ones that wait for it through nested runs.
    pub fn ancestry(&self, runs: &Runs, id: WorkerId) -> Vec<(WorkerId, RunHandle, usize)> {
        let ids = std::iter::successors(Some(id), |&id| runs.get(self.get(id)?.run)?.place().parent);
        ids.filter_map(|id| self.get(id).map(|worker| (id, worker.run, worker.task))).collect()
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.deadlines.next()
    }
}

/// What a worker does.
impl Workers {
    /// Gives the first queued task of this line a worker.
    pub fn start(&mut self, cx: &mut Context, runs: &mut Runs, run: RunHandle, line: Line) {
        self.last_id += 1;
        let id = self.last_id;
        let tasks = runs.take_tasks(run, &line, id).unwrap_or_default();
        let Some(&task) = tasks.first() else {
            return impossible!("a worker was started for run {run}, which has no queued task");
        };
        match self.counts.iter_mut().find(|(of, on, _)| *of == run && *on == line) {
            Some((.., count)) => *count += 1,
            None => self.counts.push((run, line.clone(), 1)),
        }
        self.all.insert(id, Worker::new(run, task, line.route, cx.now));
        self.starting.insert(id, cx.now);
        let was_rejected = runs.state(run).and_then(|run| run.tasks.get(task)).is_some_and(Task::was_rejected);
        self.change(cx, id, |worker| worker.was_rejected = was_rejected);
        if line.is_direct { self.begin_direct(cx, runs, id, tasks) } else { self.begin(cx, runs, id) }
    }

    pub fn created(&mut self, cx: &Context, id: WorkerId, agent: String) {
        self.change(cx, id, |worker| worker.agent = Some(agent));
    }

    pub fn heard(&mut self, cx: &Context, id: WorkerId) {
        self.change(cx, id, |worker| worker.has_heard = true);
    }

    pub fn called_tool(&mut self, cx: &Context, id: WorkerId, agent: &str, tool: Activity) {
        if self.get(id).is_some_and(|worker| worker.agent() == Some(agent)) {
            self.change(cx, id, |worker| worker.tool = Some(tool));
        }
    }

    /// `agent` is its own, or a descendant.
    pub fn made_request(&mut self, cx: &Context, id: WorkerId, agent: &str) {
        self.starting.swap_remove(&id);
        if self.get(id).is_some_and(|worker| worker.agent() == Some(agent)) {
            self.change(cx, id, |worker| worker.tool = None);
        }
    }

    /// While all that a worker does is wait, for us or for a first token, its clock stands still.
    pub fn set_waiting(&mut self, cx: &Context, id: WorkerId, is_waiting: bool) {
        self.change(cx, id, |worker| worker.own_time.set_running(cx.now, !is_waiting));
    }

    pub fn cut_short(&mut self, cx: &Context, id: WorkerId, cause: Cause) {
        self.change(cx, id, |worker| worker.cut_short = Some(cause));
    }

    /// For a new `workerTimeoutMs`.
    pub fn reschedule(&mut self, cx: &Context) {
        for (id, worker) in &self.all {
            self.deadlines.set(*id, worker.deadline(cx.settings.worker_timeout_ms.0));
        }
    }

    /// Every change goes through here, so that no deadline is left behind.
    fn change(&mut self, cx: &Context, id: WorkerId, change: impl FnOnce(&mut Worker)) {
        if let Some(worker) = self.all.get_mut(&id) {
            change(worker);
            self.deadlines.set(id, worker.deadline(cx.settings.worker_timeout_ms.0));
        }
    }
}

/// How a worker ends.
impl Workers {
    /// `is_silent` tells whether a worker's request has brought nothing for a long time.
    pub fn poll(&mut self, cx: &mut Context, runs: &mut Runs, is_silent: impl Fn(WorkerId) -> bool) {
        let limit = cx.settings.worker_timeout_ms.0;
        while let Some(id) = self.deadlines.pop_due(cx.now) {
            match self.get(id).map(|worker| &worker.state) {
                Some(State::Stopping { .. }) => self.end_unfinished(cx, runs, id, None),
                Some(State::Reopening { .. }) => self.begin(cx, runs, id),
                Some(State::Working) if is_silent(id) => self.stop(cx, runs, id, Stop::Failed(Cause::Silent(limit))),
                Some(State::Working | State::Checking) => self.stop(cx, runs, id, Stop::Failed(Cause::Slow(limit))),
                Some(_) => self.stop(cx, runs, id, Stop::Failed(Cause::NeverStarted(limit))),
                None => impossible!("worker {id} has a deadline, but has ended"),
            }
        }
    }

    pub fn stop(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, why: Stop) {
        let Some(worker) = self.active(id) else { return };
        let has_no_agent = matches!(worker.state, State::Inspecting | State::Reopening { .. });
        // Only the inspection can tell whether a role has got the messages of its turn.
        let awaits_history = matches!(worker.state, State::Inspecting) && runs.team(worker.run).is_some();
        // While its answer is checked, its agent has ended, and the answer may yet prove good.
        if !has_no_agent && !matches!(worker.state, State::Checking) {
            cx.emit(Effect::Stop { worker: id });
        }
        cx.signal(Signal::WorkerReleased(id));
        self.change(cx, id, |worker| worker.state = State::Stopping { why, until: cx.now + STOP_GRACE });
        if has_no_agent && !awaits_history {
            self.end_unfinished(cx, runs, id, None);
        }
    }

    /// Stops a task, whether it is queued or has a worker.
    pub fn stop_task(&mut self, cx: &mut Context, runs: &mut Runs, run: RunHandle, task: usize) {
        let worker = self.of_run(run).find(|(_, worker)| worker.tasks().any(|it| it == task));
        match worker.map(|(id, worker)| (id, worker.tasks().count())) {
            Some((id, 2..)) => self.drop_row(cx, runs, id, task),
            Some((id, _)) => self.stop(cx, runs, id, Stop::Asked),
            None => runs.abort_queued(cx, run, task),
        }
    }

    pub fn stop_run(&mut self, cx: &mut Context, runs: &mut Runs, run: RunHandle, status: &Status) {
        for id in self.of_run(run).map(|(id, _)| id).collect::<Vec<_>>() {
            self.stop(cx, runs, id, Stop::Interrupted(status.clone()));
        }
    }

    /// Where we stopped the worker, our reason outranks whatever the host made of it.
    fn end_unfinished(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, cause: Option<Cause>) {
        if self.get(id).is_some_and(|worker| !worker.rows().is_empty()) {
            return self.end_rows(cx, runs, id, &[]);
        }
        let Some(Worker { run, task, state, said, has_heard, .. }) = self.remove(cx, runs, id, false) else { return };
        let cause = match state {
            // A role's turn is only put off by a pause.
            State::Stopping { why: Stop::Interrupted(_), .. } if runs.team(run).is_some() => {
                return runs.record(cx, run, Fact::Requeued { task });
            }
            State::Stopping { why: Stop::Interrupted(status), .. } => {
                runs.interrupted(run, status);
                None
            }
            State::Stopping { why: Stop::Failed(cause), .. } => Some(cause),
            State::Stopping { why: Stop::Asked, .. } => None,
            _ => cause,
        };
        let outcome = if cause.is_some() { Outcome::Failed } else { Outcome::Aborted };
        runs.end_task(cx, run, task, Ending { outcome, text: said, cause }, has_heard);
    }

    /// What it last said is its answer.
    fn complete(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId) {
        if let Some(Worker { run, task, said, .. }) = self.remove(cx, runs, id, true) {
            runs.end_task(cx, run, task, Ending { outcome: Outcome::Completed, text: said, cause: None }, true);
        }
    }

    fn remove(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, is_completed: bool) -> Option<Worker> {
        let worker = self.all.swap_remove(&id)?;
        self.starting.swap_remove(&id);
        self.deadlines.set(id, None);
        self.counts.retain_mut(|(run, line, count)| {
            let is_its_line = line.is_direct == worker.is_direct() && line.route == worker.route;
            *count -= usize::from(*run == worker.run && is_its_line);
            *count > 0
        });
        if let Some(agent) = worker.agent.clone().filter(|_| worker.is_direct()) {
            cx.signal(Signal::DirectEnded(agent));
        }
        if let Some(budget) = runs.budget_mut(worker.run) {
            budget.worker_ended(id, is_completed);
        }
        cx.signal(Signal::WorkerReleased(id));
        cx.signal(Signal::WorkerEnded(id));
        Some(worker)
    }
}
