//! Which task gets a worker next, and whether that worker is new or goes on from an earlier one.

use std::cmp::Reverse;

use super::drive::Drive;
use super::worker::{State, Worker};
use super::{DriveId, Effect, Engine, History, Start, WorkerId};
use crate::Millis;
use crate::gate::Supply;
use crate::journal::{Assignee, Cause, Ending, Outcome, Pause, Status};
use crate::model::Route;
use crate::report::shorten;
use crate::tools::CONTINUE_PROMPT;

/// A start costs DSH's event loop tens of milliseconds. More at once would only stall it.
const STARTS_AT_ONCE: usize = 8;
/// A start that takes longer than this no longer holds up the others.
const SLOW_START: Millis = 2_000;
/// When DSH has no slot, we try again as one of our workers ends, or after this long.
const HOST_FULL_RETRY: Millis = 1_000;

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
        let live = self.workers.len().saturating_sub(self.delegating().len());
        let starting = self.workers.values().filter(|worker| self.is_starting(worker)).count();
        if live >= self.settings.max_concurrent.count() || starting >= STARTS_AT_ONCE {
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
        candidates.sort_unstable_by_key(|&(depth, workers, task, ..)| (depth, workers, task));
        candidates.into_iter().map(|(.., id, route)| (id, route)).find(|(id, route)| self.may_start(*id, route))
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
        let inspect = continuable(drive, task).map(|earlier| (earlier.agent.clone(), earlier.message.clone()));
        let named = drive.run.plan.tasks.get(task).and_then(|plan| Some(plan.continues.as_ref()?.agent.clone()));
        let is_untouched = drive.run.tasks.get(task).is_some_and(|task| task.assignee.is_none());
        let is_own = drive.run.sessions.first().is_some_and(|session| session == drive.run.session());
        self.last_worker = self.last_worker.wrapping_add(1);
        let worker = self.last_worker;
        self.workers.insert(
            worker,
            Worker {
                drive: id,
                task,
                route,
                state: State::Inspecting,
                agent: inspect.as_ref().map(|(agent, _)| agent.clone()),
                born: now,
                is_under_way: false,
                own_time: 0,
                spent: 0,
                said: String::new(),
                tool: None,
            },
        );
        match (inspect, named.filter(|_| is_untouched && is_own)) {
            (Some((agent, message)), _) => self.effects.push(Effect::Inspect { worker, agent, message }),
            (None, Some(agent)) => self.launch(worker, Launch::Continue(agent)),
            (None, None) => self.launch(worker, Launch::New),
        }
    }

    pub(super) fn inspected(&mut self, id: WorkerId, history: History) {
        let inspecting = self.workers.get(&id).filter(|worker| matches!(worker.state, State::Inspecting));
        let Some(agent) = inspecting.and_then(|worker| worker.agent.clone()) else { return };
        match history {
            // The host saved the answer and died before we heard of it. It is paid for.
            History::Answered(text) if !text.trim().is_empty() => {
                self.end(id, Ending { outcome: Outcome::Completed, text, cause: None });
            }
            History::Answered(_) | History::Unfinished => self.launch(id, Launch::Nudge(agent)),
            History::WithoutTask => self.launch(id, Launch::Continue(agent)),
            History::Gone => self.launch(id, Launch::New),
        }
    }

    fn launch(&mut self, id: WorkerId, how: Launch) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let Some(drive) = self.drives.get(&worker.drive) else { return };
        let plan = &drive.run.plan;
        let Some(task) = plan.tasks.get(worker.task) else { return };
        worker.state = State::Starting { nudged: matches!(how, Launch::Nudge(_)) };
        let (prompt, agent) = match (how, &task.continues) {
            (Launch::Nudge(agent), _) => (CONTINUE_PROMPT.into(), Some(agent)),
            (Launch::Continue(agent), Some(earlier)) if earlier.agent == agent => {
                (if earlier.is_briefed { earlier.prompt.clone() } else { plan.whole_prompt(task) }, Some(agent))
            }
            (Launch::Continue(agent), _) => (plan.whole_prompt(task), Some(agent)),
            (Launch::New, _) => (plan.whole_prompt(task), None),
        };
        worker.agent.clone_from(&agent);
        let kind = plan.kind_of(task);
        self.effects.push(Effect::Start(Start {
            worker: id,
            drive: worker.drive,
            provider: kind.provider.clone(),
            label: format!("{}: {}", shorten(&plan.description, 40), shorten(&task.item, 60)),
            prompt,
            agent,
            model: drive.model(worker.task).cloned(),
            access: kind.access,
        }));
    }

    pub(super) fn start_failed(&mut self, id: WorkerId, code: Option<&str>, message: String) {
        let Some(worker) = self.workers.get(&id) else { return };
        match code {
            _ if worker.is_stopping() => self.end_unfinished(id, None),
            Some("NOT_RESUMABLE") if worker.agent.is_some() => {
                self.note(worker.drive, "DSH had lost the history of some workers, so they started afresh.".into());
                self.launch(id, Launch::New);
            }
            Some("ACTIVATION_LIMIT_REACHED") => self.requeue(id),
            Some("DRAINING") => {
                self.halt(worker.drive, &Status::Paused(Pause::Unloaded));
                self.end_unfinished(id, None);
            }
            _ => self.end_unfinished(id, Some(Cause::Unstartable(shorten(&message, 600)))),
        }
    }

    /// Subagents that are not ours hold the host's slots.
    fn requeue(&mut self, id: WorkerId) {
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

enum Launch {
    New,
    /// An existing agent gets the task.
    Continue(String),
    /// An existing agent already has the task.
    Nudge(String),
}

/// The task's earlier worker, if this session can and should go on with it.
fn continuable(drive: &Drive, index: usize) -> Option<&Assignee> {
    let (plan, task) = drive.run.row(index)?;
    let was_rejected = task.ending.as_ref().is_some_and(|ending| matches!(ending.cause, Some(Cause::Rejected(_))));
    let is_resumable = drive.provider(drive.run.plan.kind_of(plan))?.resumable;
    task.assignee.as_ref().filter(|earlier| earlier.session == drive.run.session() && is_resumable && !was_rejected)
}
