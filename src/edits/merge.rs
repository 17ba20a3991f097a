//! Takes one change into the user's files, whole or not at all, while the user may be saving those files.
//!
//! Every new content is staged first. Each file is then swapped only if it still holds what the plan expects, and the
//! old one is kept. If anything is not as expected, the swaps are undone and the change is merged anew with the files
//! as they are then.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::types::Millis;

/// How often a change is merged anew before files that keep changing count as a conflict.
const REBASES: u32 = 4;
/// On Windows an editor or a virus scanner holds a file for a moment.
const BUSY_DELAYS: [Millis; 6] = [10, 40, 100, 250, 600, 1000];

/// A file's content and mode, as git names them.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
pub struct Blob {
    pub mode: String,
    pub id: String,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
pub struct FileChange {
    /// From the top of the repository.
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Blob>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Blob>,
}

/// `slot` is a change's place in the staged plan.
#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
#[serde(tag = "step", rename_all = "camelCase")]
pub enum MergeStep {
    /// Merge the change three-way with the files as they are now, and write nothing.
    Rebase,
    /// Name the files that do not hold their `before`.
    Inspect {
        changes: Vec<FileChange>,
    },
    /// Write the new contents aside, then store the plan for recovery.
    Stage {
        changes: Vec<FileChange>,
    },
    /// If the file holds its `before`, keep that and put `after` in its place.
    Swap {
        slot: usize,
        change: FileChange,
    },
    /// Name the files whose kept content was written to as they were swapped.
    Verify {
        changes: Vec<FileChange>,
    },
    /// Record that the change is applied. From here on it is never rolled back.
    Commit {
        changes: Vec<FileChange>,
    },
    /// Undo the swap, if it happened and the file still holds its `after`.
    Restore {
        slot: usize,
        change: FileChange,
    },
    /// Remove what was staged and kept, and the stored plan.
    Clean,
    Wait {
        ms: Millis,
    },
    Finish {
        outcome: MergeOutcome,
    },
}

#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum StepResult {
    Done,
    Rebased(Vec<FileChange>),
    /// These files conflict, or are not as the step expected.
    Differing(Vec<String>),
    /// Another program holds the file.
    Busy(String),
    Failed(String),
}

/// The change is applied if there is neither.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Tsify)]
pub struct MergeOutcome {
    pub conflicts: Vec<String>,
    #[tsify(optional)]
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Rebasing,
    Inspecting,
    Staging,
    Swapping(usize),
    Verifying,
    Committing,
    Restoring(usize),
    Cleaning,
    Finished,
}

#[derive(Debug)]
pub struct Merge {
    state: State,
    plan: Vec<FileChange>,
    /// The workspace's path in the repository, with its final slash. Nothing is written outside it.
    prefix: String,
    rebases: u32,
    /// Of this attempt.
    outcome: MergeOutcome,
    /// Files that the user edited on top of the change, from which it cannot be taken back.
    kept: BTreeSet<String>,
    is_committed: bool,
    /// How often the present step has found its file busy, and the wait before its next try.
    tries: usize,
    wait: Option<Millis>,
}

impl Merge {
    /// Most changes meet files that nobody else has touched, so the first attempt needs no three-way merge.
    pub fn new(changes: Vec<FileChange>, prefix: String) -> Self {
        let mut merge = Self::idle(Vec::new(), prefix);
        merge.state = merge.adopt(changes);
        merge
    }

    /// Goes on from the stored plan of a merge that a crash cut short. One that was not committed is rolled back.
    pub fn recover(plan: Vec<FileChange>, is_committed: bool) -> Self {
        let mut merge = Self { is_committed, ..Self::idle(plan, String::new()) };
        merge.state = roll_back(if is_committed { 0 } else { merge.plan.len() });
        merge
    }

    fn idle(plan: Vec<FileChange>, prefix: String) -> Self {
        let (outcome, kept) = Default::default();
        let state = State::Finished;
        Self { state, plan, prefix, rebases: 0, outcome, kept, is_committed: false, tries: 0, wait: None }
    }

    pub fn step(&self) -> MergeStep {
        if let Some(ms) = self.wait {
            return MergeStep::Wait { ms };
        }
        let at = |slot: usize| self.plan.get(slot).cloned();
        let step = match self.state {
            State::Rebasing => Some(MergeStep::Rebase),
            State::Inspecting => Some(MergeStep::Inspect { changes: inspectable(&self.plan) }),
            State::Staging => Some(MergeStep::Stage { changes: self.plan.clone() }),
            State::Swapping(slot) => at(slot).map(|change| MergeStep::Swap { slot, change }),
            State::Verifying => Some(MergeStep::Verify { changes: self.plan.clone() }),
            State::Committing => Some(MergeStep::Commit { changes: self.plan.clone() }),
            State::Restoring(slot) => at(slot).map(|change| MergeStep::Restore { slot, change }),
            State::Cleaning => Some(MergeStep::Clean),
            State::Finished => None,
        };
        step.unwrap_or_else(|| MergeStep::Finish { outcome: self.final_outcome() })
    }

    /// Takes the result of the step that [`Self::step`] gave.
    pub fn advance(&mut self, result: StepResult) {
        if self.wait.take().is_some() {
            return;
        }
        if let (StepResult::Busy(_), Some(&delay)) = (&result, BUSY_DELAYS.get(self.tries)) {
            (self.tries, self.wait) = (self.tries + 1, Some(delay));
            return;
        }
        self.tries = 0;
        self.state = match result {
            StepResult::Done => self.done(),
            StepResult::Rebased(changes) => self.adopt(changes),
            StepResult::Differing(paths) => self.differing(paths),
            StepResult::Busy(problem) | StepResult::Failed(problem) => self.failed(problem),
        };
    }

    fn adopt(&mut self, mut changes: Vec<FileChange>) -> State {
        let outside = changes.iter().filter(|change| !change.path.starts_with(&self.prefix));
        self.outcome = MergeOutcome { conflicts: outside.map(|change| change.path.clone()).collect(), problem: None };
        // Deletions go first: a file may give way to a folder, or to its own name in another case.
        changes.sort_by_key(|change| change.after.is_some());
        self.plan = changes;
        if self.outcome.conflicts.is_empty() { State::Inspecting } else { State::Finished }
    }

    fn done(&mut self) -> State {
        let swap = |slot| if slot < self.plan.len() { State::Swapping(slot) } else { State::Verifying };
        match self.state {
            State::Inspecting => State::Staging,
            State::Staging => swap(0),
            State::Swapping(slot) => swap(slot + 1),
            State::Verifying => State::Committing,
            State::Committing => {
                self.is_committed = true;
                State::Cleaning
            }
            State::Restoring(slot) => roll_back(slot),
            State::Cleaning => self.try_again(),
            State::Rebasing | State::Finished => self.failed("The merge was given a result out of turn.".into()),
        }
    }

    fn differing(&mut self, paths: Vec<String>) -> State {
        if let State::Restoring(slot) = self.state {
            self.kept.extend(paths);
            return roll_back(slot);
        }
        self.outcome.conflicts = paths;
        match self.state {
            State::Inspecting => self.try_again(),
            _ => self.give_up(),
        }
    }

    fn failed(&mut self, problem: String) -> State {
        self.outcome.problem = Some(match self.state {
            State::Restoring(_) => format!("A half-written merge is not undone yet: {problem}"),
            _ => self.outcome.problem.take().unwrap_or(problem),
        });
        self.give_up()
    }

    /// Undoes what this attempt has written. If that fails too, the stored plan stays for the next recovery.
    fn give_up(&self) -> State {
        match self.state {
            State::Staging => State::Cleaning,
            State::Swapping(slot) => roll_back(slot + 1),
            State::Verifying | State::Committing => roll_back(self.plan.len()),
            _ => State::Finished,
        }
    }

    fn try_again(&mut self) -> State {
        if self.outcome.conflicts.is_empty() || self.outcome.problem.is_some() || self.rebases == REBASES {
            return State::Finished;
        }
        self.rebases += 1;
        self.outcome.conflicts.clear();
        State::Rebasing
    }

    fn final_outcome(&self) -> MergeOutcome {
        if self.is_committed {
            return MergeOutcome::default();
        }
        let kept = (!self.kept.is_empty()).then(|| {
            let paths: Vec<&str> = self.kept.iter().map(String::as_str).collect();
            format!("These files were edited during the merge, and keep their part of the change: {}", paths.join(", "))
        });
        let problems: Vec<String> = kept.into_iter().chain(self.outcome.problem.clone()).collect();
        let problem = (!problems.is_empty()).then(|| problems.join(". "));
        MergeOutcome { conflicts: self.outcome.conflicts.clone(), problem }
    }
}

/// Restores the first `count` slots, last first.
fn roll_back(count: usize) -> State {
    count.checked_sub(1).map_or(State::Cleaning, State::Restoring)
}

/// The changes that can be checked up front. A new file whose place a deletion clears is checked as it is swapped.
fn inspectable(plan: &[FileChange]) -> Vec<FileChange> {
    let deleted = plan.iter().filter(|change| change.after.is_none());
    let deleted: BTreeSet<String> = deleted.map(|change| change.path.to_lowercase()).collect();
    let is_cleared = |change: &FileChange| {
        let folder = change.path.to_lowercase() + "/";
        let mut ancestors = folder.match_indices('/').filter_map(|(at, _)| folder.get(..at));
        ancestors.any(|path| deleted.contains(path))
            || deleted.range(folder.clone()..).next().is_some_and(|path| path.starts_with(&folder))
    };
    plan.iter().filter(|change| change.before.is_some() || !is_cleared(change)).cloned().collect()
}
