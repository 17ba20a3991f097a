use crate::journal::{Pause, Status};
use crate::types::Map;
use crate::types::model::Route;

/// Why a run, or its work on one route, does not go on.
#[derive(Clone, Default)]
pub(super) struct StopReasons {
    /// Once set, nothing more starts and no request is admitted.
    run: Option<Status>,
    /// Tasks on other routes go on.
    blocked_routes: Map<Route, Pause>,
    /// The first reason that cost a worker its task.
    first_applied: Option<Status>,
}

impl StopReasons {
    /// Those of a run that is nested in this one.
    pub fn inherited(&self) -> Self {
        Self { first_applied: None, ..self.clone() }
    }

    /// An abrupt stop replaces a pause, and the user's own outranks all.
    pub fn stop(&mut self, status: &Status) {
        if self.run.is_none() || (status.is_abrupt() && !self.is_cancelled()) {
            self.run = Some(status.clone());
        }
    }

    pub fn block(&mut self, route: &Route, pause: &Pause) {
        self.blocked_routes.entry(route.clone()).or_insert_with(|| pause.clone());
    }

    pub fn applied(&mut self, status: Status) {
        self.first_applied.get_or_insert(status);
    }

    /// Returns whether a route was blocked. A run that is being unloaded stays so.
    pub fn lift(&mut self) -> bool {
        self.run.take_if(|status| *status != Status::Paused(Pause::Unloaded));
        !std::mem::take(&mut self.blocked_routes).is_empty()
    }

    pub fn of_run(&self) -> Option<&Status> {
        self.run.as_ref()
    }

    pub fn of_route(&self, route: Option<&Route>) -> Option<Status> {
        self.run.clone().or_else(|| self.blocked_routes.get(route?).cloned().map(Status::Paused))
    }

    pub fn is_blocked(&self, route: &Route) -> bool {
        self.blocked_routes.contains_key(route)
    }

    pub fn is_empty(&self) -> bool {
        self.run.is_none() && self.blocked_routes.is_empty()
    }

    pub fn is_cancelled(&self) -> bool {
        self.run == Some(Status::Cancelled)
    }

    /// A stop that cost no task leaves the run finished. `unstarted` are the routes that still have queued tasks.
    pub fn closing_status<'a>(&self, mut unstarted: impl Iterator<Item = Option<&'a Route>>) -> Status {
        match self.first_applied.clone().or_else(|| unstarted.find_map(|route| self.of_route(route))) {
            Some(_) if self.is_cancelled() => Status::Cancelled,
            cause => cause.unwrap_or(Status::Finished),
        }
    }
}
