//! The engine in a simulated world: what a test can do to it, and the clock.

pub mod files;
mod host;
mod requests;

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};
use swarm::engine::*;
use swarm::journal::{self, Run};
use swarm::plan::team::prepare_team;
use swarm::plan::{Call, HostLimits};
use swarm::types::Millis;
use swarm::types::fault::Failure;
use swarm::types::settings::Settings;

use crate::ledger::Ledger;
use crate::provider::{Provider, Spec};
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
    /// The tool calls between requests come round after this many, and each takes this long.
    pub cycle: Option<(u32, Millis)>,
    /// The form of every error that a limit, an outage, an empty account or a poisoned item causes.
    pub wording: Option<Failure>,
    /// Requests beyond this many wait in silence for their turn.
    pub slots: Option<usize>,
    /// The first token comes at any moment of a response, as from a model that thinks in silence.
    pub thinks: bool,
}

/// What DSH keeps of an agent through a crash.
#[derive(Default)]
pub struct Session {
    pub item: String,
    /// Each prompt that reached its history, after the id of its message.
    pub prompts: Vec<(String, String)>,
    /// Requests served for its present task.
    served: u32,
    is_answered: bool,
}

#[derive(Default)]
struct Agent {
    worker: WorkerId,
    handle: RunHandle,
    attempt: u32,
    ticket: Option<TicketId>,
    is_stopped: bool,
    is_role: bool,
    is_last_turn: bool,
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
    /// The time that the provider spent on requests, summed.
    pub work: Millis,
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
    pub files: files::Files,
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
    /// The accepted requests, oldest first. Those beyond the slots wait.
    line: VecDeque<TicketId>,
    verdict: Option<Verdict>,
    /// Open runs, with the agent that waits for each nested one.
    open_runs: BTreeMap<RunHandle, Option<String>>,
    is_cancelled: bool,
    pub top: RunHandle,
    /// The effects that concern a team, for its lead to act on.
    pub team_effects: Vec<Effect>,
}

impl World {
    pub fn new(settings: Value, behaviour: Behaviour, seed: u64) -> Self {
        let settings = support::settings(settings);
        Self {
            now: 0,
            ledger: Ledger::default(),
            tally: Tally::default(),
            files: files::Files::default(),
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
            line: VecDeque::new(),
            verdict: None,
            open_runs: BTreeMap::new(),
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
        let (mut call, journal) = (support::call(Value::Null), self.ledger.journal(RUN));
        call.limits = self.behaviour.host;
        self.ledger.open(self.top, RUN);
        let mut prepared = prepare_team("default", &call, journal::read(&journal).ok(), &self.settings).unwrap();
        prepared.run.attach(self.ledger.file(RUN));
        let effects = self.engine.open_team(self.now, self.top, call, prepared, lead);
        self.perform(effects);
    }

    pub fn call_team(&mut self, caller: &str, tool: &str, arguments: Value) -> TicketId {
        let (ticket, mut call) = (self.id(), support::call(arguments));
        (call.caller.session, call.caller.call_id, call.limits) =
            (caller.into(), ticket.to_string(), self.behaviour.host);
        self.tell(Event::TeamCalled {
            ticket,
            run: (caller == "lead").then_some(self.top),
            tool: tool.into(),
            call: call.into(),
        });
        ticket
    }

    pub fn cancel(&mut self) {
        self.is_cancelled = true;
        self.tell(Event::Controlled { run: self.top, control: Control::Cancel });
    }

    pub fn control(&mut self, control: Control) {
        self.tell(Event::Controlled { run: self.top, control });
    }

    pub fn unload(&mut self) {
        self.is_cancelled = true;
        self.tell(Event::Unloading {});
    }

    pub fn set_provider(&mut self, spec: Spec) {
        self.provider = Provider::new(spec, 0);
    }

    pub fn fail_disk(&mut self) {
        self.tell(Event::JournalFailed { run: self.top, message: "ENOSPC".into() });
    }

    pub fn crash(&mut self) {
        self.engine = Engine::new(self.settings.clone(), 2);
        self.tickets.values().filter(|it| it.is_accepted && !it.is_command).for_each(|_| self.provider.release());
        (self.agenda, self.agents, self.starting, self.tickets, self.open_runs, self.timer, self.line) =
            Default::default();
        self.files.is_locked = false;
        self.sessions.retain(|_, session| !session.prompts.is_empty() || self.rng.bool());
    }

    /// The process stands still, and so does the provider's traffic with it.
    pub fn freeze(&mut self, time: Millis) {
        self.now += time;
        self.agenda =
            std::mem::take(&mut self.agenda).into_iter().map(|((at, id), it)| ((at + time, id), it)).collect();
    }

    /// From now on nothing goes wrong.
    pub fn heal(&mut self) {
        self.behaviour = Behaviour { steps: self.behaviour.steps, request_ms: 100, ..Behaviour::default() };
        self.set_provider(Spec::default());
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
        assert!(!self.files.is_locked, "a closed run kept the lock on trials");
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
        let handle = self.id();
        (call.limits, call.new_run) = (self.behaviour.host, run.into());
        let journals: Vec<Vec<u8>> = vec![self.ledger.journal(run)];
        let Ok(mut prepared) = support::prepare(&call, &journals, &self.settings) else { return false };
        prepared.run.attach(self.ledger.file(run));
        let Ok(effects) = self.engine.open(self.now, handle, call, prepared) else { return false };
        self.ledger.open(handle, run);
        self.open_runs.insert(handle, parent);
        self.perform(effects);
        true
    }

    pub fn tell(&mut self, event: Event) {
        let effects = self.engine.handle(self.now, event);
        self.perform(effects);
    }
}
