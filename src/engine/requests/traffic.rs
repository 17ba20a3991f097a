//! What each route has in flight for our workers, and when it last showed a sign of life.

use crate::types::model::Route;
use crate::types::{Map, Millis};

#[derive(Default)]
struct Flow {
    sent: usize,
    streaming: usize,
    heard: Millis,
    /// When the request that gave that sign had been sent.
    heard_of: Millis,
}

#[derive(Default)]
pub(super) struct Traffic {
    routes: Map<Route, Flow>,
}

impl Traffic {
    pub fn sent(&mut self, route: &Route, now: Millis) {
        let flow = self.of(route);
        if flow.sent == 0 {
            (flow.heard, flow.heard_of) = (now, now);
        }
        flow.sent += 1;
    }

    /// Returns how many responses are under way.
    pub fn began(&mut self, route: &Route, sent: Millis, now: Millis) -> usize {
        let flow = self.of(route);
        (flow.streaming, flow.heard, flow.heard_of) = (flow.streaming + 1, now, sent);
        flow.streaming
    }

    pub fn ended(&mut self, route: &Route, sent: Millis, now: Millis, had_begun: bool) {
        let flow = self.of(route);
        flow.sent -= 1;
        if had_begun {
            (flow.streaming, flow.heard, flow.heard_of) = (flow.streaming - 1, now, sent);
        }
    }

    /// Since when requests have been out with no token for any of them.
    pub fn silent_since(&self, route: &Route) -> Option<Millis> {
        self.routes.get(route).filter(|flow| flow.sent > 0 && flow.streaming == 0).map(|flow| flow.heard)
    }

    /// When the route was last seen at work on what it had before a request, unless it has passed that one by.
    pub fn last_progress(&self, route: &Route, sent: Millis) -> Option<Millis> {
        self.routes.get(route).filter(|flow| flow.heard_of <= sent).map(|flow| flow.heard)
    }

    fn of(&mut self, route: &Route) -> &mut Flow {
        self.routes.entry(route.clone()).or_default()
    }
}
