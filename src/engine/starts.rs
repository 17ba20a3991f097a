//! Which task gets a worker next, and when.

use std::cmp::Reverse;

use super::worker::Worker;
use super::{DriveId, Engine, WorkerId};
use crate::Millis;
use crate::gate::Supply;
use crate::journal::{Pause, Status};
use crate::model::Route;

/// A start that takes longer than this no longer holds up the others.
const SLOW_START: Millis = 2_000;
/// When DSH has no slot, we try again as one of our workers ends, or after this long.
const HOST_FULL_RETRY: Millis = 1_000;

/// Starts share DSH's event loop with each other and with the workers under way. A few at first get their requests
/// out soon and evenly; later it takes more to keep their share, since the run ends a task's length after the last.
pub fn starts_at_once(under_way: usize) -> usize {
    (8 + under_way / 2).min(64)
}

impl Engine {
    pub(super) fn start_workers(&mut self) {
        while let Some((drive, route)) = self.next_start() {
            self.start(drive, route);
        }
    }

    fn is_starting(&self, worker: &Worker) -> bool {
        !worker.is_under_way && self.now < worker.born + SLOW_START
    }

    /// Nested runs go first, since their parents hold slots; then the run with the fewest workers.
    fn next_start(&mut self) -> Option<(DriveId, Option<Route>)> {
        self.drives.values().find_map(|drive| drive.open_queues().next())?;
        let live = self.workers.len().saturating_sub(self.delegating().len());
        let starting = self.workers.values().filter(|worker| self.is_starting(worker)).count();
        if live >= self.settings.max_concurrent.count() || starting >= starts_at_once(self.workers.len() - starting) {
            return None;
        }
        let mut candidates = Vec::new();
        for (&id, drive) in self.drives.iter().filter(|(_, drive)| drive.host_full.is_none_or(|(_, at)| at <= self.now))
        {
            let workers = self.workers.values().filter(|worker| worker.drive == id).count();
            for (route, queue) in drive.open_queues() {
                candidates.push((Reverse(drive.lineage.len()), workers, queue.front().copied(), id, route.clone()));
            }
        }
        candidates.retain(|(.., id, route)| self.may_start(*id, route));
        let first = candidates.into_iter().min_by_key(|&(depth, workers, task, ..)| (depth, workers, task));
        first.map(|(.., id, route)| (id, route))
    }

    fn may_start(&mut self, id: DriveId, route: &Option<Route>) -> bool {
        let (now, supply) = (self.now, self.supply(id, route));
        !self.is_suspended(id)
            && route.as_ref().is_none_or(|route| self.gate(route).wants_worker(now, id, supply))
            && self.affords_task(id)
            && self.host_has_slot(id)
    }

    fn supply(&self, id: DriveId, route: &Option<Route>) -> Supply {
        let delegating = self.delegating();
        let own =
            || self.workers.iter().filter(|(w, it)| it.drive == id && it.route == *route && !delegating.contains(*w));
        Supply {
            starting: own().filter(|(_, worker)| self.is_starting(worker)).count(),
            live: own().count(),
            pending: self.drives.get(&id).and_then(|drive| drive.queues.get(route)).map_or(0, |queue| queue.len()),
        }
    }

    fn host_has_slot(&mut self, id: DriveId) -> bool {
        let Some((drive, slots)) = self.drives.get(&id).and_then(|drive| Some((drive, drive.limits.children?))) else {
            return true;
        };
        let in_tree =
            |worker: &&Worker| self.drives.get(&worker.drive).is_some_and(|d| d.root_session == drive.root_session);
        let is_full = self.workers.values().filter(in_tree).count() >= slots;
        if is_full && slots < self.settings.max_concurrent.count() {
            let note = format!(
                "DSH allowed only {slots} live subagents, which slowed this run. The user can raise \
                 subagent.maxActiveSubagents."
            );
            self.note(id, note);
        }
        !is_full
    }

    fn start(&mut self, id: DriveId, route: Option<Route>) {
        let (now, supply) = (self.now, self.supply(id, &route));
        route.iter().for_each(|route| self.gate(route).worker_started(now, id, supply));
        let Some(drive) = self.drives.get_mut(&id) else { return };
        let Some(task) = drive.queues.get_mut(&route).and_then(|queue| queue.pop_front()) else { return };
        if let Some((_, retry)) = &mut drive.host_full {
            *retry = now + HOST_FULL_RETRY;
        }
        self.last_worker += 1;
        self.workers.insert(self.last_worker, Worker::new(id, task, route, now));
        self.begin(self.last_worker);
    }

    /// Subagents that are not ours hold the host's slots.
    pub(super) fn await_host_slot(&mut self, id: WorkerId) {
        let Some(Worker { drive: drive_id, task, .. }) = self.workers.shift_remove(&id) else { return };
        let is_working = self.workers.values().any(|worker| worker.drive == drive_id && worker.is_under_way);
        let Some(drive) = self.drives.get_mut(&drive_id) else { return };
        drive.enqueue(task);
        let since = drive.host_full.filter(|_| !is_working).map_or(self.now, |(since, _)| since);
        drive.host_full = Some((since, self.now + HOST_FULL_RETRY));
        self.note(drive_id, "DSH's limit on live subagents (subagent.maxActiveSubagents) slowed this run.".into());
        if self.now - since >= self.settings.outage_timeout_ms.0 {
            self.halt(drive_id, &Status::Paused(Pause::HostFull));
        }
    }

    pub(super) fn start_deadline(&self) -> Option<Millis> {
        let slow = self.workers.values().filter(|worker| !worker.is_under_way).map(|worker| worker.born + SLOW_START);
        let retries = self.drives.values().filter_map(|drive| Some(drive.host_full?.1));
        slow.chain(retries).filter(|&at| at > self.now).min()
    }
}
