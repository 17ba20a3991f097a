//! What the gate is told, and what it shows.

use crate::types::Millis;

/// Names one attempt: a request that is sent again gets a new id.
pub type RequestId = u32;

/// One per run. Lanes share the gate fairly.
pub type Lane = u32;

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
    /// A whole response. Its size is of no account: the gate follows a limit on tokens as a rate of requests.
    Served,
    /// A 429.
    RateLimited { retry_after: Option<Millis> },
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
