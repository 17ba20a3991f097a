//! Which of a run's worktrees to collect, and which change to merge next. No event makes it look at every task.

use std::collections::{BTreeMap, BTreeSet};

use crate::journal::{Edits, Fact, Run};

/// Collecting is disk work, which gains little from more.
const COLLECTS_AT_ONCE: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// Save the task's edits as a patch, and remove its worktree.
    Collect {
        task: usize,
        key: String,
    },
    Merge {
        task: usize,
        key: String,
    },
}

#[derive(Debug, Default)]
pub struct Queue {
    /// The tasks whose turn to merge has not passed. Only the first can merge.
    waiting: BTreeSet<usize>,
    to_collect: BTreeSet<usize>,
    /// With whether a retry has asked for a new worktree meanwhile.
    collecting: BTreeMap<usize, bool>,
    merging: Option<usize>,
    is_ending: bool,
    is_unloading: bool,
}

impl Queue {
    /// What an earlier call held back is looked up again, since the user or another run may have dealt with it.
    pub fn new(run: &Run) -> Self {
        let mut queue = Self::default();
        for (index, _, task) in run.rows().filter(|(index, ..)| run.worktree(*index).is_some()) {
            queue.waiting.insert(index);
            if task.has_unapplied_edits() {
                queue.to_collect.insert(index);
            }
        }
        queue
    }

    /// Takes each fact that ends a task, queues it again or gives it a worktree.
    pub fn observe(&mut self, run: &Run, fact: &Fact) {
        match *fact {
            Fact::Requeued { task } if run.worktree(task).is_some() => _ = self.waiting.insert(task),
            Fact::CheckedOut { task } => _ = self.collecting.entry(task).and_modify(|is_reopened| *is_reopened = true),
            Fact::Ended { task, .. } if run.tasks.get(task).is_some_and(|it| it.has_worktree) => {
                self.to_collect.insert(task);
            }
            _ => {}
        }
    }

    /// The next operation to begin. Call it until it gives none. `is_ending`: no task runs and none will start, so none
    /// is waited for.
    pub fn poll(&mut self, run: &Run, is_ending: bool) -> Option<Operation> {
        if !std::mem::replace(&mut self.is_ending, is_ending) && is_ending {
            let is_open = |index: &&usize| run.tasks.get(**index).is_some_and(|task| task.has_worktree);
            let open = self.waiting.iter().filter(is_open).filter(|index| !self.collecting.contains_key(index));
            self.to_collect.extend(open);
        }
        if self.is_unloading {
            return None;
        }
        self.next_collect(run).or_else(|| self.next_merge(run))
    }

    /// The facts to record.
    pub fn collected(&mut self, run: &Run, task: usize, mut edits: Edits) -> Vec<Fact> {
        let earlier = run.tasks.get(task).filter(|it| !it.has_worktree).and_then(|it| it.edits.as_ref());
        if let Some(earlier) = earlier.filter(|earlier| !earlier.files.is_empty() && edits.files.is_empty()) {
            edits.files.clone_from(&earlier.files);
            edits.problem.get_or_insert_with(|| "Its saved change has been deleted.".into());
        }
        let is_reopened = self.collecting.remove(&task) == Some(true);
        [Fact::Edits { task, edits }].into_iter().chain(is_reopened.then_some(Fact::CheckedOut { task })).collect()
    }

    /// The fact to record.
    pub fn merged(&mut self, run: &Run, task: usize, conflicts: Vec<String>, problem: Option<String>) -> Option<Fact> {
        self.merging.take_if(|merging| *merging == task)?;
        self.waiting.remove(&task);
        let edits = run.tasks.get(task)?.edits.clone()?;
        let patch = edits.patch.filter(|_| problem.is_some() || !conflicts.is_empty());
        Some(Fact::Edits { task, edits: Edits { patch, conflicts, problem, ..edits } })
    }

    /// The plugin is going away, so nothing more is begun. What is left waits for a resume.
    pub fn unload(&mut self) {
        self.is_unloading = true;
    }

    pub fn is_cut_short(&self) -> bool {
        self.is_unloading && !self.is_busy() && !self.is_finished()
    }

    /// Whether the host has an operation under way.
    pub fn is_busy(&self) -> bool {
        self.merging.is_some() || !self.collecting.is_empty()
    }

    /// Whether every task has had its turn.
    pub fn is_finished(&self) -> bool {
        self.waiting.is_empty()
    }

    fn is_settled(&self, run: &Run, task: usize) -> bool {
        run.has_ended(task) || self.is_ending
    }

    fn next_collect(&mut self, run: &Run) -> Option<Operation> {
        while self.collecting.len() < COLLECTS_AT_ONCE {
            let task = *self.to_collect.iter().find(|task| !self.collecting.contains_key(task))?;
            self.to_collect.remove(&task);
            // One that goes on, with its next stage or a retry, keeps its worktree.
            if self.is_settled(run, task) {
                let key = run.worktree(task)?;
                self.collecting.insert(task, false);
                return Some(Operation::Collect { task, key });
            }
        }
        None
    }

    fn next_merge(&mut self, run: &Run) -> Option<Operation> {
        while self.merging.is_none() {
            let index = *self.waiting.first()?;
            let task = run.tasks.get(index).filter(|_| self.is_settled(run, index))?;
            if self.to_collect.contains(&index) || self.collecting.contains_key(&index) {
                return None;
            }
            if task.is_completed() && task.edits.as_ref().is_some_and(Edits::is_unmerged) {
                let key = run.worktree(index)?;
                self.merging = Some(index);
                return Some(Operation::Merge { task: index, key });
            }
            self.waiting.pop_first();
        }
        None
    }
}
