//! Model requests: through the budget and the gate, to the provider, and into the journal.

mod admission;
mod diagnosis;
mod failures;
mod gates;
mod request;
mod traffic;
mod warmup;

pub(super) use request::{Owner, Request};

use super::context::{Context, Signal};
use super::deadlines::Deadlines;
use super::runs::Runs;
use super::workers::Workers;
use super::{Activity, Effect, PULSE, RequestEnd, Response, RunHandle, TicketId, WorkerId};
use crate::gate::{Limit, Outcome, Supply, Ticket};
use crate::journal::Fact;
use crate::types::model::{Route, Usage};
use crate::types::settings::Pacing;
use crate::types::{Map, Millis, Set};
use diagnosis::Diagnosis;
use gates::Gates;
use request::{Attempt, Stream};
use traffic::Traffic;
use warmup::Warmups;

/// Workers that may stand ready while the provider's cache warms.
const WHILE_WARMING: usize = 8;

#[derive(Default)]
pub(super) struct Requests {
    all: Map<TicketId, Attempt>,
    by_worker: Map<WorkerId, Vec<TicketId>>,
    /// Those that wait for room in a budget, for the cache to warm, or for their run to be unsuspended. The oldest is first.
    held: Set<TicketId>,
    /// Requests of agents that are not ours, until their first token.
    leads: Vec<TicketId>,
    /// When each request of ours that was sent will have been silent for too long.
    silences: Deadlines,
    gates: Gates,
    traffic: Traffic,
    diagnosis: Diagnosis,
    warmups: Warmups,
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

    /// Whether one of its requests has yet to bring a token, be it in our queue or in the provider's.
    pub fn has_waiting(&self, worker: WorkerId) -> bool {
        self.of_worker(worker).any(|(_, attempt)| attempt.stream.is_none())
    }

    pub fn has_streaming(&self, worker: WorkerId) -> bool {
        self.of_worker(worker).any(|(_, attempt)| attempt.stream.is_some())
    }

    /// Whether the worker's response has brought nothing for a good part of `workerTimeoutMs`.
    pub fn is_silent(&self, worker: WorkerId, now: Millis, timeout: Millis) -> bool {
        let mut streams = self.of_worker(worker).filter_map(|(_, attempt)| attempt.stream);
        streams.any(|stream| now.saturating_sub(stream.heard) >= (timeout / 4).clamp(2 * PULSE, 60_000))
    }

    /// Whether the size of this run's next request tells if its prefix is worth caching first.
    pub fn needs_size(&self, run: RunHandle) -> bool {
        !self.warmups.is_decided(run)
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
        self.gates.get(route)?.confirmed_limit(now)
    }

    pub fn wants_worker(&self, now: Millis, run: RunHandle, route: &Route, supply: Supply) -> bool {
        (supply.live < WHILE_WARMING || !self.warmups.is_warming(now, run, route))
            && self.gates.get(route).is_none_or(|gate| gate.wants_worker(now, run, supply))
    }

    fn of_worker(&self, worker: WorkerId) -> impl Iterator<Item = (TicketId, &Attempt)> {
        let ids = self.by_worker.get(&worker).into_iter().flatten();
        ids.filter_map(|&id| Some((id, self.all.get(&id)?)))
    }
}

/// Events.
impl Requests {
    pub fn made(&mut self, cx: &mut Context, runs: &Runs, id: TicketId, request: Request) {
        let mut attempt = Attempt { request, made: cx.now, sent: None, ahead: 0, stream: None, is_recalled: false };
        let Request { owner, route, attempt: number, bytes, is_auxiliary, .. } = &attempt.request;
        match owner {
            Some(Owner { worker, run, task }) => {
                if let Some(state) = runs.state(*run).filter(|_| self.needs_size(*run)) {
                    self.warmups.decide(cx.now, (*run, state), *task, route, *bytes);
                }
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
        if owner.is_none() && !is_auxiliary {
            self.leads.push(id);
        }
        self.all.insert(id, attempt);
    }

    pub fn streaming(&mut self, cx: &mut Context, id: TicketId, chars: u64) {
        let Some((sent, attempt)) = self.all.get_mut(&id).and_then(|attempt| Some((attempt.sent?, attempt))) else {
            return;
        };
        let is_first = attempt.stream.replace(Stream { heard: cx.now, chars }).is_none();
        let Request { owner, agent, route, .. } = &attempt.request;
        if is_first {
            self.gates.of(route).first_token(cx.now, id);
        }
        let Some(owner) = owner else { return self.leads.retain(|lead| *lead != id) };
        self.silences.set(id, Some(cx.now + PULSE + cx.settings.stall_timeout_ms.0));
        if is_first {
            self.diagnosis.began(route, agent, self.traffic.began(route, sent, cx.now));
            cx.signal(Signal::WaitChanged(owner.worker));
        }
    }

    /// An unknown request is one that was withdrawn.
    pub fn ended(&mut self, cx: &mut Context, runs: &mut Runs, workers: &Workers, id: TicketId, end: Response) {
        let is_served = matches!(end.end, RequestEnd::Served);
        let Some(attempt) = self.remove(cx, id, is_served.then(|| end.usage.unwrap_or_default())) else { return };
        let Request { agent, route, .. } = &attempt.request;
        if let RequestEnd::Failed(failure) = &end.end {
            let verdict = self.failed(cx, runs, workers, (id, &attempt), failure);
            cx.emit(Effect::Judge { ticket: id, verdict });
        } else {
            self.gates.of(route).finish(cx.now, id, if is_served { Outcome::Served } else { Outcome::Dropped });
        }
        let (Some(worker), Some(sent)) = (attempt.worker(), attempt.sent) else { return };
        if is_served {
            self.diagnosis.served(route, agent, sent, cx.now);
        }
        let usage = end.usage.filter(|usage| usage.total() > 0);
        for (worker, run, task) in workers.ancestry(runs, worker) {
            if let Some(budget) = runs.budget_mut(run) {
                budget.charge(worker, attempt.size(), usage);
            }
            if usage.is_some() || is_served {
                let (usage, waited, took) = (usage.unwrap_or_default(), sent - attempt.made, cx.now - sent);
                runs.record(cx, run, Fact::Spent { task, usage, waited, took, tool_calls: Some(end.tool_calls) });
            }
        }
    }

    /// Drops those of a worker's requests that have not been sent.
    pub fn withdraw(&mut self, cx: &mut Context, worker: WorkerId) {
        let unsent = self.of_worker(worker).filter(|(_, attempt)| attempt.sent.is_none());
        for id in unsent.map(|(id, _)| id).collect::<Vec<_>>() {
            if let Some(attempt) = self.remove(cx, id, None) {
                self.gates.of(&attempt.request.route).finish(cx.now, id, Outcome::Dropped);
            }
        }
    }

    pub fn worker_started(&mut self, cx: &Context, run: RunHandle, route: &Route, supply: Supply) {
        self.gates.of(route).worker_started(cx.now, run, supply);
    }

    /// A new call tries the provider at once, whatever it has said to earlier ones.
    pub fn start_over(&mut self) {
        self.diagnosis.start_over();
        for gate in self.gates.iter_mut() {
            gate.probe_now();
        }
    }

    pub fn set_pacing(&mut self, pacing: Pacing) {
        self.gates.set_pacing(pacing);
    }

    pub fn forget_agent(&mut self, agent: &str) {
        self.diagnosis.forget(agent);
    }

    pub fn forget_run(&mut self, run: RunHandle) {
        self.warmups.forget(run);
        for gate in self.gates.iter_mut() {
            gate.close_lane(run);
        }
    }

    /// `usage` is absent unless it was served.
    fn remove(&mut self, cx: &mut Context, id: TicketId, usage: Option<Usage>) -> Option<Attempt> {
        let attempt = self.all.swap_remove(&id)?;
        self.held.shift_remove(&id);
        self.leads.retain(|lead| *lead != id);
        self.silences.set(id, None);
        if let Some(run) = attempt.run() {
            self.warmups.ended(cx.now, run, id, usage);
            if let Some(sent) = attempt.sent {
                self.traffic.ended(&attempt.request.route, sent, cx.now, attempt.stream.is_some());
            }
        }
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
