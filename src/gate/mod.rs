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
mod policy;
mod queue;
mod start_policy;
mod starvation;
mod types;

pub use breaker::MINUTE;
pub use types::{Lane, Limit, Outcome, RequestId, Supply, Ticket};

use crate::types::Millis;
use crate::types::settings::Pacing;
use adaptive::Adaptive;
use backoff::Backoff;
use breaker::Breaker;
use kimi::Kimi;
use ledger::{Failure, Ledger};
use noise::NoiseFilter;
use policy::{Lesson, Policy};
use queue::Queue;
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

/// Decides when each request to one provider and model is sent, and when workers start.
#[derive(Debug)]
pub struct Gate {
    policy: Box<dyn Policy>,
    queue: Queue,
    ledger: Ledger,
    noise: NoiseFilter,
    breaker: Breaker,
    backoff: Backoff,
    /// The provider asked that nothing be sent before this.
    hold: Millis,
    /// When a ticket last failed or went out after a wait.
    strained_at: Millis,
    /// The policy's limit just before the latest failure, and just after.
    failed_under: [Option<Limit>; 2],
    /// Whether the last call of `admit` left a ticket standing.
    backlog: bool,
    starvation: Starvation,
}

impl Gate {
    pub fn new(pacing: Pacing) -> Self {
        Self {
            policy: match pacing {
                Pacing::Adaptive => Box::<Adaptive>::default(),
                Pacing::Kimi => Box::<Kimi>::default(),
            },
            queue: Queue::default(),
            ledger: Ledger::default(),
            noise: NoiseFilter::default(),
            breaker: Breaker::default(),
            backoff: Backoff::default(),
            hold: 0,
            strained_at: 0,
            failed_under: [None; 2],
            backlog: false,
            starvation: Starvation::default(),
        }
    }

    /// Puts a request in line. An id that is already queued or in flight is ignored.
    pub fn enqueue(&mut self, now: Millis, ticket: Ticket) {
        self.enqueue_for(now, ticket, now);
    }

    /// The same, for a request that must not go before a time.
    pub fn enqueue_for(&mut self, now: Millis, ticket: Ticket, not_before: Millis) {
        if self.knows(ticket.id) {
            return;
        }
        self.age(now);
        self.starvation.enqueue(ticket);
        self.queue.push(ticket, self.policy.rank(ticket), self.backoff.due(now, ticket).max(not_before));
        self.queue.wake(now);
    }

    /// Counts a lead's request, which is sent at once, as in flight.
    pub fn bypass(&mut self, now: Millis, id: RequestId) {
        if self.knows(id) {
            return;
        }
        self.age(now);
        let ticket = Ticket { id, lane: None, step: 0, attempt: 0 };
        let beyond_limit = self.policy.opening(&self.ledger) > Opening::At(now);
        self.ledger.send(now, ticket, beyond_limit);
    }

    /// The next request to send now. Call it until it gives `None`, after every event and deadline.
    pub fn admit(&mut self, now: Millis) -> Option<RequestId> {
        self.starvation.advance(now, self.is_idle());
        self.queue.wake(now);
        self.check_recovery(now);
        if self.queue.ready() == 0 || self.opening() > Opening::At(now) {
            self.backlog = self.queue.ready() > 0;
            return None;
        }
        let ticket = self.queue.pop()?;
        let probe = self.policy.send(now, &self.ledger, self.backlog.then(|| self.queue.ready()));
        if self.backlog {
            self.strained_at = now;
        }
        self.ledger.send(now, ticket, probe);
        Some(ticket.id)
    }

    /// The provider has accepted this request.
    pub fn first_token(&mut self, now: Millis, id: RequestId) {
        if let Some(wait) = self.ledger.wait(now, id) {
            self.policy.first_token(wait, &self.ledger);
        }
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
        self.policy.wants_worker(now, lane, supply, self.queue.ready_in(lane), (&self.ledger, stopped))
    }

    /// `supply` is as it was before this start.
    pub fn worker_started(&mut self, now: Millis, lane: Lane, supply: Supply) {
        self.age(now);
        self.policy.worker_started(now, lane, supply);
    }

    /// Forgets a lane. Its tickets stay until they are finished.
    pub fn close_lane(&mut self, lane: Lane) {
        self.starvation.close_lane(lane);
        self.policy.close_lane(lane);
    }

    /// The first time after `now` at which `admit` or `wants_worker` may answer differently.
    pub fn deadline(&self, now: Millis) -> Option<Millis> {
        // What fell due since the last `admit` is reported as due next, never dropped: the caller
        // may have read its clock twice.
        let opening = match self.opening() {
            Opening::At(at) if self.queue.ready() > 0 => Some(at),
            _ => None,
        };
        let recovery = self.breaker.recovery(&self.ledger);
        let hold = (now < self.hold && !self.is_idle()).then_some(self.hold);
        let start = self.policy.deadline(now);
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
        self.policy.limit(now)
    }

    /// The limit to tell the user of. Once the provider takes well over what it last refused, the gate is only catching up
    /// with a limit that was lifted.
    pub fn confirmed_limit(&self, now: Millis) -> Option<Limit> {
        let limit = self.limit(now)?;
        let mut outgrown = self.failed_under.iter().flatten().filter_map(|earlier| match (limit, *earlier) {
            (Limit::InFlight(size), Limit::InFlight(earlier)) => Some(size > earlier + earlier / 4 + 1),
            (Limit::PerSecond(rate), Limit::PerSecond(earlier)) => Some(rate > earlier * 1.25),
            _ => None,
        });
        (outgrown.next() != Some(true) || outgrown.next() == Some(false)).then_some(limit)
    }

    /// The requests of ours that make this one wait at a server that queues, beyond those that keep it full.
    pub fn excess_before(&self, id: RequestId) -> Vec<RequestId> {
        let kept = self.policy.queue_window().filter(|kept| self.ledger.in_flight() > kept + 1);
        kept.map(|kept| self.ledger.queued_before(id, kept)).unwrap_or_default()
    }

    /// Whatever the provider has said, the next request tries it again.
    pub fn probe_now(&mut self) {
        self.hold = 0;
        self.backoff = Backoff::default();
        self.breaker.probe_now();
    }

    fn fail(&mut self, failure: &Failure) {
        let now = failure.heard.at;
        let before = self.policy.limit(now);
        self.strained_at = now;
        self.starvation.fail(failure);
        self.breaker.count(failure);
        let mut wait = failure.retry_after.unwrap_or(0);
        if let Lesson::Wait(least) = self.policy.fail(failure) {
            wait = wait.max(least);
            self.heed(failure);
        } else if self.is_signal(failure) {
            self.learn(failure);
        }
        self.backoff.owe(now, failure.ticket, wait);
        self.failed_under = [before, self.policy.limit(now)];
    }

    fn is_signal(&mut self, failure: &Failure) -> bool {
        self.noise.is_signal(failure, &self.ledger) || self.policy.expects(failure) || self.breaker.is_open()
    }

    fn learn(&mut self, failure: &Failure) {
        // A failed probe only confirms the known limit, so traffic within that limit goes on.
        if !failure.probe || self.breaker.is_open() {
            self.breaker.strike(failure, &self.ledger);
            self.heed(failure);
        }
        self.policy.learn(failure, &self.ledger);
    }

    fn heed(&mut self, failure: &Failure) {
        if failure.retry_after > Some(VAGUE_RETRY_AFTER) {
            self.hold = self.hold.max(failure.retry_at());
        }
    }

    fn check_recovery(&mut self, now: Millis) {
        if let Some(period) = self.breaker.recover(now, &self.ledger) {
            self.policy.outage_ended(period, &self.ledger);
        }
    }

    /// Drops what a request that arrives now should not inherit.
    fn age(&mut self, now: Millis) {
        let idle = self.is_idle();
        self.starvation.advance(now, idle);
        if self.is_stale(now) {
            self.breaker = Breaker::default();
            self.policy.age(idle, &self.ledger);
        }
    }

    fn opening(&self) -> Opening {
        let limit = self.breaker.opening(&self.ledger);
        limit.unwrap_or_else(|| self.policy.opening(&self.ledger)).max(Opening::At(self.hold))
    }

    fn is_stale(&self, now: Millis) -> bool {
        self.queue.is_empty() && now.saturating_sub(self.strained_at) > MEMORY
    }

    pub fn in_flight(&self) -> usize {
        self.ledger.in_flight()
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.ledger.in_flight() == 0
    }

    fn knows(&self, id: RequestId) -> bool {
        self.queue.contains(id) || self.ledger.contains(id)
    }
}
