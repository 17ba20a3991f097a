//! The gate of each route.

use crate::gate::{Gate, Limit};
use crate::types::model::Route;
use crate::types::settings::Pacing;
use crate::types::{Map, Millis};

#[derive(Default)]
pub(super) struct Gates {
    pacing: Pacing,
    /// Each with the limit that was last logged.
    all: Map<Route, (Gate, Option<Limit>)>,
}

impl Gates {
    /// A change of pacing forgets all that was learned.
    pub fn set_pacing(&mut self, pacing: Pacing) {
        if std::mem::replace(&mut self.pacing, pacing) != pacing {
            self.all.clear();
        }
    }

    pub fn get(&self, route: &Route) -> Option<&Gate> {
        self.all.get(route).map(|(gate, _)| gate)
    }

    pub fn of(&mut self, route: &Route) -> &mut Gate {
        &mut self.all.entry(route.clone()).or_insert_with(|| (Gate::new(self.pacing), None)).0
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Route, &Gate)> {
        self.all.iter().map(|(route, (gate, _))| (route, gate))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Gate> {
        self.all.values_mut().map(|(gate, _)| gate)
    }

    pub fn log_changes(&mut self, now: Millis) {
        for (route, (gate, logged)) in &mut self.all {
            let limit = gate.limit(now);
            if std::mem::replace(logged, limit) == limit {
                continue;
            }
            match limit {
                Some(Limit::InFlight(requests)) => log::debug!("{route}: the limit is {requests} requests in flight"),
                Some(Limit::PerSecond(rate)) => log::debug!("{route}: the limit is {} a minute", (rate * 60.0) as u64),
                Some(Limit::Outage) => log::debug!("{route}: nothing gets through, so only probes are sent"),
                Some(Limit::RetryAfter { until }) => log::debug!("{route}: asked to wait {} ms", until - now),
                None => log::debug!("{route}: no limit is known"),
            }
        }
    }
}
