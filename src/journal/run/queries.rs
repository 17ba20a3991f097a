//! What can be asked of a run.

use std::borrow::Cow;

use serde_json::Value;

use super::{Counts, Run};
use crate::journal::graph::{NodeId, State};
use crate::journal::{Kind, LostText, Outcome, Phase, Stage, Status, Task, TaskPlan, Text};
use crate::types::model::Model;

impl Run {
    pub fn journal_bytes(&self) -> u64 {
        self.journal_bytes
    }

    pub(in crate::journal) fn journal_lines(&self) -> usize {
        self.journal_lines
    }

    pub fn load<'a>(&'a self, text: &'a Text) -> Result<Cow<'a, str>, LostText> {
        self.texts.load(text)
    }

    /// Loads many texts, each with its task, in any order and with few readings of the file. A long one is
    /// left out, and its line never parsed, unless that line `is_wanted`.
    pub fn load_each(
        &self,
        texts: Vec<(usize, &Text)>,
        is_wanted: &dyn Fn(&[u8]) -> bool,
        visit: &mut dyn FnMut(usize, &str),
    ) -> Result<(), LostText> {
        self.texts.load_each(texts, is_wanted, visit)
    }

    pub(super) fn node(&self, index: usize) -> NodeId {
        self.tasks.get(index).map_or(NodeId::MAX, Task::node)
    }

    pub fn phase(&self, task: &Task) -> Phase {
        match self.graph.state(task.node()) {
            State::Waiting | State::Ready => Phase::Queued,
            State::Running => Phase::Running,
            State::Done | State::Unfinished | State::Skipped => Phase::Ended,
        }
    }

    pub fn has_ended(&self, index: usize) -> bool {
        self.graph.state(self.node(index)).has_ended()
    }

    /// Whether a retry or a resume runs this task: it is not done, and the run still has a use for it.
    pub fn can_rerun(&self, index: usize) -> bool {
        let is_current = self.is_item(index) || self.rounds.tasks().contains(&index);
        is_current && self.graph.state(self.node(index)) != State::Done
    }

    /// Whether the answers for another round of the synthesis are all in.
    pub fn is_round_ready(&self) -> bool {
        let is_ready = |join: Option<NodeId>| join.is_some_and(|join| self.graph.state(join) == State::Ready);
        is_ready(self.items_join)
            && self.rounds.latest.as_ref().is_none_or(|round| round.len() > 1 && is_ready(self.rounds.join))
    }

    /// The session that has the run open, or last had.
    pub fn session(&self) -> &str {
        self.openings.last().map_or("", |opening| &opening.session)
    }

    pub fn is_item(&self, index: usize) -> bool {
        index < self.items || self.plan.tasks.get(index).is_some_and(|plan| plan.origin.is_some())
    }

    /// The items, each followed by its further elements, or a team's turns. The synthesis is not among them.
    pub fn rows(&self) -> impl Iterator<Item = (usize, &TaskPlan, &Task)> {
        let items = self.tasks.iter().enumerate().take(self.items);
        let indexes = items.flat_map(|(index, task)| (index..index + 1).chain(task.siblings.clone()));
        indexes.filter_map(|index| self.row(index).map(|(plan, task)| (index, plan, task)))
    }

    pub fn row(&self, index: usize) -> Option<(&TaskPlan, &Task)> {
        self.plan.tasks.get(index).zip(self.tasks.get(index))
    }

    /// The task that holds the finished synthesis.
    pub fn merged(&self) -> Option<usize> {
        let &[last] = self.rounds.tasks() else { return None };
        self.tasks.get(last)?.is_completed().then_some(last)
    }

    pub fn stage(&self, index: usize) -> Option<&Stage> {
        self.plan.stages.get(self.tasks.get(index)?.stage())
    }

    /// A task's own choices, while it is in the stage that they apply to.
    fn own(&self, index: usize) -> Option<&TaskPlan> {
        self.row(index).filter(|(_, task)| task.stage() == 0).map(|(plan, _)| plan)
    }

    pub fn kind(&self, index: usize) -> Option<&Kind> {
        self.own(index).and_then(|plan| plan.kind.as_ref()).or(self.stage(index).map(|stage| &stage.kind))
    }

    /// A role needs its team's tools, so it is an agent whatever its kind.
    pub fn is_direct(&self, index: usize) -> bool {
        self.team.is_none() && self.kind(index).is_some_and(Kind::is_direct)
    }

    /// The id that stands for an agent's in a direct request.
    pub(super) fn direct_agent(&self, index: usize) -> String {
        match self.own(index).and_then(|plan| plan.continues.as_ref()) {
            Some(earlier) => earlier.agent.clone(),
            None => format!("plain-{}-{}-{index}", self.plan.id.trim_start_matches("run-"), self.openings.len()),
        }
    }

    pub fn model_of(&self, index: usize) -> Option<&Model> {
        if let Some(team) = &self.team {
            return team.role_of(index).map(|role| &role.model);
        }
        let own = self.own(index).and_then(|plan| plan.model.as_ref());
        own.or_else(|| self.stage(index)?.model.as_ref()).or(self.model.as_ref())
    }

    /// The key of an isolated task's worktree and patch.
    pub fn worktree(&self, index: usize) -> Option<String> {
        match &self.plan.tasks.get(index)?.continues {
            Some(earlier) => earlier.worktree.clone(),
            None => (self.plan.is_isolated && index < self.items).then(|| format!("{}-{index}", self.plan.id)),
        }
    }

    pub fn schema(&self, index: usize) -> Option<&Value> {
        let inherited = || self.own(index)?.continues.as_ref()?.schema.as_ref();
        self.stage(index).filter(|_| self.is_item(index))?.schema.as_ref().or_else(inherited)
    }

    /// `None` while the task is still to end.
    pub fn outcome(&self, task: &Task) -> Option<Outcome> {
        match (&task.ending, self.phase(task)) {
            (Some(ending), Phase::Ended) => Some(ending.outcome),
            (None, Phase::Ended) => Some(Outcome::Aborted),
            _ => (self.status != Status::Running).then_some(Outcome::Aborted),
        }
    }

    /// What has become of an isolated task's edits. Nothing is said of a worktree while the run is at work on it.
    pub fn edit_state(&self, task: &Task) -> Option<&'static str> {
        match task.has_worktree {
            true => (self.status != Status::Running).then_some("not_applied"),
            false => task.edits.as_ref()?.state(),
        }
    }

    /// The completed tasks whose edits are not in the user's files.
    pub fn not_applied(&self) -> usize {
        self.rows().filter(|(.., task)| task.is_completed() && task.has_unapplied_edits()).count()
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for (_, _, task) in self.rows() {
            match self.outcome(task) {
                Some(Outcome::Completed) => counts.completed += 1,
                Some(Outcome::Failed) => counts.failed += 1,
                Some(Outcome::Aborted) => counts.aborted += 1,
                None => counts.open += 1,
            }
        }
        counts
    }
}
