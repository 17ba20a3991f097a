//! Connects each isolated run's [`Queue`] to the host.

use super::context::Context;
use super::runs::Runs;
use super::workers::Workers;
use super::{Effect, RunHandle, TrialChange};
use crate::edits::{Operation, Queue, Situation};
use crate::journal::{Fact, Pause, Run, Status};
use crate::types::{Map, Millis};

#[derive(Default)]
pub(super) struct Edits {
    queues: Map<RunHandle, Queue>,
}

impl Edits {
    pub fn open(&mut self, id: RunHandle, run: &Run) {
        self.queues.insert(id, Queue::new(run));
    }

    pub fn forget(&mut self, id: RunHandle) {
        self.queues.swap_remove(&id);
    }

    /// Whether this run has a worktree operation under way or due.
    pub fn is_busy(&self, id: RunHandle) -> bool {
        self.queues.get(&id).is_some_and(Queue::is_busy)
    }

    /// Whether no change of this run can go back to its worker any more.
    pub fn is_finished(&self, id: RunHandle) -> bool {
        self.queues.get(&id).is_none_or(Queue::is_finished)
    }

    pub fn deadline(&self, now: Millis) -> Option<Millis> {
        self.queues.values().filter_map(Queue::deadline).filter(|&at| at > now).min()
    }

    pub fn observe(&mut self, runs: &Runs, id: RunHandle, fact: &Fact) {
        if let Some((queue, run)) = self.queues.get_mut(&id).zip(runs.state(id)) {
            queue.observe(run, fact);
        }
    }

    /// Hands a queue the host's answer to one of its operations.
    pub fn answer(&mut self, runs: &Runs, id: RunHandle, give: impl FnOnce(&mut Queue, &Run)) {
        match self.queues.get_mut(&id).zip(runs.state(id)) {
            Some((queue, run)) => give(queue, run),
            None => impossible!("run {id} closed during a worktree operation"),
        }
    }

    pub fn poll(&mut self, cx: &mut Context, runs: &mut Runs, workers: &Workers) {
        let open = self.queues.iter().filter(|(_, queue)| !queue.is_finished() || queue.is_cut_short());
        for id in open.map(|(id, _)| *id).collect::<Vec<_>>() {
            let Some(queue) = self.queues.get_mut(&id) else { continue };
            drive(cx, runs, workers, id, queue);
        }
    }
}

fn drive(cx: &mut Context, runs: &mut Runs, workers: &Workers, id: RunHandle, queue: &mut Queue) {
    let stop = runs.get(id).and_then(|run| run.stop_reason(None));
    if stop.as_ref().is_some_and(|status| queue.stop(status.is_abrupt())) {
        cx.emit(Effect::StopTrial { run: id });
    }
    if stop == Some(Status::Paused(Pause::Unloaded)) {
        queue.unload();
    }
    while let Some(active) = runs.get(id) {
        let run = active.state();
        let situation = Situation {
            now: cx.now,
            is_idle: !active.has_startable() && workers.count(id) == 0,
            is_checking: run.plan.check.is_some() && workers.of_run(id).any(|(_, worker)| worker.is_verifying()),
        };
        let key = |task: usize| run.worktree(task).unwrap_or_default();
        match queue.poll(run, situation) {
            None => break,
            Some(Operation::Record(fact)) => runs.record(cx, id, fact),
            Some(Operation::Collect(task)) => cx.emit(Effect::Collect { run: id, task, key: key(task) }),
            Some(Operation::Merge(task)) => cx.emit(Effect::Merge { run: id, task, key: key(task) }),
            Some(Operation::Rebase(task)) => cx.emit(Effect::Rebase { run: id, task, key: key(task) }),
            Some(Operation::Unlock) => cx.emit(Effect::Unlock { run: id }),
            Some(Operation::Try { tasks, also }) => {
                let command = |task| run.check_command(task).unwrap_or_default().into();
                let changes =
                    tasks.into_iter().map(|task| TrialChange { task, key: key(task), command: command(task) });
                cx.emit(Effect::Try { run: id, changes: changes.collect(), also });
            }
        }
    }
    if let Some(status) = stop.filter(|_| queue.is_cut_short()) {
        runs.interrupted(id, status);
    }
}
