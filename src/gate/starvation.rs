//! Since when every attempt has failed.

use super::ledger::{Failure, Ledger, Stamp};
use super::{Lane, Ticket};
use crate::types::Millis;

/// A failed request is enqueued again well within this time, or never.
const HANDOVER: Millis = 1_000;

/// A request that is silent for this long is in the provider's queue, not on its way to a failure.
const QUEUED: Millis = 30_000;

#[derive(Debug, Default)]
pub(super) struct Starvation {
    since: Option<Millis>,
    now: Millis,
    /// The newest request that failed.
    newest: Stamp,
    /// When a request that is not back in line yet failed, and its lane.
    due_back: Option<(Millis, Option<Lane>)>,
}

impl Starvation {
    pub fn fail(&mut self, failure: &Failure) {
        self.since.get_or_insert(failure.heard.at);
        self.newest = self.newest.max(failure.sent);
        self.due_back = Some((failure.heard.at, failure.ticket.lane));
    }

    /// The provider accepted or served a request. If it is `holding` the rest back, they starve on.
    pub fn accepted(&mut self, now: Millis, holding: bool) {
        self.since = holding.then_some(now);
    }

    pub fn enqueue(&mut self, ticket: Ticket) {
        self.due_back.take_if(|_| ticket.attempt > 0);
    }

    pub fn close_lane(&mut self, closed: Lane) {
        self.due_back.take_if(|(_, lane)| *lane == Some(closed));
    }

    /// Once the gate is idle, whatever comes next starts afresh.
    pub fn advance(&mut self, now: Millis, idle: bool) {
        self.now = now;
        self.due_back.take_if(|(at, _)| now > at.saturating_add(HANDOVER));
        self.since.take_if(|_| idle && self.due_back.is_none());
    }

    pub fn since(&self, idle: bool, ledger: &Ledger) -> Option<Millis> {
        let tried = !idle || self.due_back.is_some();
        self.since.filter(|_| tried && !ledger.outlives(self.newest, self.now.saturating_sub(QUEUED)))
    }
}
