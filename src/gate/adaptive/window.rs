//! A cap on requests in flight: hold exactly the level at which the provider refused, and now and
//! then try one more. While that is taken, widen in ever larger steps.

use super::cooldown::ProbeCooldown;
use crate::gate::Opening;
use crate::gate::ledger::{Failure, Ledger};
use crate::gate::start_policy::Demand;
use crate::types::Millis;

/// Each step is so many times the one before, but at most doubles the window.
const GROWTH: usize = 3;

/// Assumed until one is measured.
const FIRST_LULL: Millis = 1_200;
const LONGEST_LULL: Millis = 5_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    size: usize,
    /// The level of the last refusal.
    cap: usize,
    /// By how much it widens next.
    step: usize,
    /// When it first filled up at this size.
    filled_at: Option<Millis>,
    cooldown: ProbeCooldown,
    last_send: Millis,
    /// The longest recent time between two sends.
    lull: Millis,
    /// Probes go by turns in the middle of a lull and near its end.
    late_probe: bool,
}

impl Window {
    pub fn found(level: usize, confirmed: bool, failure: &Failure) -> Self {
        let (cooldown, lull) = (ProbeCooldown::OVER, FIRST_LULL);
        let untried =
            Self { size: 0, cap: 0, step: 0, filled_at: None, cooldown, last_send: 0, lull, late_probe: true };
        untried.refused(level, confirmed, failure)
    }

    pub fn refused(self, level: usize, confirmed: bool, failure: &Failure) -> Self {
        let size = level.max(1);
        Self {
            size,
            cap: size,
            step: 1,
            filled_at: None,
            cooldown: self.cooldown.renew(failure, confirmed),
            last_send: failure.sent.at,
            lull: self.lull / 2,
            late_probe: !self.late_probe,
        }
    }

    pub fn distrust(&mut self) {
        self.cooldown = ProbeCooldown::OVER;
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn opening(&self, ledger: &Ledger) -> Opening {
        let in_flight = ledger.in_flight();
        if in_flight < self.size {
            Opening::NOW
        } else if in_flight >= self.size + self.step {
            Opening::OnLanding
        } else if self.cap == self.size {
            // A rate limit also refuses a probe on the heels of other requests, and would pass for
            // a cap in flight for ever.
            let percent = if self.late_probe { 85 } else { 50 };
            Opening::At(self.cooldown.end().max(self.last_send + self.lull * percent / 100))
        } else {
            Opening::At(self.filled_at.map_or(0, |at| at + ledger.patience()))
        }
    }

    /// Returns whether this request is a probe.
    pub fn send(&mut self, now: Millis, ledger: &Ledger) -> bool {
        let level = ledger.in_flight() + 1;
        if level > self.size && self.opening(ledger) <= Opening::At(now) {
            self.size += self.step;
            self.step = (GROWTH * self.step).min(self.size);
            self.filled_at = None;
        }
        // The breaker sends its probes whatever the window.
        self.size = self.size.max(level);
        if level >= self.size {
            self.filled_at.get_or_insert(now);
        }
        self.lull = if now < self.cooldown.end() {
            self.lull.max(now.saturating_sub(self.last_send).min(LONGEST_LULL))
        } else {
            // A probe that is due settles for less and less.
            self.lull - self.lull / 8
        };
        self.last_send = now;
        self.cooldown.send();
        // Requests overtake each other on the way, so any of them may draw a probe's refusal.
        self.is_probing()
    }

    pub fn demand(&self, ledger: &Ledger) -> Demand {
        let soon = if self.is_probing() { self.step } else { self.size / 8 };
        Demand { room: (self.size + soon).saturating_sub(ledger.in_flight()), width: self.size }
    }

    fn is_probing(&self) -> bool {
        self.size > self.cap
    }
}
