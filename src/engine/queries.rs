//! What the host may ask the engine between events.

use super::limits::Limits;
use super::{Activity, Engine, RunHandle, WorkerId};
use crate::gate::Limit;
use crate::journal::Run;
use crate::plan::{Call, CallError, Prepared};
use crate::types::model::Route;
use crate::types::settings::Settings;

impl Engine {
    pub fn settings(&self) -> &Settings {
        &self.cx.settings
    }

    pub fn run(&self, id: RunHandle) -> Option<&Run> {
        self.runs.state(id)
    }

    pub fn open_runs(&self) -> impl DoubleEndedIterator<Item = &Run> {
        self.runs.iter().map(|(_, run)| run.state())
    }

    /// Whether no work is under way.
    pub fn is_idle(&self) -> bool {
        self.runs.is_idle() && self.workers.len() == 0 && self.requests.is_empty() && self.commands.is_empty()
    }

    /// Whether this agent is a worker, or descends from one.
    pub fn owns(&self, agent: &str) -> bool {
        self.agents.get(agent).is_some()
    }

    /// The task that this agent works for, then the ones that wait for it through nested runs.
    pub fn tasks_of(&self, agent: &str) -> Vec<(RunHandle, usize)> {
        let workers = self.agents.worker_of(agent).map(|worker| self.workers.ancestry(&self.runs, worker));
        workers.into_iter().flatten().map(|(_, run, task)| (run, task)).collect()
    }

    /// Whether this agent is ours, and works in the user's own files.
    pub fn is_in_shared_tree(&self, agent: &str) -> bool {
        let own = self.tasks_of(agent).first().copied();
        own.is_some_and(|(run, task)| self.run(run).is_some_and(|run| run.worktree(task).is_none()))
    }

    /// Whether the host must measure this agent's next request.
    pub fn needs_size(&self, agent: &str) -> bool {
        let worker = self.agents.worker_of(agent).and_then(|worker| self.workers.get(worker));
        worker.is_some_and(|worker| self.requests.needs_size(worker.run)) || self.is_metered(agent)
    }

    /// Whether this agent's requests draw on a budget.
    pub fn is_metered(&self, agent: &str) -> bool {
        self.limits().is_metered(agent)
    }

    /// Whether there is room for this call beside what is running now.
    pub fn check_call(&self, call: &Call, prepared: &Prepared) -> Result<(), CallError> {
        self.limits().check_call(call, prepared)
    }

    /// Whether this agent may start another by a tool that is not ours.
    pub fn check_descendant(&self, parent: &str) -> Result<(), CallError> {
        self.limits().check_descendant(parent)
    }

    /// Each task of this run that has a worker, with what that worker is doing.
    pub fn activities(&self, run: RunHandle) -> Vec<(usize, Activity)> {
        let mut all = Vec::new();
        for (id, worker) in self.workers.of_run(run) {
            let activity = self.activity(id);
            all.extend(worker.tasks().map(|task| (task, activity.clone())));
        }
        all.sort_unstable_by_key(|(task, _)| *task);
        all
    }

    /// The provider's limits that hold this run back now. Times are the host's.
    pub fn provider_limits(&self, run: RunHandle) -> Vec<(Route, Limit)> {
        let limit = |route: &Route| match self.requests.limit(route, self.cx.now)? {
            Limit::RetryAfter { until } => Some(Limit::RetryAfter { until: until - self.cx.now + self.cx.host_now }),
            limit => Some(limit),
        };
        let routes = self.runs.get(run).into_iter().flat_map(|run| run.routes());
        routes.filter_map(|route| Some((route.clone(), limit(route)?))).collect()
    }

    fn activity(&self, id: WorkerId) -> Activity {
        let Some(worker) = self.workers.active(id) else { return Activity::Stopping };
        if self.workers.is_starting(id) {
            Activity::Starting
        } else if self.runs.delegating().any(|parent| parent == id) {
            Activity::Delegating
        } else if self.commands.is_waiting(id) {
            Activity::WaitingForCommandSlot
        } else if worker.is_verifying() {
            Activity::Checking
        } else {
            let request = worker.agent().and_then(|agent| self.requests.activity(id, agent));
            request.or_else(|| worker.tool().cloned()).unwrap_or(Activity::Working)
        }
    }

    fn limits(&self) -> Limits<'_> {
        Limits { settings: &self.cx.settings, runs: &self.runs, workers: &self.workers, agents: &self.agents }
    }
}
