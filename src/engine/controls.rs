//! What a user can do to a live run.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::worker::Stop;
use super::{DriveId, Engine};
use crate::journal::{Ending, Fact, Pause, Phase, Status};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Control {
    /// Stops the run, keeping its finished answers. A team is only interrupted.
    Cancel,
    /// The program that made the call is over, in code mode.
    CutOff,
    /// The lead has left the process.
    Unload,
    /// Holds every request and start, with the call still open. Requests in flight finish.
    Suspend,
    Unsuspend,
    StopTask(usize),
    /// Queues again those of these tasks that failed or were aborted.
    Retry(Vec<usize>),
}

impl Engine {
    pub(super) fn control(&mut self, id: DriveId, control: Control) {
        match control {
            Control::Cancel if self.team(id).is_some() => self.stop_team(id),
            Control::Cancel => self.halt(id, &Status::Cancelled),
            Control::CutOff => self.halt(id, &Status::Paused(Pause::CutOff)),
            Control::Unload => self.halt(id, &Status::Paused(Pause::Unloaded)),
            Control::Suspend => self.suspend(id, true),
            Control::Unsuspend => self.suspend(id, false),
            Control::StopTask(task) => self.stop_task(id, task),
            Control::Retry(tasks) => tasks.into_iter().for_each(|task| self.retry(id, task)),
        }
    }

    pub(super) fn is_suspended(&self, id: DriveId) -> bool {
        let mut lineage = self.drives.get(&id).into_iter().flat_map(|drive| &drive.lineage);
        lineage.any(|id| self.drives.get(id).is_some_and(|drive| drive.run.is_suspended))
    }

    fn suspend(&mut self, id: DriveId, is_suspended: bool) {
        if self.drives.get(&id).is_some_and(|drive| drive.run.is_suspended != is_suspended) {
            self.record(id, Fact::Suspended(is_suspended));
            self.hold_suspended_requests();
        }
    }

    pub(super) fn stop_task(&mut self, id: DriveId, task: usize) {
        for worker in self.workers_where(|worker| worker.drive == id && worker.task == task) {
            self.stop(worker, Stop::Asked);
        }
        if self.drives.get_mut(&id).is_some_and(|drive| drive.dequeue(task)) {
            if self.run(id).and_then(|run| run.tasks.get(task)).is_some_and(|task| task.assignee.is_none()) {
                self.return_unheard(id, task, false);
            }
            self.record(id, Fact::Ended { task, ending: Ending::ABORTED });
        }
    }

    fn retry(&mut self, id: DriveId, task: usize) {
        let state =
            self.drives.get(&id).filter(|drive| drive.run.team.is_none()).and_then(|drive| drive.run.tasks.get(task));
        if state.is_some_and(|task| task.phase == Phase::Ended && !task.is_completed()) {
            self.record(id, Fact::Requeued { task });
        }
    }
}
