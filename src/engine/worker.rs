//! One attempt at one task, from its start to the fact that ends it.

use indexmap::IndexSet;

use super::family::Member;
use super::{Activity, DriveId, Effect, Engine, WorkerEnd, WorkerId};
use crate::Millis;
use crate::batch::answer::without_reasoning;
use crate::fault::Fault;
use crate::journal::{Cause, Ending, Fact, Outcome, Status};
use crate::model::Route;
use crate::report::shorten;
use crate::team::TurnKind;

/// How long a stopped worker may take to report its end before its task ends without it.
const STOP_GRACE: Millis = 3_000;

pub(super) struct Worker {
    pub drive: DriveId,
    pub task: usize,
    pub route: Option<Route>,
    pub state: State,
    pub agent: Option<String>,
    pub born: Millis,
    /// Whether it is past its start: it has made a request, or makes them where we cannot see.
    pub is_under_way: bool,
    /// Time that counts against `workerTimeoutMs`.
    pub own_time: Millis,
    /// Whether that clock stands still, because all that it does is wait for us.
    is_waiting: bool,
    /// Tokens used by it and its descendants.
    pub spent: u64,
    pub said: String,
    /// Its latest tool call.
    pub tool: Option<Activity>,
    /// Whether its task has reached its history.
    pub has_heard: bool,
    pub reopenings: usize,
    pub corrections: u32,
}

pub(super) enum State {
    /// The host is reading what it kept of an earlier worker on this task.
    Inspecting,
    /// `nudged`: it goes on with a task that it already has, so the new message is not the one that carries the task.
    Starting {
        nudged: bool,
    },
    Working,
    /// Its earlier agent could not be opened, and is tried again at this time.
    Reopening {
        at: Millis,
    },
    /// The host is checking its answer against the schema.
    Checking,
    Stopping {
        why: Stop,
        until: Millis,
    },
}

pub(super) enum Stop {
    TimedOut(Cause),
    /// The run was cancelled or paused.
    Short(Status),
    /// The user stopped this one task.
    Asked,
}

impl Worker {
    pub fn new(drive: DriveId, task: usize, route: Option<Route>, born: Millis) -> Self {
        Self {
            drive,
            task,
            route,
            state: State::Inspecting,
            agent: None,
            born,
            is_under_way: false,
            own_time: 0,
            is_waiting: false,
            spent: 0,
            said: String::new(),
            tool: None,
            has_heard: false,
            reopenings: 0,
            corrections: 0,
        }
    }

    pub fn is_stopping(&self) -> bool {
        matches!(self.state, State::Stopping { .. })
    }
}

impl Engine {
    pub(super) fn workers_where(&self, test: impl Fn(&Worker) -> bool) -> Vec<WorkerId> {
        self.workers.iter().filter(|(_, worker)| test(worker)).map(|(id, _)| *id).collect()
    }

    pub(super) fn worker_created(&mut self, id: WorkerId, agent: String) {
        let depth = self.drive_of(id).map_or(0, |drive| drive.worker_depth);
        self.members.insert(agent.clone(), Member::new(id, depth));
        self.workers.entry(id).and_modify(|worker| worker.agent = Some(agent));
    }

    pub(super) fn worker_started(&mut self, id: WorkerId, agent: String, message: Option<String>) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let Some(drive) = self.drives.get_mut(&worker.drive) else { return };
        let earlier = drive.run.tasks.get(worker.task).and_then(|task| task.assignee.as_ref()?.message.clone());
        let message = if matches!(worker.state, State::Starting { nudged: true }) { earlier } else { message };
        if !worker.is_stopping() {
            worker.state = State::Working;
        }
        worker.is_under_way |= worker.route.is_none();
        worker.agent = Some(agent.clone());
        drive.host_full = None;
        let fact = Fact::Started { task: worker.task, agent, model: drive.model(worker.task).cloned(), message };
        let drive = worker.drive;
        self.record(drive, fact);
    }

    pub(super) fn worker_said(&mut self, id: WorkerId, text: String) {
        self.workers.entry(id).and_modify(|worker| worker.said = without_reasoning(&text));
    }

    pub(super) fn worker_ended(&mut self, id: WorkerId, end: WorkerEnd) {
        #[cfg(feature = "forced-panic")]
        assert_ne!(end.answer, "FORCE_PANIC", "the panic was forced");
        let WorkerEnd { stop_reason, answer, partial, failure } = end;
        // An answer that beat the stop is kept. A role's birth has none.
        let is_birth = |worker: &Worker| Some(self.team(worker.drive)?.turns.get(worker.task)?.kind == TurnKind::Birth);
        if self.workers.get(&id).and_then(is_birth) == Some(true) {
            return self.end(id, Ending { outcome: Outcome::Completed, text: answer, cause: None });
        } else if stop_reason == "completed" && !answer.trim().is_empty() {
            return self.answered(id, answer);
        }
        self.worker_said(id, partial);
        let cause = match (stop_reason.as_str(), failure) {
            ("aborted", _) => None,
            ("completed", _) => Some(Cause::Blank),
            ("max-tokens", _) => Some(Cause::TokenLimit),
            ("refusal", _) => Some(Cause::Declined),
            (_, Some(failure)) if failure.code == "EMPTY_RESPONSE" => Some(Cause::Blank),
            (_, Some(failure)) => {
                let message = shorten(&failure.to_string(), 600);
                let is_rejected = failure.fault(true) == Fault::Task && failure.code != "UNKNOWN";
                Some(if is_rejected { Cause::Rejected(message) } else { Cause::Error(message) })
            }
            (other, None) => Some(Cause::Error(format!("The worker ended with \"{other}\" and gave no cause."))),
        };
        self.end_unfinished(id, cause);
    }

    /// Where we stopped the worker, our reason outranks whatever the host made of it.
    pub(super) fn end_unfinished(&mut self, id: WorkerId, cause: Option<Cause>) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let (drive, task, has_heard) = (worker.drive, worker.task, worker.has_heard);
        let is_turn = self.drives.get(&drive).is_some_and(|drive| drive.run.team.is_some());
        let cause = match &worker.state {
            // A role's turn is only put off by a pause.
            State::Stopping { why: Stop::Short(_), .. } if is_turn => {
                self.dismiss(id);
                return self.record(drive, Fact::Requeued { task });
            }
            State::Stopping { why: Stop::TimedOut(cause), .. } => Some(cause.clone()),
            State::Stopping { why: Stop::Short(status), .. } => {
                self.drives.entry(worker.drive).and_modify(|drive| _ = drive.shortfall.get_or_insert(status.clone()));
                None
            }
            State::Stopping { why: Stop::Asked, .. } => None,
            _ => cause,
        };
        let outcome = if cause.is_some() { Outcome::Failed } else { Outcome::Aborted };
        let text = std::mem::take(&mut worker.said);
        if !has_heard {
            self.return_unheard(drive, task, cause.is_some());
        }
        self.end(id, Ending { outcome, text, cause });
    }

    pub(super) fn end(&mut self, id: WorkerId, ending: Ending) {
        let Some(worker) = self.dismiss(id) else { return };
        let budget = self.drives.get_mut(&worker.drive).and_then(|drive| drive.budget.as_mut());
        budget.filter(|_| ending.outcome == Outcome::Completed).into_iter().for_each(|it| it.task_done(worker.spent));
        self.record(worker.drive, Fact::Ended { task: worker.task, ending });
    }

    fn dismiss(&mut self, id: WorkerId) -> Option<Worker> {
        self.disband(id);
        // A slot of the host's is free again.
        self.drives.values_mut().filter_map(|drive| drive.host_full.as_mut()).for_each(|(_, retry)| *retry = self.now);
        self.workers.shift_remove(&id)
    }

    pub(super) fn stop_short(&mut self, id: WorkerId, status: Status) {
        self.stop(id, Stop::Short(status));
    }

    pub(super) fn stop(&mut self, id: WorkerId, why: Stop) {
        let Some(worker) = self.workers.get_mut(&id).filter(|worker| !worker.is_stopping()) else { return };
        let was = std::mem::replace(&mut worker.state, State::Stopping { why, until: self.now + STOP_GRACE });
        match was {
            State::Inspecting | State::Reopening { .. } => return self.end_unfinished(id, None),
            // Its agent has ended, and its answer may yet prove good.
            State::Checking => {}
            _ => self.effects.push(Effect::Stop { worker: id }),
        }
        self.disband(id);
    }

    /// Ends all that a worker has under way, other than its own agent.
    fn disband(&mut self, id: WorkerId) {
        self.withdraw_requests(id);
        self.commands.withdraw(id);
        self.cancel_descendants(id);
        let nested = self.drives.iter().filter(|(_, drive)| drive.parent == Some(id));
        for (drive, halt) in nested.map(|(id, drive)| (*id, drive.halt.clone())).collect::<Vec<_>>() {
            self.halt(drive, &halt.filter(Status::is_abrupt).unwrap_or(Status::Cancelled));
        }
    }

    /// Workers that wait for a nested run.
    pub(super) fn delegating(&self) -> IndexSet<WorkerId> {
        self.drives.values().filter_map(|drive| drive.parent).collect()
    }

    pub(super) fn set_clocks(&mut self) {
        let mut waiting = vec![false; self.workers.len()];
        let mut mark = |workers: &mut dyn Iterator<Item = WorkerId>, is_waiting| {
            for place in workers.filter_map(|worker| self.workers.binary_search_keys(&worker).ok()) {
                waiting.get_mut(place).into_iter().for_each(|flag| *flag = is_waiting);
            }
        };
        mark(&mut self.commands.waiting().chain(self.request_owners(false)), true);
        mark(&mut self.commands.running().chain(self.request_owners(true)), false);
        mark(&mut self.drives.values().filter_map(|drive| drive.parent), true);
        self.workers.values_mut().zip(waiting).for_each(|(worker, is_waiting)| worker.is_waiting = is_waiting);
    }

    pub(super) fn charge_time(&mut self, passed: Millis) {
        self.workers.values_mut().filter(|it| !it.is_waiting).for_each(|it| it.own_time += passed);
    }

    pub(super) fn expire_workers(&mut self) {
        let (now, limit) = (self.now, self.settings.worker_timeout_ms.0);
        for id in self.workers_where(|worker| !worker.is_stopping() && worker.own_time >= limit) {
            let cause = match self.workers.get(&id).map(|worker| &worker.state) {
                Some(State::Working) if self.is_silent(id, limit) => Cause::Silent(limit),
                Some(State::Working | State::Checking) => Cause::Slow(limit),
                _ => Cause::NeverStarted(limit),
            };
            self.stop(id, Stop::TimedOut(cause));
        }
        for id in self.workers_where(|worker| matches!(worker.state, State::Stopping { until, .. } if until <= now)) {
            self.end_unfinished(id, None);
        }
        for id in self.workers_where(|worker| matches!(worker.state, State::Reopening { at } if at <= now)) {
            self.begin(id);
        }
    }

    pub(super) fn worker_deadline(&self) -> Option<Millis> {
        let deadline = |worker: &Worker| match worker.state {
            State::Stopping { until: at, .. } | State::Reopening { at } => Some(at),
            _ if worker.is_waiting => None,
            _ => Some(self.now + self.settings.worker_timeout_ms.0.saturating_sub(worker.own_time)),
        };
        self.workers.values().filter_map(deadline).min()
    }
}
