//! Isolated runs: when a task's worktree is collected, and in which order the edits are merged.

use super::drive::Drive;
use super::{DriveId, Effect, Engine};
use crate::journal::{Edits, Fact, Phase};
use crate::tools::access;

enum Chore {
    Collect(usize),
    Merge(usize),
}

impl Drive {
    /// `is_ending`: no more will start, so nothing is to be waited for.
    fn next_chore(&self, is_ending: bool) -> Option<Chore> {
        let isolated = || self.run.rows().filter(|(index, ..)| self.run.worktree(*index).is_some());
        let is_settled = |phase| is_ending || phase == Phase::Ended;
        let open = isolated().find(|(_, _, task)| task.has_worktree && is_settled(task.phase));
        let in_order = isolated().take_while(|(_, _, task)| is_settled(task.phase));
        let mut unmerged =
            in_order.filter(|(_, _, task)| task.is_completed() && task.edits.as_ref().is_some_and(Edits::is_unmerged));
        open.map(|(index, ..)| Chore::Collect(index)).or_else(|| unmerged.next().map(|(index, ..)| Chore::Merge(index)))
    }
}

impl Engine {
    /// One at a time for each run, since each merge starts from the one before.
    pub(super) fn tend_worktrees(&mut self) {
        let free = self.drives.iter().filter(|(_, drive)| drive.is_isolated && !drive.has_chore);
        let chores = free.filter_map(|(id, drive)| Some((*id, drive.next_chore(self.is_over(*id))?)));
        for (id, chore) in chores.collect::<Vec<_>>() {
            let Some(drive) = self.drives.get_mut(&id) else { continue };
            let (Chore::Collect(task) | Chore::Merge(task)) = chore;
            let key = drive.run.worktree(task).unwrap_or_default();
            drive.has_chore = true;
            self.effects.push(match chore {
                Chore::Collect(_) => Effect::Collect { drive: id, task, key },
                Chore::Merge(_) => Effect::Merge { drive: id, task, key },
            });
        }
    }

    pub(super) fn collected(&mut self, id: DriveId, task: usize, edits: Edits) {
        self.drives.entry(id).and_modify(|drive| drive.has_chore = false);
        self.record(id, Fact::Edits { task, edits });
        // The user may have retried the task meanwhile. The host makes its new worktree after this one is gone.
        if self.workers.values().any(|worker| worker.drive == id && worker.task == task) {
            self.record(id, Fact::CheckedOut { task });
        }
    }

    pub(super) fn merged(&mut self, id: DriveId, task: usize, conflicts: Vec<String>, problem: Option<String>) {
        let Some(edits) = self.run(id).and_then(|run| run.tasks.get(task)?.edits.clone()) else { return };
        let branch = edits.branch.filter(|_| problem.is_some() || !conflicts.is_empty());
        self.collected(id, task, Edits { branch, conflicts, problem, ..edits });
    }

    /// The file that this call of a tool changes, if it is by an agent of ours in the shared tree.
    pub fn changed_file(&self, agent: &str, tool: &str, argument: access::Argument) -> Option<String> {
        let worker = self.workers.get(&self.members.get(agent)?.worker)?;
        access::changed_file(tool, argument)
            .filter(|_| self.run(worker.drive).is_some_and(|run| run.worktree(worker.task).is_none()))
    }

    pub(super) fn file_changed(&mut self, agent: &str, path: &str) {
        for id in self.members.get(agent).map(|member| self.ancestry(member.worker)).unwrap_or_default() {
            let Some((drive, task)) = self.workers.get(&id).map(|worker| (worker.drive, worker.task)) else { continue };
            if self
                .run(drive)
                .and_then(|run| run.tasks.get(task))
                .is_some_and(|task| !task.touched.iter().any(|it| it == path))
            {
                self.record(drive, Fact::Touched { task, path: path.into() });
            }
        }
    }
}
