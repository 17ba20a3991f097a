//! Notices a provider that takes nothing, and then probes it one request at a time.

use super::ledger::{Failure, Ledger, Stamp};
use super::{Opening, backoff};
use crate::types::Millis;

/// Rounds of failure, with nothing taken between them, that open the breaker.
const STRIKES: u32 = 3;

/// A shorter failure period may be the ordinary gap of a rate limit.
const OUTAGE: Millis = 2_000;

/// Refusals for this long, then at least so many requests, then refusals again: a quota per minute.
const LONG: Millis = 10_000;
const LEAST_QUOTA: usize = 8;
pub const MINUTE: Millis = 60_000;

/// Refusals that outlast a minute are no limit. That minute costs at most this many requests, of which those that were
/// on their way when it began count for at most the second number. Most outages are short, so early probes come often.
const PROBES: (u64, u64) = (24, 12);
const EARLY: Millis = 24_000;
const LONGEST_GAP: Millis = 7_500;

/// A time in which the provider took nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FailurePeriod {
    /// Its first failed request, and the one that drew its last strike.
    pub first: Stamp,
    pub last: Stamp,
    /// By 429s rather than faults.
    pub refused: bool,
}

impl FailurePeriod {
    pub fn length(&self) -> Millis {
        self.last.at.saturating_sub(self.first.at)
    }

    pub fn is_long(&self) -> bool {
        self.length() >= LONG
    }

    fn is_outage(&self) -> bool {
        self.length() >= OUTAGE
    }
}

#[derive(Debug, Default)]
pub(super) struct Breaker {
    strikes: u32,
    period: FailurePeriod,
    /// When we heard of the last strike.
    heard: Stamp,
    next_probe: Millis,
    /// The failures of the first round.
    first_round: u64,
    /// Until when a quota per minute, if that caused the last outage, is known not to renew.
    renewal: Millis,
}

impl Breaker {
    pub fn is_open(&self) -> bool {
        self.strikes >= STRIKES
    }

    pub fn in_outage(&self) -> bool {
        self.is_open() && self.period.is_outage()
    }

    pub fn count(&mut self, failure: &Failure) {
        self.first_round += u64::from(self.strikes == 1 && failure.sent < self.heard);
    }

    pub fn probe_now(&mut self) {
        (self.next_probe, self.renewal) = (0, 0);
    }

    pub fn strike(&mut self, failure: &Failure, ledger: &Ledger) {
        // What was already on its way when we heard of the last strike is part of that strike.
        if failure.sent < self.heard {
            return;
        }
        let interrupted = !self.is_open() && ledger.surely_taken(failure.heard.at, self.period.last, failure.sent);
        if self.strikes == 0 || interrupted {
            self.begin_period(failure.sent, ledger);
        }
        self.strikes = self.strikes.saturating_add(1);
        self.period = FailurePeriod { last: failure.sent, refused: failure.refused, ..self.period };
        self.heard = failure.heard;
        let pause = backoff::after(self.strikes).max(self.rationed(failure));
        self.next_probe = failure.retry_at().max(failure.sent.at.saturating_add(pause));
        if failure.refused && failure.retry_after.is_none() && self.period.is_outage() {
            self.next_probe = self.next_probe.max(self.renewal);
        }
    }

    /// `None` while the policy's limit applies.
    pub fn opening(&self, ledger: &Ledger) -> Option<Opening> {
        self.is_open().then(|| match self.recovery(ledger) {
            Some(_) => Opening::OnLanding,
            None => Opening::At(self.next_probe),
        })
    }

    /// When the probe in flight will have lasted long enough to count as accepted.
    pub fn recovery(&self, ledger: &Ledger) -> Option<Millis> {
        let sent = self.is_open().then(|| ledger.first_flight_since(self.heard))??;
        Some(sent.saturating_add(ledger.patience()))
    }

    /// Closes the breaker if the provider takes requests again, and returns the outage that ended.
    pub fn recover(&mut self, now: Millis, ledger: &Ledger) -> Option<FailurePeriod> {
        let taken = ledger.accepted_since(self.heard) || self.recovery(ledger).is_some_and(|at| at <= now);
        if !self.is_open() || !taken {
            return None;
        }
        self.strikes = 0;
        Some(self.period).filter(FailurePeriod::is_outage)
    }

    fn begin_period(&mut self, first: Stamp, ledger: &Ledger) {
        let old = self.period;
        if old.refused && old.is_long() && ledger.taken(old.last, first) >= LEAST_QUOTA {
            self.renewal = old.last.at.saturating_add(MINUTE);
        }
        (self.strikes, self.first_round) = (0, 0);
        self.period.first = first;
    }

    /// Spreads the probes that are left over the rest of the minute.
    fn rationed(&self, failure: &Failure) -> Millis {
        let (length, (most, counted)) = (self.period.length(), PROBES);
        if !failure.refused || !(EARLY..MINUTE).contains(&length) {
            return 0;
        }
        let left = most.saturating_sub(self.first_round.min(counted) + u64::from(self.strikes));
        ((MINUTE + 1_000 - length) / left.max(1)).min(LONGEST_GAP)
    }
}
