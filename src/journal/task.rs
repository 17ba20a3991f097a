//! One task in the fold: an item on its way through the stages, a part of the synthesis, or a role's turn.

use super::graph::NodeId;
use super::{Cause, Edits, Ending, Outcome, Redo, Text};
use crate::types::model::{Model, Usage};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    /// The node of its first stage. Those of the others follow it.
    pub(super) first_node: NodeId,
    /// The answers of the stages that are behind it. `assignee` and `ending` are of the stage after these.
    pub earlier: Vec<Text>,
    /// Its element, from the stage with `for_each` on. An item's task goes on with the first.
    pub element: Option<String>,
    /// The tasks of its item's other elements.
    pub siblings: std::ops::Range<usize>,
    pub assignee: Option<Assignee>,
    /// How its latest worker ended. This outlasts the task being queued again.
    pub ending: Option<Ending<Text>>,
    pub usage: Usage,
    pub requests: u32,
    /// `None` where they could not be counted.
    pub tool_calls: Option<u32>,
    /// The files of the shared tree that it changed with a file tool.
    pub touched: Vec<String>,
    /// Those, and the ones that only its commands can have written.
    pub changed: Vec<String>,
    pub has_worktree: bool,
    pub edits: Option<Edits>,
    /// What the run's check last made of them.
    pub has_passed: Option<bool>,
    /// Until its worker has answered anew.
    pub redo: Option<Box<Redo>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// It is ready to start, or waits for other tasks.
    Queued,
    Running,
    Ended,
}

/// The worker that has or last had a task.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assignee {
    pub agent: String,
    /// Its parent, the only session that can continue it.
    pub session: String,
    pub model: Option<Model>,
    pub message: Option<String>,
    /// It is a direct request, which has no session of its own.
    pub is_direct: bool,
    /// The other tasks of that request, where this one was its first.
    pub shares_with: Vec<usize>,
}

impl Task {
    pub(super) fn new(first_node: NodeId) -> Self {
        Self { first_node, ..Self::default() }
    }

    /// Which of the plan's stages it is in, from 0.
    pub fn stage(&self) -> usize {
        self.earlier.len()
    }

    pub(super) fn node(&self) -> NodeId {
        self.first_node + self.stage()
    }

    pub fn is_completed(&self) -> bool {
        self.answer().is_some()
    }

    pub fn was_rejected(&self) -> bool {
        self.ending.as_ref().is_some_and(|ending| matches!(ending.cause, Some(Cause::Rejected(_))))
    }

    pub fn files(&self) -> &[String] {
        self.edits.as_ref().map_or(&self.changed, |edits| &edits.files)
    }

    /// Whether it has edits in a worktree or a patch.
    pub fn has_unapplied_edits(&self) -> bool {
        self.has_worktree || self.edits.as_ref().is_some_and(Edits::is_held_back)
    }

    pub fn check_state(&self) -> Option<&'static str> {
        self.has_passed.map(|has_passed| if has_passed { "passed" } else { "failed" })
    }

    pub fn answer(&self) -> Option<&Text> {
        self.ending.as_ref().filter(|ending| ending.outcome == Outcome::Completed).map(|ending| &ending.text)
    }
}
