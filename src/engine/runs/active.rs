//! A run while a call has it open.

use std::collections::VecDeque;

use super::Budget;
use super::first_answers::FirstAnswers;
use super::queue::{Line, ReadyQueue};
use super::stop::StopReasons;
use crate::engine::{RunHandle, WorkerId};
use crate::journal::{Kind, Pause, Run, Status};
use crate::plan::{Call, HostLimits, SubagentProvider};
use crate::types::model::{Model, Route};
use crate::types::{Millis, Set};

pub(in crate::engine) struct ActiveRun {
    pub(super) state: Run,
    pub(super) opened: Millis,
    pub(super) place: Place,
    pub(super) limits: HostLimits,
    pub(super) providers: Vec<SubagentProvider>,
    pub(super) queue: ReadyQueue,
    /// Agents counted against `maxAgents`. Only the outermost run's count is used.
    pub(super) agents: usize,
    pub(super) budget: Option<Budget>,
    pub(super) stops: StopReasons,
    /// Each task that has shared a request, with its stage. If it is queued again there, it goes alone.
    pub(super) packed: Set<(usize, usize)>,
    /// The elements of `for_each` that are among `agents`.
    pub(super) counted: Set<usize>,
    /// When the journal was last synced.
    pub(super) synced: Millis,
    pub(super) first_answers: FirstAnswers,
}

/// Where a run stands in the tree of agents.
pub(in crate::engine) struct Place {
    /// The worker that made the call, and waits for it.
    pub parent: Option<WorkerId>,
    /// This run, then the ones that it is nested in.
    pub lineage: Vec<RunHandle>,
    pub root_session: String,
    pub worker_depth: u32,
}

impl ActiveRun {
    pub fn state(&self) -> &Run {
        &self.state
    }

    pub fn opened(&self) -> Millis {
        self.opened
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    pub fn limits(&self) -> HostLimits {
        self.limits
    }

    pub fn agents(&self) -> usize {
        self.agents
    }

    pub fn budget(&self) -> Option<&Budget> {
        self.budget.as_ref()
    }

    pub fn provider(&self, kind: &Kind) -> Option<&SubagentProvider> {
        self.providers.iter().find(|provider| provider.name == kind.provider)
    }

    pub fn is_resumable(&self, task: usize) -> bool {
        self.state.kind(task).and_then(|kind| self.provider(kind)).is_some_and(|provider| provider.resumable)
    }

    /// `None` for a task whose worker runs outside this process.
    pub fn model(&self, task: usize) -> Option<&Model> {
        let in_process = self.state.is_direct(task) || self.provider(self.state.kind(task)?)?.in_process;
        self.state.model_of(task).filter(|_| in_process)
    }

    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        self.queue.routes()
    }

    /// Why no request may go on this route.
    pub fn stop_reason(&self, route: Option<&Route>) -> Option<Status> {
        self.stops.of_route(route)
    }

    pub fn is_blocked(&self, route: &Route) -> bool {
        self.stops.is_blocked(route)
    }

    /// The queued tasks that may still start, by route.
    pub fn startable(&self) -> impl Iterator<Item = (&Line, &VecDeque<usize>)> {
        self.queue.lines().filter(|(line, _)| self.stop_reason(line.route.as_ref()).is_none())
    }

    pub fn has_startable(&self) -> bool {
        self.startable().next().is_some()
    }

    /// What keeps queued tasks from starting.
    pub fn pause(&self) -> Option<Pause> {
        self.queue.lines().find_map(|(line, _)| match self.stop_reason(line.route.as_ref())? {
            Status::Paused(pause) => Some(pause),
            _ => None,
        })
    }

    /// A team stays open with nothing to do, until it is stopped for good.
    pub fn may_close(&self) -> bool {
        !self.has_startable() && (self.state.team.is_none() || self.stops.of_run().is_some_and(Status::is_abrupt))
    }

    pub(super) fn closing_status(&self) -> Status {
        match self.stops.closing_status(self.queue.lines().map(|(line, _)| line.route.as_ref())) {
            Status::Finished if self.state.is_sample() => Status::Paused(Pause::Sample),
            status => status,
        }
    }

    /// How many of these tasks are elements that start for the first time in this call.
    pub(super) fn count_elements(&mut self, tasks: &[usize]) -> usize {
        tasks.iter().filter(|&&task| self.state.is_at_elements(task) && self.counted.insert(task)).count()
    }

    pub(super) fn is_uninterrupted(&self) -> bool {
        !self.stops.is_cancelled() && self.closing_status() == Status::Finished
    }

    pub(super) fn enqueue(&mut self, task: usize) {
        self.queue
            .push(Line { route: self.model(task).map(Model::route), is_direct: self.state.is_direct(task) }, task);
    }

    /// The first task of this line, and any that share its request.
    pub(super) fn dequeue(&mut self, line: &Line) -> Option<Vec<usize>> {
        let Self { state, queue, packed, .. } = self;
        let first = queue.pop(line)?;
        let stage_of = |index: usize| {
            let (_, task) = state
                .row(index)
                .filter(|(plan, _)| state.is_item(index) && plan.continues.is_none() && plan.after.is_empty())?;
            Some(task.stage()).filter(|stage| !packed.contains(&(index, *stage)))
        };
        let Some((rows, stage)) = state.plan.rows_per_request.filter(|_| line.is_direct).zip(stage_of(first)) else {
            return Some(vec![first]);
        };
        let is_alike = |task| stage_of(task) == Some(stage) && state.model_of(task) == state.model_of(first);
        let tasks = [vec![first], queue.take(line, rows - 1, is_alike)].concat();
        packed.extend(tasks.iter().map(|&task| (task, stage)));
        Some(tasks)
    }

    /// Gives it another try at whatever paused it, under today's limits.
    pub(super) fn lift_pause(&mut self, now: Millis, call: Call, budget: Option<u64>) {
        if self.stops.lift() {
            self.opened = now;
        }
        if self.budget.as_ref().map(Budget::limit) != budget {
            self.budget = budget.map(|limit| Budget::new(limit, self.state.usage.total()));
        }
        (self.limits, self.providers) = (call.limits, call.subagent_providers);
    }
}
