//! Connects each run's [`crate::edits::Queue`] to the host, and tells whose agent changed a file.

use super::{DriveId, Effect, Engine};
use crate::edits::Operation;
use crate::journal::{Edits, Fact, Pause, Status};
use crate::tools::access;

impl Engine {
    pub(super) fn tend_worktrees(&mut self) {
        let unfinished = self.drives.iter().filter(|(_, drive)| !drive.edits.is_finished());
        for id in unfinished.map(|(id, _)| *id).collect::<Vec<_>>() {
            let is_ending = self.is_over(id);
            let Some(drive) = self.drives.get_mut(&id) else { continue };
            if drive.edits.is_cut_short() {
                drive.shortfall.get_or_insert(Status::Paused(Pause::Unloaded));
            }
            while let Some(operation) = drive.edits.poll(&drive.run, is_ending) {
                self.effects.push(match operation {
                    Operation::Collect { task, key } => Effect::Collect { drive: id, task, key },
                    Operation::Merge { task, key } => Effect::Merge { drive: id, task, key },
                });
            }
        }
    }

    pub(super) fn collected(&mut self, id: DriveId, task: usize, edits: Edits) {
        let Some(drive) = self.drives.get_mut(&id) else { return };
        for fact in drive.edits.collected(&drive.run, task, edits) {
            self.record(id, fact);
        }
    }

    pub(super) fn merged(&mut self, id: DriveId, task: usize, conflicts: Vec<String>, problem: Option<String>) {
        let Some(drive) = self.drives.get_mut(&id) else { return };
        if let Some(fact) = drive.edits.merged(&drive.run, task, conflicts, problem) {
            self.record(id, fact);
        }
    }

    /// The task that this agent works for, then the ones that wait for it through nested runs.
    pub fn tasks_of(&self, agent: &str) -> Vec<(DriveId, usize)> {
        let workers = self.members.get(agent).map(|member| self.ancestry(member.worker)).unwrap_or_default();
        workers.iter().filter_map(|id| self.workers.get(id)).map(|worker| (worker.drive, worker.task)).collect()
    }

    /// The files that this call of a tool changes, if it is by an agent of ours in the shared tree.
    pub fn changed_files(&self, agent: &str, tool: &str, argument: access::Argument) -> Vec<String> {
        let worker = self.members.get(agent).and_then(|member| self.workers.get(&member.worker));
        let is_shared = worker.is_some_and(|it| self.run(it.drive).is_some_and(|run| run.worktree(it.task).is_none()));
        if is_shared { access::changed_files(tool, argument) } else { Vec::new() }
    }

    pub(super) fn file_changed(&mut self, agent: &str, path: &str) {
        for (drive, task) in self.tasks_of(agent) {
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
