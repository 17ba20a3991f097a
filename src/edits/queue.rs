//! The merge queue of one run: which worktree to collect, which changes to check and land next, and which go back to
//! their workers. No event makes it look at every task.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::CheckResult;
use super::batch::{Batch, Rulings, Step};
use super::redos::Redos;
use crate::journal::{Cause, Edits, Fact, Redo, Run};
use crate::types::Millis;

/// Collecting is disk work, which gains little from more.
const COLLECTS_AT_ONCE: usize = 4;
/// Changes wait for others to be checked with, until none has come for this long or there are this many.
const GATHER: Millis = 5_000;
const FULL_BATCH: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// Save the task's edits as a patch, and remove its worktree.
    Collect(usize),
    /// Lock the repository against other runs' trials, and check these changes as merged. `also` are commands that must still pass.
    Try {
        tasks: Vec<usize>,
        also: Vec<String>,
    },
    Merge(usize),
    /// What passed has landed, so another run may try its changes.
    Unlock,
    /// Move the task's change onto the user's files as they are now, for its worker to go on from.
    Rebase(usize),
    Record(Fact),
}

/// The run around the queue.
#[derive(Clone, Copy, Debug, Default)]
pub struct Situation {
    pub now: Millis,
    /// No task runs and none is ready to start.
    pub is_idle: bool,
    /// A worker's edits are being checked in its worktree, so they are about to join the queue.
    pub is_checking: bool,
}

#[derive(Clone, Debug, Deserialize, Tsify)]
pub struct Trial {
    /// The tasks that were left out, each with the files that did not merge.
    pub clashes: Vec<(usize, Vec<String>)>,
    pub result: CheckResult,
}

/// The part of a change that does not fit the user's files any more.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize, Tsify)]
pub struct Rebased {
    pub conflicts: Vec<String>,
    pub diff: String,
}

#[derive(Debug)]
enum Landing {
    Trying,
    Merging,
    Rebasing { failure: Option<String> },
}

#[derive(Debug, Default)]
pub struct Queue {
    /// The tasks whose turn has not come. They take it in input order.
    waiting: BTreeSet<usize>,
    /// Those of them that do not wait: other tasks need them, or they have had their turn and were redone.
    early: BTreeSet<usize>,
    to_collect: BTreeSet<usize>,
    /// With whether a retry has asked for a new worktree meanwhile.
    collecting: BTreeMap<usize, bool>,
    /// The changes for the next batch, whether anything waits for them, and until when they wait for more.
    ready: BTreeSet<usize>,
    is_urgent: bool,
    gather_until: Millis,
    batch: Batch,
    landing: Option<Landing>,
    has_lock: bool,
    redos: Redos,
    /// An item's own check that has failed on a merged tree. Once that item has landed, later changes must pass it too.
    fragile: BTreeMap<String, bool>,
    facts: Vec<Fact>,
    is_idle: bool,
    may_redo: bool,
    may_check: bool,
    is_unloading: bool,
    has_given_up: bool,
}

impl Queue {
    /// What an earlier call held back is looked up again, since the user or another run may have dealt with it.
    pub fn new(run: &Run) -> Self {
        let mut queue = Self { may_redo: true, may_check: true, ..Self::default() };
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
            Fact::CheckedOut { task } => {
                self.collecting.entry(task).and_modify(|is_reopened| *is_reopened = true);
                if !self.redos.is_running(task) {
                    self.waiting.insert(task);
                }
            }
            Fact::Ended { task, .. } if run.tasks.get(task).is_some_and(|it| it.has_worktree) => {
                self.to_collect.insert(task);
            }
            Fact::Ended { task, .. } => self.hurry(run, task),
            _ => {}
        }
    }

    /// The next operation to begin. Call it until it gives none.
    pub fn poll(&mut self, run: &Run, situation: Situation) -> Option<Operation> {
        if !self.facts.is_empty() {
            return Some(Operation::Record(self.facts.remove(0)));
        }
        if !std::mem::replace(&mut self.is_idle, situation.is_idle) && situation.is_idle {
            let is_open = |index: &&usize| run.tasks.get(**index).is_some_and(|task| task.has_worktree);
            let open = self.waiting.iter().filter(is_open).filter(|index| !self.collecting.contains_key(index));
            self.to_collect.extend(open);
        }
        if self.is_unloading {
            return self.unlock();
        }
        let next = self.unlock().or_else(|| self.next_collect(run)).or_else(|| self.next_landing(run, situation));
        // A stop may just have emptied the batch.
        next.or_else(|| self.unlock())
            .or_else(|| (!self.facts.is_empty()).then(|| Operation::Record(self.facts.remove(0))))
    }

    /// When the changes that wait for company go on without.
    pub fn deadline(&self) -> Option<Millis> {
        (!self.ready.is_empty()).then_some(self.gather_until)
    }

    pub fn collected(&mut self, run: &Run, task: usize, mut edits: Edits) {
        let earlier = run.tasks.get(task).filter(|it| !it.has_worktree).and_then(|it| it.edits.as_ref());
        if let Some(earlier) = earlier.filter(|earlier| !earlier.files.is_empty() && edits.files.is_empty()) {
            edits.files.clone_from(&earlier.files);
            edits.problem.get_or_insert_with(|| "Its saved change has been deleted.".into());
        }
        self.facts.push(Fact::Edits { task, edits });
        match self.collecting.remove(&task) {
            Some(true) => self.facts.push(Fact::CheckedOut { task }),
            _ => self.hurry(run, task),
        }
    }

    pub fn tried(&mut self, run: &Run, Trial { clashes, result }: Trial) {
        self.landing = None;
        let failure = match result {
            _ if !self.may_check => return,
            CheckResult::Passed => None,
            CheckResult::Failed { command, report } => {
                self.fragile.entry(command).or_default();
                Some(report)
            }
            CheckResult::Error(problem) => {
                for task in self.batch.abandon() {
                    self.hold_back(run, task, Vec::new(), Some(problem.clone()));
                }
                return;
            }
        };
        let clashing: Vec<usize> = clashes.iter().map(|(task, _)| *task).collect();
        let Rulings { conflicting, passed, culprit } = self.batch.tried(&clashing, failure.is_none());
        for (task, files) in clashes.into_iter().filter(|(task, _)| conflicting.contains(task)) {
            self.hold_back(run, task, files, None);
        }
        self.facts.extend(passed.into_iter().map(|task| Fact::Checked { task, has_passed: true }));
        if let Some((task, report)) = culprit.zip(failure) {
            self.facts.push(Fact::Checked { task, has_passed: false });
            if !self.redos.request(task, files_of(run, task).into(), Some(report.clone())) {
                self.fail(task, &report);
            }
        }
    }

    pub fn merged(&mut self, run: &Run, task: usize, conflicts: Vec<String>, problem: Option<String>) {
        let is_applied = conflicts.is_empty() && problem.is_none();
        self.landing = None;
        self.batch.landed(is_applied);
        if !is_applied {
            return self.hold_back(run, task, conflicts, problem);
        }
        self.redos.finish(task);
        self.facts.push(Fact::Edits { task, edits: Edits { patch: None, ..edits_of(run, task) } });
        if let Some(has_landed) = run.check_command(task).and_then(|command| self.fragile.get_mut(command)) {
            *has_landed = true;
        }
    }

    /// `None` if git could not do it.
    pub fn rebased(&mut self, run: &Run, task: usize, rebased: Option<Rebased>) {
        let Some(Landing::Rebasing { failure }) = self.landing.take() else {
            return impossible!("task {task} was rebased out of turn");
        };
        // A conflict that git does not see is with a link, an ignored file or the workspace's edge, and would come again.
        match (rebased.filter(|it| failure.is_some() || !it.conflicts.is_empty()), failure) {
            (Some(Rebased { conflicts, diff }), failure) if self.may_redo => {
                self.facts.push(Fact::Redo { task, redo: Redo::new(conflicts, &diff, failure) });
            }
            (None, Some(report)) => self.fail(task, &report),
            (rebased, _) => {
                self.has_given_up |= rebased.is_some();
                self.leave(run, task);
            }
        }
    }

    /// No worker can start any more. If the stop is abrupt, no check begins either. Returns whether one is under way.
    pub fn stop(&mut self, is_abrupt: bool) -> bool {
        let was_checking = self.may_check && matches!(self.landing, Some(Landing::Trying));
        (self.may_redo, self.may_check) = (false, self.may_check && !is_abrupt);
        was_checking && is_abrupt
    }

    /// The plugin is going away, so nothing more is begun. What is left waits for a resume.
    pub fn unload(&mut self) {
        self.is_unloading = true;
    }

    /// Whether a stop has kept a change from landing.
    pub fn is_cut_short(&self) -> bool {
        self.has_given_up || (self.is_unloading && !self.is_busy() && !self.is_finished())
    }

    /// Whether the host has an operation under way, or the queue is about to begin one.
    pub fn is_busy(&self) -> bool {
        self.landing.is_some() || !self.collecting.is_empty() || (!self.is_unloading && self.has_changes())
    }

    /// Whether every task has had its turn.
    pub fn is_finished(&self) -> bool {
        self.waiting.is_empty()
            && self.redos.is_empty()
            && self.facts.is_empty()
            && !self.has_changes()
            && !self.has_lock
    }

    fn unlock(&mut self) -> Option<Operation> {
        let is_over = self.batch.is_empty() || self.is_unloading;
        (is_over && std::mem::take(&mut self.has_lock)).then_some(Operation::Unlock)
    }

    fn has_changes(&self) -> bool {
        !self.ready.is_empty() || !self.batch.is_empty()
    }

    fn hurry(&mut self, run: &Run, task: usize) {
        if self.redos.is_running(task) || (self.waiting.contains(&task) && !run.dependents(task).is_empty()) {
            self.early.insert(task);
        }
    }

    fn is_being_collected(&self, task: usize) -> bool {
        self.to_collect.contains(&task) || self.collecting.contains_key(&task)
    }

    fn next_collect(&mut self, run: &Run) -> Option<Operation> {
        while self.collecting.len() < COLLECTS_AT_ONCE {
            let task = *self.to_collect.iter().find(|task| !self.collecting.contains_key(task))?;
            self.to_collect.remove(&task);
            // One that goes on, with its next stage or a retry, keeps its worktree.
            if run.has_ended(task) || self.is_idle {
                self.collecting.insert(task, false);
                return Some(Operation::Collect(task));
            }
        }
        None
    }

    fn next_landing(&mut self, run: &Run, situation: Situation) -> Option<Operation> {
        if self.landing.is_some() {
            return None;
        }
        loop {
            self.take_turns(run, situation);
            if self.batch.is_empty() {
                self.gather(run, situation);
            }
            match self.batch.step() {
                Some(Step::Land(task)) => return self.begin(Landing::Merging, Operation::Merge(task)),
                Some(Step::Try(tasks)) if self.may_check => {
                    let also = self.fragile.iter().filter(|(_, has_landed)| **has_landed).map(|(it, _)| it.clone());
                    let also = also.collect();
                    self.has_lock = true;
                    return self.begin(Landing::Trying, Operation::Try { tasks, also });
                }
                Some(Step::Try(_)) => {
                    let untried = self.batch.abandon();
                    self.give_up(run, untried);
                    continue;
                }
                None if !self.ready.is_empty() => return None,
                None => {}
            }
            if !self.may_redo {
                let pending = self.redos.abandon();
                self.give_up(run, pending);
            }
            if let Some((task, failure)) = self.redos.start() {
                return self.begin(Landing::Rebasing { failure }, Operation::Rebase(task));
            }
            // Nothing is left that could let the first task start, so those behind it need not wait.
            let is_over = self.is_idle && self.collecting.is_empty() && self.facts.is_empty();
            let task = self.waiting.first().copied().filter(|_| is_over)?;
            self.take_turn(run, task, situation.now);
        }
    }

    fn begin(&mut self, landing: Landing, operation: Operation) -> Option<Operation> {
        self.landing = Some(landing);
        Some(operation)
    }

    fn take_turns(&mut self, run: &Run, Situation { now, .. }: Situation) {
        while let Some(task) = self.early.pop_first() {
            if run.has_ended(task) && !self.is_being_collected(task) {
                let is_redone = self.redos.is_running(task);
                self.take_turn(run, task, now);
                let is_coming = |need: &usize| self.ready.contains(need) || run.has_landed(*need);
                let is_freed = |dependent: &usize| run.needs(*dependent).iter().all(is_coming);
                self.is_urgent |=
                    self.ready.contains(&task) && (is_redone || run.dependents(task).iter().any(is_freed));
            }
        }
        while let Some(&task) = self.waiting.first()
            && run.has_ended(task)
            && !self.is_being_collected(task)
            && !self.redos.holds(files_of(run, task))
        {
            self.take_turn(run, task, now);
        }
    }

    fn take_turn(&mut self, run: &Run, index: usize, now: Millis) {
        self.waiting.remove(&index);
        let edits = run.tasks.get(index).filter(|task| task.is_completed()).and_then(|task| task.edits.as_ref());
        // The final tree is judged even if the last task has changed nothing.
        let is_empty = |edits: &Edits| edits.state().is_none() && run.judges_final_tree();
        if edits.is_some_and(|edits| edits.is_unmerged() || is_empty(edits)) {
            self.ready.insert(index);
            self.gather_until = now + GATHER;
        } else {
            self.leave(run, index);
        }
    }

    /// Makes the next batch, if its time has come.
    fn gather(&mut self, run: &Run, Situation { now, is_checking, .. }: Situation) {
        if run.plan.check.is_none() || run.judges_final_tree() {
            return self.take_one(run);
        }
        if is_checking || !self.collecting.is_empty() {
            self.gather_until = now + GATHER;
        }
        let is_complete = (self.waiting.is_empty() || self.is_idle) && self.collecting.is_empty();
        let is_due = is_complete || self.is_urgent || self.ready.len() >= FULL_BATCH || now >= self.gather_until;
        if !self.may_check || is_due {
            self.batch = Batch::checked(std::mem::take(&mut self.ready).into_iter().collect());
            self.is_urgent = false;
        }
    }

    fn take_one(&mut self, run: &Run) {
        // A task with edits is a better one to answer for the final tree than one without.
        while let Some(&task) = self.ready.iter().find(|task| files_of(run, **task).is_empty()).or(self.ready.first()) {
            self.ready.remove(&task);
            let is_last = || {
                self.ready.is_empty()
                    && self.waiting.is_empty()
                    && run.rows().all(|(other, ..)| other == task || run.has_landed(other))
            };
            if run.judges_final_tree() && is_last() {
                return self.batch = Batch::checked(vec![task]);
            } else if !files_of(run, task).is_empty() {
                return self.batch = Batch::unchecked(task);
            }
            self.redos.finish(task);
        }
    }

    fn hold_back(&mut self, run: &Run, task: usize, conflicts: Vec<String>, problem: Option<String>) {
        let is_conflict = problem.is_none();
        self.facts.push(Fact::Edits { task, edits: Edits { conflicts, problem, ..edits_of(run, task) } });
        if !(is_conflict && self.redos.request(task, files_of(run, task).into(), None)) {
            self.leave(run, task);
        }
    }

    fn fail(&mut self, task: usize, report: &str) {
        self.redos.finish(task);
        self.facts.push(Fact::Rejected { task, cause: Cause::check(report, true) });
    }

    fn give_up(&mut self, run: &Run, tasks: Vec<usize>) {
        for task in tasks {
            self.has_given_up = true;
            self.leave(run, task);
        }
    }

    /// The task's edits, if it has any that are not applied, stay so in this call.
    fn leave(&mut self, run: &Run, task: usize) {
        self.redos.finish(task);
        let is_completed = run.tasks.get(task).is_some_and(|task| task.is_completed());
        if is_completed && !run.dependents(task).is_empty() && !run.has_landed(task) {
            self.facts.push(Fact::HeldBack { task });
        }
    }
}

fn edits_of(run: &Run, task: usize) -> Edits {
    run.tasks.get(task).and_then(|task| task.edits.clone()).unwrap_or_default()
}

fn files_of(run: &Run, task: usize) -> &[String] {
    run.tasks.get(task).map_or(&[], |task| task.files())
}
