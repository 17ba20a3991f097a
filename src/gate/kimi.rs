//! Kimi Code's schedule: a fixed ramp of workers per lane, and a capacity that refusals wear down.

use super::ledger::{Failure, Ledger};
use super::policy::{Lesson, Policy};
use super::{Lane, Limit, Opening, Supply, Ticket};
use crate::types::{Map, Millis};

const FIRST_WORKERS: usize = 5;
const START_INTERVAL: Millis = 700;
const FIRST_RETRY: Millis = 3_000;
const LONGEST_RETRY: Millis = 48_000;
const SHRINK_INTERVAL: Millis = 2_000;
const GROW_INTERVAL: Millis = 180_000;

#[derive(Clone, Copy, Debug)]
struct Capacity {
    workers: usize,
    shrunk_at: Millis,
    refused_at: Millis,
}

impl Capacity {
    fn quiet_intervals(self, now: Millis) -> Millis {
        now.saturating_sub(self.refused_at) / GROW_INTERVAL
    }
}

#[derive(Debug, Default)]
struct Ramp {
    started: usize,
    /// These two are as of the last start.
    live: usize,
    pending: usize,
    next_start: Millis,
    capacity: Option<Capacity>,
}

impl Ramp {
    /// `None` before the first refusal, and once it has grown back to cover every task.
    fn capacity(&self, now: Millis) -> Option<usize> {
        let capacity = self.capacity?;
        let grown = capacity.quiet_intervals(now) as usize;
        let workers = capacity.workers + grown;
        (grown == 0 || workers < self.started + self.pending).then_some(workers)
    }

    fn deadline(&self, now: Millis) -> Option<Millis> {
        if self.next_start > now {
            return Some(self.next_start);
        }
        let capacity = self.capacity(now).and(self.capacity)?;
        Some(capacity.refused_at + (capacity.quiet_intervals(now) + 1) * GROW_INTERVAL)
    }
}

#[derive(Debug, Default)]
pub(super) struct Kimi {
    lanes: Map<Lane, Ramp>,
}

impl Policy for Kimi {
    fn opening(&self, _: &Ledger) -> Opening {
        Opening::NOW
    }

    fn rank(&self, ticket: Ticket) -> u32 {
        u32::from(ticket.attempt == 0)
    }

    fn wants_worker(&self, now: Millis, lane: Lane, supply: Supply, _: usize, _: (&Ledger, bool)) -> bool {
        self.lanes
            .get(&lane)
            .is_none_or(|ramp| now >= ramp.next_start && ramp.capacity(now).is_none_or(|workers| supply.live < workers))
    }

    fn worker_started(&mut self, now: Millis, lane: Lane, supply: Supply) {
        let ramp = self.lanes.entry(lane).or_default();
        ramp.started += 1;
        ramp.live = supply.live + 1;
        ramp.pending = supply.pending.saturating_sub(1);
        if ramp.started >= FIRST_WORKERS || ramp.capacity.is_some() {
            ramp.next_start = now.saturating_add(START_INTERVAL);
        }
    }

    fn fail(&mut self, failure: &Failure) -> Lesson {
        if !failure.refused {
            return Lesson::Open;
        }
        let (now, ticket) = (failure.heard.at, failure.ticket);
        if let Some(ramp) = ticket.lane.and_then(|lane| self.lanes.get_mut(&lane)) {
            let (workers, shrunk_at) = match ramp.capacity(now).zip(ramp.capacity) {
                None => (ramp.live, now),
                Some((workers, old)) if now < old.shrunk_at + SHRINK_INTERVAL => (workers, old.shrunk_at),
                Some((workers, _)) => (workers - 1, now),
            };
            ramp.capacity = Some(Capacity { workers: workers.max(1), shrunk_at, refused_at: now });
        }
        Lesson::Wait((FIRST_RETRY << ticket.attempt.min(16)).min(LONGEST_RETRY))
    }

    fn close_lane(&mut self, lane: Lane) {
        self.lanes.shift_remove(&lane);
    }

    fn deadline(&self, now: Millis) -> Option<Millis> {
        // Also for a lane with nothing pending: stages, retries and a team's turns add tasks later.
        self.lanes.values().filter_map(|ramp| ramp.deadline(now)).min()
    }

    fn limit(&self, now: Millis) -> Option<Limit> {
        let capacities = self.lanes.values().filter_map(|ramp| ramp.capacity(now));
        capacities.reduce(|a, b| a + b).map(|workers| Limit::InFlight(workers as u32))
    }
}
