//! Spaces requests evenly, on timers that are coarse.

use crate::gate::Opening;
use crate::types::Millis;

/// At high rates the requests of so many milliseconds may go together.
const GRAIN: f64 = 50.0;

/// When the next request is due.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pacer(pub f64);

impl Pacer {
    pub fn opening(self) -> Opening {
        Opening::At(self.0.ceil() as Millis)
    }

    pub fn send(&mut self, now: Millis, interval: f64) {
        let credit = (GRAIN - interval).max(1.0);
        self.0 = self.0.max(now as f64 - credit) + interval;
    }
}
