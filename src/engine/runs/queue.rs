use std::collections::VecDeque;

use indexmap::IndexMap;

use crate::types::model::Route;

/// The tasks that are ready and have no worker, by route, the lowest index first. Workers outside this process have no
/// route.
#[derive(Default)]
pub(super) struct ReadyQueue {
    lines: IndexMap<Option<Route>, VecDeque<usize>>,
}

impl ReadyQueue {
    pub fn push(&mut self, route: Option<Route>, task: usize) {
        let line = self.lines.entry(route).or_default();
        if let Err(place) = line.binary_search(&task) {
            line.insert(place, task);
        }
    }

    pub fn pop(&mut self, route: &Option<Route>) -> Option<usize> {
        self.lines.get_mut(route)?.pop_front()
    }

    /// Returns whether it was queued.
    pub fn remove(&mut self, task: usize) -> bool {
        self.lines.values_mut().any(|line| line.binary_search(&task).is_ok_and(|at| line.remove(at).is_some()))
    }

    /// The lines that are not empty.
    pub fn lines(&self) -> impl Iterator<Item = (&Option<Route>, &VecDeque<usize>)> {
        self.lines.iter().filter(|(_, line)| !line.is_empty())
    }

    /// Every route that a task has been queued for.
    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        self.lines.keys().flatten()
    }
}
