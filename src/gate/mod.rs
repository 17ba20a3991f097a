//! Admission of model requests to one provider and model.
//!
//! The queue orders what waits, the ledger remembers what was sent, a policy turns refusals into
//! a limit, and the breaker takes over while everything fails. See docs/pacing.md.

mod adaptive;
mod backoff;
mod breaker;
mod kimi;
mod ledger;
mod noise;
mod queue;
mod start_policy;
mod starvation;
mod types;

pub use types::{Lane, Limit, Outcome, RequestId, Supply, Ticket};

use crate::types::Millis;
use crate::types::settings::Pacing;
use adaptive::Adaptive;
use backoff::Backoff;
use breaker::Breaker;
use kimi::Kimi;
use ledger::{Failure, Ledger};
use noise::NoiseFilter;
use queue::Queue;
use start_policy::StartPolicy;
use starvation::Starvation;

/// A limit that has held nothing back for this long is no longer known to exist.
const MEMORY: Millis = 60_000;

/// Retry-After counts whole seconds, so one second may stand for any shorter wait.
const VAGUE_RETRY_AFTER: Millis = 1_000;

/// When the next request may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Opening {
    At(Millis),
    /// Only once a request in flight ends.
    OnLanding,
}

impl Opening {
    const NOW: Self = Self::At(0);
}

#[derive(Debug)]
enum Policy {
    Adaptive(Box<Adaptive>),
    Kimi(Kimi),
}

/// Decides when each request to one provider and model is sent, and when workers start.
#[derive(Debug)]
pub struct Gate {
    policy: Policy,
    queue: Queue,
    ledger: Ledger,
    noise: NoiseFilter,
    breaker: Breaker,
    backoff: Backoff,
    start_policy: StartPolicy,
    /// The provider asked that nothing be sent before this.
    hold: Millis,
    /// When a ticket last failed or went out after a wait.
    strained_at: Millis,
    /// Whether the last call of `admit` left a ticket standing.
    backlog: bool,
    starvation: Starvation,
}

impl Gate {
    pub fn new(pacing: Pacing) -> Self {
        Self {
            policy: match pacing {
                Pacing::Adaptive => Policy::Adaptive(Box::default()),
                Pacing::Kimi => Policy::Kimi(Kimi::default()),
            },
            queue: Queue::default(),
            ledger: Ledger::default(),
            noise: NoiseFilter::default(),
            breaker: Breaker::default(),
            backoff: Backoff::default(),
            start_policy: StartPolicy::default(),
            hold: 0,
            strained_at: 0,
            backlog: false,
            starvation: Starvation::default(),
        }
    }

    /// Puts a request in line. An id that is already queued or in flight is ignored.
    pub fn enqueue(&mut self, now: Millis, ticket: Ticket) {
        if self.knows(ticket.id) {
            return;
        }
        self.age(now);
        self.starvation.enqueue(ticket);
        let rank = match self.policy {
            Policy::Adaptive(_) => self.start_policy.rank(ticket),
            Policy::Kimi(_) => u32::from(ticket.attempt == 0),
        };
        self.queue.push(ticket, rank, self.backoff.due(now, ticket));
        self.queue.wake(now);
    }

    /// Counts a lead's request, which is sent at once, as in flight.
    pub fn bypass(&mut self, now: Millis, id: RequestId) {
        if self.knows(id) {
            return;
        }
        self.age(now);
        let ticket = Ticket { id, lane: None, step: 0, attempt: 0 };
        let beyond_limit = self.policy_opening() > Opening::At(now);
        self.ledger.send(now, ticket, beyond_limit);
    }

    /// The next request to send now. Call it until it gives `None`, after every event and deadline.
    pub fn admit(&mut self, now: Millis) -> Option<RequestId> {
        self.starvation.advance(now, self.is_idle());
        self.queue.wake(now);
        self.check_recovery(now);
        if !self.queue.has_ready() || self.opening() > Opening::At(now) {
            self.backlog = self.queue.has_ready();
            return None;
        }
        let ticket = self.queue.pop()?;
        let probe = match &mut self.policy {
            Policy::Adaptive(adaptive) => adaptive.send(now, &self.ledger, self.backlog),
            Policy::Kimi(_) => false,
        };
        if self.backlog {
            self.strained_at = now;
        }
        self.ledger.send(now, ticket, probe);
        Some(ticket.id)
    }

    /// The provider has accepted this request.
    pub fn first_token(&mut self, now: Millis, id: RequestId) {
        if self.ledger.accept(id) {
            self.starvation.accepted(now, now < self.hold);
            self.check_recovery(now);
        }
    }

    /// Ends a request in flight, or withdraws a queued one. An unknown id is ignored.
    pub fn finish(&mut self, now: Millis, id: RequestId, outcome: Outcome) {
        if self.queue.remove(id).is_some() {
            return;
        }
        match outcome {
            Outcome::Served => {
                self.first_token(now, id);
                self.ledger.land(now, id);
            }
            Outcome::Dropped => self.ledger.land(now, id),
            Outcome::RateLimited { retry_after } | Outcome::Unavailable { retry_after } => {
                let refused = matches!(outcome, Outcome::RateLimited { .. });
                if let Some(failure) = self.ledger.fail(now, id, refused, retry_after) {
                    self.fail(&failure);
                }
            }
        }
    }

    /// Whether the lane should start one more worker now.
    pub fn wants_worker(&self, now: Millis, lane: Lane, supply: Supply) -> bool {
        let stopped = now < self.hold || self.breaker.is_open();
        if stopped && !start_policy::wants_spare(self.queue.waiting_in(lane), supply) {
            return false;
        }
        match &self.policy {
            Policy::Adaptive(_) if stopped => true,
            Policy::Adaptive(adaptive) => adaptive
                .demand(&self.ledger)
                .is_none_or(|demand| start_policy::wants(demand, self.queue.ready_in(lane), supply)),
            Policy::Kimi(kimi) => kimi.wants_worker(now, lane, supply),
        }
    }

    /// `supply` is as it was before this start.
    pub fn worker_started(&mut self, now: Millis, lane: Lane, supply: Supply) {
        self.age(now);
        match &mut self.policy {
            Policy::Adaptive(_) => self.start_policy.worker_started(lane, supply),
            Policy::Kimi(kimi) => kimi.worker_started(now, lane, supply),
        }
    }

    /// Forgets a lane. Its tickets stay until they are finished.
    pub fn close_lane(&mut self, lane: Lane) {
        self.start_policy.close_lane(lane);
        self.starvation.close_lane(lane);
        if let Policy::Kimi(kimi) = &mut self.policy {
            kimi.close_lane(lane);
        }
    }

    /// The first time after `now` at which `admit` or `wants_worker` may answer differently.
    pub fn deadline(&self, now: Millis) -> Option<Millis> {
        // What fell due since the last `admit` is reported as due next, never dropped: the caller
        // may have read its clock twice.
        let opening = match self.opening() {
            Opening::At(at) if self.queue.has_ready() => Some(at),
            _ => None,
        };
        let recovery = self.breaker.recovery(&self.ledger);
        let hold = (now < self.hold && !self.is_idle()).then_some(self.hold);
        let start = match &self.policy {
            Policy::Adaptive(_) => None,
            Policy::Kimi(kimi) => kimi.deadline(now),
        };
        let times = [opening, self.queue.next_due(), recovery, hold, start];
        times.into_iter().flatten().min().map(|at| at.max(now.saturating_add(1)))
    }

    /// Since when every attempt has failed, with nothing accepted or served. Ask it after `admit`.
    pub fn starved_since(&self) -> Option<Millis> {
        self.starvation.since(self.is_idle(), &self.ledger)
    }

    /// The limit that binds now.
    pub fn limit(&self, now: Millis) -> Option<Limit> {
        if now < self.hold {
            return Some(Limit::RetryAfter { until: self.hold });
        }
        if self.is_stale(now) {
            return None;
        }
        if self.breaker.in_outage() {
            return Some(Limit::Outage);
        }
        match &self.policy {
            Policy::Adaptive(adaptive) => adaptive.limit(),
            Policy::Kimi(kimi) => kimi.limit(now),
        }
    }

    fn fail(&mut self, failure: &Failure) {
        let now = failure.heard.at;
        self.strained_at = now;
        self.starvation.fail(failure);
        let mut wait = failure.retry_after.unwrap_or(0);
        if let (Policy::Kimi(kimi), true) = (&mut self.policy, failure.refused) {
            wait = wait.max(kimi.refused(now, failure.ticket));
            self.heed(failure);
        } else if self.is_signal(failure) {
            self.learn(failure);
        }
        self.backoff.owe(now, failure.ticket, wait);
    }

    fn is_signal(&mut self, failure: &Failure) -> bool {
        let expected = matches!(&self.policy, Policy::Adaptive(adaptive) if adaptive.expects(failure));
        self.noise.is_signal(failure, &self.ledger) || expected || self.breaker.is_open()
    }

    fn learn(&mut self, failure: &Failure) {
        // A failed probe only confirms the known limit, so traffic within that limit goes on.
        if !failure.probe || self.breaker.is_open() {
            self.breaker.strike(failure, &self.ledger);
            self.heed(failure);
        }
        if let Policy::Adaptive(adaptive) = &mut self.policy {
            adaptive.fail(failure, &self.ledger);
        }
    }

    fn heed(&mut self, failure: &Failure) {
        if failure.retry_after > Some(VAGUE_RETRY_AFTER) {
            self.hold = self.hold.max(failure.retry_at());
        }
    }

    fn check_recovery(&mut self, now: Millis) {
        if let Some(period) = self.breaker.recover(now, &self.ledger)
            && let Policy::Adaptive(adaptive) = &mut self.policy
        {
            adaptive.outage_ended(period, &self.ledger);
        }
    }

    /// Drops what a request that arrives now should not inherit.
    fn age(&mut self, now: Millis) {
        let idle = self.is_idle();
        self.starvation.advance(now, idle);
        if self.is_stale(now) {
            self.breaker = Breaker::default();
            if let Policy::Adaptive(adaptive) = &mut self.policy
                && (idle || adaptive.limit().is_some())
            {
                adaptive.forget(&self.ledger);
            }
        }
    }

    fn opening(&self) -> Opening {
        let limit = self.breaker.opening(&self.ledger);
        limit.unwrap_or_else(|| self.policy_opening()).max(Opening::At(self.hold))
    }

    fn policy_opening(&self) -> Opening {
        match &self.policy {
            Policy::Adaptive(adaptive) => adaptive.opening(&self.ledger),
            Policy::Kimi(_) => Opening::NOW,
        }
    }

    fn is_stale(&self, now: Millis) -> bool {
        self.queue.is_empty() && now.saturating_sub(self.strained_at) > MEMORY
    }

    fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.ledger.in_flight() == 0
    }

    fn knows(&self, id: RequestId) -> bool {
        self.queue.contains(id) || self.ledger.contains(id)
    }
}
