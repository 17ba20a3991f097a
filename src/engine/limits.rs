//! The limits on a call that depend on what else is running: depth, the number of agents, and the host's slots.

use super::agents::Agents;
use super::runs::Runs;
use super::workers::Workers;
use super::{RunHandle, WorkerId};
use crate::plan::{self, Call, CallError, HostLimits, Prepared};
use crate::types::settings::Settings;

pub(super) struct Limits<'a> {
    pub settings: &'a Settings,
    pub runs: &'a Runs,
    pub workers: &'a Workers,
    pub agents: &'a Agents,
}

pub(super) fn check_depth(depth: u32, host: HostLimits, settings: &Settings) -> Result<(), CallError> {
    let ours = settings.max_depth.0 as u32;
    let (limit, setting) = match host.depth {
        Some(theirs) if theirs < ours => (theirs, "DSH's subagent.maxDepth"),
        _ => (ours, "maxDepth"),
    };
    if depth > limit { Err(CallError::TooDeep { depth, limit, setting }) } else { Ok(()) }
}

impl Limits<'_> {
    pub fn check_call(&self, call: &Call, prepared: &Prepared) -> Result<(), CallError> {
        check_depth(call.caller.depth + 1, call.limits, self.settings)?;
        for earlier in prepared.open_tasks().filter_map(|task| task.continues.as_ref()) {
            if self.workers.iter().any(|(_, worker)| worker.agent() == Some(&earlier.agent)) {
                return Err(CallError::AgentBusy(earlier.agent.clone()));
            }
        }
        let Some(worker) = self.agents.worker_of(&call.caller.session) else { return Ok(()) };
        self.check_room(worker, prepared.open_tasks().count())?;
        if self.is_metered(&call.caller.session) {
            prepared.kinds().try_for_each(|kind| plan::require_countable(kind, call))?;
        }
        // DSH counts a worker that waits for its batch as live. One slot must stay with an agent that can finish.
        let places = self.runs.iter().map(|(_, run)| run.place());
        let nested = places.filter(|place| place.parent.is_some() && place.root_session == call.caller.root).count();
        match call.limits.children {
            Some(slots) if !prepared.run.plan.is_all_direct() && nested + call.caller.depth as usize >= slots => {
                Err(CallError::NoSlot(slots))
            }
            _ => Ok(()),
        }
    }

    /// Whether this agent may start another by a tool that is not ours.
    pub fn check_descendant(&self, parent: &str) -> Result<(), CallError> {
        let Some(agent) = self.agents.get(parent) else { return Ok(()) };
        let host = self.run_of(agent.worker).and_then(|run| self.runs.get(run)).map(|run| run.limits());
        check_depth(agent.depth + 1, host.unwrap_or_default(), self.settings)?;
        self.check_room(agent.worker, 1)
    }

    /// Whether this agent's requests draw on a budget.
    pub fn is_metered(&self, agent: &str) -> bool {
        let run = self.agents.worker_of(agent).and_then(|worker| self.run_of(worker));
        run.is_some_and(|run| self.runs.budgets(run).next().is_some())
    }

    fn check_room(&self, worker: WorkerId, tasks: usize) -> Result<(), CallError> {
        let limit = self.settings.agent_limit(false);
        let outermost = self.run_of(worker).and_then(|run| self.runs.lineage(run).last());
        let room = limit.saturating_sub(outermost.map_or(limit, |(_, run)| run.agents()));
        match room {
            _ if tasks <= room => Ok(()),
            0 => Err(CallError::NoAgentsLeft(limit)),
            _ => Err(CallError::TooManyAgents { tasks, limit, room }),
        }
    }

    fn run_of(&self, worker: WorkerId) -> Option<RunHandle> {
        self.workers.get(worker).map(|worker| worker.run)
    }
}
