//! How long a limit is left alone before it is probed again.

use crate::gate::ledger::Failure;
use crate::types::Millis;

const FULL_TRUST: u8 = 2;

#[derive(Clone, Copy, Debug)]
pub(super) struct ProbeCooldown {
    /// Grows each time that the limit is confirmed.
    trust: u8,
    earliest: Millis,
    /// Until `latest`, so many more requests must go first: they bound the share that is refused.
    sends: u32,
    latest: Millis,
}

impl ProbeCooldown {
    pub const OVER: Self = Self { trust: 0, earliest: 0, sends: 0, latest: 0 };

    /// After a refusal that confirmed the limit, or moved it.
    pub fn renew(self, failure: &Failure, confirmed: bool) -> Self {
        let trust = if confirmed { (self.trust + 1).min(FULL_TRUST) } else { self.trust.saturating_sub(1) };
        let (shortest, sends, longest) = match trust {
            0 => (500, 0, 500),
            1 => (1_500, 8, 8_000),
            _ => (2_500, 20, 120_000),
        };
        let after = |wait: Millis| failure.heard.at.saturating_add(wait).max(failure.retry_at());
        Self { trust, earliest: after(shortest), sends, latest: after(longest) }
    }

    pub fn is_trusted(self) -> bool {
        self.trust == FULL_TRUST
    }

    pub fn send(&mut self) {
        self.sends = self.sends.saturating_sub(1);
    }

    pub fn end(self) -> Millis {
        if self.sends == 0 { self.earliest } else { self.latest }
    }
}
