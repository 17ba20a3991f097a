use std::cmp::Reverse;
use std::collections::VecDeque;

use crate::types::model::Route;
use crate::types::{Map, Set};

/// Tasks that wait for the same things.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(in crate::engine) struct Line {
    /// `None` for workers outside this process.
    pub route: Option<Route>,
    pub is_direct: bool,
}

/// The tasks that are ready and have no worker, by line. Those on the longest path go first, and then the lowest index.
pub(super) struct ReadyQueue {
    lines: Map<Line, VecDeque<usize>>,
    heights: Vec<usize>,
}

fn place_of(line: &VecDeque<usize>, task: usize, heights: &[usize]) -> Result<usize, usize> {
    let rank = |task: &usize| (Reverse(heights.get(*task)), *task);
    line.binary_search_by_key(&rank(&task), rank)
}

impl ReadyQueue {
    pub fn new(heights: Vec<usize>) -> Self {
        Self { lines: Map::default(), heights }
    }

    pub fn push(&mut self, line: Line, task: usize) {
        let line = self.lines.entry(line).or_default();
        if let Err(place) = place_of(line, task, &self.heights) {
            line.insert(place, task);
        }
    }

    pub fn pop(&mut self, line: &Line) -> Option<usize> {
        self.lines.get_mut(line)?.pop_front()
    }

    /// Takes up to `count` tasks that fit, from near the front.
    pub fn take(&mut self, line: &Line, count: usize, fits: impl Fn(usize) -> bool) -> Vec<usize> {
        let near = self.lines.get(line).into_iter().flatten().copied().take(4 * count);
        let taken: Vec<usize> = near.filter(|&task| fits(task)).take(count).collect();
        taken.iter().for_each(|&task| _ = self.remove(task));
        taken
    }

    /// Returns whether it was queued.
    pub fn remove(&mut self, task: usize) -> bool {
        self.lines
            .values_mut()
            .any(|line| place_of(line, task, &self.heights).is_ok_and(|at| line.remove(at).is_some()))
    }

    /// The lines that are not empty.
    pub fn lines(&self) -> impl Iterator<Item = (&Line, &VecDeque<usize>)> {
        self.lines.iter().filter(|(_, line)| !line.is_empty())
    }

    /// Every route that a task has been queued for.
    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        let routes: Set<&Route> = self.lines.keys().flat_map(|line| &line.route).collect();
        routes.into_iter()
    }
}
