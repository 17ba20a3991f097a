//! Starts workers just fast enough that a request is ready whenever there is room for one.

use super::{Lane, Supply, Ticket};
use crate::types::Set;

/// Tickets kept ready beyond the room there is, to cover the time a worker takes to start.
const RESERVE: usize = 2;

/// The last tasks all start once they are no more than this many times the requests in flight.
/// Started one by one, they would run their steps alone at the end, under an idle limit.
const TAIL: usize = 3;

/// Workers kept waiting while nothing goes out, so that probes rotate among different requests.
const SPARES: usize = 8;

/// What a limit can take.
#[derive(Clone, Copy, Debug)]
pub(super) struct Demand {
    /// Requests that could go out before a new worker is ready.
    pub room: usize,
    /// Requests in flight when the limit is in full use.
    pub width: usize,
}

pub(super) fn wants(demand: Demand, ready: usize, supply: Supply) -> bool {
    let hungry = ready + supply.starting < demand.room + RESERVE;
    // One at a time, since a busy event loop delays requests and bunches them.
    hungry || (supply.starting == 0 && supply.pending <= TAIL * demand.width)
}

pub(super) fn wants_spare(waiting: usize, supply: Supply) -> bool {
    waiting + supply.starting < SPARES
}

#[derive(Debug, Default)]
pub(super) struct StartPolicy {
    /// Lanes that have started their last task.
    draining: Set<Lane>,
}

impl StartPolicy {
    pub fn worker_started(&mut self, lane: Lane, supply: Supply) {
        if supply.pending <= 1 {
            self.draining.insert(lane);
        } else {
            self.draining.shift_remove(&lane);
        }
    }

    /// First come, first served, until no task is left to start. Then the workers that are least
    /// far along go first, so that all end together and the limit stays in use.
    pub fn rank(&self, ticket: Ticket) -> u32 {
        match ticket.lane {
            Some(lane) if self.draining.contains(&lane) => ticket.step,
            _ => 0,
        }
    }

    pub fn close_lane(&mut self, lane: Lane) {
        self.draining.shift_remove(&lane);
    }
}
