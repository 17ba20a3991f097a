//! One attempt at one task.

use crate::engine::{Activity, RunHandle};
use crate::journal::{Cause, Status};
use crate::types::Millis;
use crate::types::model::Route;

pub(in crate::engine) struct Worker {
    pub run: RunHandle,
    pub task: usize,
    pub route: Option<Route>,
    /// Set where it is a direct request, and no subagent.
    pub(super) direct: Option<Direct>,
    pub(super) state: State,
    pub(super) agent: Option<String>,
    /// Time that counts against `workerTimeoutMs`.
    pub(super) own_time: Stopwatch,
    pub(super) said: String,
    /// Its latest tool call.
    pub(super) tool: Option<Activity>,
    /// Whether its task has reached its history.
    pub(super) has_heard: bool,
    pub(super) reopenings: usize,
    pub(super) corrections: u32,
    pub(super) failed_checks: u32,
    /// Why it was given a last turn. Whatever it says then, it has failed.
    pub(super) cut_short: Option<Cause>,
    pub(super) was_rejected: bool,
}

#[derive(Default)]
pub(super) struct Direct {
    /// Its answers that were sent back, each followed by the correction.
    pub turns: Vec<String>,
    /// The tasks that share the request, where there are several.
    pub rows: Vec<Row>,
}

pub(super) struct Row {
    pub task: usize,
    /// The user has stopped it, and it has ended.
    pub is_dropped: bool,
    pub answer: Option<String>,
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
    /// The host is running the run's check in its worktree.
    Verifying,
    Stopping {
        why: Stop,
        until: Millis,
    },
}

pub(in crate::engine) enum Stop {
    Failed(Cause),
    /// The run was cancelled or paused.
    Interrupted(Status),
    /// The user stopped this one task.
    Asked,
}

impl Worker {
    pub(super) fn new(run: RunHandle, task: usize, route: Option<Route>, now: Millis) -> Self {
        Self {
            run,
            task,
            route,
            direct: None,
            state: State::Inspecting,
            agent: None,
            own_time: Stopwatch { counted: 0, running_since: Some(now) },
            said: String::new(),
            tool: None,
            has_heard: false,
            reopenings: 0,
            corrections: 0,
            failed_checks: 0,
            cut_short: None,
            was_rejected: false,
        }
    }

    pub fn agent(&self) -> Option<&str> {
        self.agent.as_deref()
    }

    pub fn is_direct(&self) -> bool {
        self.direct.is_some()
    }

    pub(super) fn rows(&self) -> &[Row] {
        self.direct.as_ref().map_or(&[], |direct| &direct.rows)
    }

    /// Its task, or all that share its request.
    pub fn tasks(&self) -> impl Iterator<Item = usize> {
        let shared = self.rows().iter().filter(|row| !row.is_dropped).map(|row| row.task);
        shared.chain(self.rows().is_empty().then_some(self.task))
    }

    pub fn tool(&self) -> Option<&Activity> {
        self.tool.as_ref()
    }

    pub fn own_time(&self, now: Millis) -> Millis {
        self.own_time.read(now)
    }

    /// Whether the provider rejected the task's worker before this one.
    pub fn was_rejected(&self) -> bool {
        self.was_rejected
    }

    pub fn is_verifying(&self) -> bool {
        matches!(self.state, State::Verifying)
    }

    pub fn is_stopping(&self) -> bool {
        matches!(self.state, State::Stopping { .. })
    }

    pub(super) fn deadline(&self, timeout: Millis) -> Option<Millis> {
        match self.state {
            State::Stopping { until: at, .. } | State::Reopening { at } => Some(at),
            // The check has a time-out of its own.
            State::Verifying => None,
            _ => self.own_time.reaches(timeout),
        }
    }
}

pub(super) struct Stopwatch {
    counted: Millis,
    running_since: Option<Millis>,
}

impl Stopwatch {
    fn read(&self, now: Millis) -> Millis {
        self.counted + self.running_since.map_or(0, |since| now - since)
    }

    fn reaches(&self, time: Millis) -> Option<Millis> {
        self.running_since.map(|since| since + time.saturating_sub(self.counted))
    }

    pub fn set_running(&mut self, now: Millis, is_running: bool) {
        (self.counted, self.running_since) = (self.read(now), is_running.then_some(now));
    }
}
