//! Which requests go out now, and which never will.

use super::Requests;
use super::request::Attempt;
use crate::engine::context::Context;
use crate::engine::runs::Runs;
use crate::engine::workers::{Stop, Workers};
use crate::engine::{Effect, RunHandle, TicketId};
use crate::gate::{Outcome, Ticket};
use crate::journal::{Pause, Status};
use crate::text::prompts::last_turn_prompt;
use crate::types::Millis;

impl Requests {
    pub fn poll(&mut self, cx: &mut Context, runs: &mut Runs, workers: &mut Workers) {
        self.end_silences(cx, runs, workers);
        self.enforce_budgets(cx, runs, workers);
        self.stop_blocked_workers(cx, runs, workers);
        self.release_held(cx, runs);
        self.admit(cx);
        self.make_way_for_leads(cx);
        // A gate knows whether it is starved only once it has had its turn.
        if self.detect_outages(cx, runs, workers) {
            self.stop_blocked_workers(cx, runs, workers);
        }
        self.gates.log_changes(cx.now);
    }

    pub fn deadline(&self, cx: &Context, runs: &Runs) -> Option<Millis> {
        let gates = self.gates.iter().filter_map(|(_, gate)| gate.deadline(cx.now));
        let outages = self.outage_times(cx, runs).map(|(_, at)| at).filter(|&at| at > cx.now);
        gates.chain(outages).chain(self.silences.next()).chain(self.warmups.deadline(cx.now)).min()
    }

    /// Takes the requests of suspended runs back from the gates.
    pub fn hold_suspended(&mut self, cx: &Context, runs: &Runs) {
        for (&id, attempt) in self.all.iter().filter(|(_, attempt)| attempt.sent.is_none()) {
            if attempt.run().is_some_and(|run| runs.is_suspended(run)) && self.held.insert(id) {
                self.gates.of(&attempt.request.route).finish(cx.now, id, Outcome::Dropped);
            }
        }
    }

    fn end_silences(&mut self, cx: &mut Context, runs: &mut Runs, workers: &mut Workers) {
        while let Some(ticket) = self.silences.pop_due(cx.now) {
            if self.is_streaming(ticket) {
                let message =
                    format!("The response stalled for {} ms (stallTimeoutMs)", cx.settings.stall_timeout_ms.0);
                cx.emit(Effect::Cut { ticket, message });
            } else {
                self.check_silence(cx, runs, workers, ticket);
            }
        }
    }

    /// Before we know that a server queues, many requests of ours can pile up there. A lead does not wait behind those.
    fn make_way_for_leads(&mut self, cx: &mut Context) {
        for lead in &self.leads {
            let gate = self.all.get(lead).and_then(|attempt| self.gates.get(&attempt.request.route));
            for ticket in gate.map(|gate| gate.excess_before(*lead)).unwrap_or_default() {
                if self.all.get_mut(&ticket).is_some_and(|it| !std::mem::replace(&mut it.is_recalled, true)) {
                    cx.emit(Effect::Cut { ticket, message: "The request made way for the lead's".into() });
                }
            }
        }
    }

    /// The requests that hold a reservation in this run's budget.
    fn reserving<'a>(&'a self, runs: &'a Runs, id: RunHandle) -> impl Iterator<Item = &'a Attempt> {
        let draws_on = move |own| runs.get(own).is_some_and(|own| own.place().lineage.contains(&id));
        let released = self.all.iter().filter(|(ticket, _)| !self.held.contains(*ticket));
        released.map(|(_, attempt)| attempt).filter(move |attempt| attempt.run().is_some_and(draws_on))
    }

    fn enforce_budgets(&mut self, cx: &mut Context, runs: &mut Runs, workers: &mut Workers) {
        let (mut spent, mut runaways) = (Vec::new(), Vec::new());
        for (id, budget) in runs.iter().filter_map(|(id, run)| Some((id, run.budget()?))) {
            let status = Status::Paused(Pause::Budget(budget.limit()));
            if budget.is_overrun(self.reserving(runs, id).map(Attempt::size)) {
                let mut sent: Vec<&Attempt> = self.reserving(runs, id).filter(|it| it.sent.is_some()).collect();
                // The oldest goes on, so that the run always gets somewhere.
                let oldest = sent.iter().enumerate().min_by_key(|(_, it)| (it.sent, it.worker())).map(|(at, _)| at);
                oldest.map(|at| sent.swap_remove(at));
                runaways.extend(sent.iter().filter_map(|attempt| Some((attempt.worker()?, status.clone()))));
            }
            if budget.is_spent() {
                spent.push((id, status));
            }
        }
        for (run, status) in spent {
            runs.stop(cx, run, &status);
        }
        for (worker, status) in runaways {
            workers.stop(cx, runs, worker, Stop::Interrupted(status));
            self.withdraw(cx, worker);
        }
    }

    /// A pause stops each worker at its next request, so that what is in flight is not wasted.
    fn stop_blocked_workers(&mut self, cx: &mut Context, runs: &mut Runs, workers: &mut Workers) {
        if !runs.is_any_stopped() {
            return;
        }
        let blocked = |attempt: &Attempt| {
            let owner = attempt.request.owner.filter(|_| attempt.sent.is_none())?;
            Some((owner.worker, runs.get(owner.run)?.stop_reason(Some(&attempt.request.route))?))
        };
        for (worker, status) in self.all.values().filter_map(blocked).collect::<Vec<_>>() {
            workers.stop(cx, runs, worker, Stop::Interrupted(status));
            self.withdraw(cx, worker);
        }
    }

    fn release_held(&mut self, cx: &Context, runs: &Runs) {
        for id in self.held.iter().copied().collect::<Vec<TicketId>>() {
            let Some((attempt, run)) = self.all.get(&id).and_then(|attempt| Some((attempt, attempt.run()?))) else {
                impossible!("request {id} is held, but belongs to no run");
                continue;
            };
            let mut budgets = runs.budgets(run);
            let reserved = |run| self.reserving(runs, run).map(Attempt::size);
            if runs.is_suspended(run) || !budgets.all(|(run, it)| it.affords_request(attempt.size(), reserved(run))) {
                continue;
            }
            let request = &attempt.request;
            let (route, step) = (&request.route, self.diagnosis.step(&request.agent));
            if step == 0 && !self.warmups.release(cx.now, run, route, id) {
                continue;
            }
            let ticket = Ticket { id, lane: Some(run), step, attempt: request.attempt };
            self.gates.of(route).enqueue_for(cx.now, ticket, self.diagnosis.not_before(&request.agent));
            self.held.shift_remove(&id);
        }
    }

    fn admit(&mut self, cx: &mut Context) {
        for gate in self.gates.iter_mut() {
            while let Some(ticket) = gate.admit(cx.now) {
                let Some(attempt) = self.all.get_mut(&ticket) else {
                    impossible!("request {ticket} was admitted after it had ended");
                    continue;
                };
                (attempt.sent, attempt.ahead) = (Some(cx.now), gate.in_flight() - 1);
                cx.emit(Effect::Admit { ticket, last_turn: attempt.request.last_turn.as_ref().map(last_turn_prompt) });
                if attempt.worker().is_some() {
                    self.traffic.sent(&attempt.request.route, cx.now);
                    self.silences.set(ticket, Some(cx.now + cx.settings.worker_timeout_ms.0));
                }
            }
        }
    }
}
