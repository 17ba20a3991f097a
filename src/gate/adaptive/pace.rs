//! A cap on rate: space requests evenly at the rate that the provider was seen to grant, and now
//! and then speed up, gently at first, until it refuses again.
//!
//! At each refusal the provider's allowance is used up. So what it took between two refusals is
//! what it granted in that time, whatever its burst, unless the allowance overflowed on the way.

use super::cooldown::ProbeCooldown;
use super::pacer::Pacer;
use super::rounds::Finding;
use crate::gate::ledger::Ledger;
use crate::gate::start_policy::Demand;
use crate::gate::{Opening, backoff};
use crate::types::Millis;

const SLOWEST: f64 = 1.0 / 60.0;
const FASTEST: f64 = 10_000.0;

/// A probe doubles the rate in this time, and reaches sixteenfold in twice that.
const DOUBLING: f64 = 1_200.0;

/// It takes at least so many requests, and so many times a refusal's delay, to double.
const DOUBLING_SENDS: f64 = 4.0;
const DOUBLING_DELAYS: f64 = 3.0;

/// A refusal at the base rate keeps at least the first share of it, and at most the second.
const DECREASE: (f64, f64) = (0.5, 0.97);

/// A rate that moves by less than this factor is confirmed.
const STEADY: f64 = 1.15;

/// Milliseconds by which two requests may arrive further apart than they left.
const JITTER: f64 = 4.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    /// Requests per second.
    base: f64,
    /// The provider has refused at about the base rate, so the limit is not far above it.
    bracketed: bool,
    /// How far the probe has come, in units of its doubling time.
    probe: f64,
    pacer: Pacer,
    cooldown: ProbeCooldown,
}

impl Pace {
    pub fn found(finding: &Finding, ledger: &Ledger) -> Self {
        let base = least_rate(finding, ledger).clamp(SLOWEST, FASTEST);
        let cooldown = ProbeCooldown::OVER.renew(&finding.round.first, false);
        Self { base, bracketed: false, probe: 0.0, pacer: Pacer::default(), cooldown }.rested(finding, ledger)
    }

    pub fn refused(self, finding: &Finding, ledger: &Ledger) -> Self {
        // Only requests that were taken measure a rate: an outage cannot teach a tiny one.
        if finding.barren {
            return self.rested(finding, ledger);
        }
        let failure = &finding.round.first;
        let base = if failure.probe {
            // An allowance that overflows hides its rate, so keep a little of what the probe won.
            let kept = if self.bracketed { 1.0 } else { self.gain().powf(0.125).min(1.2) };
            least_rate(finding, ledger).max(self.base * kept)
        } else {
            // Each count may lack up to one request that the provider was about to grant.
            let long = ledger.rate(finding.sample, finding.round.latest, 0.5);
            let short = ledger.rate(finding.previous, finding.round.latest, 1.0);
            // The sample may reach back to before the rate was raised.
            let measured = if self.bracketed { long } else { long.max(short) };
            measured.clamp(self.base * DECREASE.0, self.base * DECREASE.1)
        };
        let base = base.clamp(SLOWEST, FASTEST);
        let confirmed = base < self.base * STEADY && self.base < base * STEADY;
        let bracketed = !failure.probe || (self.bracketed && confirmed);
        let cooldown = self.cooldown.renew(failure, confirmed);
        Self { base, bracketed, cooldown, ..self }.rested(finding, ledger)
    }

    /// Ends the probe and pauses. A deep allowance loses nothing by refilling a little, and the
    /// reserve absorbs jitter. A shallow one would overflow.
    fn rested(self, finding: &Finding, ledger: &Ledger) -> Self {
        let interval = 1e3 / self.base;
        let reserve = (0.15 + 0.4 * (finding.burst - 1) as f64).min(2.0);
        let intervals = if finding.barren { 0.7 } else { reserve };
        let refused_at = finding.round.latest.at as f64;
        let next = (refused_at + intervals * interval).max(ledger.newest().at as f64 + interval);
        // However low the rate, an outage is noticed and probed as soon as any other.
        let next = next.min(refused_at + backoff::LONGEST as f64);
        Self { probe: 0.0, pacer: Pacer(next), ..self }
    }

    pub fn distrust(&mut self) {
        self.cooldown = ProbeCooldown::OVER;
    }

    pub fn is_settled(&self) -> bool {
        self.cooldown.is_trusted()
    }

    pub fn rate(&self) -> f64 {
        (self.base * self.gain()).min(FASTEST)
    }

    pub fn opening(&self) -> Opening {
        self.pacer.opening()
    }

    /// Returns whether this request is a probe. Only one that `waited` shows the pace to be in use.
    pub fn send(&mut self, now: Millis, ledger: &Ledger, waited: bool) -> bool {
        let probe = self.is_probing();
        self.cooldown.send();
        if waited && now >= self.cooldown.end() && self.rate() < FASTEST {
            let doubling = DOUBLING.max(DOUBLING_DELAYS * ledger.patience() as f64);
            self.probe += (1e3 / self.rate() / doubling).min(1.0 / DOUBLING_SENDS);
        }
        self.pacer.send(now, 1e3 / self.rate());
        probe
    }

    pub fn demand(&self, ledger: &Ledger) -> Demand {
        let seconds_ahead = if self.is_probing() { 0.5 } else { 0.25 };
        Demand { room: (self.rate() * seconds_ahead) as usize, width: ledger.in_flight().max(1) }
    }

    fn gain(&self) -> f64 {
        (self.probe * self.probe).exp2()
    }

    fn is_probing(&self) -> bool {
        self.probe > 0.0
    }
}

/// The least rate that explains what was taken: over the whole sample, which began with nothing in
/// reserve, and over each stretch up to the refusal, which began with at most a burst.
fn least_rate(finding: &Finding, ledger: &Ledger) -> f64 {
    let sends = ledger.sends(finding.sample, finding.round.earliest);
    let last = sends.last().copied().unwrap_or(0);
    let stretches = sends.iter().rev().skip(finding.burst).zip(1_u32..);
    let rates = stretches.map(|(first, beyond_burst)| f64::from(beyond_burst) * 1e3 / ((last - first) as f64 + JITTER));
    rates.fold(ledger.rate(finding.sample, finding.round.latest, 0.0), f64::max)
}
