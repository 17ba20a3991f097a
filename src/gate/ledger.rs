//! What was sent and how it ended: the measurements that the policies draw on.

use std::collections::VecDeque;

use super::{RequestId, Ticket};
use crate::types::{Map, Millis};

const LANDINGS_KEPT: usize = 512;
const DELAYS_KEPT: usize = 8;

/// The longest that a busy host takes to send a request and hear of its instant refusal.
const HOST_LAG: Millis = 350;

const MAX_PATIENCE: Millis = 3_000;

/// When a request was sent. Many go in one millisecond, so they are numbered too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp {
    pub at: Millis,
    number: u64,
}

#[derive(Clone, Copy, Debug)]
struct Flight {
    ticket: Ticket,
    sent: Stamp,
    probe: bool,
    accepted: bool,
    /// The requests in flight when it was sent.
    ahead: usize,
}

/// A request's wait for its first token.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wait {
    pub sent: Stamp,
    pub length: Millis,
    /// The older requests that were in flight at its start, and at its end.
    pub ahead: usize,
    pub older_in_flight: usize,
}

/// An attempt that the provider turned away.
#[derive(Clone, Copy, Debug)]
pub(super) struct Failure {
    pub ticket: Ticket,
    pub sent: Stamp,
    pub heard: Stamp,
    /// It was sent while the gate tried more than the known limit.
    pub probe: bool,
    /// A 429 rather than a fault.
    pub refused: bool,
    pub retry_after: Option<Millis>,
}

impl Failure {
    pub fn retry_at(&self) -> Millis {
        self.heard.at.saturating_add(self.retry_after.unwrap_or(0))
    }
}

/// A request counts as taken by the provider until it fails. A first token can be minutes away, so
/// nothing here waits for one.
#[derive(Debug, Default)]
pub(super) struct Ledger {
    /// The oldest first.
    flights: Map<RequestId, Flight>,
    /// When the latest requests that did not fail were sent and ended.
    landings: VecDeque<(Stamp, Millis)>,
    /// The record of sends is whole after this.
    horizon: Stamp,
    /// How long the latest failures took to come back.
    delays: VecDeque<Millis>,
    /// The newest request that is known to be accepted.
    last_accepted: Stamp,
    stamps: u64,
}

impl Ledger {
    pub fn send(&mut self, now: Millis, ticket: Ticket, probe: bool) {
        let flight = Flight { ticket, sent: self.stamp(now), probe, accepted: false, ahead: self.flights.len() };
        self.flights.insert(ticket.id, flight);
    }

    /// `None` unless the request is in flight and has had no token.
    pub fn wait(&self, now: Millis, id: RequestId) -> Option<Wait> {
        let (older_in_flight, _, flight) = self.flights.get_full(&id).filter(|(.., flight)| !flight.accepted)?;
        Some(Wait {
            sent: flight.sent,
            length: now.saturating_sub(flight.sent.at),
            ahead: flight.ahead,
            older_in_flight,
        })
    }

    /// How many requests older than this one ended in the last `span` of its wait.
    pub fn older_landed(&self, wait: &Wait, span: Millis) -> usize {
        let from = (wait.sent.at + wait.length).saturating_sub(span);
        self.landings.iter().rev().take_while(|(_, at)| *at > from).filter(|(sent, _)| *sent < wait.sent).count()
    }

    /// The requests without a token that stand between the first `kept` in flight and this one.
    pub fn queued_before(&self, id: RequestId, kept: usize) -> Vec<RequestId> {
        let older = self.flights.iter().take(self.flights.get_index_of(&id).unwrap_or(0)).skip(kept);
        older.filter(|(_, flight)| !flight.accepted && flight.ticket.lane.is_some()).map(|(id, _)| *id).collect()
    }

    /// Returns whether the request is in flight.
    pub fn accept(&mut self, id: RequestId) -> bool {
        let Some(flight) = self.flights.get_mut(&id) else {
            return false;
        };
        flight.accepted = true;
        self.last_accepted = self.last_accepted.max(flight.sent);
        true
    }

    pub fn land(&mut self, now: Millis, id: RequestId) {
        if let Some(flight) = self.flights.shift_remove(&id) {
            self.landings.push_back((flight.sent, now));
        }
        if self.landings.len() > LANDINGS_KEPT
            && let Some((sent, _)) = self.landings.pop_front()
        {
            self.horizon = self.horizon.max(sent);
        }
    }

    pub fn fail(&mut self, now: Millis, id: RequestId, refused: bool, retry_after: Option<Millis>) -> Option<Failure> {
        let Flight { ticket, sent, probe, .. } = self.flights.shift_remove(&id)?;
        if self.delays.len() == DELAYS_KEPT {
            self.delays.pop_front();
        }
        self.delays.push_back(now.saturating_sub(sent.at));
        Some(Failure { ticket, sent, heard: self.stamp(now), probe, refused, retry_after })
    }

    pub fn contains(&self, id: RequestId) -> bool {
        self.flights.contains_key(&id)
    }

    pub fn in_flight(&self) -> usize {
        self.flights.len()
    }

    /// Whether a request in flight is accepted, or was sent before either of these.
    pub fn outlives(&self, stamp: Stamp, time: Millis) -> bool {
        self.flights.values().any(|flight| flight.accepted || flight.sent < stamp || flight.sent.at < time)
    }

    pub fn accepted_since(&self, stamp: Stamp) -> bool {
        self.last_accepted > stamp
    }

    /// When the oldest request in flight that is newer than `stamp` was sent.
    pub fn first_flight_since(&self, stamp: Stamp) -> Option<Millis> {
        let sends = self.flights.values().map(|flight| flight.sent);
        sends.filter(|sent| *sent > stamp).map(|sent| sent.at).min()
    }

    /// After this long without a failure, a request has most likely been accepted.
    pub fn patience(&self) -> Millis {
        self.slowest_failure().max(HOST_LAG)
    }

    /// How many requests sent between these two have not failed.
    pub fn taken(&self, from: Stamp, to: Stamp) -> usize {
        let kept = self.spans().filter(|(sent, _)| from < *sent && *sent < to);
        kept.count()
    }

    /// Whether a request sent between these two is past the risk of failing.
    pub fn surely_taken(&self, now: Millis, from: Stamp, to: Stamp) -> bool {
        let between = |sent: Stamp| from < sent && sent < to;
        let settled = now.saturating_sub(self.slowest_failure());
        (self.flights.values()).any(|flight| between(flight.sent) && (flight.accepted || flight.sent.at < settled))
            || self.landings.iter().any(|(sent, _)| between(*sent))
    }

    /// Requests taken per second between these two, were there `extra` more of them.
    pub fn rate(&self, from: Stamp, to: Stamp, extra: f64) -> f64 {
        let from = from.max(self.horizon);
        (self.taken(from, to) as f64 + extra) * 1e3 / to.at.saturating_sub(from.at).max(1) as f64
    }

    /// The most that the provider can have held when it turned this request away. We count a
    /// request for longer than it does, so a cap in flight is never above this level.
    pub fn level(&self, failure: &Failure) -> usize {
        let from = failure.sent.at;
        self.peak(from, failure.heard.at.min(from.saturating_add(HOST_LAG)), 0)
    }

    /// The most requests in flight at once in this span, each counted from `margin` after it left.
    pub fn peak(&self, from: Millis, to: Millis, margin: Millis) -> usize {
        let mut edges: Vec<(Millis, isize)> = (self.spans())
            .map(|(sent, ended)| (sent.at.saturating_add(margin), ended))
            .filter(|(began, ended)| *began <= to && from.max(*began) < *ended)
            .flat_map(|(began, ended)| [(began, 1), (ended, -1)])
            .collect();
        edges.sort_unstable();
        let levels = edges.into_iter().scan(0, |level, (_, change)| {
            *level += change;
            Some(*level)
        });
        levels.max().map_or(0, isize::unsigned_abs)
    }

    /// The mean number of requests in flight in this span.
    pub fn load(&self, from: Millis, to: Millis) -> f64 {
        let overlaps = self.spans().map(|(sent, ended)| ended.min(to).saturating_sub(sent.at.max(from)));
        overlaps.sum::<Millis>() as f64 / to.saturating_sub(from).max(1) as f64
    }

    /// When the requests sent between these two that have not failed were sent, in order.
    pub fn sends(&self, from: Stamp, to: Stamp) -> Vec<Millis> {
        let kept = self.spans().filter(|(sent, _)| from < *sent && *sent < to);
        let mut sends: Vec<_> = kept.map(|(sent, _)| sent.at).collect();
        sends.sort_unstable();
        sends
    }

    /// The newest request that has not failed.
    pub fn newest(&self) -> Stamp {
        self.spans().map(|(sent, _)| sent).max().unwrap_or_default()
    }

    /// With a margin, since few are kept.
    fn slowest_failure(&self) -> Millis {
        let slowest = self.delays.iter().copied().max().unwrap_or(0).min(MAX_PATIENCE);
        (slowest + slowest / 4).min(MAX_PATIENCE)
    }

    fn spans(&self) -> impl Iterator<Item = (Stamp, Millis)> {
        let flying = self.flights.values().map(|flight| (flight.sent, Millis::MAX));
        flying.chain(self.landings.iter().copied())
    }

    fn stamp(&mut self, at: Millis) -> Stamp {
        self.stamps += 1;
        Stamp { at, number: self.stamps }
    }
}
