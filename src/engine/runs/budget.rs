//! Token budgets. A request's cost is known only when it ends, so each one reserves an estimate before it is sent.

use crate::engine::WorkerId;
use crate::types::Map;
use crate::types::model::Usage;

/// Assumed until a request has ended. Both are generous.
const FIRST_OUTPUT: u64 = 32_000;
const FIRST_REQUEST: u64 = 64_000;
/// Assumed until a task has ended.
const FIRST_REQUESTS_PER_TASK: u64 = 6;
const CHARS_PER_TOKEN: u64 = 3;

/// What is known of a request's size before its usage is.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Size {
    pub bytes: u64,
    /// The characters of its response so far, once that has begun.
    pub streamed: Option<u64>,
}

pub(in crate::engine) struct Budget {
    limit: u64,
    spent: u64,
    /// The most that a request has cost so far.
    worst: Option<Worst>,
    /// What each of the run's live workers has spent, with its descendants.
    spent_by: Map<WorkerId, u64>,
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
    pub(super) fn new(limit: u64, spent: u64) -> Self {
        Self { limit, spent, worst: None, spent_by: Map::default(), tasks_done: 0, spent_on_done: 0 }
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn is_spent(&self) -> bool {
        self.spent >= self.limit
    }

    pub fn worker_started(&mut self, worker: WorkerId) {
        self.spent_by.insert(worker, 0);
    }

    pub fn worker_ended(&mut self, worker: WorkerId, is_completed: bool) {
        if let Some(tokens) = self.spent_by.swap_remove(&worker).filter(|_| is_completed) {
            self.tasks_done += 1;
            self.spent_on_done += tokens;
        }
    }

    /// `worker` is this run's own, whose tree made the request.
    pub fn charge(&mut self, worker: WorkerId, size: Size, usage: Option<Usage>) {
        self.spent += usage.map_or_else(|| self.incurred(size), Usage::total);
        let Some(usage) = usage else { return };
        *self.spent_by.entry(worker).or_default() += usage.total();
        let worst = self.worst.get_or_insert_default();
        worst.tokens_per_byte = worst.tokens_per_byte.max(usage.input as f64 / size.bytes.max(1) as f64);
        worst.output = worst.output.max(usage.output);
        worst.total = worst.total.max(usage.total());
    }

    /// A request that is alone may always go, so a run ends at most one request past its budget.
    pub fn affords_request(&self, size: Size, released: impl Iterator<Item = Size>) -> bool {
        let reserved: u64 = released.map(|other| self.estimate(other).max(1)).sum();
        reserved == 0 || self.spent + reserved + self.estimate(size) <= self.limit
    }

    /// A task starts only if the budget covers it and all that have started, so that the tokens buy answers.
    pub fn affords_task(&self) -> bool {
        let request = self.worst.map_or(FIRST_REQUEST, |worst| worst.total);
        let task = self.spent_on_done.checked_div(self.tasks_done).unwrap_or(FIRST_REQUESTS_PER_TASK * request);
        let owed: u64 = self.spent_by.values().map(|spent| task.saturating_sub(*spent).max(request)).sum();
        self.spent + owed + task <= self.limit
    }

    /// Whether answers have run so far past their estimates that they must be cut off, short of the 10% by which a run
    /// may pass its budget.
    pub fn is_overrun(&self, released: impl Iterator<Item = Size>) -> bool {
        self.spent + released.map(|size| self.incurred(size)).sum::<u64>() > self.limit + self.limit / 20
    }

    fn input(&self, size: Size) -> u64 {
        (size.bytes as f64 * self.worst.map_or(1.0, |worst| worst.tokens_per_byte)).ceil() as u64
    }

    /// What a request has cost if it ends now.
    fn incurred(&self, size: Size) -> u64 {
        size.streamed.map_or(0, |chars| self.input(size) + chars / CHARS_PER_TOKEN)
    }

    fn estimate(&self, size: Size) -> u64 {
        let typical = self.input(size) + self.worst.map_or(FIRST_OUTPUT, |worst| worst.output);
        typical.max(self.incurred(size))
    }
}
