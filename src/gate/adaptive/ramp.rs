//! No limit is known: widen one request at a time, ever faster, until the provider refuses.
//!
//! Only what goes out before the first refusal is back can overshoot. Steps would overshoot by a whole step.

use super::beat::Beat;
use crate::Millis;
use crate::gate::Opening;
use crate::gate::ledger::Ledger;

/// A small batch starts all at once.
const INITIAL: usize = 8;

/// The wait for one more request is this many milliseconds over the square of the width: 78 at 8, and 5 at 32.
const SLOPE: f64 = 5_000.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Ramp {
    /// The most that have been in flight.
    width: usize,
    beat: Beat,
}

impl Ramp {
    pub fn opening(&self, ledger: &Ledger) -> Opening {
        if ledger.in_flight() < self.width.max(INITIAL) { Opening::NOW } else { self.beat.opening() }
    }

    pub fn send(&mut self, now: Millis, ledger: &Ledger) {
        let level = ledger.in_flight() + 1;
        if level > self.width && level >= INITIAL {
            self.beat.send(now, SLOPE / (level * level) as f64);
        }
        self.width = self.width.max(level);
    }
}
