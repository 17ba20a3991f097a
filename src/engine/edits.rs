//! Connects each isolated run's [`Queue`] to the host.

use indexmap::IndexMap;

use super::context::Context;
use super::runs::Runs;
use super::workers::Workers;
use super::{Effect, RunHandle};
use crate::edits::{Operation, Queue};
use crate::journal::{self, Fact, Pause, Run, Status};

#[derive(Default)]
pub(super) struct Edits {
    queues: IndexMap<RunHandle, Queue>,
}

impl Edits {
    pub fn open(&mut self, id: RunHandle, run: &Run) {
        self.queues.insert(id, Queue::new(run));
    }

    pub fn forget(&mut self, id: RunHandle) {
        self.queues.swap_remove(&id);
    }

    /// Whether the host has a worktree operation of this run under way.
    pub fn is_busy(&self, id: RunHandle) -> bool {
        self.queues.get(&id).is_some_and(Queue::is_busy)
    }

    pub fn observe(&mut self, runs: &Runs, id: RunHandle, fact: &Fact) {
        if let Some((queue, run)) = self.queues.get_mut(&id).zip(runs.state(id)) {
            queue.observe(run, fact);
        }
    }

    pub fn poll(&mut self, cx: &mut Context, runs: &mut Runs, workers: &Workers) {
        let unloaded = Status::Paused(Pause::Unloaded);
        for (&id, queue) in self.queues.iter_mut().filter(|(_, queue)| !queue.is_finished()) {
            let Some(run) = runs.get(id) else { continue };
            if run.stop_reason(None).as_ref() == Some(&unloaded) {
                queue.unload();
            }
            while let Some(operation) = queue.poll(run.state(), !run.has_startable() && workers.count(id) == 0) {
                cx.emit(match operation {
                    Operation::Collect { task, key } => Effect::Collect { run: id, task, key },
                    Operation::Merge { task, key } => Effect::Merge { run: id, task, key },
                });
            }
            if queue.is_cut_short() {
                runs.interrupted(id, unloaded.clone());
            }
        }
    }

    pub fn collected(&mut self, cx: &mut Context, runs: &mut Runs, id: RunHandle, task: usize, edits: journal::Edits) {
        let Some((queue, run)) = self.queues.get_mut(&id).zip(runs.state(id)) else {
            return impossible!("run {id} closed while a worktree was being collected");
        };
        for fact in queue.collected(run, task, edits) {
            runs.record(cx, id, fact);
        }
    }

    pub fn merged(&mut self, cx: &mut Context, runs: &mut Runs, id: RunHandle, task: usize, outcome: Merged) {
        let Some((queue, run)) = self.queues.get_mut(&id).zip(runs.state(id)) else {
            return impossible!("run {id} closed during a merge");
        };
        if let Some(fact) = queue.merged(run, task, outcome.conflicts, outcome.problem) {
            runs.record(cx, id, fact);
        }
    }
}

pub(super) struct Merged {
    pub conflicts: Vec<String>,
    pub problem: Option<String>,
}
