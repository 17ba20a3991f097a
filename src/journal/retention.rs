//! Which stored runs `/swarm clean` may remove.

use serde::Serialize;
use tsify::Tsify;

use super::{Run, Status, Task};
use crate::types::Millis;

const DAY: Millis = 86_400_000;

#[derive(Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Retention {
    /// It is closed, and old enough.
    pub is_expired: bool,
    pub has_unapplied_edits: bool,
    /// The earlier runs whose workers it continues. Their folders hold its patches.
    pub relies_on: Vec<String>,
}

pub fn retention(run: &Run, now: Millis, days: u32) -> Retention {
    // A team that nobody has ended comes back with its session.
    let is_closed = match run.status {
        Status::Running => false,
        Status::Paused(_) => !run.plan.is_team,
        Status::Finished | Status::Cancelled => true,
    };
    let keys = run.plan.tasks.iter().filter_map(|task| task.continues.as_ref()?.worktree.as_ref());
    Retention {
        is_expired: is_closed && run.updated + Millis::from(days) * DAY <= now,
        has_unapplied_edits: run.tasks.iter().any(Task::has_unapplied_edits),
        relies_on: keys.filter_map(|key| Some(key.rsplit_once('-')?.0.into())).collect(),
    }
}
