//! The queue for workers' shell commands, so that 128 workers do not run 128 builds at once.

use indexmap::IndexMap;

use super::{Effect, Engine, TicketId, WorkerId};

#[derive(Default)]
pub(super) struct Commands {
    waiting: IndexMap<TicketId, WorkerId>,
    running: IndexMap<TicketId, WorkerId>,
}

impl Commands {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.running.is_empty()
    }

    pub fn waiting(&self) -> impl Iterator<Item = WorkerId> {
        self.waiting.values().copied()
    }

    pub fn running(&self) -> impl Iterator<Item = WorkerId> {
        self.running.values().copied()
    }

    pub fn remove(&mut self, ticket: TicketId) {
        self.waiting.shift_remove(&ticket);
        self.running.shift_remove(&ticket);
    }

    pub fn withdraw(&mut self, worker: WorkerId) {
        self.waiting.retain(|_, owner| *owner != worker);
    }
}

impl Engine {
    pub(super) fn command_made(&mut self, ticket: TicketId, agent: &str) {
        match self.members.get(agent).map(|member| member.worker) {
            None => self.effects.push(Effect::Admit { ticket }),
            Some(worker) if self.workers.get(&worker).is_some_and(|worker| !worker.is_stopping()) => {
                self.commands.waiting.insert(ticket, worker);
            }
            Some(_) => self.effects.push(Effect::Cancel { agent: agent.into() }),
        }
    }

    pub(super) fn admit_commands(&mut self) {
        while self.commands.running.len() < self.settings.command_slots(self.cores)
            && let Some((ticket, worker)) = self.commands.waiting.shift_remove_index(0)
        {
            self.commands.running.insert(ticket, worker);
            self.effects.push(Effect::Admit { ticket });
        }
    }
}
