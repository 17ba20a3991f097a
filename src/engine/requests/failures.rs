//! What follows from a failed request, and from a route that serves nothing.

use super::diagnosis::{Incident, Ruling, Sender};
use super::request::Attempt;
use super::{Request, Requests};
use crate::engine::context::Context;
use crate::engine::runs::Runs;
use crate::engine::workers::{Stop, Workers};
use crate::engine::{TicketId, Verdict};
use crate::gate::Outcome;
use crate::journal::{Cause, Pause, Status};
use crate::types::fault::{Failure, Hint};
use crate::types::model::Route;
use crate::types::{Millis, shorten};

/// After this many rejections a lead's request is left to DSH's own retries.
const LEAD_ATTEMPTS: u32 = 10;

impl Requests {
    pub(super) fn failed(
        &mut self,
        cx: &Context,
        runs: &mut Runs,
        workers: &Workers,
        (id, attempt): (TicketId, &Attempt),
        failure: &Failure,
    ) -> Verdict {
        let Request { owner, agent, route, .. } = &attempt.request;
        let began = attempt.stream.is_some();
        let fault = failure.fault(began);
        let too_long = failure.retry_after().filter(|wait| *wait > cx.settings.outage_timeout_ms.0);
        let was_rejected = attempt.worker().and_then(|it| workers.get(it)).is_some_and(|worker| worker.was_rejected());
        let sender = if owner.is_some() { Sender::Worker { agent, was_rejected } } else { Sender::Lead };
        let outcome = match attempt.is_recalled || too_long.is_some() {
            true => Outcome::Dropped,
            false => self.diagnosis.outcome(route, sender, failure, fault),
        };
        let gate = self.gates.of(route);
        gate.finish(cx.now, id, outcome);
        if owner.is_none() {
            let waits = matches!(outcome, Outcome::RateLimited { .. }) && self.is_crowded_out(&attempt.request);
            return if waits { Verdict::Retry } else { Verdict::LeaveToHost };
        }
        let incident = Incident {
            route,
            agent,
            failure,
            fault,
            began,
            attempt: attempt.request.attempt,
            sent: attempt.sent.unwrap_or(cx.now),
            now: cx.now,
            beside: attempt.ahead.max(gate.in_flight()),
            is_starved: gate.in_flight() == 0 || gate.starved_since().is_some(),
            was_rejected,
        };
        let ruling = match too_long.filter(|_| failure.hint() != Some(Hint::Request)) {
            _ if attempt.is_recalled => Ruling::Retry,
            Some(wait) => {
                let message = shorten(&failure.to_string(), 300);
                Ruling::Block(Pause::RetryAfter { route: route.clone(), until: cx.host_now + wait, message })
            }
            None => self.diagnosis.rule(&incident),
        };
        match ruling {
            Ruling::Retry => Verdict::Retry,
            Ruling::GiveUp => Verdict::GiveUp,
            Ruling::LeaveToHost => Verdict::LeaveToHost,
            // The retry is never sent: it finds the route blocked, and its worker is stopped with its history whole.
            Ruling::Block(pause) => {
                log::debug!("{pause}");
                runs.block(route, &pause, cx.now);
                Verdict::Retry
            }
        }
    }

    /// Whether our workers may be why a lead's request was turned away.
    fn is_crowded_out(&self, lead: &Request) -> bool {
        let mut ours = self.all.values().filter(|other| other.worker().is_some());
        lead.attempt < LEAD_ATTEMPTS && ours.any(|other| other.request.route == lead.route)
    }

    /// A request has had no token for `workerTimeoutMs`. That is no fault while the server works through older ones.
    pub(super) fn check_silence(&mut self, cx: &mut Context, runs: &mut Runs, workers: &mut Workers, id: TicketId) {
        let Some((attempt, sent)) = self.all.get(&id).and_then(|attempt| Some((attempt, attempt.sent?))) else {
            return;
        };
        let (route, timeout) = (&attempt.request.route, cx.settings.worker_timeout_ms.0);
        let older = self.all.values().filter(|other| other.request.route == *route && other.sent <= Some(sent));
        let heard = older.filter_map(|other| Some(other.stream?.heard)).chain(self.traffic.last_progress(route, sent));
        match (heard.max().map(|at| at + timeout).filter(|at| *at > cx.now), attempt.worker()) {
            (None, Some(worker)) => workers.stop(cx, runs, worker, Stop::Failed(Cause::Silent(timeout))),
            (later, _) => self.silences.set(id, later),
        }
    }

    /// When each route that serves nothing runs out of time for each run. A call that came later gets its own full wait.
    pub(super) fn outage_times<'a>(
        &'a self,
        cx: &Context,
        runs: &'a Runs,
    ) -> impl Iterator<Item = (&'a Route, Millis)> {
        let timeout = cx.settings.outage_timeout_ms.0;
        let down = self.gates.iter().filter_map(|(route, gate)| {
            let broken = self.diagnosis.broken_since(route).filter(|_| !gate.is_idle());
            let since = [gate.starved_since(), self.traffic.silent_since(route), broken].into_iter().flatten().min()?;
            Some((route, since))
        });
        down.flat_map(move |(route, since)| {
            let waiting = runs.iter().filter(|(_, run)| !run.is_blocked(route));
            waiting.map(move |(_, run)| (route, since.max(run.opened()) + timeout))
        })
    }

    /// Returns whether it blocked a route. Workers do not go on waiting for a first token there.
    pub(super) fn detect_outages(&self, cx: &mut Context, runs: &mut Runs, workers: &mut Workers) -> bool {
        let after = cx.settings.outage_timeout_ms.0;
        let down = self.outage_times(cx, runs).filter(|(_, at)| *at <= cx.now);
        let down: Vec<Route> = down.map(|(route, _)| route.clone()).collect();
        for route in &down {
            let message = self.diagnosis.last_failure(route).unwrap_or("it took requests, but sent no answer").into();
            let pause = Pause::Outage { route: route.clone(), after, message };
            runs.block(route, &pause, cx.now - after);
            let unanswered = self.all.values().filter(|it| it.request.route == *route && it.stream.is_none());
            for owner in unanswered.filter_map(|attempt| attempt.request.owner) {
                if runs.get(owner.run).is_some_and(|run| run.is_blocked(route)) {
                    workers.stop(cx, runs, owner.worker, Stop::Interrupted(Status::Paused(pause.clone())));
                }
            }
        }
        !down.is_empty()
    }
}
