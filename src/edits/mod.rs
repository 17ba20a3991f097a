//! What becomes of workers' edits. The [`Queue`] says whose turn it is, with a [`batch`] to check and the
//! [`redos`]. A [`Merge`] takes one change into the user's files, and [`shared`] works out who wrote what where
//! there are no worktrees.

pub mod batch;
mod check;
mod merge;
mod queue;
pub mod redos;
pub mod shared;

pub use check::{CheckResult, CommandEnd};
pub use merge::{Blob, FileChange, Merge, MergeOutcome, MergeStep, StepResult};
pub use queue::{Operation, Queue, Rebased, Situation, Trial};

use crate::journal::{Edits, Entry, Fact, Run};

/// Brings a row up to date when its edits were saved or merged while no call was driving its run.
pub fn amendment(run: &Run, task: usize, edits: Edits) -> Option<Entry> {
    let row = run.tasks.get(task)?;
    let has_moved = |old: &Edits| old.is_held_back() && (old.patch != edits.patch || old.problem != edits.problem);
    let differs = |old: &Edits| has_moved(old) || old.is_undone != edits.is_undone;
    let is_stale = row.has_worktree || row.edits.as_ref().is_some_and(differs);
    // At the time of the last fact, so that the run does not seem to have gone on until now.
    is_stale.then_some(Entry { at: run.updated, fact: Fact::Edits { task, edits } })
}
