//! Tells a limit, an outage, one request's fault and a dead route apart by how errors come and go.
//!
//! - An error that a request later gets past is a limit.
//! - One that stays with a request while others are served is that request's.
//! - One that several requests get, with nothing in flight and nothing served, is the route's or the account's.
//!
//! docs/recovery.md gives the bounds.

use crate::gate::{MINUTE, Outcome};
use crate::journal::Pause;
use crate::types::fault::{Failure, Fault, Hint};
use crate::types::model::Route;
use crate::types::{Map, Millis, Set, shorten};

/// A request fails its task at this many strikes.
const STRIKES: u32 = 12;
/// So a broken response is tried four times, a rejected request three, and a server error twelve: those are often random.
const BROKEN_STRIKES: u32 = 3;
const REJECTED_STRIKES: u32 = 4;
/// So many different requests must fail before their route is blamed.
const WITNESSES: usize = 3;
/// They must also fail for this long, so that other tasks get their try. A 401 or 402 needs less.
const DEAD_AFTER: Millis = 2_500;
const UNPAID_AFTER: Millis = 500;
/// A request that keeps failing while others are served waits twice as long each time, from and up to these.
const SUSPECT_WAIT: (Millis, Millis) = (750, 16_000);

pub(super) enum Ruling {
    Retry,
    GiveUp,
    LeaveToHost,
    Block(Pause),
}

#[derive(Clone, Copy)]
pub(super) enum Sender<'a> {
    Lead,
    Worker { agent: &'a str, was_rejected: bool },
}

fn is_about_account(status: u16) -> bool {
    matches!(status, 401 | 402)
}

/// A failed attempt, and what went on around it.
pub(super) struct Incident<'a> {
    pub route: &'a Route,
    pub agent: &'a str,
    pub failure: &'a Failure,
    pub fault: Fault,
    /// Whether any of the response had arrived.
    pub began: bool,
    pub attempt: u32,
    pub sent: Millis,
    pub now: Millis,
    /// The most other requests that were in flight beside it.
    pub beside: usize,
    /// Whether nothing is in flight that the provider may have taken.
    pub is_starved: bool,
    /// Whether the provider has rejected this task in an earlier call, which makes it no witness against the route.
    pub was_rejected: bool,
}

impl Incident<'_> {
    /// Requests overtake each other, so one that was sent just after this may have had the last of a quota or a balance.
    fn clearing(&self) -> Millis {
        match self.fault {
            Fault::Rejected(400 | 403..) if self.failure.hint() != Some(Hint::Account) => self.sent + 1,
            _ => self.now,
        }
    }
}

/// What a route has lately done.
#[derive(Default)]
struct Health {
    served: u64,
    last_served: Option<Millis>,
    /// When the newest request that was served had been sent.
    newest_served: Option<Millis>,
    /// The most responses that have streamed at once.
    width: usize,
    /// The statuses that a request has been rejected with, and then got past.
    passing: Set<u16>,
    trouble: Option<Trouble>,
    last_failure: String,
}

/// The failures since a request was last served.
struct Trouble {
    since: Millis,
    /// Whether a request with no strikes has gone unanswered.
    is_down: bool,
    /// Requests whose responses broke off.
    broken: Set<String>,
    /// Whether those stand for an outage.
    is_cut_off: bool,
    /// Requests that were turned away with nothing in flight, and how often in all.
    alone: Set<String>,
    times_alone: usize,
    /// Since when every failure has come with nothing in flight.
    alone_since: Option<Millis>,
}

#[derive(Default)]
struct Record {
    /// Its requests that were served.
    step: u32,
    failing: Option<Failing>,
}

/// An agent's present request, once it has failed.
struct Failing {
    /// A request that is sent from then on, and served, shows that the route is not at fault.
    clearing: Millis,
    strikes: u32,
    /// How many requests its route had served at its last failure.
    served: u64,
    /// How many of its failures came after others had been served.
    relapses: u32,
    status: Option<u16>,
    not_before: Millis,
}

#[derive(Default)]
pub(super) struct Diagnosis {
    routes: Map<Route, Health>,
    agents: Map<String, Record>,
}

impl Diagnosis {
    pub fn step(&self, agent: &str) -> u32 {
        self.agents.get(agent).map_or(0, |record| record.step)
    }

    /// When this agent's request may be sent again.
    pub fn not_before(&self, agent: &str) -> Millis {
        self.agents.get(agent).and_then(|record| record.failing.as_ref()).map_or(0, |failing| failing.not_before)
    }

    /// Whether this agent's request keeps failing on a route that has served later ones.
    fn is_suspect(&self, route: &Route, agent: &str) -> bool {
        let failing = self.agents.get(agent).and_then(|record| record.failing.as_ref());
        self.routes.get(route).zip(failing).is_some_and(|(health, failing)| health.clears(failing))
    }

    pub fn last_failure(&self, route: &Route) -> Option<&str> {
        self.routes.get(route).filter(|health| health.trouble.is_some()).map(|health| health.last_failure.as_str())
    }

    /// Since when several responses have broken off, with none served. The gate takes those for a sign of life.
    pub fn broken_since(&self, route: &Route) -> Option<Millis> {
        self.routes.get(route)?.trouble.as_ref().filter(|trouble| trouble.is_cut_off).map(|it| it.since)
    }

    /// `streaming` responses are under way on the route, with this agent's.
    pub fn began(&mut self, route: &Route, agent: &str, streaming: usize) {
        let health = self.routes.entry(route.clone()).or_default();
        health.width = health.width.max(streaming);
        health.passing.extend(self.agents.get(agent).and_then(|record| record.failing.as_ref()?.status));
    }

    pub fn served(&mut self, route: &Route, agent: &str, sent: Millis, now: Millis) {
        let health = self.routes.entry(route.clone()).or_default();
        (health.served, health.last_served, health.trouble) = (health.served + 1, Some(now), None);
        health.newest_served = health.newest_served.max(Some(sent));
        let record = self.agents.entry(agent.into()).or_default();
        health.passing.extend(record.failing.take().and_then(|failing| failing.status));
        record.step += 1;
    }

    /// A new call gets a new verdict.
    pub fn start_over(&mut self) {
        for health in self.routes.values_mut() {
            health.trouble = None;
        }
    }

    pub fn forget(&mut self, agent: &str) {
        self.agents.swap_remove(agent);
    }

    /// What the gate should make of a failure.
    pub fn outcome(&self, route: &Route, sender: Sender, failure: &Failure, fault: Fault) -> Outcome {
        // What a lead or a bad prompt is rejected for says nothing about the route.
        let is_own_affair = |status| match sender {
            Sender::Lead => true,
            Sender::Worker { agent, was_rejected } => {
                !is_about_account(status) && (was_rejected || self.is_suspect(route, agent))
            }
        };
        let retry_after = failure.retry_after();
        let health = self.routes.get(route);
        let is_passing = |status| health.is_some_and(|health| health.passing.contains(&status));
        match (fault, failure.hint()) {
            (Fault::Broken | Fault::NoCredential | Fault::Unfit, _) => Outcome::Dropped,
            (_, Some(Hint::Request)) if health.is_some_and(|health| health.served > 0) => Outcome::Dropped,
            (_, Some(Hint::Request)) => Outcome::Unavailable { retry_after: None },
            (Fault::Throttled, _) | (Fault::Rejected(_), Some(Hint::Limit)) => Outcome::RateLimited { retry_after },
            (Fault::Rejected(status), _) if is_passing(status) => Outcome::RateLimited { retry_after },
            (Fault::Rejected(status), _) if is_own_affair(status) => Outcome::Dropped,
            // The gate heeds these only when several requests get them in a row.
            (Fault::Rejected(_) | Fault::Overloaded | Fault::Unanswered, _) => Outcome::Unavailable { retry_after },
        }
    }

    pub fn rule(&mut self, incident: &Incident) -> Ruling {
        let health = self.routes.entry(incident.route.clone()).or_default();
        health.last_failure = shorten(&incident.failure.to_string(), 300);
        let failing = self.agents.entry(incident.agent.into()).or_default().failing.get_or_insert(Failing {
            clearing: incident.clearing(),
            strikes: 0,
            served: health.served,
            relapses: 0,
            status: None,
            not_before: 0,
        });
        let is_relapse = std::mem::replace(&mut failing.served, health.served) < health.served;
        failing.relapses += u32::from(is_relapse);
        let mut trouble = health.trouble.take().unwrap_or_else(|| Trouble::new(incident.now));
        let ruling = Case { incident, health, trouble: &mut trouble, failing, is_relapse }.rule();
        health.trouble = Some(trouble);
        ruling
    }
}

impl Health {
    fn clears(&self, failing: &Failing) -> bool {
        self.newest_served.is_some_and(|sent| sent >= failing.clearing)
    }
}

impl Trouble {
    fn new(since: Millis) -> Self {
        Self {
            since,
            is_down: false,
            broken: Set::default(),
            is_cut_off: false,
            alone: Set::default(),
            times_alone: 0,
            alone_since: None,
        }
    }
}

struct Case<'a> {
    incident: &'a Incident<'a>,
    health: &'a Health,
    trouble: &'a mut Trouble,
    failing: &'a mut Failing,
    /// Others have been served since this request last failed.
    is_relapse: bool,
}

impl Case<'_> {
    fn rule(mut self) -> Ruling {
        let (fault, hint) = (self.incident.fault, self.incident.failure.hint());
        // A few rejected requests come back in step, so that only the last of each round is alone.
        if self.is_alone() || !matches!(fault, Fault::Rejected(_)) {
            self.trouble.alone_since = self.is_alone().then(|| self.trouble.alone_since.unwrap_or(self.incident.now));
        }
        let is_route_proven = self.health.last_served.is_some_and(|at| at + MINUTE > self.incident.now);
        match fault {
            Fault::Unfit => Ruling::LeaveToHost,
            Fault::NoCredential => self.block(),
            Fault::Throttled | Fault::Rejected(_)
                if hint == Some(Hint::Request) && (is_route_proven || self.incident.was_rejected) =>
            {
                Ruling::GiveUp
            }
            Fault::Throttled if hint == Some(Hint::Request) => self.rejected(400),
            Fault::Throttled => self.throttled(hint == Some(Hint::Busy)),
            Fault::Rejected(status) if self.is_a_limit(status, hint) => self.throttled(false),
            Fault::Rejected(status) => self.rejected(status),
            Fault::Overloaded | Fault::Unanswered => self.unanswered(fault == Fault::Overloaded),
            Fault::Broken => self.broken(),
        }
    }

    /// A status that has stood for a limit is taken for one again, but not once requests fail with nothing in flight.
    fn is_a_limit(&self, status: u16, hint: Option<Hint>) -> bool {
        hint == Some(Hint::Limit) || (self.health.passing.contains(&status) && !self.is_alone())
    }

    fn is_route_cleared(&self) -> bool {
        self.health.clears(self.failing)
    }

    fn is_alone(&self) -> bool {
        self.incident.is_starved && self.health.last_served.is_none_or(|at| at <= self.incident.sent)
    }

    fn throttled(&mut self, is_overloaded: bool) -> Ruling {
        self.defer(self.failing.relapses.checked_sub(3));
        if !self.is_alone() || is_overloaded {
            return Ruling::Retry;
        }
        if !self.is_route_cleared() {
            self.trouble.alone.insert(self.incident.agent.into());
        }
        match self.trouble.alone.is_empty() {
            _ if self.trouble.alone_since.is_none_or(|since| self.incident.sent < since + MINUTE) => Ruling::Retry,
            true => Ruling::GiveUp,
            false => self.block(),
        }
    }

    fn rejected(&mut self, status: u16) -> Ruling {
        self.failing.status = Some(status);
        let is_about_account = is_about_account(status);
        let is_witness = !self.is_route_cleared() && (is_about_account || !self.incident.was_rejected);
        if self.is_alone() && is_witness {
            self.trouble.alone.insert(self.incident.agent.into());
            self.trouble.times_alone += 1;
        }
        let lasted = self.trouble.alone_since.map_or(0, |since| self.incident.now - since);
        let is_dead = match is_about_account {
            true => self.trouble.times_alone >= WITNESSES && lasted >= UNPAID_AFTER,
            false => self.trouble.alone.len() >= WITNESSES && lasted >= DEAD_AFTER,
        };
        if is_dead && self.is_alone() {
            return self.block();
        }
        // Its count of requests in flight is never below the provider's, and the width is at most one too high.
        // Bad prompts that are retried in step take no room from each other.
        let had_room = self.incident.beside == 0
            || self.incident.beside + 2 <= self.health.width
            || (self.is_alone() && !is_witness);
        self.failing.strikes += if had_room { REJECTED_STRIKES } else { u32::from(self.is_relapse || !is_witness) };
        let is_hinted = self.incident.failure.hint() == Some(Hint::Request);
        let is_blamed = match is_witness {
            false => self.failing.strikes >= STRIKES || is_hinted,
            // With too few others to compare it with.
            true => {
                self.failing.strikes >= STRIKES
                    && !is_about_account
                    && self.is_alone()
                    && self.trouble.alone.len() < WITNESSES
            }
        };
        self.defer(
            (!is_about_account).then_some(u32::from(is_witness && self.failing.strikes >= 2 * REJECTED_STRIKES)),
        );
        if is_blamed { Ruling::GiveUp } else { Ruling::Retry }
    }

    fn unanswered(&mut self, is_overloaded: bool) -> Ruling {
        let is_suspect = self.is_relapse || (self.failing.strikes > 0 && !self.trouble.is_down);
        self.trouble.is_down |= !is_suspect;
        if self.incident.began {
            self.trouble.is_cut_off = true;
            self.defer(self.incident.attempt.checked_sub(2));
        }
        self.strike(u32::from(is_suspect && !is_overloaded))
    }

    fn broken(&mut self) -> Ruling {
        if !self.is_route_cleared() {
            self.trouble.broken.insert(self.incident.agent.into());
        }
        if self.is_route_cleared() || self.trouble.broken.len() < WITNESSES {
            return self.strike(BROKEN_STRIKES);
        }
        self.trouble.is_cut_off = true;
        // An outage. Each try is paid for, so they come ever more rarely.
        self.failing.strikes = (self.failing.strikes + BROKEN_STRIKES).min(2 * BROKEN_STRIKES);
        self.defer(self.incident.attempt.checked_sub(2));
        Ruling::Retry
    }

    fn strike(&mut self, strikes: u32) -> Ruling {
        self.failing.strikes += strikes;
        if self.failing.strikes < STRIKES { Ruling::Retry } else { Ruling::GiveUp }
    }

    fn defer(&mut self, doublings: Option<u32>) {
        let (shortest, longest) = SUSPECT_WAIT;
        self.failing.not_before = self.incident.now + doublings.map_or(0, |n| (shortest << n.min(8)).min(longest));
    }

    fn block(&self) -> Ruling {
        let (route, message) = (self.incident.route.clone(), self.health.last_failure.clone());
        let is_account = matches!(self.incident.fault, Fault::NoCredential | Fault::Rejected(401 | 402))
            || self.incident.failure.hint() == Some(Hint::Account);
        Ruling::Block(if is_account { Pause::Account { route, message } } else { Pause::Route { route, message } })
    }
}
