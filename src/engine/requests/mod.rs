//! Model requests: through the budget and the gate, to the provider, and into the journal.

mod admission;
mod faults;
mod gates;
mod request;

use indexmap::{IndexMap, IndexSet};

pub(super) use request::{Owner, Request};

use super::context::{Context, Signal};
use super::deadlines::Deadlines;
use super::runs::Runs;
use super::workers::Workers;
use super::{Activity, Effect, PULSE, RequestEnd, Response, RunHandle, TicketId, Verdict, WorkerId};
use crate::gate::{Limit, Outcome, Supply, Ticket};
use crate::journal::{Fact, Pause};
use crate::types::Millis;
use crate::types::fault::{Failure, Fault};
use crate::types::model::Route;
use crate::types::settings::Pacing;
use faults::{Faults, Ruling};
use gates::Gates;
use request::{Attempt, Stream};

/// After this many rejections a lead's request is left to DSH's own retries.
const LEAD_ATTEMPTS: u32 = 10;

#[derive(Default)]
pub(super) struct Requests {
    all: IndexMap<TicketId, Attempt>,
    by_worker: IndexMap<WorkerId, Vec<TicketId>>,
    /// Those that wait for room in a budget, or for their run to be unsuspended. The oldest is first.
    held: IndexSet<TicketId>,
    /// When each response that has begun will count as stalled.
    stalls: Deadlines,
    gates: Gates,
    faults: Faults,
}

/// Questions.
impl Requests {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn get(&self, id: TicketId) -> Option<&Request> {
        self.all.get(&id).map(|attempt| &attempt.request)
    }

    pub fn is_streaming(&self, id: TicketId) -> bool {
        self.all.get(&id).is_some_and(|attempt| attempt.stream.is_some())
    }

    pub fn has_waiting(&self, worker: WorkerId) -> bool {
        self.of_worker(worker).any(|(_, attempt)| attempt.sent.is_none())
    }

    pub fn has_sent(&self, worker: WorkerId) -> bool {
        self.of_worker(worker).any(|(_, attempt)| attempt.sent.is_some())
    }

    /// Whether the worker's request has brought nothing for a good part of `workerTimeoutMs`.
    pub fn is_silent(&self, worker: WorkerId, now: Millis, timeout: Millis) -> bool {
        let last_news = |attempt: &Attempt| attempt.stream.map(|stream| stream.heard).or(attempt.sent);
        let mut news = self.of_worker(worker).filter_map(|(_, attempt)| last_news(attempt));
        news.any(|at| now.saturating_sub(at) >= (timeout / 4).clamp(2 * PULSE, 60_000))
    }

    /// What the request of a worker's own agent is doing.
    pub fn activity(&self, worker: WorkerId, agent: &str) -> Option<Activity> {
        let (id, attempt) = self.of_worker(worker).find(|(_, attempt)| attempt.request.agent == agent)?;
        Some(match attempt {
            _ if self.held.contains(&id) => Activity::Held,
            Attempt { stream: Some(_), .. } => Activity::Streaming,
            Attempt { sent: Some(_), request, .. } if request.attempt == 0 => Activity::Asking,
            _ => Activity::WaitingForProvider,
        })
    }

    pub fn limit(&self, route: &Route, now: Millis) -> Option<Limit> {
        self.gates.get(route)?.limit(now)
    }

    pub fn wants_worker(&self, now: Millis, run: RunHandle, route: &Route, supply: Supply) -> bool {
        self.gates.get(route).is_none_or(|gate| gate.wants_worker(now, run, supply))
    }

    fn of_worker(&self, worker: WorkerId) -> impl Iterator<Item = (TicketId, &Attempt)> {
        let ids = self.by_worker.get(&worker).into_iter().flatten();
        ids.filter_map(|&id| Some((id, self.all.get(&id)?)))
    }
}

/// Events.
impl Requests {
    pub fn made(&mut self, cx: &mut Context, id: TicketId, request: Request) {
        let mut attempt = Attempt { request, made: cx.now, sent: None, stream: None };
        let Request { owner, route, attempt: number, .. } = &attempt.request;
        match owner {
            Some(Owner { worker, .. }) => {
                self.held.insert(id);
                self.by_worker.entry(*worker).or_default().push(id);
                cx.signal(Signal::WaitChanged(*worker));
            }
            None if *number == 0 => {
                self.gates.of(route).bypass(cx.now, id);
                attempt.sent = Some(cx.now);
                cx.emit(Effect::Admit { ticket: id, last_turn: None });
            }
            None => self.gates.of(route).enqueue(cx.now, Ticket { id, lane: None, step: 0, attempt: *number }),
        }
        self.all.insert(id, attempt);
    }

    pub fn streaming(&mut self, cx: &Context, id: TicketId, chars: u64) {
        let Some(attempt) = self.all.get_mut(&id).filter(|attempt| attempt.sent.is_some()) else { return };
        if attempt.stream.replace(Stream { heard: cx.now, chars }).is_none() {
            self.gates.of(&attempt.request.route).first_token(cx.now, id);
        }
        // Silence before the first token is no stall: a provider may keep a request in its queue for minutes.
        self.stalls.set(id, attempt.worker().map(|_| cx.now + PULSE + cx.settings.stall_timeout_ms.0));
    }

    /// An unknown request is one that was withdrawn.
    pub fn ended(&mut self, cx: &mut Context, runs: &mut Runs, workers: &mut Workers, id: TicketId, end: Response) {
        let Some(attempt) = self.remove(cx, id) else { return };
        let Request { owner, agent, route, .. } = &attempt.request;
        let outcome = match &end.end {
            RequestEnd::Aborted => Outcome::Dropped,
            RequestEnd::Served => {
                self.faults.served(route, owner.map(|_| agent.as_str()));
                Outcome::Served
            }
            RequestEnd::Failed(failure) => self.failed(cx, runs, id, &attempt, failure),
        };
        self.gates.of(route).finish(cx.now, id, outcome);
        let (Some(worker), Some(sent)) = (attempt.worker(), attempt.sent) else { return };
        if matches!(outcome, Outcome::RateLimited { .. } | Outcome::Unavailable { .. }) {
            // Being turned away is waiting too.
            workers.refund(cx, worker, cx.now - sent);
        }
        let usage = end.usage.filter(|usage| usage.total() > 0);
        for (worker, run, task) in workers.ancestry(runs, worker) {
            if let Some(budget) = runs.budget_mut(run) {
                budget.charge(worker, attempt.size(), usage);
            }
            if usage.is_some() || outcome == Outcome::Served {
                let (usage, waited, took) = (usage.unwrap_or_default(), sent - attempt.made, cx.now - sent);
                runs.record(cx, run, Fact::Spent { task, usage, waited, took, tool_calls: Some(end.tool_calls) });
            }
        }
    }

    /// Drops those of a worker's requests that have not been sent.
    pub fn withdraw(&mut self, cx: &mut Context, worker: WorkerId) {
        let unsent = self.of_worker(worker).filter(|(_, attempt)| attempt.sent.is_none());
        for id in unsent.map(|(id, _)| id).collect::<Vec<_>>() {
            if let Some(attempt) = self.remove(cx, id) {
                self.gates.of(&attempt.request.route).finish(cx.now, id, Outcome::Dropped);
            }
        }
    }

    pub fn worker_started(&mut self, cx: &Context, run: RunHandle, route: &Route, supply: Supply) {
        self.gates.of(route).worker_started(cx.now, run, supply);
    }

    pub fn set_pacing(&mut self, pacing: Pacing) {
        self.gates.set_pacing(pacing);
    }

    pub fn forget_agent(&mut self, agent: &str) {
        self.faults.forget(agent);
    }

    pub fn forget_run(&mut self, run: RunHandle) {
        for gate in self.gates.iter_mut() {
            gate.close_lane(run);
        }
    }

    fn failed(&mut self, cx: &mut Context, runs: &mut Runs, id: TicketId, attempt: &Attempt, why: &Failure) -> Outcome {
        let Request { owner, agent, route, .. } = &attempt.request;
        let fault = why.fault(attempt.stream.is_some());
        let verdict = match self.faults.failed(route, owner.map(|_| agent.as_str()), why, fault) {
            _ if owner.is_none() && fault == Fault::Limited && self.is_crowded_out(&attempt.request) => Verdict::Retry,
            Ruling::Retry => Verdict::Retry,
            Ruling::GiveUp => Verdict::GiveUp,
            Ruling::LeaveToHost => Verdict::LeaveToHost,
            // The retry is never sent: it finds the route blocked, and its worker is stopped with its history whole.
            Ruling::BlockRoute(message) => {
                runs.block(route, &Pause::Account { route: route.clone(), message }, cx.now);
                Verdict::Retry
            }
        };
        cx.emit(Effect::Judge { ticket: id, verdict });
        let retry_after = why.retry_after();
        match fault {
            Fault::Limited => Outcome::RateLimited { retry_after },
            Fault::Overloaded | Fault::Unanswered => Outcome::Unavailable { retry_after },
            Fault::Broken | Fault::Account | Fault::Task => Outcome::Dropped,
        }
    }

    /// Whether our workers may be why a lead's request was turned away.
    fn is_crowded_out(&self, lead: &Request) -> bool {
        let mut ours = self.all.values().filter(|other| other.worker().is_some());
        lead.attempt < LEAD_ATTEMPTS && ours.any(|other| other.request.route == lead.route)
    }

    fn remove(&mut self, cx: &mut Context, id: TicketId) -> Option<Attempt> {
        let attempt = self.all.swap_remove(&id)?;
        self.held.shift_remove(&id);
        self.stalls.set(id, None);
        if let Some(worker) = attempt.worker()
            && let Some(tickets) = self.by_worker.get_mut(&worker)
        {
            tickets.retain(|ticket| *ticket != id);
            if tickets.is_empty() {
                self.by_worker.swap_remove(&worker);
            }
            cx.signal(Signal::WaitChanged(worker));
        }
        Some(attempt)
    }
}
