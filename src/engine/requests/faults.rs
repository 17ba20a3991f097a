//! What follows from a failed request: it is sent again, it fails its task, or its route is blocked.

use indexmap::IndexMap;

use crate::types::fault::{Failure, Fault};
use crate::types::model::Route;
use crate::types::shorten;

/// A request fails its task at this many strikes.
const STRIKES: u32 = 12;
/// So a broken response is tried four times, and a server error twelve: those are often random.
const BROKEN_STRIKES: u32 = 3;

pub(super) enum Ruling {
    Retry,
    GiveUp,
    LeaveToHost,
    BlockRoute(String),
}

/// What a route has lately done, for telling an outage from a fault of one request.
#[derive(Default)]
struct Health {
    served: u64,
    /// Whether a request with no strikes has gone unanswered since the last one was served.
    is_down: bool,
    last_failure: String,
}

#[derive(Default)]
struct Record {
    /// Its requests that were served.
    step: u32,
    /// Faults that count against its present request.
    strikes: u32,
    /// How many requests its route had served when it last failed.
    served_at_failure: Option<u64>,
}

#[derive(Default)]
pub(super) struct Faults {
    routes: IndexMap<Route, Health>,
    agents: IndexMap<String, Record>,
}

impl Faults {
    pub fn step(&self, agent: &str) -> u32 {
        self.agents.get(agent).map_or(0, |record| record.step)
    }

    pub fn last_failure(&self, route: &Route) -> String {
        self.routes.get(route).map(|health| health.last_failure.clone()).unwrap_or_default()
    }

    /// `agent` is absent where it is not ours.
    pub fn served(&mut self, route: &Route, agent: Option<&str>) {
        let health = self.routes.entry(route.clone()).or_default();
        (health.served, health.is_down) = (health.served + 1, false);
        if let Some(record) = agent.map(|agent| self.agents.entry(agent.into()).or_default()) {
            (record.step, record.strikes) = (record.step + 1, 0);
        }
    }

    pub fn failed(&mut self, route: &Route, agent: Option<&str>, failure: &Failure, fault: Fault) -> Ruling {
        let health = self.routes.entry(route.clone()).or_default();
        health.last_failure = shorten(&failure.to_string(), 300);
        let Some(agent) = agent else { return Ruling::LeaveToHost };
        let record = self.agents.entry(agent.into()).or_default();
        let served_before = record.served_at_failure.replace(health.served);
        let others_were_served = served_before.is_some_and(|before| before < health.served);
        let is_suspect = others_were_served || (record.strikes > 0 && !health.is_down);
        health.is_down |= !is_suspect && matches!(fault, Fault::Unanswered | Fault::Overloaded);
        record.strikes += match fault {
            Fault::Task => return Ruling::LeaveToHost,
            Fault::Account => return Ruling::BlockRoute(health.last_failure.clone()),
            Fault::Limited | Fault::Overloaded => 0,
            Fault::Unanswered => u32::from(is_suspect),
            Fault::Broken => BROKEN_STRIKES,
        };
        if record.strikes < STRIKES { Ruling::Retry } else { Ruling::GiveUp }
    }

    pub fn forget(&mut self, agent: &str) {
        self.agents.swap_remove(agent);
    }
}
