//! The user's files, as far as merges and checks can tell.

use std::collections::{BTreeMap, BTreeSet};

use swarm::edits::{CheckResult, Rebased, Trial};
use swarm::engine::{Effect, Event, Start};
use swarm::journal::Edits;

use super::{Step, World};

#[derive(Default)]
pub struct Files {
    /// These tasks all change one line, so each conflicts with any that landed after its base was taken.
    pub clashing: BTreeSet<usize>,
    /// These pass alone and fail as merged, until they have been redone this often.
    pub culprits: BTreeMap<usize, u32>,
    pub landed: Vec<usize>,
    pub trials: usize,
    pub is_locked: bool,
    pub redos: BTreeMap<usize, u32>,
    /// How many had landed when each task was last rebased.
    bases: BTreeMap<usize, usize>,
}

impl Files {
    fn conflicts(&self, task: usize, merged: &[usize]) -> Vec<String> {
        let mut since = self.landed.iter().skip(self.bases.get(&task).copied().unwrap_or(0)).chain(merged);
        let clashes =
            self.clashing.contains(&task) && since.any(|other| *other != task && self.clashing.contains(other));
        clashes.then(|| "shared".into()).into_iter().collect()
    }

    pub fn is_broken(&self, task: &usize) -> bool {
        self.culprits.get(task).is_some_and(|needed| self.redos.get(task).unwrap_or(&0) < needed)
    }
}

impl World {
    pub(super) fn require_needs(&self, start: &Start) {
        let Some(run) = self.engine.run(start.run) else { return };
        for need in run.needs(start.task) {
            assert!(run.tasks[*need].is_completed(), "task {} started before task {need} ended", start.task);
            assert!(!run.plan.is_isolated || self.files.landed.contains(need), "task {need} has not landed");
        }
    }

    pub(super) fn edit(&mut self, effect: Effect) {
        let files = &mut self.files;
        let (delay, event) = match effect {
            Effect::Collect { run, task, key } => {
                let path = if files.clashing.contains(&task) { "shared".into() } else { key.clone() };
                let patch = (!files.landed.contains(&task)).then_some(key);
                (40, Event::Collected { run, task, edits: Edits { files: vec![path], patch, ..Edits::default() } })
            }
            Effect::Merge { run, task, .. } => {
                let conflicts = files.conflicts(task, &[]);
                self.tally.merges.push(task);
                files.landed.extend(conflicts.is_empty().then_some(task));
                (40, Event::Merged { run, task, conflicts, problem: None })
            }
            Effect::Verify { worker, .. } => (100, Event::Verified { worker, result: CheckResult::Passed }),
            Effect::Try { run, changes, .. } => {
                let (mut merged, mut clashes) = (Vec::new(), Vec::new());
                for change in &changes {
                    match files.conflicts(change.task, &merged) {
                        conflicts if conflicts.is_empty() => merged.push(change.task),
                        conflicts => clashes.push((change.task, conflicts)),
                    }
                }
                files.is_locked = true;
                files.trials += usize::from(!merged.is_empty());
                let result = match merged.iter().any(|task| files.is_broken(task)) {
                    true => CheckResult::Failed { command: changes[0].command.clone(), report: "It failed.".into() },
                    false => CheckResult::Passed,
                };
                (100, Event::Tried { run, trial: Trial { clashes, result } })
            }
            Effect::Rebase { run, task, .. } => {
                let conflicts = files.conflicts(task, &[]);
                files.bases.insert(task, files.landed.len());
                *files.redos.entry(task).or_default() += 1;
                (20, Event::Rebased { run, task, rebased: Some(Rebased { conflicts, diff: String::new() }) })
            }
            Effect::Unlock { .. } => return files.is_locked = false,
            _ => return,
        };
        self.after(delay, Step::Tell(event));
    }
}
