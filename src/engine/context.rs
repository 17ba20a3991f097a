//! What every part of the engine is handed: the time, the settings, and the ways to speak to the host and to the
//! other parts.

use std::collections::VecDeque;

use super::{Effect, RunHandle, WorkerId};
use crate::journal::{Fact, Status};
use crate::types::Millis;
use crate::types::settings::Settings;

/// News for parts that the sender does not know. The engine routes it.
#[derive(Debug)]
pub(super) enum Signal {
    /// A run must stop its workers at once.
    RunAborted {
        run: RunHandle,
        status: Status,
    },
    /// A worker is stopping or gone, so nothing that it has under way may go on.
    WorkerReleased(WorkerId),
    WorkerEnded(WorkerId),
    /// A direct request goes by this agent id, which the host knows nothing of, and then no longer does.
    DirectBegan(WorkerId, String),
    DirectEnded(String),
    /// Its requests, commands or nested runs have changed, so it may have begun or ceased to wait.
    WaitChanged(WorkerId),
    /// A team's lead has asked for another try.
    PauseLifted,
    /// The host took a subagent of this run, or had no slot for one.
    SlotGranted(RunHandle),
    SlotDenied(RunHandle),
    /// A task has ended, is queued again, or is about to get a worktree. An ending comes without its text.
    TaskChanged {
        run: RunHandle,
        fact: Fact,
    },
}

#[derive(Default)]
pub(super) struct Context {
    pub settings: Settings,
    /// The engine's own time, which stands still while the process is frozen.
    pub now: Millis,
    /// The wall clock's time, for the journal.
    pub host_now: Millis,
    effects: Vec<Effect>,
    signals: VecDeque<Signal>,
    wants_poll: bool,
}

impl Context {
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    pub fn emit(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn signal(&mut self, signal: Signal) {
        self.signals.push_back(signal);
    }

    pub fn next_signal(&mut self) -> Option<Signal> {
        self.signals.pop_front()
    }

    /// For a change that parts which were polled already must see.
    pub fn request_poll(&mut self) {
        self.wants_poll = true;
    }

    pub fn take_poll_request(&mut self) -> bool {
        std::mem::take(&mut self.wants_poll)
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }
}
