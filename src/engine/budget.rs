//! Token budgets. A request's cost is known only when it ends, so each one reserves an estimate before it is sent.

use super::requests::{Request, State};
use super::{DriveId, Engine, WorkerId};
use crate::journal::{Pause, Status};
use crate::model::Usage;

/// Assumed until a request has ended. Both are generous.
const FIRST_OUTPUT: u64 = 32_000;
const FIRST_REQUEST: u64 = 64_000;
/// Assumed until a task has ended.
const FIRST_REQUESTS_PER_TASK: u64 = 6;
const CHARS_PER_TOKEN: u64 = 3;

pub(super) struct Budget {
    limit: u64,
    spent: u64,
    /// The most that a request has cost so far.
    worst: Option<Worst>,
    tasks_done: u64,
    spent_on_done: u64,
}

#[derive(Clone, Copy, Default)]
struct Worst {
    tokens_per_byte: f64,
    output: u64,
    total: u64,
}

impl Budget {
    pub fn new(limit: u64, spent: u64) -> Self {
        Self { limit, spent, worst: None, tasks_done: 0, spent_on_done: 0 }
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn task_done(&mut self, tokens: u64) {
        self.tasks_done += 1;
        self.spent_on_done += tokens;
    }

    fn input(&self, request: &Request) -> u64 {
        (request.bytes as f64 * self.worst.map_or(1.0, |worst| worst.tokens_per_byte)).ceil() as u64
    }

    /// What a request has cost if it ends now.
    fn incurred(&self, request: &Request) -> u64 {
        match request.state {
            State::Sent { stream: Some(stream), .. } => self.input(request) + stream.chars / CHARS_PER_TOKEN,
            _ => 0,
        }
    }

    fn estimate(&self, request: &Request) -> u64 {
        let typical = self.input(request) + self.worst.map_or(FIRST_OUTPUT, |worst| worst.output);
        typical.max(self.incurred(request))
    }

    fn request_cost(&self) -> u64 {
        self.worst.map_or(FIRST_REQUEST, |worst| worst.total)
    }

    fn task_cost(&self) -> u64 {
        self.spent_on_done.checked_div(self.tasks_done).unwrap_or(FIRST_REQUESTS_PER_TASK * self.request_cost())
    }

    fn charge(&mut self, request: &Request, usage: Option<Usage>) {
        self.spent += usage.map_or_else(|| self.incurred(request), Usage::total);
        let Some(usage) = usage else { return };
        let worst = self.worst.get_or_insert_default();
        worst.tokens_per_byte = worst.tokens_per_byte.max(usage.input as f64 / request.bytes.max(1) as f64);
        worst.output = worst.output.max(usage.output);
        worst.total = worst.total.max(usage.total());
    }
}

impl Engine {
    /// Whether this agent's requests draw on a budget, so that their size is needed.
    pub fn is_metered(&self, agent: &str) -> bool {
        self.members.get(agent).is_some_and(|member| self.budgets(member.worker).next().is_some())
    }

    /// The budgets that a worker draws on: its run's, and those of the runs that it is nested in.
    pub(super) fn budgets(&self, worker: WorkerId) -> impl Iterator<Item = (DriveId, &Budget)> {
        self.workers.get(&worker).into_iter().flat_map(|worker| self.budgets_over(worker.drive))
    }

    fn budgets_over(&self, drive: DriveId) -> impl Iterator<Item = (DriveId, &Budget)> {
        let lineage = self.drives.get(&drive).into_iter().flat_map(|drive| &drive.lineage);
        lineage.filter_map(|id| Some((*id, self.drives.get(id)?.budget.as_ref()?)))
    }

    /// The requests that hold a reservation in this drive's budget.
    fn reserving(&self, drive: DriveId) -> impl Iterator<Item = &Request> {
        let draws_on = move |worker| self.drive_of(worker).is_some_and(|own| own.lineage.contains(&drive));
        let is_released = |request: &Request| request.state == State::Queued || request.is_sent();
        self.requests.values().filter(move |request| is_released(request) && request.worker.is_some_and(draws_on))
    }

    pub(super) fn charge_budgets(&mut self, worker: WorkerId, request: &Request, usage: Option<Usage>) {
        for id in self.budgets(worker).map(|(id, _)| id).collect::<Vec<_>>() {
            self.drives.entry(id).and_modify(|drive| drive.budget.iter_mut().for_each(|it| it.charge(request, usage)));
        }
    }

    /// A request that is alone may always go, so a run ends at most one request past its budget.
    pub(super) fn affords_request(&self, request: &Request) -> bool {
        request.worker.into_iter().flat_map(|worker| self.budgets(worker)).all(|(drive, budget)| {
            let reserved: u64 = self.reserving(drive).map(|other| budget.estimate(other).max(1)).sum();
            reserved == 0 || budget.spent + reserved + budget.estimate(request) <= budget.limit
        })
    }

    /// A task starts only if the budget covers it and all that have started, so that the tokens buy answers.
    pub(super) fn affords_task(&self, drive: DriveId) -> bool {
        let is_first = !self.workers.values().any(|worker| worker.drive == drive);
        is_first
            || self.budgets_over(drive).all(|(id, budget)| {
                let cost = budget.task_cost();
                let started = self.workers.values().filter(|worker| worker.drive == id);
                let owed: u64 =
                    started.map(|worker| cost.saturating_sub(worker.spent).max(budget.request_cost())).sum();
                budget.spent + owed + cost <= budget.limit
            })
    }

    pub(super) fn enforce_budgets(&mut self) {
        let mut spent = Vec::new();
        let mut runaways = Vec::new();
        for (&id, budget) in self.drives.iter().filter_map(|(id, drive)| Some((id, drive.budget.as_ref()?))) {
            let status = Status::Paused(Pause::Budget(budget.limit));
            // Answers that run far past their estimates are cut off, short of the 10% that a run may pass its budget by.
            let incurred: u64 = self.reserving(id).map(|request| budget.incurred(request)).sum();
            let is_overrun = budget.spent + incurred > budget.limit + budget.limit / 20;
            if is_overrun {
                let others = self.reserving(id).filter(|request| request.is_sent()).skip(1);
                runaways.extend(others.filter_map(|request| Some((request.worker?, status.clone()))));
            }
            if budget.spent >= budget.limit {
                spent.push((id, status));
            }
        }
        spent.into_iter().for_each(|(drive, status)| self.halt(drive, &status));
        runaways.into_iter().for_each(|(worker, status)| self.stop_short(worker, status));
    }
}
