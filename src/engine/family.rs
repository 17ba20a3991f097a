//! Workers and the agents that they start by any tool: who belongs to whom, and how many and how deep they may be.

use super::drive::Drive;
use super::{Effect, Engine, WorkerId};
use crate::batch::{HostLimits, Refusal};

pub(super) struct Member {
    pub worker: WorkerId,
    pub depth: u32,
    /// Its requests that were served.
    pub step: u32,
    /// Faults that count against its present request.
    pub strikes: u32,
    /// How many requests its route had served when it last failed.
    pub served_at_failure: Option<u64>,
}

impl Member {
    pub fn new(worker: WorkerId, depth: u32) -> Self {
        Self { worker, depth, step: 0, strikes: 0, served_at_failure: None }
    }
}

impl Engine {
    pub fn is_member(&self, agent: &str) -> bool {
        self.members.contains_key(agent)
    }

    /// Whether this agent may start another by a tool that is not ours.
    pub fn check_descendant(&self, parent: &str) -> Result<(), Refusal> {
        let Some(member) = self.members.get(parent) else { return Ok(()) };
        self.check_depth(member.depth + 1, self.drive_of(member.worker).map(|drive| drive.limits).unwrap_or_default())?;
        self.check_room(member.worker, 1)
    }

    pub(super) fn check_depth(&self, depth: u32, host: HostLimits) -> Result<(), Refusal> {
        let ours = self.settings.max_depth.0 as u32;
        let (limit, setting) = match host.depth {
            Some(theirs) if theirs < ours => (theirs, "DSH's subagent.maxDepth"),
            _ => (ours, "maxDepth"),
        };
        if depth > limit { Err(Refusal::TooDeep { depth, limit, setting }) } else { Ok(()) }
    }

    pub(super) fn check_room(&self, worker: WorkerId, tasks: usize) -> Result<(), Refusal> {
        let limit = self.settings.max_agents.count();
        let outermost = self.drive_of(worker).and_then(|drive| self.drives.get(drive.lineage.last()?));
        let room = limit.saturating_sub(outermost.map_or(limit, |drive| drive.agents));
        match room {
            _ if tasks <= room => Ok(()),
            0 => Err(Refusal::NoAgentsLeft(limit)),
            _ => Err(Refusal::TooManyAgents { tasks, limit, room }),
        }
    }

    pub(super) fn count_agents(&mut self, worker: WorkerId, agents: usize) {
        if let Some(&outermost) = self.drive_of(worker).and_then(|drive| drive.lineage.last()) {
            self.drives.entry(outermost).and_modify(|drive| drive.agents += agents);
        }
    }

    pub(super) fn drive_of(&self, worker: WorkerId) -> Option<&Drive> {
        self.drives.get(&self.workers.get(&worker)?.drive)
    }

    /// This worker, then the ones that wait for it through nested runs.
    pub(super) fn ancestry(&self, worker: WorkerId) -> Vec<WorkerId> {
        std::iter::successors(Some(worker), |&worker| self.drive_of(worker)?.parent).collect()
    }

    pub(super) fn descendant_created(&mut self, agent: String, parent: &str) {
        let Some(&Member { worker, depth, .. }) = self.members.get(parent) else { return };
        self.members.insert(agent, Member::new(worker, depth + 1));
        self.count_agents(worker, 1);
    }

    pub(super) fn agent_disposed(&mut self, agent: &str) {
        self.members.swap_remove(agent);
    }

    pub(super) fn cancel_descendants(&mut self, worker: WorkerId) {
        let own = self.workers.get(&worker).and_then(|worker| worker.agent.as_ref());
        let family = self.members.iter().filter(|(agent, member)| member.worker == worker && Some(*agent) != own);
        self.effects.extend(family.map(|(agent, _)| Effect::Cancel { agent: agent.clone() }));
    }
}
