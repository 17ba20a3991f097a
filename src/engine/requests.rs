//! Model requests: through the budget and the gate, and what follows from each kind of fault.

use super::{Effect, Engine, PULSE, RequestEnd, TicketId, Verdict, WorkerId};
use crate::Millis;
use crate::fault::{Failure, Fault};
use crate::gate::{Outcome, Ticket};
use crate::journal::{Fact, Pause};
use crate::model::{Route, Usage};
use crate::report::shorten;

/// A request fails its task at this many strikes.
const STRIKES: u32 = 12;
/// So a broken response is tried four times, and a server error twelve: those are often random.
const BROKEN_STRIKES: u32 = 3;
/// After this many refusals a lead's request is left to DSH's own retries.
const LEAD_ATTEMPTS: u32 = 10;

pub(super) struct Request {
    /// `None` for an agent that is not ours. Its requests count at the gate, but do not wait there unless refused.
    pub worker: Option<WorkerId>,
    pub agent: String,
    pub route: Route,
    pub attempt: u32,
    pub bytes: u64,
    pub made: Millis,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    /// Waiting for room in the budget, or for its run to be unsuspended.
    Held,
    /// Waiting at the gate.
    Queued,
    Sent {
        at: Millis,
        stream: Option<Stream>,
    },
    /// Its worker was stopped. It will never be sent.
    Withdrawn,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stream {
    pub heard: Millis,
    pub chars: u64,
    is_cut: bool,
}

/// What a route has lately done, for telling an outage from a fault of one request.
#[derive(Default)]
pub(super) struct Health {
    served: u64,
    /// Whether a request with no strikes has gone unanswered since the last one was served.
    is_down: bool,
    last_failure: String,
}

impl Request {
    pub fn is_waiting(&self) -> bool {
        matches!(self.state, State::Held | State::Queued)
    }

    pub fn is_sent(&self) -> bool {
        matches!(self.state, State::Sent { .. })
    }

    pub fn is_streaming(&self) -> bool {
        matches!(self.state, State::Sent { stream: Some(Stream { is_cut: false, .. }), .. })
    }
}

impl Engine {
    pub(super) fn request_made(&mut self, id: TicketId, agent: String, route: Route, attempt: u32, bytes: u64) {
        let now = self.now;
        let worker = self.members.get(&agent).map(|member| member.worker);
        let state = match worker.map(|worker| self.workers.get_mut(&worker)) {
            Some(Some(worker)) if !worker.is_stopping() => {
                worker.is_under_way = true;
                worker.tool.take_if(|_| worker.agent.as_ref() == Some(&agent));
                State::Held
            }
            Some(_) => {
                self.effects.push(Effect::Cancel { agent: agent.clone() });
                State::Withdrawn
            }
            None if attempt == 0 => {
                self.gate(&route).bypass(now, id);
                self.effects.push(Effect::Admit { ticket: id });
                State::Sent { at: now, stream: None }
            }
            None => {
                self.gate(&route).enqueue(now, Ticket { id, lane: None, step: 0, attempt });
                State::Queued
            }
        };
        self.requests.insert(id, Request { worker, agent, route, attempt, bytes, made: now, state });
    }

    pub(super) fn request_streaming(&mut self, now: Millis, id: TicketId, chars: u64) {
        let Some(Request { route, state: State::Sent { stream, .. }, .. }) = self.requests.get_mut(&id) else { return };
        if stream.replace(Stream { heard: now, chars, is_cut: false }).is_none() {
            self.gates.entry(route.clone()).and_modify(|gate| gate.first_token(now, id));
        }
    }

    pub(super) fn request_ended(&mut self, id: TicketId, end: RequestEnd, usage: Option<Usage>) {
        let Some(request) = self.requests.shift_remove(&id) else { return };
        let began = matches!(request.state, State::Sent { stream: Some(_), .. });
        let outcome = match end {
            RequestEnd::Aborted => Outcome::Dropped,
            RequestEnd::Served => {
                let health = self.health.entry(request.route.clone()).or_default();
                (health.served, health.is_down) = (health.served + 1, false);
                self.members.entry(request.agent.clone()).and_modify(|it| (it.step, it.strikes) = (it.step + 1, 0));
                Outcome::Served
            }
            RequestEnd::Failed(failure) => {
                let fault = failure.fault(began);
                let verdict = self.judge(&request, &failure, fault);
                self.effects.push(Effect::Judge { ticket: id, verdict });
                let retry_after = failure.retry_after();
                match fault {
                    Fault::Limited => Outcome::Refused { retry_after },
                    Fault::Overloaded | Fault::Unanswered => Outcome::Unavailable { retry_after },
                    Fault::Broken | Fault::Account | Fault::Task => Outcome::Dropped,
                }
            }
        };
        let now = self.now;
        if let (Outcome::Refused { .. } | Outcome::Unavailable { .. }, State::Sent { at, .. }) =
            (outcome, request.state)
            && let Some(worker) = request.worker.and_then(|worker| self.workers.get_mut(&worker))
        {
            // Being turned away is waiting too.
            worker.own_time = worker.own_time.saturating_sub(now - at);
        }
        self.gate(&request.route).finish(now, id, outcome);
        self.charge(&request, usage.filter(|usage| usage.total() > 0), outcome == Outcome::Served);
    }

    fn charge(&mut self, request: &Request, usage: Option<Usage>, is_served: bool) {
        let (Some(payer), State::Sent { at, .. }) = (request.worker, request.state) else { return };
        self.charge_budgets(payer, request, usage);
        if usage.is_none() && !is_served {
            return;
        }
        let usage = usage.unwrap_or_default();
        for id in self.ancestry(payer) {
            let Some(worker) = self.workers.get_mut(&id) else { continue };
            worker.spent += usage.total();
            let (drive, task) = (worker.drive, worker.task);
            self.record(drive, Fact::Spent { task, usage, waited: at - request.made, took: self.now - at });
        }
    }

    fn judge(&mut self, request: &Request, failure: &Failure, fault: Fault) -> Verdict {
        let message = shorten(&failure.to_string(), 300);
        let health = self.health.entry(request.route.clone()).or_default();
        health.last_failure.clone_from(&message);
        let served = health.served;
        let Some(member) = self.members.get_mut(&request.agent) else {
            let is_crowded = self.requests.values().any(|other| other.worker.is_some() && other.route == request.route);
            let waits = fault == Fault::Limited && is_crowded && request.attempt < LEAD_ATTEMPTS;
            return if waits { Verdict::Retry } else { Verdict::LeaveToHost };
        };
        let others_were_served = member.served_at_failure.replace(served).is_some_and(|before| before < served);
        let is_suspect = others_were_served || (member.strikes > 0 && !health.is_down);
        health.is_down |= !is_suspect && matches!(fault, Fault::Unanswered | Fault::Overloaded);
        member.strikes += match fault {
            Fault::Task => return Verdict::LeaveToHost,
            // The retry is never sent: it finds the route barred, and its worker is stopped with its history whole.
            Fault::Account => {
                self.bar(&request.route, &Pause::Account { route: request.route.clone(), message }, self.now);
                return Verdict::Retry;
            }
            Fault::Limited | Fault::Overloaded => 0,
            Fault::Unanswered => u32::from(is_suspect),
            Fault::Broken => BROKEN_STRIKES,
        };
        if member.strikes < STRIKES { Verdict::Retry } else { Verdict::GiveUp }
    }

    /// The owners of the requests that are in flight, or else of those that wait.
    pub(super) fn request_owners(&self, sent: bool) -> impl Iterator<Item = WorkerId> {
        let chosen = move |request: &&Request| if sent { request.is_sent() } else { request.is_waiting() };
        self.requests.values().filter(chosen).filter_map(|request| request.worker)
    }

    /// Whether the worker's request has brought nothing for a good part of `period`.
    pub(super) fn is_silent(&self, worker: WorkerId, period: Millis) -> bool {
        self.requests.values().filter(|request| request.worker == Some(worker)).any(|request| match request.state {
            State::Sent { at, stream } => {
                self.now.saturating_sub(stream.map_or(at, |it| it.heard)) >= (period / 4).clamp(2 * PULSE, 60_000)
            }
            _ => false,
        })
    }

    pub(super) fn withdraw_requests(&mut self, worker: WorkerId) {
        for (&id, request) in self.requests.iter_mut().filter(|(_, it)| it.worker == Some(worker) && it.is_waiting()) {
            request.state = State::Withdrawn;
            self.gates.entry(request.route.clone()).and_modify(|gate| gate.finish(self.now, id, Outcome::Dropped));
        }
    }

    /// A pause stops each worker at its next request, so that what is in flight is not wasted.
    pub(super) fn stop_barred_workers(&mut self) {
        let obstacle = |request: &Request| {
            let worker = request.worker.filter(|_| request.is_waiting())?;
            Some((worker, self.drive_of(worker)?.obstacle(Some(&request.route))?))
        };
        for (worker, status) in self.requests.values().filter_map(obstacle).collect::<Vec<_>>() {
            self.stop_short(worker, status);
        }
    }

    fn is_of_suspended(&self, request: &Request) -> bool {
        request.worker.and_then(|worker| self.workers.get(&worker)).is_some_and(|it| self.is_suspended(it.drive))
    }

    pub(super) fn hold_suspended_requests(&mut self) {
        let queued = self.requests.iter().filter(|(_, it)| it.state == State::Queued && self.is_of_suspended(it));
        for (id, route) in queued.map(|(id, request)| (*id, request.route.clone())).collect::<Vec<_>>() {
            self.requests.entry(id).and_modify(|request| request.state = State::Held);
            self.gates.entry(route).and_modify(|gate| gate.finish(self.now, id, Outcome::Dropped));
        }
    }

    pub(super) fn release_held_requests(&mut self) {
        let held = self.requests.iter().filter(|(_, request)| request.state == State::Held);
        for id in held.map(|(id, _)| *id).collect::<Vec<_>>() {
            if !self.requests.get(&id).is_some_and(|it| !self.is_of_suspended(it) && self.affords_request(it)) {
                continue;
            }
            let Some(request) = self.requests.get_mut(&id) else { continue };
            request.state = State::Queued;
            let lane = request.worker.and_then(|worker| Some(self.workers.get(&worker)?.drive));
            let step = self.members.get(&request.agent).map_or(0, |member| member.step);
            let (now, route, ticket) =
                (self.now, request.route.clone(), Ticket { id, lane, step, attempt: request.attempt });
            self.gate(&route).enqueue(now, ticket);
        }
    }

    pub(super) fn admit_requests(&mut self) {
        for gate in self.gates.values_mut() {
            while let Some(ticket) = gate.admit(self.now) {
                self.requests.entry(ticket).and_modify(|it| it.state = State::Sent { at: self.now, stream: None });
                self.effects.push(Effect::Admit { ticket });
            }
        }
    }

    /// Silence before the first token is no stall: a provider may keep a request in its queue for minutes.
    fn stall_time(&self, request: &Request) -> Option<Millis> {
        let State::Sent { stream: Some(stream), .. } = request.state else { return None };
        (request.worker.is_some() && !stream.is_cut).then_some(stream.heard + PULSE + self.settings.stall_timeout_ms.0)
    }

    pub(super) fn cut_stalled_requests(&mut self) {
        let stalled = self.requests.iter().filter(|(_, it)| self.stall_time(it).is_some_and(|at| at <= self.now));
        for ticket in stalled.map(|(id, _)| *id).collect::<Vec<_>>() {
            if let Some(State::Sent { stream: Some(stream), .. }) =
                self.requests.get_mut(&ticket).map(|it| &mut it.state)
            {
                stream.is_cut = true;
            }
            let message = format!("The response stalled for {} ms (stallTimeoutMs)", self.settings.stall_timeout_ms.0);
            self.effects.push(Effect::Cut { ticket, message });
        }
    }

    /// When each starved route runs out of time for each drive. A call that came later gets its own full wait.
    fn outage_times(&self) -> impl Iterator<Item = (&Route, Millis)> {
        let starved = self.gates.iter().filter_map(|(route, gate)| Some((route, gate.starved_since()?)));
        starved.flat_map(move |(route, since)| {
            let waiting = self.drives.values().filter(|drive| !drive.barred.contains_key(route));
            waiting.map(move |drive| (route, since.max(drive.opened) + self.settings.outage_timeout_ms.0))
        })
    }

    pub(super) fn detect_outages(&mut self) {
        let after = self.settings.outage_timeout_ms.0;
        let down = self.outage_times().filter(|(_, at)| *at <= self.now);
        for route in down.map(|(route, _)| route.clone()).collect::<Vec<_>>() {
            let message = self.health.get(&route).map(|health| health.last_failure.clone()).unwrap_or_default();
            self.bar(&route, &Pause::Outage { route: route.clone(), after, message }, self.now - after);
        }
    }

    pub(super) fn request_deadline(&self) -> Option<Millis> {
        let stalls = self.requests.values().filter_map(|request| self.stall_time(request));
        let gates = self.gates.values().filter_map(|gate| gate.deadline(self.now));
        stalls.chain(gates).chain(self.outage_times().map(|(_, at)| at)).filter(|&at| at > self.now).min()
    }
}
