//! How far a run has come, for a terminal's progress line, and the time that it still needs.

use crate::engine::Activity;
use crate::journal::{Phase, Run};
use crate::text::reply::Reply;
use crate::types::Millis;

/// Follows one call of a run.
pub struct Meter {
    opened: Millis,
    steps_before: u64,
}

impl Meter {
    pub fn new(run: &Run, now: Millis) -> Self {
        Self { opened: now, steps_before: steps(run) }
    }

    pub fn read(&self, run: &Run, doing: &[(usize, Activity)], now: Millis) -> Reply {
        let counts = run.counts();
        let is_working = |(task, activity): &&(usize, Activity)| {
            run.is_item(*task) && !matches!(activity, Activity::WaitingForProvider | Activity::Held)
        };
        let running = doing.iter().filter(is_working).count().min(counts.open);
        Reply::Progress {
            total: run.rows().count(),
            done: counts.completed,
            failed: counts.failed,
            running,
            waiting: counts.open - running,
            tokens: run.usage.input + run.usage.output,
            left: remaining(run, now.saturating_sub(self.opened), steps(run).saturating_sub(self.steps_before)),
        }
    }
}

fn steps(run: &Run) -> u64 {
    run.tasks.iter().map(|task| u64::from(task.requests) + u64::from(task.is_completed())).sum()
}

/// The last `done` steps `took` this long. Counts steps (requests and endings) rather than tasks, so that a hundred
/// workers that are all nearly done do not look like a hundred still to do.
pub(super) fn remaining(run: &Run, took: Millis, done: u64) -> Option<Millis> {
    const PARTS: u64 = 100;
    let (mut completed, mut steps) = (0, 0);
    for task in run.tasks.iter().filter(|task| task.is_completed()) {
        (completed, steps) = (completed + 1, steps + u64::from(task.requests) + 1);
    }
    let per_task = (steps * PARTS).checked_div(completed)?;
    let mut left = 0;
    for (_, _, task) in run.rows().filter(|(.., task)| run.outcome(task).is_none()) {
        left += match run.phase(task) {
            Phase::Queued => per_task,
            _ => per_task.saturating_sub(u64::from(task.requests) * PARTS).max(PARTS),
        };
    }
    (left * took).checked_div(done * PARTS)
}
