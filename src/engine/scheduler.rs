//! Which task gets a worker next, and when.

use std::cmp::Reverse;

use super::context::Context;
use super::requests::Requests;
use super::runs::{ActiveRun, Line, Runs};
use super::workers::{Worker, Workers};
use super::{RunHandle, WorkerId};
use crate::gate::Supply;
use crate::journal::{Pause, Status};
use crate::types::model::Route;
use crate::types::{Map, Millis, Set};

/// A start that takes longer than this no longer holds up the others.
const SLOW_START: Millis = 2_000;
/// When DSH has no slot, we try again as one of our workers ends, or after this long.
const HOST_FULL_RETRY: Millis = 1_000;

/// Direct requests that the host sets up in one turn of its event loop, at about a millisecond each.
const DIRECT_AT_ONCE: usize = 48;

/// Starts share DSH's event loop with each other and with the workers under way. A few at first get their requests
/// out soon and evenly; later it takes more to keep their share, since the run ends a task's length after the last.
pub fn starts_at_once(under_way: usize) -> usize {
    (8 + under_way / 2).min(64)
}

/// Why a queued task does not start.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
enum Wait {
    #[error("maxConcurrent workers are live")]
    MaxConcurrent,
    #[error("maxAgents has no room for another element")]
    MaxAgents,
    #[error("other workers are still starting")]
    Starts,
    #[error("the run is suspended")]
    Suspended,
    #[error("the provider has no room for another request")]
    Provider,
    #[error("the budget does not cover another task")]
    Budget,
    #[error("DSH has no slot for another subagent")]
    HostSlot,
}

/// DSH has been refusing a run's new subagents.
struct HostFull {
    since: Millis,
    retry_at: Millis,
}

#[derive(Default)]
pub(super) struct Scheduler {
    host_full: Map<RunHandle, HostFull>,
    /// What was last logged of each run.
    waits: Map<RunHandle, Wait>,
}

/// The workers as they stand before one start.
struct Load<'a> {
    workers: &'a Workers,
    starting: Vec<&'a Worker>,
    /// These wait for a nested run, and so leave their place to its workers.
    delegating: Vec<&'a Worker>,
}

impl Scheduler {
    pub fn poll(&mut self, cx: &mut Context, runs: &mut Runs, workers: &mut Workers, requests: &mut Requests) {
        while let Some((run, line, supply)) = self.next_start(cx, runs, workers, requests) {
            if let Some(route) = &line.route {
                requests.worker_started(cx, run, route, supply);
            }
            if let Some(full) = self.host_full.get_mut(&run).filter(|_| !line.is_direct) {
                full.retry_at = cx.now + HOST_FULL_RETRY;
            }
            workers.start(cx, runs, run, line);
        }
    }

    pub fn deadline(&self, now: Millis, workers: &Workers) -> Option<Millis> {
        let slow = workers.starting().map(|(_, born)| born + SLOW_START);
        slow.chain(self.host_full.values().map(|full| full.retry_at)).filter(|&at| at > now).min()
    }

    pub fn slot_freed(&mut self, now: Millis) {
        for full in self.host_full.values_mut() {
            full.retry_at = now;
        }
    }

    pub fn slot_granted(&mut self, run: RunHandle) {
        self.host_full.swap_remove(&run);
    }

    pub fn slot_denied(&mut self, cx: &mut Context, runs: &mut Runs, workers: &Workers, run: RunHandle) {
        let is_working = workers.of_run(run).any(|(id, _)| !workers.is_starting(id));
        let since = self.host_full.get(&run).filter(|_| !is_working).map_or(cx.now, |full| full.since);
        self.host_full.insert(run, HostFull { since, retry_at: cx.now + HOST_FULL_RETRY });
        runs.note(cx, run, "DSH's limit on live subagents (subagent.maxActiveSubagents) slowed this run.".into());
        if cx.now - since >= cx.settings.outage_timeout_ms.0 {
            runs.stop(cx, run, &Status::Paused(Pause::HostFull));
        }
    }

    pub fn forget(&mut self, run: RunHandle) {
        self.host_full.swap_remove(&run);
        self.waits.swap_remove(&run);
    }

    /// Nested runs go first, since their parents hold slots; then the run with the fewest workers.
    fn next_start(
        &mut self,
        cx: &mut Context,
        runs: &mut Runs,
        workers: &Workers,
        requests: &Requests,
    ) -> Option<(RunHandle, Line, Supply)> {
        runs.iter().find(|(_, run)| run.has_startable())?;
        let load = Load::new(cx.now, runs, workers);
        let (mut candidates, mut notes, mut full) = (Vec::new(), Vec::new(), Vec::new());
        for (id, run) in runs.iter() {
            for (line, queue) in run.startable() {
                let route = &line.route;
                let supply = load.supply(id, route, queue.len());
                let has_room = route.as_ref().is_none_or(|route| requests.wants_worker(cx.now, id, route, supply));
                let limit = queue.front().and_then(|&task| runs.limit_on_element(cx, id, task));
                // The pause waits for the workers under way, whose agents it would otherwise stop half done.
                full.extend(limit.filter(|_| workers.count(id) == 0).map(|limit| (id, limit)));
                let wait = limit.map(|_| Wait::MaxAgents);
                let Some(wait) = wait.or_else(|| self.wait(cx, runs, &load, (id, run), line, has_room)) else {
                    let rank = (Reverse(run.place().lineage.len()), workers.count(id), queue.front().copied());
                    candidates.push((rank, (id, line.clone(), supply)));
                    continue;
                };
                if wait != Wait::Starts && self.waits.insert(id, wait) != Some(wait) {
                    log::debug!("{}: {} tasks wait, because {wait}", run.state().plan.id, queue.len());
                }
                let slots = run.limits().children.filter(|slots| *slots < cx.settings.live_limit(false));
                notes.extend(slots.filter(|_| wait == Wait::HostSlot).map(|slots| (id, slots)));
            }
        }
        for (id, limit) in full.into_iter().filter(|(id, _)| candidates.iter().all(|(_, start)| start.0 != *id)) {
            runs.stop(cx, id, &Status::Paused(Pause::Agents(limit)));
            cx.request_poll();
        }
        for (id, slots) in notes {
            let note = format!(
                "DSH allowed only {slots} live subagents, which slowed this run. The user can raise \
                 subagent.maxActiveSubagents."
            );
            runs.note(cx, id, note);
        }
        candidates.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, start)| start)
    }

    fn wait(
        &self,
        cx: &Context,
        runs: &Runs,
        load: &Load,
        (id, run): (RunHandle, &ActiveRun),
        &Line { is_direct, .. }: &Line,
        provider_has_room: bool,
    ) -> Option<Wait> {
        let workers = load.workers;
        let starting = load.starting.iter().filter(|worker| worker.is_direct() == is_direct).count();
        let is_in_tree = |other| runs.get(other).is_some_and(|it| it.place().root_session == run.place().root_session);
        let subagents = || workers.count_where(|other, line| !line.is_direct && is_in_tree(other));
        let alike = workers.count_where(|_, line| line.is_direct == is_direct);
        // A limit that the user has set is for all workers together. The defaults are one for each sort.
        let live = match cx.settings.max_concurrent {
            Some(_) => workers.len() - load.delegating.len(),
            None => alike - if is_direct { 0 } else { load.delegating.len() },
        };
        if live >= cx.settings.live_limit(is_direct) {
            Some(Wait::MaxConcurrent)
        } else if starting >= if is_direct { DIRECT_AT_ONCE } else { starts_at_once(alike - starting) } {
            Some(Wait::Starts)
        } else if runs.is_suspended(id) {
            Some(Wait::Suspended)
        } else if !provider_has_room {
            Some(Wait::Provider)
        } else if workers.count(id) > 0 && !runs.budgets(id).all(|(_, budget)| budget.affords_task()) {
            Some(Wait::Budget)
        } else if !is_direct
            && (self.host_full.get(&id).is_some_and(|full| full.retry_at > cx.now)
                || run.limits().children.is_some_and(|slots| subagents() >= slots))
        {
            Some(Wait::HostSlot)
        } else {
            None
        }
    }
}

impl<'a> Load<'a> {
    fn new(now: Millis, runs: &Runs, workers: &'a Workers) -> Self {
        let starting = workers.starting().filter(|(_, born)| now < born + SLOW_START).map(|(worker, _)| worker);
        let delegating: Set<WorkerId> = runs.delegating().collect();
        let delegating = delegating.into_iter().filter_map(|id| workers.get(id)).collect();
        Self { workers, starting: starting.collect(), delegating }
    }

    fn supply(&self, run: RunHandle, route: &Option<Route>, pending: usize) -> Supply {
        let own = |workers: &[&Worker]| workers.iter().filter(|it| it.run == run && it.route == *route).count();
        Supply {
            starting: own(&self.starting),
            live: self.workers.count_on(run, route) - own(&self.delegating),
            pending,
        }
    }
}
