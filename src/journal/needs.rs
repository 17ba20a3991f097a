//! The tasks that need other tasks, as edges of the run's graph.

use super::TaskPlan;
use super::graph::{Graph, Need, NodeId, State};

/// Empty for a run whose tasks are independent.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Needs {
    dependents: Vec<Vec<usize>>,
    /// For a task that others need: the node that is done when it has completed and its edits have landed.
    landings: Vec<Option<NodeId>>,
    /// The number of tasks on the longest path from each one.
    heights: Vec<usize>,
}

impl Needs {
    /// `ends` gives the nodes of a task's first and last stage.
    pub fn new(tasks: &[TaskPlan], graph: &mut Graph, ends: impl Fn(usize) -> (NodeId, NodeId)) -> Self {
        if tasks.iter().all(|task| task.after.is_empty()) {
            return Self::default();
        }
        let dependents = dependents_of(tasks);
        let (mut landings, mut heights) = (vec![None; tasks.len()], vec![0; tasks.len()]);
        for index in in_order(tasks).into_iter().rev() {
            let own = dependents.get(index).map_or(&[][..], Vec::as_slice);
            let height = 1 + own.iter().filter_map(|dependent| heights.get(*dependent)).max().unwrap_or(&0);
            let landing = (!own.is_empty()).then(|| graph.add(None, [Need::Success(ends(index).1)]));
            for (dependent, landing) in own.iter().zip(landing.iter().cycle()) {
                graph.require(ends(*dependent).0, Need::Success(*landing));
            }
            if let Some(slots) = heights.get_mut(index).zip(landings.get_mut(index)) {
                (*slots.0, *slots.1) = (height, landing);
            }
        }
        Self { dependents, landings, heights }
    }

    pub fn dependents(&self, task: usize) -> &[usize] {
        self.dependents.get(task).map_or(&[], Vec::as_slice)
    }

    pub fn heights(&self) -> &[usize] {
        &self.heights
    }

    pub fn landing(&self, task: usize) -> Option<NodeId> {
        *self.landings.get(task)?
    }

    /// Whether the tasks that need this one are skipped for its sake.
    pub fn has_failed(&self, task: usize, graph: &Graph) -> bool {
        self.landing(task).is_some_and(|node| matches!(graph.state(node), State::Unfinished | State::Skipped))
    }
}

fn dependents_of(tasks: &[TaskPlan]) -> Vec<Vec<usize>> {
    let mut dependents = vec![Vec::new(); tasks.len()];
    for (index, task) in tasks.iter().enumerate() {
        for &need in &task.after {
            if let Some(list) = dependents.get_mut(need) {
                list.push(index);
            }
        }
    }
    dependents
}

/// Each task after those that it needs. Tasks on a cycle, or behind one, are left out.
pub fn in_order(tasks: &[TaskPlan]) -> Vec<usize> {
    let dependents = dependents_of(tasks);
    let mut open: Vec<usize> = tasks.iter().map(|task| task.after.len()).collect();
    let mut order: Vec<usize> = (0..tasks.len()).filter(|index| open.get(*index) == Some(&0)).collect();
    let mut next = 0;
    while let Some(freed) = order.get(next).and_then(|index| dependents.get(*index)) {
        for &dependent in freed {
            let Some(count) = open.get_mut(dependent) else { continue };
            *count -= 1;
            order.extend((*count == 0).then_some(dependent));
        }
        next += 1;
    }
    order
}
