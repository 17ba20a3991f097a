//! The last test of an answer: the run's check, on the edits in the worker's worktree.

use super::Workers;
use super::answers::CORRECTIONS;
use super::launch::Launch;
use super::worker::State;
use crate::answer::Problem;
use crate::edits::CheckResult;
use crate::engine::context::Context;
use crate::engine::runs::Runs;
use crate::engine::{Effect, WorkerId};
use crate::journal::{Cause, Fact};

impl Workers {
    pub(super) fn verify(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId) {
        let Some((worker, active)) = self.with_run(runs, id) else { return };
        let (run, task, state) = (worker.run, worker.task, active.state());
        let Some((command, key)) = state.own_check(task).map(String::from).zip(state.worktree(task)) else {
            return self.complete(cx, runs, id);
        };
        // A resume finds the answer, and checks it then.
        if worker.is_stopping() {
            return self.end_unfinished(cx, runs, id, None);
        }
        runs.record(cx, run, Fact::CheckedOut { task });
        self.starting.swap_remove(&id);
        self.change(cx, id, |worker| worker.state = State::Verifying);
        cx.emit(Effect::Verify { worker: id, run, task, key, command });
    }

    pub fn verified(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, result: CheckResult) {
        let Some((worker, active)) = self.with_run(runs, id) else { return };
        let (run, task) = (worker.run, worker.task);
        let redo = active.state().tasks.get(task).and_then(|task| task.redo.as_ref());
        // A failure on the merged tree has gone back to it once already.
        let failures = worker.failed_checks + u32::from(redo.is_some_and(|redo| redo.failure.is_some()));
        match result {
            CheckResult::Passed => {
                runs.record(cx, run, Fact::Checked { task, has_passed: true });
                self.complete(cx, runs, id);
            }
            _ if worker.is_stopping() => self.end_unfinished(cx, runs, id, None),
            CheckResult::Error(problem) => self.end_unfinished(cx, runs, id, Some(Cause::Error(problem))),
            CheckResult::Failed { report, .. } => {
                runs.record(cx, run, Fact::Checked { task, has_passed: false });
                if failures >= CORRECTIONS {
                    return self.end_unfinished(cx, runs, id, Some(Problem::Check(report).cause()));
                }
                self.change(cx, id, |worker| worker.failed_checks += 1);
                self.launch(cx, runs, id, Launch::Correct(Problem::Check(report)));
            }
        }
    }
}
