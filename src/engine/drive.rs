//! A run while a tool call drives it: its queue, and the ways in which it comes to a halt.

use std::collections::VecDeque;

use indexmap::IndexMap;

use super::budget::Budget;
use super::teams::Desk;
use super::{DriveId, Effect, Engine, WorkerId};
use crate::Millis;
use crate::batch::{HostLimits, SubagentProvider};
use crate::edits::Queue;
use crate::journal::{self, Entry, Fact, Kind, Pause, Phase, Run, Status};
use crate::model::{Model, Route};

pub(super) struct Drive {
    pub run: Run,
    pub opened: Millis,
    /// Used only where the run is a team.
    pub desk: Desk,
    pub edits: Queue,
    /// The worker that made the call, and waits for it.
    pub parent: Option<WorkerId>,
    /// This drive, then the ones that it is nested in.
    pub lineage: Vec<DriveId>,
    pub root_session: String,
    pub worker_depth: u32,
    pub limits: HostLimits,
    pub providers: Vec<SubagentProvider>,
    /// Tasks not yet started, by route. Workers outside this process have none.
    pub queues: IndexMap<Option<Route>, VecDeque<usize>>,
    /// Agents counted against `maxAgents`. Only the outermost drive's count is used.
    pub agents: usize,
    pub budget: Option<Budget>,
    /// Once set, nothing more starts and no request is admitted.
    pub halt: Option<Status>,
    /// Routes on which nothing more is sent. Tasks on other routes go on.
    pub barred: IndexMap<Route, Pause>,
    /// The first halt or bar that left a task unfinished: the status that the run will close with.
    pub shortfall: Option<Status>,
    /// Set while DSH refuses new children: since when, and when to try again.
    pub host_full: Option<(Millis, Millis)>,
}

impl Drive {
    pub fn provider(&self, kind: &Kind) -> Option<&SubagentProvider> {
        self.providers.iter().find(|provider| provider.name == kind.provider)
    }

    pub fn model(&self, task: usize) -> Option<&Model> {
        let in_process = self.provider(self.run.kind(task)?)?.in_process;
        self.run.model_of(task).filter(|_| in_process)
    }

    /// Folds a fact, and queues the tasks that it leaves queued.
    fn apply(&mut self, entry: Entry) {
        let touched = match entry.fact {
            Fact::Opened { .. } => 0..self.run.tasks.len(),
            Fact::Requeued { task } | Fact::Ended { task, .. } => task..task + 1,
            _ => 0..0,
        };
        let added = self.run.tasks.len();
        self.edits.observe(&self.run, &entry.fact);
        self.run.apply(entry);
        for task in touched.chain(added..self.run.tasks.len()) {
            if self.run.tasks.get(task).is_some_and(|task| task.phase == Phase::Queued) {
                self.enqueue(task);
            }
        }
    }

    /// Whether nothing has cut the run short.
    pub fn is_whole(&self) -> bool {
        self.halt != Some(Status::Cancelled) && self.closing_status() == Status::Finished
    }

    pub fn enqueue(&mut self, task: usize) {
        let queue = self.queues.entry(self.model(task).map(Model::route)).or_default();
        queue.insert(queue.partition_point(|&earlier| earlier < task), task);
    }

    /// Returns whether it was queued.
    pub fn dequeue(&mut self, task: usize) -> bool {
        self.queues.values_mut().any(|queue| queue.binary_search(&task).is_ok_and(|at| queue.remove(at).is_some()))
    }

    /// What stands in the way of a request on this route.
    pub fn obstacle(&self, route: Option<&Route>) -> Option<Status> {
        self.halt.clone().or_else(|| self.barred.get(route?).cloned().map(Status::Paused))
    }

    /// The queues that may still start a task.
    pub fn open_queues(&self) -> impl Iterator<Item = (&Option<Route>, &VecDeque<usize>)> {
        self.queues.iter().filter(|(route, queue)| !queue.is_empty() && self.obstacle(route.as_ref()).is_none())
    }

    fn closing_status(&self) -> Status {
        let left = self.queues.iter().filter(|(_, queue)| !queue.is_empty());
        let mut causes =
            self.shortfall.clone().into_iter().chain(left.filter_map(|(route, _)| self.obstacle(route.as_ref())));
        match causes.next() {
            Some(_) if self.halt == Some(Status::Cancelled) => Status::Cancelled,
            cause => cause.unwrap_or(Status::Finished),
        }
    }
}

impl Engine {
    /// Appends a fact, then folds it. The effects that act on it follow.
    pub(super) fn record(&mut self, id: DriveId, fact: Fact) {
        let Some(drive) = self.drives.get_mut(&id) else { return };
        let sync = matches!(fact, Fact::Ended { .. } | Fact::Edits { .. } | Fact::Team(_));
        let entry = Entry { at: self.now, fact };
        self.effects.push(Effect::Append { drive: id, line: journal::entry_line(&entry), sync });
        drive.apply(entry);
    }

    pub(super) fn note(&mut self, id: DriveId, text: String) {
        if self.drives.get(&id).is_some_and(|drive| !drive.run.notes.contains(&text)) {
            self.record(id, Fact::Noted { text });
        }
    }

    /// Halts a drive and those nested in it. A pause lets requests in flight finish; an abrupt halt does not.
    pub(super) fn halt(&mut self, id: DriveId, status: &Status) {
        for drive in self.drives.values_mut().filter(|drive| drive.lineage.contains(&id)) {
            if *status == Status::Paused(Pause::Unloaded) {
                drive.edits.unload();
            }
            if drive.halt.is_none() || (status.is_abrupt() && drive.halt != Some(Status::Cancelled)) {
                drive.halt = Some(status.clone());
            }
        }
        if status.is_abrupt() {
            for worker in self.workers_where(|worker| worker.drive == id) {
                self.stop_short(worker, status.clone());
            }
        }
    }

    pub(super) fn unload(&mut self) {
        for id in self.drives.keys().copied().rev().collect::<Vec<_>>() {
            self.halt(id, &Status::Paused(Pause::Unloaded));
        }
    }

    /// Bars a route for the drives that were open at `since`.
    pub(super) fn bar(&mut self, route: &Route, pause: &Pause, since: Millis) {
        for drive in self.drives.values_mut().filter(|drive| drive.opened <= since) {
            drive.barred.entry(route.clone()).or_insert_with(|| pause.clone());
        }
    }

    pub(super) fn is_over(&self, id: DriveId) -> bool {
        self.drives.get(&id).is_some_and(|drive| drive.open_queues().next().is_none())
            && !self.workers.values().any(|worker| worker.drive == id)
    }

    pub(super) fn close_drives(&mut self) {
        let may_close = |drive: &Drive| {
            !drive.edits.is_busy() && (drive.run.team.is_none() || drive.halt.as_ref().is_some_and(Status::is_abrupt))
        };
        let over = self.drives.iter().filter(|(id, drive)| may_close(drive) && self.is_over(**id));
        for (id, status) in over.map(|(id, drive)| (*id, drive.closing_status())).collect::<Vec<_>>() {
            self.abandon_waits(id, None);
            self.record(id, Fact::Closed { status });
            self.drives.shift_remove(&id);
            self.gates.values_mut().for_each(|gate| gate.close_lane(id));
            self.effects.push(Effect::Reply { drive: id });
        }
    }
}
