//! A model provider in virtual time. It decides only whether a request is taken: the caller
//! supplies the clock and all latencies.
//!
//! Call [`Provider::arrive`] when a request reaches it, in order of time, and
//! [`Provider::release`] when an accepted one ends.
#![allow(dead_code, reason = "each test crate uses a part")]

use std::collections::VecDeque;
use std::ops::Range;

type Millis = u64;

/// What the provider limits. Rates count requests, or tokens under [`Spec::counts_tokens`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Cap {
    #[default]
    None,
    InFlight(u32),
    /// Starts full.
    Bucket {
        per_second: f64,
        burst: f64,
    },
    /// The quota is new at every multiple of the period.
    Fixed {
        quota: f64,
        period: Millis,
    },
    /// The quota holds over every span of that length.
    Sliding {
        quota: f64,
        period: Millis,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    /// A 429.
    Refused {
        retry_after: Option<Millis>,
    },
    /// A 5xx or no connection.
    Unavailable {
        retry_after: Option<Millis>,
    },
}

/// The default has no limit and never fails.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    pub cap: Cap,
    pub counts_tokens: bool,
    /// A refusal names its wait, rounded up to whole seconds. A cap in flight names one second.
    pub retry_after: bool,
    /// The cap answers with a 503 instead of a 429.
    pub refuses_with_5xx: bool,
    /// The share of requests that get a 5xx at random.
    pub fault_rate: f64,
    /// Every request that arrives in this span gets this verdict.
    pub outage: Option<(Range<Millis>, Verdict)>,
    /// From each time on, in rising order, the cap is so many times `cap`.
    pub changes: Vec<(Millis, f64)>,
}

impl Spec {
    pub fn new(cap: Cap) -> Self {
        Self { cap, ..Self::default() }
    }

    /// The cap in force at a time.
    pub fn cap_at(&self, now: Millis) -> Cap {
        let past = self.changes.partition_point(|(at, _)| *at <= now);
        let scale = self.changes.iter().take(past).next_back().map_or(1.0, |(_, scale)| *scale);
        match self.cap {
            Cap::None => Cap::None,
            Cap::InFlight(n) => Cap::InFlight((f64::from(n) * scale).round().max(1.0) as u32),
            Cap::Bucket { per_second, burst } => {
                Cap::Bucket { per_second: per_second * scale, burst: burst * scale.max(1.0) }
            }
            Cap::Fixed { quota, period } => Cap::Fixed { quota: quota * scale, period },
            Cap::Sliding { quota, period } => Cap::Sliding { quota: quota * scale, period },
        }
    }
}

#[derive(Debug)]
pub struct Provider {
    spec: Spec,
    rng: fastrand::Rng,
    in_flight: u32,
    /// What the bucket lacked, and when.
    drained: (f64, Millis),
    /// The time and cost of what the current window has accepted.
    window: VecDeque<(Millis, f64)>,
    window_cost: f64,
}

impl Provider {
    pub fn new(spec: Spec, seed: u64) -> Self {
        let rng = fastrand::Rng::with_seed(seed);
        Self { spec, rng, in_flight: 0, drained: (0.0, 0), window: VecDeque::new(), window_cost: 0.0 }
    }

    /// A request of so many tokens arrives. One that is turned away uses up nothing.
    pub fn arrive(&mut self, now: Millis, tokens: u64) -> Verdict {
        if let Some((span, verdict)) = &self.spec.outage
            && span.contains(&now)
        {
            return *verdict;
        }
        if self.rng.f64() < self.spec.fault_rate {
            return Verdict::Unavailable { retry_after: None };
        }
        let cost = if self.spec.counts_tokens { tokens as f64 } else { 1.0 };
        let Err(wait) = self.charge(now, cost) else {
            self.in_flight += 1;
            return Verdict::Accepted;
        };
        let retry_after = self.spec.retry_after.then(|| wait.max(1).next_multiple_of(1_000));
        if self.spec.refuses_with_5xx { Verdict::Unavailable { retry_after } } else { Verdict::Refused { retry_after } }
    }

    /// An accepted request ends.
    pub fn release(&mut self) {
        self.in_flight = self.in_flight.saturating_sub(1);
    }

    pub fn in_flight(&self) -> u32 {
        self.in_flight
    }

    /// The error is the time until there may be room.
    fn charge(&mut self, now: Millis, cost: f64) -> Result<(), Millis> {
        match self.spec.cap_at(now) {
            Cap::InFlight(n) if self.in_flight >= n => Err(1_000),
            Cap::None | Cap::InFlight(_) => Ok(()),
            Cap::Bucket { per_second, burst } => {
                let (lack, at) = self.drained;
                let lack = (lack - (now - at) as f64 * per_second / 1e3).max(0.0);
                let excess = lack + cost.min(burst) - burst;
                if excess > 1e-9 {
                    return Err((excess * 1e3 / per_second).ceil() as Millis);
                }
                self.drained = (lack + cost, now);
                Ok(())
            }
            Cap::Fixed { quota, period } => self.charge_window(now, cost, quota, |at| (at / period + 1) * period),
            Cap::Sliding { quota, period } => self.charge_window(now, cost, quota, |at| at + period),
        }
    }

    fn charge_window(
        &mut self,
        now: Millis,
        cost: f64,
        quota: f64,
        expiry: impl Fn(Millis) -> Millis,
    ) -> Result<(), Millis> {
        while let Some(&(at, old)) = self.window.front() {
            if expiry(at) <= now {
                self.window.pop_front();
                self.window_cost -= old;
            } else if self.window_cost + cost > quota {
                return Err(expiry(at) - now);
            } else {
                break;
            }
        }
        self.window.push_back((now, cost));
        self.window_cost += cost;
        Ok(())
    }
}
