//! No limit is known: widen one request at a time, ever faster, until the provider refuses.
//!
//! Only what goes out before the first refusal is back can overshoot. Steps would overshoot by a whole step.

use super::pacer::Pacer;
use crate::gate::Opening;
use crate::gate::ledger::Ledger;
use crate::types::Millis;

/// A small batch starts all at once.
const INITIAL: usize = 8;

/// The wait for one more request is this many milliseconds over the square of the width: 78 at 8, and 20 at 16.
const SLOPE: f64 = 5_000.0;

/// No host starts workers faster, and a backlog that went out faster would be refused whole.
const SHORTEST_WAIT: f64 = 7.0;

/// But a table has thousands of requests ready at once. Behind this many, the width grows e-fold in so many milliseconds.
const FLOOD: usize = 128;
const FLOOD_GROWTH: f64 = 250.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Ramp {
    /// The most that have been in flight.
    width: usize,
    /// Where the ramp before this one was refused. Around that width it goes as slowly as at its start.
    suspect: usize,
    pacer: Pacer,
}

impl Ramp {
    pub fn towards(suspect: usize) -> Self {
        Self { suspect, ..Self::default() }
    }

    pub fn opening(&self, ledger: &Ledger) -> Opening {
        if ledger.in_flight() < self.width.max(INITIAL) { Opening::NOW } else { self.pacer.opening() }
    }

    pub fn send(&mut self, now: Millis, ledger: &Ledger, backlog: usize) {
        let level = ledger.in_flight() + 1;
        if level > self.width && level >= INITIAL {
            let boldness = level.min(INITIAL + level.abs_diff(self.suspect)) as f64;
            let shortest = if level + backlog > FLOOD + INITIAL {
                SHORTEST_WAIT.min(FLOOD_GROWTH / boldness)
            } else {
                SHORTEST_WAIT
            };
            self.pacer.send(now, (SLOPE / (boldness * boldness)).max(shortest));
        }
        self.width = self.width.max(level);
    }
}
