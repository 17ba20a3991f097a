//! Admission of model requests to one provider and model.

mod queue;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Millis;
use queue::Queue;

/// Names one attempt: a request that is sent again gets a new id.
pub type RequestId = u32;

/// One per run. Lanes share the gate fairly.
pub type Lane = u32;

/// How requests are paced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum Pacing {
    /// Start at full speed and learn the provider's limit from its refusals.
    #[default]
    Adaptive,
    /// Kimi Code's fixed ramp and back-off.
    Kimi,
}

/// A request that waits to be sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub id: RequestId,
    /// `None` for a lead's request that was refused: it goes first in line.
    pub lane: Option<Lane>,
    /// Requests of this worker served so far.
    pub step: u32,
    /// Failed attempts of this request so far.
    pub attempt: u32,
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// A whole response, with its input plus output tokens.
    Served { tokens: u64 },
    /// A 429.
    Refused { retry_after: Option<Millis> },
    /// A 5xx, an overloaded provider or no connection.
    Unavailable { retry_after: Option<Millis> },
    /// An end that says nothing about the limit. Also withdraws a queued ticket.
    Dropped,
}

/// A lane's workers on this route.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Supply {
    /// Workers that have not queued a first request yet.
    pub starting: usize,
    /// All workers, the starting ones included.
    pub live: usize,
    /// Tasks not yet started.
    pub pending: usize,
}

/// What holds requests back, for display.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    InFlight(u32),
    PerSecond(f64),
    Outage,
    RetryAfter { until: Millis },
}

#[derive(Debug)]
pub struct Gate {
    queue: Queue,
    flights: BTreeSet<RequestId>,
    window: Option<usize>,
    hold: Millis,
    starved: Option<Millis>,
}

impl Gate {
    pub fn new(_pacing: Pacing) -> Self {
        Self { queue: Queue::default(), flights: BTreeSet::new(), window: None, hold: 0, starved: None }
    }

    pub fn enqueue(&mut self, now: Millis, ticket: Ticket) {
        if !self.queue.contains(ticket.id) {
            self.queue.push(ticket, ticket.step, now + 250 * Millis::from(ticket.attempt.min(8)));
        }
    }

    pub fn bypass(&mut self, _now: Millis, id: RequestId) {
        self.flights.insert(id);
    }

    pub fn admit(&mut self, now: Millis) -> Option<RequestId> {
        self.queue.wake(now);
        if now < self.hold || self.window.is_some_and(|window| self.flights.len() >= window) {
            return None;
        }
        let id = self.queue.pop()?.id;
        self.flights.insert(id);
        Some(id)
    }

    pub fn first_token(&mut self, _now: Millis, _id: RequestId) {
        self.starved = None;
    }

    pub fn finish(&mut self, now: Millis, id: RequestId, outcome: Outcome) {
        self.queue.remove(id);
        if !self.flights.remove(&id) {
            return;
        }
        match outcome {
            Outcome::Served { .. } => {
                self.starved = None;
                self.window = self.window.map(|window| window + 1);
            }
            Outcome::Refused { retry_after } | Outcome::Unavailable { retry_after } => {
                self.starved.get_or_insert(now);
                self.window = Some(self.flights.len().max(1));
                self.hold = self.hold.max(now + retry_after.unwrap_or(0));
            }
            Outcome::Dropped => {}
        }
    }

    pub fn wants_worker(&self, _now: Millis, lane: Lane, supply: Supply) -> bool {
        self.window.is_none() || self.queue.ready_in(lane) + supply.starting < 2
    }

    pub fn worker_started(&mut self, _now: Millis, _lane: Lane, _supply: Supply) {}

    pub fn close_lane(&mut self, _lane: Lane) {}

    pub fn deadline(&self, now: Millis) -> Option<Millis> {
        let hold = self.queue.has_ready().then_some(self.hold);
        [hold, self.queue.next_due()].into_iter().flatten().filter(|at| *at > now).min()
    }

    pub fn starved_since(&self) -> Option<Millis> {
        self.starved.filter(|_| !self.queue.is_empty() || !self.flights.is_empty())
    }

    pub fn limit(&self, now: Millis) -> Option<Limit> {
        if now < self.hold {
            return Some(Limit::RetryAfter { until: self.hold });
        }
        self.window.map(|window| Limit::InFlight(window as u32))
    }
}
