//! A simulated DSH. It carries out effects, feeds events back, and checks the rules that hold at every moment.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use swarm::Millis;
use swarm::batch::{Call, HostLimits};
use swarm::engine::*;
use swarm::fault::Failure;
use swarm::journal::{Edits, Run};
use swarm::model::{Route, Usage};
use swarm::settings::Settings;
use swarm::tools::CONTINUE_PROMPT;

use crate::ledger::Ledger;
use crate::provider::{self, Provider, Spec};
use crate::support;

pub const RUN: &str = "run-00000001";
pub const REQUEST_TOKENS: u64 = 1_000;

/// How workers and their requests behave. Chances are per request.
#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    pub provider: Spec,
    pub steps: u32,
    pub request_ms: Millis,
    pub host: HostLimits,
    pub breaks: f64,
    pub stalls: f64,
    pub rejections: f64,
    pub commands: f64,
    pub nests: f64,
    /// The chance that a start fails, or that a stopped worker never reports.
    pub host_faults: f64,
    /// Requests until the account is empty.
    pub balance: Option<u32>,
    /// Requests for this item always get a 500.
    pub poisoned: Option<&'static str>,
}

/// What DSH keeps of an agent through a crash.
#[derive(Default)]
pub struct Session {
    item: String,
    /// Each prompt that reached its history, after the id of its message.
    pub prompts: Vec<(String, String)>,
    /// Requests served for its present task.
    served: u32,
    is_answered: bool,
}

struct Agent {
    worker: WorkerId,
    drive: DriveId,
    attempt: u32,
    ticket: Option<TicketId>,
    is_stopped: bool,
    is_role: bool,
    unheard: Option<(String, String)>,
}

enum Step {
    Tell(Event),
    Create(Start),
    Request(String),
    FirstToken(TicketId),
    Finish(TicketId, Option<Failure>),
    CommandDone(TicketId),
    End(String, &'static str, Option<Failure>),
}

struct Pending {
    agent: String,
    is_command: bool,
    is_accepted: bool,
}

#[derive(Default)]
pub struct Tally {
    pub served: BTreeMap<String, u32>,
    pub refused: u32,
    pub tokens: u64,
    pub merges: Vec<usize>,
    /// The time of each accepted request, and how many were then in flight.
    pub widths: Vec<(Millis, u32)>,
}

pub struct World {
    pub now: Millis,
    pub behaviour: Behaviour,
    pub ledger: Ledger,
    pub tally: Tally,
    pub engine: Engine,
    settings: Settings,
    rng: fastrand::Rng,
    provider: Provider,
    agenda: BTreeMap<(Millis, u32), Step>,
    timer: Option<Millis>,
    serial: u32,
    pub sessions: BTreeMap<String, Session>,
    agents: BTreeMap<String, Agent>,
    starting: BTreeMap<WorkerId, bool>,
    tickets: BTreeMap<TicketId, Pending>,
    verdict: Option<Verdict>,
    /// Open drives, with the agent that waits for each nested one.
    drives: BTreeMap<DriveId, Option<String>>,
    is_cancelled: bool,
    pub top: DriveId,
    /// The effects that concern a team, for its lead to act on.
    pub team_effects: Vec<Effect>,
}

fn failure(code: &str, status: Option<u16>, retry_after: Option<Millis>) -> Failure {
    Failure {
        code: code.into(),
        message: code.into(),
        status,
        provider_retry_after_ms: retry_after.map(|ms| ms as f64),
    }
}

impl World {
    pub fn new(settings: Value, behaviour: Behaviour, seed: u64) -> Self {
        let settings = support::settings(settings);
        Self {
            now: 0,
            ledger: Ledger::default(),
            tally: Tally::default(),
            engine: Engine::new(settings.clone(), 2),
            settings,
            rng: fastrand::Rng::with_seed(seed),
            provider: Provider::new(behaviour.provider.clone(), seed),
            behaviour,
            agenda: BTreeMap::new(),
            timer: None,
            serial: 1,
            sessions: BTreeMap::new(),
            agents: BTreeMap::new(),
            starting: BTreeMap::new(),
            tickets: BTreeMap::new(),
            verdict: None,
            drives: BTreeMap::new(),
            is_cancelled: false,
            top: 0,
            team_effects: Vec::new(),
        }
    }

    pub fn run(&self) -> Run {
        self.ledger.run(RUN)
    }

    pub fn call(&mut self, tasks: usize, more: Value) {
        self.open_top(support::batch(support::names(tasks), more));
    }

    pub fn resume(&mut self) {
        self.open_top(json!({ "resume_run": RUN }));
    }

    pub fn open_team(&mut self, lead: LeadRecord) {
        (self.top, self.is_cancelled) = (self.id(), false);
        let (mut call, journal) =
            (support::call(Value::Null), self.ledger.journals.get(RUN).cloned().unwrap_or_default());
        call.limits = self.behaviour.host;
        self.ledger.open(self.top, RUN);
        let effects = self.engine.open_team(self.now, self.top, "default", call, &journal, lead).unwrap();
        self.perform(effects);
    }

    pub fn call_team(&mut self, caller: &str, tool: &str, arguments: Value) -> TicketId {
        let (ticket, mut call) = (self.id(), support::call(arguments));
        (call.caller.session, call.caller.call_id, call.limits) =
            (caller.into(), ticket.to_string(), self.behaviour.host);
        self.tell(Event::TeamCalled {
            ticket,
            drive: (caller == "lead").then_some(self.top),
            tool: tool.into(),
            call: call.into(),
        });
        ticket
    }

    pub fn cancel(&mut self) {
        self.is_cancelled = true;
        self.tell(Event::Controlled { drive: self.top, control: Control::Cancel });
    }

    pub fn control(&mut self, control: Control) {
        self.tell(Event::Controlled { drive: self.top, control });
    }

    pub fn unload(&mut self) {
        self.is_cancelled = true;
        self.tell(Event::Unloading {});
    }

    pub fn fail_disk(&mut self) {
        self.tell(Event::JournalFailed { drive: self.top, message: "ENOSPC".into() });
    }

    pub fn crash(&mut self) {
        self.engine = Engine::new(self.settings.clone(), 2);
        self.tickets.values().filter(|it| it.is_accepted && !it.is_command).for_each(|_| self.provider.release());
        (self.agenda, self.agents, self.starting, self.tickets, self.drives, self.timer) = Default::default();
        self.sessions.retain(|_, session| !session.prompts.is_empty() || self.rng.bool());
    }

    /// From now on nothing goes wrong.
    pub fn heal(&mut self) {
        self.behaviour = Behaviour { steps: self.behaviour.steps, request_ms: 100, ..Behaviour::default() };
        self.provider = Provider::new(Spec::default(), 0);
    }

    /// Runs until all is quiet, or until `limit`.
    pub fn run_until(&mut self, limit: Millis) {
        loop {
            let next = self.agenda.keys().next().map(|(at, _)| *at);
            let Some(at) = next.into_iter().chain(self.timer.filter(|_| !self.engine.is_idle())).min() else {
                let is_suspended = self.engine.run(self.top).is_some_and(|run| run.is_suspended);
                assert!(
                    self.engine.is_idle() || is_suspended || self.run().team.is_some(),
                    "an open run has neither a live worker nor a deadline"
                );
                self.now = if is_suspended { limit } else { self.now };
                return;
            };
            if at > limit {
                self.now = self.now.max(limit);
                return;
            }
            self.now = self.now.max(at);
            if next == Some(at) {
                let (_, step) = self.agenda.pop_first().unwrap();
                self.take(step);
            } else {
                self.timer = None;
                self.tell(Event::Timer {});
            }
        }
    }

    pub fn finish(&mut self) -> Run {
        self.run_until(self.now + 7 * 24 * 3_600_000);
        let run = self.run();
        assert!(self.engine.is_idle() || run.team.is_some(), "the engine kept something of a closed run");
        run
    }

    fn id(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    fn after(&mut self, delay: Millis, step: Step) {
        let id = self.id();
        self.agenda.insert((self.now + delay, id), step);
    }

    fn chance(&mut self, chance: f64) -> bool {
        self.rng.f64() < chance
    }

    fn open_top(&mut self, arguments: Value) {
        self.is_cancelled = false;
        self.top = self.serial + 1;
        assert!(self.open(support::call(arguments), RUN, None));
    }

    fn open(&mut self, mut call: Call, run: &str, parent: Option<String>) -> bool {
        let drive = self.id();
        (call.limits, call.new_run) = (self.behaviour.host, run.into());
        let journals: Vec<Vec<u8>> = self.ledger.journals.get(run).cloned().into_iter().collect();
        let Ok(effects) = self.engine.open(self.now, drive, call, &journals) else { return false };
        self.ledger.open(drive, run);
        self.drives.insert(drive, parent);
        self.perform(effects);
        true
    }

    pub fn tell(&mut self, event: Event) {
        let effects = self.engine.handle(self.now, event);
        self.perform(effects);
    }

    fn perform(&mut self, effects: Vec<Effect>) {
        let mut written = BTreeSet::new();
        for effect in effects {
            let is_start = matches!(effect, Effect::Start(_) | Effect::Admit { .. });
            assert!(!(is_start && self.is_cancelled), "{effect:?} came after the stop");
            match effect {
                Effect::Append { drive, line, .. } => {
                    self.ledger.append(drive, &line);
                    written.insert(drive);
                }
                Effect::Reply { drive } => {
                    if let Some(parent) = self.drives.remove(&drive).flatten() {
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
                    self.starting.insert(start.worker, false);
                    self.after(30, Step::Create(start));
                }
                Effect::Stop { worker } => self.stop(worker),
                Effect::Cancel { .. } => {}
                Effect::Admit { ticket } => self.admit(ticket),
                Effect::Cut { ticket, .. } => self.after(1, Step::Finish(ticket, Some(failure("TIMEOUT", None, None)))),
                Effect::Judge { verdict, .. } => self.verdict = Some(verdict),
                Effect::Check { worker, json, .. } => {
                    let problem = (!json.contains("fits")).then(|| "It does not fit.".into());
                    self.after(2, Step::Tell(Event::Checked { worker, problem }));
                }
                Effect::Collect { drive, task, key } => {
                    let edits = Edits { files: vec![key.clone()], branch: Some(key), ..Edits::default() };
                    self.after(40, Step::Tell(Event::Collected { drive, task, edits }));
                }
                Effect::Merge { drive, task, .. } => {
                    self.tally.merges.push(task);
                    self.after(40, Step::Tell(Event::Merged { drive, task, conflicts: Vec::new(), problem: None }));
                }
                Effect::Return { .. } | Effect::Ask { .. } | Effect::Wake { .. } | Effect::Busy { .. } => {
                    self.team_effects.push(effect)
                }
            }
        }
        written.into_iter().for_each(|drive| self.ledger.check_fold(&self.engine, drive));
        let working = self
            .agents
            .iter()
            .filter(|(name, it)| !it.is_stopped && !self.drives.values().flatten().any(|p| p == *name));
        assert!(working.count() <= self.settings.max_concurrent.count(), "too many live workers");
        let commands = self.tickets.values().filter(|it| it.is_command && it.is_accepted);
        assert!(commands.count() <= self.settings.command_slots(2), "too many commands");
    }

    fn stop(&mut self, worker: WorkerId) {
        self.starting.entry(worker).and_modify(|is_stopped| *is_stopped = true);
        let Some((name, agent)) = self.agents.iter_mut().find(|(_, agent)| agent.worker == worker) else { return };
        agent.is_stopped = true;
        let name = name.clone();
        if let Some((ticket, pending)) = agent.ticket.take().and_then(|ticket| self.tickets.remove_entry(&ticket)) {
            if pending.is_accepted && !pending.is_command {
                self.provider.release();
            }
            let ended = Event::RequestEnded { ticket, end: RequestEnd::Aborted, usage: None };
            self.after(0, Step::Tell(if pending.is_command { Event::CommandEnded { ticket } } else { ended }));
        }
        let delay = if self.chance(self.behaviour.host_faults) { 60_000 } else { 20 };
        self.after(delay, Step::End(name, "aborted", None));
    }

    fn admit(&mut self, ticket: TicketId) {
        let pending = self.tickets.get_mut(&ticket).unwrap();
        assert!(!pending.is_accepted, "a ticket was admitted twice");
        if pending.is_command {
            pending.is_accepted = true;
            return self.after(300, Step::CommandDone(ticket));
        }
        let is_poisoned = self.behaviour.poisoned == Some(&self.sessions[&pending.agent].item);
        let refusal = match self.behaviour.balance {
            Some(0) => failure("QUOTA", Some(402), None),
            _ if is_poisoned => failure("SERVER", Some(500), None),
            _ => match self.provider.arrive(self.now, REQUEST_TOKENS) {
                provider::Verdict::Refused { retry_after } => failure("RATE_LIMIT", Some(429), retry_after),
                provider::Verdict::Unavailable { retry_after } => failure("SERVER", Some(503), retry_after),
                provider::Verdict::Accepted => {
                    pending.is_accepted = true;
                    return self.serve(ticket);
                }
            },
        };
        self.tally.refused += 1;
        self.after(20, Step::Finish(ticket, Some(refusal)));
    }

    fn serve(&mut self, ticket: TicketId) {
        self.behaviour.balance = self.behaviour.balance.map(|left| left - 1);
        self.tally.widths.push((self.now, self.provider.in_flight()));
        let duration = self.behaviour.request_ms * self.rng.u64(80..=120) / 100;
        self.after(duration / 5, Step::FirstToken(ticket));
        if self.chance(self.behaviour.breaks) {
            self.after(duration / 2, Step::Finish(ticket, Some(failure("TRANSPORT", None, None))));
        } else if self.chance(self.behaviour.rejections) {
            self.after(duration / 2, Step::Finish(ticket, Some(failure("INVALID_REQUEST", Some(400), None))));
        } else if !self.chance(self.behaviour.stalls) {
            self.after(duration, Step::Finish(ticket, None));
        }
    }

    fn take(&mut self, step: Step) {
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
                let end = WorkerEnd { stop_reason: stop_reason.into(), partial: answer.clone(), answer, failure };
                self.tell(Event::AgentDisposed { agent: name });
                self.tell(Event::WorkerEnded { worker, end });
            }
        }
    }

    fn create(&mut self, Start { worker, drive, prompt, agent, role, .. }: Start) {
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
            Agent { worker, drive, attempt: 0, ticket: None, is_stopped: false, is_role: role.is_some(), unheard },
        );
        self.tell(Event::WorkerCreated { worker, agent: agent.clone() });
        self.tell(Event::WorkerStarted { worker, agent, message: Some(message) });
        self.after(10, next);
    }

    fn hear(&mut self, name: &str) {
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

    fn apply_for(&mut self, name: String, is_command: bool) {
        self.hear(&name);
        let ticket = self.id();
        let Some(agent) = self.agents.get_mut(&name).filter(|agent| !agent.is_stopped) else { return };
        agent.ticket = Some(ticket);
        let (attempt, route) = (agent.attempt, Route { provider: "home".into(), model: "flash".into() });
        self.tickets.insert(ticket, Pending { agent: name.clone(), is_command, is_accepted: false });
        self.tell(match is_command {
            true => Event::CommandMade { ticket, agent: name },
            false => Event::RequestMade { ticket, agent: name, route, attempt, bytes: 3_000 },
        });
    }

    fn finish_request(&mut self, ticket: TicketId, failure: Option<Failure>) {
        let Some(Pending { agent: name, is_accepted, .. }) = self.tickets.remove(&ticket) else { return };
        if is_accepted {
            self.provider.release();
        }
        let agent = self.agents.get_mut(&name).unwrap();
        agent.attempt = if failure.is_some() { agent.attempt + 1 } else { 0 };
        let (is_top, is_role) = (agent.drive == self.top, agent.is_role);
        if let Some(failure) = failure {
            self.tell(Event::RequestEnded { ticket, end: RequestEnd::Failed(failure.clone()), usage: None });
            let is_retried = self.verdict.take().unwrap() == Verdict::Retry;
            return self
                .after(1, if is_retried { Step::Request(name) } else { Step::End(name, "error", Some(failure)) });
        }
        let session = self.sessions.get_mut(&name).unwrap();
        session.served += 1;
        session.is_answered = session.served >= self.behaviour.steps;
        let is_answered = session.is_answered;
        *self.tally.served.entry(session.item.clone()).or_default() += 1;
        self.tally.tokens += REQUEST_TOKENS;
        let usage = Some(Usage { input: REQUEST_TOKENS - 100, cached: 0, output: 100 });
        self.tell(Event::RequestEnded { ticket, end: RequestEnd::Served, usage });
        if is_role && self.chance(0.4) {
            let to = ["a", "b", "c", "orchestrator"][self.rng.usize(..4)];
            let arguments = json!({ "to": to, "content": format!("letter-{}.", self.id()) });
            self.call_team(&name, "swarm_send_to", arguments);
        }
        if is_answered {
            self.after(10, Step::End(name, "completed", None));
        } else if self.chance(self.behaviour.commands) {
            self.apply_for(name, true);
        } else if !(self.chance(self.behaviour.nests) && self.nest(&name, is_top)) {
            self.after(5, Step::Request(name));
        }
    }

    fn nest(&mut self, agent: &str, is_top: bool) -> bool {
        let run = format!("run-{:08x}", self.id());
        let mut call = support::call(support::batch(json!([format!("{run}-a"), format!("{run}-b")]), json!({})));
        (call.caller.session, call.caller.depth) = (agent.into(), if is_top { 1 } else { 2 });
        self.open(call, &run, Some(agent.into()))
    }
}
