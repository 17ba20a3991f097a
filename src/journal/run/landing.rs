//! The part of the fold that is about checks, redos, and tasks that need each other's edits.

use super::Run;
use crate::journal::{Access, Cause, Outcome, Redo, Rounds, TaskPlan};

/// Changes. Each returns the tasks that it makes ready.
impl Run {
    /// Call it whenever a task has ended or its edits have moved.
    pub(super) fn settle_landing(&mut self, task: usize) -> Vec<usize> {
        let editor = self.last_editor();
        if let Some(task) = self.tasks.get_mut(task).filter(|task| task.is_completed() || task.stage() > editor) {
            task.redo = None;
        }
        match self.needs.landing(task) {
            Some(node) if self.has_landed(task) => self.graph.end(node, true),
            Some(node) => self.graph.reopen(node),
            None => Vec::new(),
        }
    }

    pub(super) fn hold_back(&mut self, task: usize) -> Vec<usize> {
        self.needs.landing(task).map(|node| self.graph.end(node, false)).unwrap_or_default()
    }

    pub(super) fn reject(&mut self, index: usize, cause: Cause) -> Vec<usize> {
        if let Some(ending) = self.tasks.get_mut(index).and_then(|task| task.ending.as_mut()) {
            (ending.outcome, ending.cause) = (Outcome::Failed, Some(cause));
        }
        self.graph.end(self.node(index), false)
    }

    /// Its worker has not heard of the redo yet, so no message carries its task.
    pub(super) fn redo(&mut self, index: usize, redo: Redo) -> Vec<usize> {
        let (last, editor) = (self.node(index), self.last_editor());
        self.change(index, |task| {
            (task.redo, task.ending) = (Some(Box::new(redo)), None);
            // Later stages that cannot edit follow again.
            if editor < task.stage() {
                task.earlier.truncate(editor);
                task.assignee = None;
            }
            if let Some(assignee) = &mut task.assignee {
                assignee.message = None;
            }
        });
        self.rounds = Rounds::default();
        (self.node(index)..=last).flat_map(|node| self.graph.reopen(node)).collect()
    }
}

/// Questions.
impl Run {
    /// Whether it has completed, and all that it changed is in the user's files.
    pub fn has_landed(&self, index: usize) -> bool {
        self.tasks.get(index).is_some_and(|task| task.is_completed() && !task.has_unapplied_edits())
    }

    /// How many tasks have put edits into the user's files, by a merge or with a file tool.
    pub fn edited_tasks(&self) -> usize {
        self.tasks.iter().filter(|task| !task.touched.is_empty() || self.edit_state(task) == Some("applied")).count()
    }

    pub fn needs(&self, index: usize) -> &[usize] {
        self.plan.tasks.get(index).map_or(&[], |task| &task.after)
    }

    pub fn dependents(&self, index: usize) -> &[usize] {
        self.needs.dependents(index)
    }

    /// For each task, how many lie on the longest path from it. Empty if no task needs another.
    pub fn heights(&self) -> &[usize] {
        self.needs.heights()
    }

    /// The task for whose sake this one was skipped, with whether that one did complete.
    pub fn blocker(&self, index: usize) -> Option<(&TaskPlan, bool)> {
        let failed_need =
            |task: &usize| self.needs(*task).iter().copied().find(|it| self.needs.has_failed(*it, &self.graph));
        let (plan, task) = self.row(std::iter::successors(failed_need(&index), failed_need).last()?)?;
        Some((plan, task.is_completed()))
    }

    /// The command that judges this task's edits.
    pub fn check_command(&self, index: usize) -> Option<&str> {
        let check = self.plan.check.as_ref().filter(|_| self.worktree(index).is_some())?;
        Some(self.plan.tasks.get(index)?.check.as_ref().unwrap_or(&check.command))
    }

    /// The command that its present worker must pass in the worktree, as the last one that can edit the item.
    pub fn own_check(&self, index: usize) -> Option<&str> {
        let can_edit = self.kind(index)?.access == Access::Full;
        let is_last_editor = can_edit && self.tasks.get(index)?.stage() == self.last_editor();
        self.check_command(index).filter(|_| is_last_editor && !self.judges_final_tree())
    }

    fn last_editor(&self) -> usize {
        self.plan.stages.iter().rposition(|stage| stage.kind.access == Access::Full).unwrap_or(0)
    }

    pub fn judges_final_tree(&self) -> bool {
        self.plan.check.as_ref().is_some_and(|check| check.is_final_only)
    }
}
