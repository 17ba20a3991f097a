//! The queue for workers' shell commands, so that 128 workers do not run 128 builds at once.

use super::context::{Context, Signal};
use super::{Effect, TicketId, WorkerId};
use crate::types::Map;

#[derive(Default)]
pub(super) struct Commands {
    cores: usize,
    /// The check of merged changes is no worker's.
    waiting: Map<TicketId, Option<WorkerId>>,
    running: Map<TicketId, Option<WorkerId>>,
}

impl Commands {
    pub fn new(cores: usize) -> Self {
        Self { cores, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.running.is_empty()
    }

    pub fn is_waiting(&self, worker: WorkerId) -> bool {
        self.waiting.values().any(|owner| *owner == Some(worker))
    }

    pub fn is_running(&self, worker: WorkerId) -> bool {
        self.running.values().any(|owner| *owner == Some(worker))
    }

    pub fn made(&mut self, cx: &mut Context, ticket: TicketId, worker: Option<WorkerId>) {
        self.waiting.insert(ticket, worker);
        wait_changed(cx, worker);
    }

    pub fn ended(&mut self, cx: &mut Context, ticket: TicketId) {
        if let Some(worker) = self.waiting.shift_remove(&ticket).or_else(|| self.running.swap_remove(&ticket)) {
            wait_changed(cx, worker);
        }
    }

    pub fn withdraw(&mut self, worker: WorkerId) {
        self.waiting.retain(|_, owner| *owner != Some(worker));
    }

    pub fn poll(&mut self, cx: &mut Context) {
        while self.running.len() < cx.settings.command_slots(self.cores)
            && let Some((ticket, worker)) = self.waiting.shift_remove_index(0)
        {
            self.running.insert(ticket, worker);
            cx.emit(Effect::Admit { ticket, last_turn: None });
            wait_changed(cx, worker);
        }
    }
}

fn wait_changed(cx: &mut Context, worker: Option<WorkerId>) {
    if let Some(worker) = worker {
        cx.signal(Signal::WaitChanged(worker));
    }
}
