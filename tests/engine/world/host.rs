//! The simulated DSH. It carries out effects, feeds events back, and checks the rules that hold at every moment.

use std::collections::BTreeSet;

use serde_json::json;
use swarm::engine::*;
use swarm::text::prompts::CONTINUE_PROMPT;

use super::requests::{failure, request_ended};
use super::{Agent, Pending, Step, World};
use crate::support;

impl World {
    pub(super) fn perform(&mut self, effects: Vec<Effect>) {
        let mut written = BTreeSet::new();
        for effect in effects {
            let is_start = matches!(effect, Effect::Start(_) | Effect::Request { .. } | Effect::Admit { .. });
            assert!(!(is_start && self.is_cancelled), "{effect:?} came after the stop");
            match effect {
                Effect::Append { run: handle, line, .. } => {
                    self.ledger.append(handle, &line);
                    written.insert(handle);
                }
                Effect::Closed { run: handle } => {
                    if let Some(parent) = self.open_runs.remove(&handle).flatten() {
                        self.after(1, Step::Request(parent));
                    }
                }
                Effect::SetTimer { at } => {
                    assert!(at.is_none_or(|at| at > self.now), "a deadline in the past would spin");
                    self.timer = at;
                }
                Effect::Inspect { worker, agent, message } => {
                    let history = match self.sessions.get(&agent) {
                        None => History::Gone,
                        Some(session) if !session.prompts.iter().any(|(id, _)| Some(id) == message.as_ref()) => {
                            History::WithoutTask
                        }
                        Some(session) if session.is_answered => History::Answered(format!("Done {}", session.item)),
                        Some(_) => History::Unfinished,
                    };
                    self.after(5, Step::Tell(Event::Inspected { worker, history }));
                }
                Effect::Start(start) => {
                    self.require_needs(&start);
                    self.starting.insert(start.worker, false);
                    self.after(30, Step::Create(start));
                }
                Effect::Request { worker, agent, turns, .. } => self.ask_directly(worker, agent, turns),
                Effect::CheckRows { worker, answers, .. } => {
                    let fits = answers.iter().map(|json| json.contains("fits")).collect();
                    self.after(2, Step::Tell(Event::RowsChecked { worker, fits }));
                }
                Effect::Stop { worker } => self.stop(worker),
                Effect::Cancel { .. } => {}
                Effect::Admit { ticket, last_turn } => self.admit(ticket, last_turn.is_some()),
                Effect::Cut { ticket, .. } => self.after(1, Step::Finish(ticket, Some(failure("TIMEOUT", None, None)))),
                Effect::Judge { verdict, .. } => self.verdict = Some(verdict),
                Effect::Check { worker, json, .. } => {
                    let problem = (!json.contains("fits")).then(|| "It does not fit.".into());
                    self.after(2, Step::Tell(Event::Checked { worker, problem }));
                }
                Effect::Collect { .. }
                | Effect::Merge { .. }
                | Effect::Verify { .. }
                | Effect::Try { .. }
                | Effect::StopTrial { .. }
                | Effect::Unlock { .. }
                | Effect::Rebase { .. } => self.edit(effect),
                Effect::Return { .. } | Effect::Ask { .. } | Effect::Wake { .. } | Effect::Busy { .. } => {
                    self.team_effects.push(effect)
                }
            }
        }
        written.into_iter().for_each(|handle| self.ledger.check_fold(&self.engine, handle));
        let working = self
            .agents
            .iter()
            .filter(|(name, it)| !it.is_stopped && !self.open_runs.values().flatten().any(|p| p == *name));
        assert!(working.count() <= self.settings.live_limit(false), "too many live workers");
        let commands = self.tickets.values().filter(|it| it.is_command && it.is_accepted);
        assert!(commands.count() <= self.settings.command_slots(2), "too many commands");
    }

    /// It is simulated as an agent that needs no start.
    fn ask_directly(&mut self, worker: WorkerId, agent: String, mut turns: Vec<String>) {
        self.sessions.entry(agent.clone()).or_default();
        let unheard = turns.pop().map(|prompt| (agent.clone(), prompt));
        self.agents.insert(agent.clone(), Agent { worker, handle: self.top, unheard, ..Agent::default() });
        self.after(1, Step::Request(agent));
    }

    fn stop(&mut self, worker: WorkerId) {
        self.starting.entry(worker).and_modify(|is_stopped| *is_stopped = true);
        let Some((name, agent)) = self.agents.iter_mut().find(|(_, agent)| agent.worker == worker) else { return };
        agent.is_stopped = true;
        let name = name.clone();
        if let Some((ticket, pending)) = agent.ticket.take().and_then(|ticket| self.tickets.remove_entry(&ticket)) {
            if pending.is_accepted && !pending.is_command {
                self.release(ticket);
            }
            let ended = request_ended(ticket, RequestEnd::Aborted, None);
            self.after(0, Step::Tell(if pending.is_command { Event::CommandEnded { ticket } } else { ended }));
        }
        let delay = if self.chance(self.behaviour.host_faults) { 60_000 } else { 20 };
        self.after(delay, Step::End(name, "aborted", None));
    }

    pub(super) fn take(&mut self, step: Step) {
        match step {
            Step::Tell(event) => self.tell(event),
            Step::Create(start) => self.create(start),
            Step::Request(agent) => self.apply_for(agent, false),
            Step::FirstToken(ticket) => self.tell(Event::RequestStreaming { ticket, chars: 3 }),
            Step::Finish(ticket, failure) => self.finish_request(ticket, failure),
            Step::CommandDone(ticket) => {
                let Some(Pending { agent, .. }) = self.tickets.remove(&ticket) else { return };
                self.tell(Event::CommandEnded { ticket });
                self.after(1, Step::Request(agent));
            }
            Step::End(name, stop_reason, failure) => {
                let Some(Agent { worker, .. }) = self.agents.remove(&name) else { return };
                let answer = if stop_reason == "completed" {
                    format!("Done {}", self.sessions[&name].item)
                } else {
                    String::new()
                };
                let end = WorkerEnd {
                    stop_reason: stop_reason.into(),
                    partial: answer.clone(),
                    answer,
                    failure,
                    was_steered: false,
                };
                self.tell(Event::AgentDisposed { agent: name });
                self.tell(Event::WorkerEnded { worker, end });
            }
        }
    }

    fn create(&mut self, Start { worker, run: handle, prompt, agent, role, .. }: Start) {
        let is_stopped = self.starting.remove(&worker).unwrap();
        let code = match &agent {
            _ if is_stopped || self.chance(self.behaviour.host_faults) => Some("ERROR"),
            _ if self.behaviour.host.children.is_some_and(|slots| self.agents.len() >= slots) => {
                Some("ACTIVATION_LIMIT_REACHED")
            }
            Some(agent) if !self.sessions.contains_key(agent) => Some("NOT_RESUMABLE"),
            _ => None,
        };
        if let Some(code) = code {
            return self.tell(Event::StartFailed { worker, code: Some(code.into()), message: code.into() });
        }
        let agent = agent.unwrap_or_else(|| format!("agent-{}", self.id()));
        let message = format!("message-{}", self.id());
        self.sessions.entry(agent.clone()).or_default();
        let next =
            if prompt.is_some() { Step::Request(agent.clone()) } else { Step::End(agent.clone(), "aborted", None) };
        let unheard = prompt.map(|prompt| (message.clone(), prompt));
        self.agents.insert(
            agent.clone(),
            Agent {
                worker,
                handle,
                attempt: 0,
                ticket: None,
                is_stopped: false,
                is_role: role.is_some(),
                is_last_turn: false,
                unheard,
            },
        );
        self.tell(Event::WorkerCreated { worker, agent: agent.clone() });
        self.tell(Event::WorkerStarted { worker, agent, message: Some(message) });
        self.after(10, next);
    }

    pub(super) fn hear(&mut self, name: &str) {
        let Some(agent) = self.agents.get_mut(name).filter(|agent| !agent.is_stopped) else { return };
        let Some((message, prompt)) = agent.unheard.take() else { return };
        let (worker, session) = (agent.worker, self.sessions.get_mut(name).unwrap());
        if prompt == CONTINUE_PROMPT {
            assert!(!session.prompts.is_empty(), "a worker without history got no task");
        } else {
            session.served = 0;
            session.item = prompt.rsplit_once("Do ").map_or(message.as_str(), |(_, item)| item).into();
        }
        session.is_answered = false;
        session.prompts.push((message, prompt));
        self.tell(Event::WorkerHeard { worker });
    }

    pub(super) fn nest(&mut self, agent: &str, is_top: bool) -> bool {
        let run = format!("run-{:08x}", self.id());
        let mut call = support::call(support::batch(json!([format!("{run}-a"), format!("{run}-b")]), json!({})));
        (call.caller.session, call.caller.depth) = (agent.into(), if is_top { 1 } else { 2 });
        self.open(call, &run, Some(agent.into()))
    }
}
