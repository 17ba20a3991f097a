use super::breaker::FailurePeriod;
use super::ledger::{Failure, Ledger, Wait};
use super::{Lane, Limit, Opening, Supply, Ticket};
use crate::types::Millis;

/// What a policy makes of a failure.
pub(super) enum Lesson {
    /// The gate should tell whether it speaks of the provider, and if so call [`Policy::learn`].
    Open,
    /// The policy has dealt with it, and the request waits so long.
    Wait(Millis),
}

/// Works out how many requests may go. The gate enforces that, and deals with outages itself.
pub(super) trait Policy: std::fmt::Debug {
    /// When the next request may go.
    fn opening(&self, ledger: &Ledger) -> Opening;

    fn limit(&self, now: Millis) -> Option<Limit>;

    /// Whether a lane should start a worker, given how many of its tickets are ready, and whether the gate is sending
    /// nothing at all.
    fn wants_worker(&self, now: Millis, lane: Lane, supply: Supply, ready: usize, state: (&Ledger, bool)) -> bool;

    /// `supply` is as it was before this start.
    fn worker_started(&mut self, now: Millis, lane: Lane, supply: Supply);

    fn close_lane(&mut self, lane: Lane);

    /// Among the ready tickets of a lane, the lowest rank goes first.
    fn rank(&self, ticket: Ticket) -> u32;

    /// `backlog` are the tickets that stay behind, if this one had to wait. Returns whether it is a probe.
    fn send(&mut self, _now: Millis, _ledger: &Ledger, _backlog: Option<usize>) -> bool {
        false
    }

    fn first_token(&mut self, _wait: Wait, _ledger: &Ledger) {}

    fn fail(&mut self, _failure: &Failure) -> Lesson {
        Lesson::Open
    }

    /// Whether a fault that could be chance fits what the policy knows of the limit.
    fn expects(&self, _failure: &Failure) -> bool {
        false
    }

    fn learn(&mut self, _failure: &Failure, _ledger: &Ledger) {}

    fn outage_ended(&mut self, _period: FailurePeriod, _ledger: &Ledger) {}

    /// Nothing has been held back for long.
    fn age(&mut self, _is_idle: bool, _ledger: &Ledger) {}

    /// How many requests keep a server full that is known to queue the rest.
    fn queue_window(&self) -> Option<usize> {
        None
    }

    /// The first time after `now` at which `wants_worker` may answer differently.
    fn deadline(&self, _now: Millis) -> Option<Millis> {
        None
    }
}
