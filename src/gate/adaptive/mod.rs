//! Learns the provider's limit from its refusals, and from the waits at a server that queues.
//!
//! A cap in flight always refuses at the same level of requests in flight, and never takes more.
//! A cap on rate refuses at any level. So refusals that agree on the level select a window, and
//! those that disagree select a pace.

mod cooldown;
mod pace;
mod pacer;
mod ramp;
mod rounds;
mod slots;
mod window;

use super::breaker::FailurePeriod;
use super::ledger::{Failure, Ledger, Stamp, Wait};
use super::policy::Policy;
use super::start_policy::{self, Demand, StartPolicy};
use super::{Lane, Limit, Opening, Supply, Ticket};
use crate::types::Millis;
use pace::Pace;
use ramp::Ramp;
use rounds::{Finding, Rounds};
use slots::Slots;
use window::Window;

/// A round that disagrees adds several doubts, and one that agrees clears a cap in flight of them. So such a cap may
/// move often, as it does when another client shares it, but not twice running. A pace loses one doubt with each round
/// that agrees, and lasts until none is left.
const FIRST_DOUBT: u8 = 1;
const SURPRISE: u8 = 3;
const DISPROVED: u8 = 4;

/// Outages with fewer requests than this between them are the gaps of a low rate.
const BETWEEN_OUTAGES: usize = 8;

/// An outage with no room for so many requests at the known pace is a gap too.
const MISSED_IN_OUTAGE: f64 = 8.0;

#[derive(Clone, Copy, Debug)]
enum Control {
    Ramp(Ramp),
    Window(Window),
    Pace(Pace),
}

#[derive(Clone, Copy, Debug)]
struct Belief {
    control: Control,
    /// How much speaks against a cap in flight.
    doubt: u8,
}

impl Belief {
    fn unlimited(suspect: usize) -> Self {
        Self { control: Control::Ramp(Ramp::towards(suspect)), doubt: 0 }
    }

    fn first(level: usize, failure: &Failure) -> Self {
        Self { control: Control::Window(Window::found(level, false, failure)), doubt: FIRST_DOUBT }
    }

    fn revise(self, finding: &Finding, ledger: &Ledger) -> Self {
        let is_paced = matches!(self.control, Control::Pace(_));
        // At an even pace, requests of equal length keep a steady level, so they agree by chance.
        let chance = is_paced && !finding.favours_window(ledger);
        let doubt = match finding.agrees {
            _ if finding.barren => self.doubt,
            true if chance => self.doubt,
            true if is_paced => self.doubt.saturating_sub(1),
            true => 0,
            false => (self.doubt + SURPRISE).min(DISPROVED),
        };
        let (level, failure) = (finding.round.level, &finding.round.first);
        let control = match self.control {
            Control::Ramp(_) => return Self::first(level, failure),
            Control::Pace(pace) if doubt > 0 => Control::Pace(pace.refused(finding, ledger)),
            Control::Pace(_) => Control::Window(Window::found(level, true, failure)),
            Control::Window(_) if doubt >= DISPROVED => Control::Pace(Pace::found(finding, ledger)),
            Control::Window(window) => Control::Window(window.refused(level, finding.agrees, failure)),
        };
        Self { control, doubt }
    }
}

#[derive(Debug)]
pub(super) struct Adaptive {
    belief: Belief,
    /// The belief before the newest round. A round has one cause, so each of its failures corrects
    /// the one conclusion instead of drawing another.
    prior: Belief,
    rounds: Rounds,
    /// The end of the last outage.
    last_outage: Option<Stamp>,
    slots: Slots,
    starts: StartPolicy,
}

impl Default for Adaptive {
    fn default() -> Self {
        let belief = Belief::unlimited(0);
        Self {
            belief,
            prior: belief,
            rounds: Rounds::default(),
            last_outage: None,
            slots: Slots::default(),
            starts: StartPolicy::default(),
        }
    }
}

impl Policy for Adaptive {
    fn opening(&self, ledger: &Ledger) -> Opening {
        match &self.belief.control {
            _ if self.slots.window().is_some_and(|window| ledger.in_flight() >= window) => Opening::OnLanding,
            Control::Ramp(ramp) => ramp.opening(ledger),
            Control::Window(window) => window.opening(ledger),
            Control::Pace(pace) => pace.opening(),
        }
    }

    fn limit(&self, _: Millis) -> Option<Limit> {
        let slots = self.slots.window();
        match &self.belief.control {
            Control::Ramp(_) => slots.map(|slots| Limit::InFlight(slots as u32)),
            Control::Window(window) => Some(Limit::InFlight(window.size().min(slots.unwrap_or(usize::MAX)) as u32)),
            Control::Pace(pace) => Some(Limit::PerSecond(pace.rate())),
        }
    }

    fn wants_worker(
        &self,
        _: Millis,
        _: Lane,
        supply: Supply,
        ready: usize,
        (ledger, is_stopped): (&Ledger, bool),
    ) -> bool {
        let refusing = match &self.belief.control {
            Control::Ramp(_) => None,
            Control::Window(window) => Some(window.demand(ledger)),
            Control::Pace(pace) => Some(pace.demand(ledger)),
        };
        let queueing =
            self.slots.window().map(|width| Demand { room: width.saturating_sub(ledger.in_flight()), width });
        is_stopped || refusing.into_iter().chain(queueing).all(|demand| start_policy::wants(demand, ready, supply))
    }

    fn worker_started(&mut self, _: Millis, lane: Lane, supply: Supply) {
        self.starts.worker_started(lane, supply);
    }

    fn close_lane(&mut self, lane: Lane) {
        self.starts.close_lane(lane);
    }

    fn rank(&self, ticket: Ticket) -> u32 {
        self.starts.rank(ticket)
    }

    fn send(&mut self, now: Millis, ledger: &Ledger, backlog: Option<usize>) -> bool {
        match &mut self.belief.control {
            Control::Ramp(ramp) => {
                ramp.send(now, ledger, backlog.unwrap_or(0));
                false
            }
            Control::Window(window) => window.send(now, ledger),
            Control::Pace(pace) => pace.send(now, ledger, backlog.is_some()),
        }
    }

    fn first_token(&mut self, wait: Wait, ledger: &Ledger) {
        self.slots.first_token(wait, ledger, !matches!(self.belief.control, Control::Ramp(_)));
    }

    /// It fits a cap in flight that the provider signals with faults.
    fn expects(&self, failure: &Failure) -> bool {
        failure.probe && self.rounds.newest().is_some_and(|round| !round.first.refused)
    }

    fn learn(&mut self, failure: &Failure, ledger: &Ledger) {
        if self.rounds.begins_one(failure) {
            self.prior = self.belief;
        }
        let round = self.rounds.record(failure, ledger);
        self.belief = match self.rounds.finding(failure.heard.at, ledger) {
            Some(finding) => self.prior.revise(&finding, ledger),
            None => Belief::first(round.level, &round.first),
        };
        // Faults can stand for a cap in flight, never for a rate.
        let was_window = matches!(self.prior.control, Control::Window(_));
        if !failure.refused && was_window && self.belief.doubt >= DISPROVED {
            self.restart(ledger);
        }
    }

    /// An outage says nothing about the limit, so the search starts over.
    fn outage_ended(&mut self, period: FailurePeriod, ledger: &Ledger) {
        let previous = self.last_outage.replace(period.last);
        let recurs = previous.is_some_and(|end| ledger.taken(end, period.first) < BETWEEN_OUTAGES);
        let missed = |pace: &Pace| pace.rate() * period.length() as f64 / 1e3;
        match &mut self.belief.control {
            Control::Pace(pace) if pace.is_settled() && missed(pace) >= MISSED_IN_OUTAGE => pace.distrust(),
            _ if !period.refused => self.restart(ledger),
            Control::Pace(pace) if !period.is_long() && missed(pace) < MISSED_IN_OUTAGE => {}
            Control::Pace(pace) if recurs => pace.distrust(),
            Control::Window(window) if recurs => window.distrust(),
            _ => self.restart(ledger),
        }
    }

    fn age(&mut self, is_idle: bool, ledger: &Ledger) {
        if is_idle {
            self.slots = Slots::default();
        }
        if is_idle || !matches!(self.belief.control, Control::Ramp(_)) {
            self.rounds = Rounds::default();
            self.restart(ledger);
        }
    }

    fn queue_window(&self) -> Option<usize> {
        self.slots.window()
    }
}

impl Adaptive {
    fn restart(&mut self, ledger: &Ledger) {
        self.belief = Belief::unlimited(self.rounds.first_level());
        self.rounds = self.rounds.anew(ledger.newest());
    }
}
