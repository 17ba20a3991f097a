//! The agent tree: every live agent that is a worker, or that a worker started by any tool.

use super::context::Context;
use super::{Effect, WorkerId};
use crate::types::Map;

#[derive(Clone, Copy)]
pub(super) struct Agent {
    pub worker: WorkerId,
    pub depth: u32,
}

#[derive(Default)]
pub(super) struct Agents {
    all: Map<String, Agent>,
    /// Those of them that are not workers themselves. They are few.
    descendants: Vec<String>,
}

impl Agents {
    pub fn get(&self, agent: &str) -> Option<Agent> {
        self.all.get(agent).copied()
    }

    pub fn worker_of(&self, agent: &str) -> Option<WorkerId> {
        self.get(agent).map(|agent| agent.worker)
    }

    pub fn add_worker(&mut self, agent: String, worker: WorkerId, depth: u32) {
        self.all.insert(agent, Agent { worker, depth });
    }

    /// Returns its worker, if the parent is ours.
    pub fn add_descendant(&mut self, agent: String, parent: &str) -> Option<WorkerId> {
        let Agent { worker, depth } = self.get(parent)?;
        self.all.insert(agent.clone(), Agent { worker, depth: depth + 1 });
        self.descendants.push(agent);
        Some(worker)
    }

    pub fn remove(&mut self, agent: &str) {
        self.all.swap_remove(agent);
        self.descendants.retain(|descendant| descendant != agent);
    }

    pub fn cancel_descendants(&self, cx: &mut Context, worker: WorkerId) {
        for agent in self.descendants.iter().filter(|agent| self.worker_of(agent) == Some(worker)) {
            cx.emit(Effect::Cancel { agent: agent.clone() });
        }
    }
}
