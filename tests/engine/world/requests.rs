//! An agent's requests and commands, from the engine's admission to the provider's answer.

use serde_json::json;
use swarm::engine::*;
use swarm::types::Millis;
use swarm::types::fault::Failure;
use swarm::types::model::{Route, Usage};

use super::{Pending, REQUEST_TOKENS, Step, World};
use crate::provider;

pub(super) fn failure(code: &str, status: Option<u16>, retry_after: Option<Millis>) -> Failure {
    Failure {
        code: code.into(),
        message: code.into(),
        status,
        provider_retry_after_ms: retry_after.map(|ms| ms as f64),
    }
}

pub(super) fn request_ended(ticket: TicketId, end: RequestEnd, usage: Option<Usage>) -> Event {
    Event::RequestEnded { ticket, response: Response { end, usage, tool_calls: 0 } }
}

impl World {
    pub(super) fn apply_for(&mut self, name: String, is_command: bool) {
        self.hear(&name);
        let ticket = self.id();
        let Some(agent) = self.agents.get_mut(&name).filter(|agent| !agent.is_stopped) else { return };
        agent.ticket = Some(ticket);
        let (attempt, route) = (agent.attempt, Route { provider: "home".into(), model: "flash".into() });
        self.tickets.insert(ticket, Pending { agent: name.clone(), is_command, is_accepted: false });
        self.tell(match is_command {
            true => Event::CommandMade { ticket, agent: name },
            false => Event::RequestMade {
                ticket,
                request: RequestStart { agent: name, route, attempt, bytes: 3_000, is_auxiliary: false },
            },
        });
    }

    pub(super) fn admit(&mut self, ticket: TicketId, is_last_turn: bool) {
        let pending = self.tickets.get_mut(&ticket).unwrap();
        assert!(!pending.is_accepted, "a ticket was admitted twice");
        if pending.is_command {
            pending.is_accepted = true;
            return self.after(300, Step::CommandDone(ticket));
        }
        self.agents.get_mut(&pending.agent).unwrap().is_last_turn = is_last_turn;
        let is_poisoned =
            self.behaviour.poisoned.is_some_and(|item| self.sessions[&pending.agent].item.ends_with(item));
        let refusal = match self.behaviour.balance {
            Some(0) => failure("QUOTA", Some(402), None),
            _ if is_poisoned => failure("SERVER", Some(500), None),
            _ => match self.provider.arrive(self.now, REQUEST_TOKENS) {
                provider::Verdict::Refused { retry_after } => failure("RATE_LIMIT", Some(429), retry_after),
                provider::Verdict::Unavailable { retry_after } => failure("SERVER", Some(503), retry_after),
                provider::Verdict::Accepted => {
                    pending.is_accepted = true;
                    return self.accept(ticket);
                }
            },
        };
        self.tally.refused += 1;
        let wording = self.behaviour.wording.clone().filter(|_| is_poisoned || self.behaviour.poisoned.is_none());
        self.after(20, Step::Finish(ticket, Some(wording.unwrap_or(refusal))));
    }

    fn accept(&mut self, ticket: TicketId) {
        self.behaviour.balance = self.behaviour.balance.map(|left| left - 1);
        self.tally.widths.push((self.now, self.provider.in_flight()));
        self.line.push_back(ticket);
        if self.behaviour.slots.is_none_or(|slots| self.line.len() <= slots) {
            self.serve(ticket);
        }
    }

    /// An accepted request ends.
    pub(super) fn release(&mut self, ticket: TicketId) {
        self.provider.release();
        let place = self.line.iter().position(|other| *other == ticket).unwrap();
        self.line.remove(place);
        if let Some(next) =
            self.behaviour.slots.filter(|slots| place < *slots).and_then(|slots| self.line.get(slots - 1))
        {
            self.serve(*next);
        }
    }

    fn serve(&mut self, ticket: TicketId) {
        let duration = self.behaviour.request_ms * self.rng.u64(80..=120) / 100;
        self.tally.work += duration;
        let silence = if self.behaviour.thinks { self.rng.u64(duration / 20..duration) } else { duration / 5 };
        self.after(silence, Step::FirstToken(ticket));
        if self.chance(self.behaviour.breaks) {
            self.after(duration / 2, Step::Finish(ticket, Some(failure("TRANSPORT", None, None))));
        } else if self.chance(self.behaviour.rejections) {
            self.after(duration / 2, Step::Finish(ticket, Some(failure("INVALID_REQUEST", Some(400), None))));
        } else if !self.chance(self.behaviour.stalls) {
            self.after(duration, Step::Finish(ticket, None));
        }
    }

    pub(super) fn finish_request(&mut self, ticket: TicketId, failure: Option<Failure>) {
        let Some(Pending { agent: name, is_accepted, .. }) = self.tickets.remove(&ticket) else { return };
        if is_accepted {
            self.release(ticket);
        }
        let agent = self.agents.get_mut(&name).unwrap();
        agent.attempt = if failure.is_some() { agent.attempt + 1 } else { 0 };
        let (is_top, is_role, is_last_turn) = (agent.handle == self.top, agent.is_role, agent.is_last_turn);
        if let Some(failure) = failure {
            self.tell(request_ended(ticket, RequestEnd::Failed(failure.clone()), None));
            let is_retried = self.verdict.take().unwrap() == Verdict::Retry;
            return self
                .after(1, if is_retried { Step::Request(name) } else { Step::End(name, "error", Some(failure)) });
        }
        let session = self.sessions.get_mut(&name).unwrap();
        session.served += 1;
        session.is_answered = session.served >= self.behaviour.steps || is_last_turn;
        let is_answered = session.is_answered;
        *self.tally.served.entry(session.item.clone()).or_default() += 1;
        self.tally.tokens += REQUEST_TOKENS;
        let usage = Some(Usage { input: REQUEST_TOKENS - 100, output: 100, ..Usage::default() });
        self.tell(request_ended(ticket, RequestEnd::Served, usage));
        if is_role && self.chance(0.4) {
            let to = ["a", "b", "c", "orchestrator"][self.rng.usize(..4)];
            let arguments = json!({ "to": to, "content": format!("letter-{}.", self.id()) });
            self.call_team(&name, "swarm_send_to", arguments);
        }
        if is_answered {
            self.after(10, Step::End(name, "completed", None));
        } else if let Some((length, time)) = self.behaviour.cycle {
            let arguments =
                json!({ "command": self.sessions[&name].served % length, "description": self.id() }).to_string();
            self.tell(Event::ToolCalled { agent: name.clone(), name: "bash".into(), arguments });
            self.after(time, Step::Tell(Event::ToolReturned { agent: name.clone(), result: "The same".into() }));
            self.after(time + 1, Step::Request(name));
        } else if self.chance(self.behaviour.commands) {
            self.apply_for(name, true);
        } else if !(self.chance(self.behaviour.nests) && self.nest(&name, is_top)) {
            self.after(5, Step::Request(name));
        }
    }
}
