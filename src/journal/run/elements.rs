//! `for_each`: an item's task goes on with the first element of its answer, and each other element gets a new task.

use super::{Need, Run, Task, TaskPlan};

impl Run {
    /// Where its next stage has `for_each`: the path to the array in the answer that it is to give.
    pub fn fan_out(&self, index: usize) -> Option<&[String]> {
        let task = self.tasks.get(index).filter(|_| self.is_item(index))?;
        self.plan.stages.get(task.stage() + 1)?.for_each.as_deref()
    }

    pub fn has_for_each(&self) -> bool {
        self.plan.stages.iter().any(|stage| stage.for_each.is_some())
    }

    /// Whether it is in the stage that has `for_each`.
    pub fn is_at_elements(&self, index: usize) -> bool {
        self.stage(index).is_some_and(|stage| stage.for_each.is_some())
    }

    /// Orders tasks as [`Self::rows`] does. The first part is the index of the task's item.
    pub fn place(&self, index: usize) -> (usize, usize) {
        (self.plan.tasks.get(index).and_then(|plan| plan.origin).unwrap_or(index), index)
    }

    /// `ready` is what the answer made ready. Returns what is ready now.
    pub(super) fn spread(&mut self, index: usize, elements: Vec<String>, mut ready: Vec<usize>) -> Vec<usize> {
        let mut elements = elements.into_iter();
        let Some(first) = elements.next() else { return self.finish_stages(index, self.plan.stages.len()) };
        self.change(index, |task| task.element = Some(first));
        let earlier = self.tasks.get(index).map(|task| task.earlier.clone()).unwrap_or_default();
        for element in elements {
            ready.push(
                self.add_sibling(index, Task { earlier: earlier.clone(), element: Some(element), ..Task::new(0) }),
            );
        }
        ready
    }

    /// An item's siblings must be added one after another.
    pub(super) fn add_sibling(&mut self, origin: usize, task: Task) -> usize {
        let (index, stage) = (self.tasks.len(), task.stage());
        let first = self.graph.add(Some(index), None);
        let later = stage + 1..self.plan.stages.len();
        let last = later.fold(first, |at, _| self.graph.add(Some(index), [Need::Success(at)]));
        if let Some(join) = self.items_join {
            self.graph.require(join, Need::End(last));
        }
        let item = self.plan.tasks.get(origin).map(|plan| plan.item.clone()).unwrap_or_default();
        self.plan.tasks.push(TaskPlan { item, origin: Some(origin), ..TaskPlan::default() });
        self.tasks.push(Task { first_node: first - stage, ..task });
        self.change(origin, |task| task.siblings = index - task.siblings.len()..index + 1);
        index
    }

    /// Marks an item's first `count` stages as done. Returns the other tasks that this makes ready.
    pub(super) fn finish_stages(&mut self, index: usize, count: usize) -> Vec<usize> {
        let nodes = self.tasks.get(index).map_or(0..0, |task| task.first_node..task.first_node + count);
        nodes.flat_map(|node| self.graph.end(node, true)).filter(|&ready| ready != index).collect()
    }
}
