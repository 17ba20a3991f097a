//! The wait that one failed request sits out while the others go on.

use super::{Lane, Ticket};
use crate::types::{Map, Millis};

const FIRST: Millis = 250;

/// Short enough that work resumes within seconds of an outage's end.
pub(super) const LONGEST: Millis = 3_000;

/// Nothing after the first failure, then a wait that doubles.
pub(super) fn after(failures: u32) -> Millis {
    failures.checked_sub(2).map_or(0, |n| (FIRST << n.min(16)).min(LONGEST))
}

/// A retry has a new id, so it is known by its lane, step and attempt. Requests that share all
/// three share the longest of their waits.
type Key = (Option<Lane>, u32, u32);

fn key(ticket: Ticket, attempt: u32) -> Key {
    (ticket.lane, ticket.lane.map_or(0, |_| ticket.step), attempt)
}

#[derive(Debug, Default)]
pub(super) struct Backoff {
    owed: Map<Key, Millis>,
}

impl Backoff {
    /// The retry of this failed ticket must wait at least so long.
    pub fn owe(&mut self, now: Millis, ticket: Ticket, wait: Millis) {
        self.owed.retain(|_, until| *until > now);
        if wait > 0 {
            let retry = key(ticket, ticket.attempt.saturating_add(1));
            let until = self.owed.entry(retry).or_default();
            *until = now.saturating_add(wait).max(*until);
        }
    }

    pub fn due(&self, now: Millis, ticket: Ticket) -> Millis {
        let owed = self.owed.get(&key(ticket, ticket.attempt)).copied();
        now.saturating_add(after(ticket.attempt)).max(owed.unwrap_or(0))
    }
}
