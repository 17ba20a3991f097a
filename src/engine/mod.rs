//! The state machine behind every run in the process. An [`Event`] and the time go in; [`Effect`]s come out.
//!
//! Handling an event only records what happened. `settle` then derives what must follow from the state as a whole, so
//! no wake-up can be lost between two events.

mod activity;
mod answers;
mod budget;
mod calls;
mod commands;
mod controls;
mod drive;
mod family;
mod launch;
mod protocol;
mod requests;
mod starts;
mod teams;
mod worker;
mod worktrees;

use indexmap::IndexMap;

pub use activity::Activity;
pub use calls::{Preflight, require_consent};
pub use controls::Control;
pub use protocol::*;
pub use starts::starts_at_once;
pub use teams::{Addressed, LeadRecord, UserAnswer, addressed};

use crate::Millis;
use crate::gate::{Gate, Pacing};
use crate::journal::{Pause, Run, Status};
use crate::model::Route;
use crate::settings::Settings;
use commands::Commands;
use drive::Drive;
use family::Member;
use requests::{Health, Request};
use worker::Worker;

#[derive(Default)]
pub struct Engine {
    settings: Settings,
    cores: usize,
    now: Millis,
    timer: Option<Millis>,
    effects: Vec<Effect>,
    drives: IndexMap<DriveId, Drive>,
    /// In the order of their ids.
    workers: IndexMap<WorkerId, Worker>,
    last_worker: WorkerId,
    /// Every live agent that is a worker or descends from one.
    members: IndexMap<String, Member>,
    requests: IndexMap<TicketId, Request>,
    pacing: Pacing,
    gates: IndexMap<Route, Gate>,
    health: IndexMap<Route, Health>,
    commands: Commands,
}

impl Engine {
    pub fn new(settings: Settings, cores: usize) -> Self {
        Self { pacing: settings.pacing, settings, cores, ..Self::default() }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Takes effect with the next event. A new `pacing` waits until no run is live.
    pub fn configure(&mut self, settings: Settings) {
        self.settings = settings;
    }

    pub fn run(&self, drive: DriveId) -> Option<&Run> {
        self.drives.get(&drive).map(|drive| &drive.run)
    }

    /// Whether no work is under way. A team whose roles are all idle is none.
    pub fn is_idle(&self) -> bool {
        self.drives.values().all(|drive| drive.run.team.is_some() && drive.open_queues().next().is_none())
            && self.workers.is_empty()
            && self.requests.is_empty()
            && self.commands.is_empty()
    }

    pub fn handle(&mut self, now: Millis, event: Event) -> Vec<Effect> {
        let changes_nothing_due = self.changes_nothing_due(&event);
        if !changes_nothing_due {
            self.advance(now);
        }
        match event {
            Event::Timer {} => self.timer = None,
            Event::Controlled { drive, control } => self.control(drive, control),
            Event::JournalFailed { drive, message } => self.halt(drive, &Status::Paused(Pause::Storage(message))),
            Event::Unloading {} => self.unload(),
            Event::Inspected { worker, history } => self.inspected(worker, history),
            Event::WorkerCreated { worker, agent } => self.worker_created(worker, agent),
            Event::WorkerStarted { worker, agent, message } => self.worker_started(worker, agent, message),
            Event::StartFailed { worker, code, message } => self.start_failed(worker, code.as_deref(), message),
            Event::ToolCalled { worker, name, arguments } => self.tool_called(worker, name, &arguments),
            Event::WorkerHeard { worker } => _ = self.workers.entry(worker).and_modify(|it| it.has_heard = true),
            Event::Checked { worker, problem } => self.checked(worker, problem),
            Event::FileChanged { agent, path } => self.file_changed(&agent, &path),
            Event::Collected { drive, task, edits } => self.collected(drive, task, edits),
            Event::Merged { drive, task, conflicts, problem } => self.merged(drive, task, conflicts, problem),
            Event::WorkerSaid { worker, text } => self.worker_said(worker, text),
            Event::WorkerEnded { worker, end } => self.worker_ended(worker, end),
            Event::DescendantCreated { agent, parent } => self.descendant_created(agent, &parent),
            Event::AgentDisposed { agent } => self.agent_disposed(&agent),
            Event::RequestMade { ticket, agent, route, attempt, bytes } => {
                self.request_made(ticket, agent, route, attempt, bytes);
            }
            Event::RequestStreaming { ticket, chars } => self.request_streaming(now, ticket, chars),
            Event::RequestEnded { ticket, end, usage } => self.request_ended(ticket, end, usage),
            Event::CommandMade { ticket, agent } => self.command_made(ticket, &agent),
            Event::CommandEnded { ticket } => self.commands.remove(ticket),
            Event::TeamCalled { ticket, drive, tool, call } => self.team_called(ticket, drive, &tool, *call),
            Event::TeamCallStopped { drive, ticket } => self.abandon_waits(drive, Some(ticket)),
            Event::UserAnswered { drive, ticket, answer } => self.user_answered(drive, ticket, answer),
            Event::LeadStepped { drive, through } => self.lead_stepped(drive, through),
        }
        if changes_nothing_due { Vec::new() } else { self.settle() }
    }

    /// Most events are of this kind, above all while answers stream.
    fn changes_nothing_due(&self, event: &Event) -> bool {
        match event {
            Event::WorkerCreated { .. }
            | Event::WorkerHeard { .. }
            | Event::WorkerSaid { .. }
            | Event::ToolCalled { .. }
            | Event::AgentDisposed { .. } => true,
            Event::RequestStreaming { ticket, .. } => {
                self.requests.get(ticket).is_some_and(|it| it.is_streaming() && !self.is_metered(&it.agent))
            }
            _ => false,
        }
    }

    fn advance(&mut self, now: Millis) {
        let passed = now.saturating_sub(self.now);
        self.now += passed;
        self.charge_time(passed);
    }

    fn settle(&mut self) -> Vec<Effect> {
        self.expire_workers();
        self.cut_stalled_requests();
        self.enforce_budgets();
        self.stop_barred_workers();
        self.release_held_requests();
        self.admit_requests();
        // A gate knows whether it is starved only once it has had its turn.
        self.detect_outages();
        self.stop_barred_workers();
        self.admit_commands();
        self.synthesize();
        self.tend_worktrees();
        self.settle_teams();
        // A worker whose nested run closes takes back its slot before a new one can.
        self.close_drives();
        self.start_workers();
        self.set_clocks();
        self.set_timer();
        std::mem::take(&mut self.effects)
    }

    /// A timer that fires early costs one idle pass, so it is only ever moved forward, or cleared.
    fn set_timer(&mut self) {
        let deadlines = [self.worker_deadline(), self.request_deadline(), self.start_deadline()];
        let at = deadlines.into_iter().flatten().min();
        let is_sooner = at.zip(self.timer).is_none_or(|(at, timer)| at < timer);
        if at != self.timer && is_sooner {
            self.timer = at;
            self.effects.push(Effect::SetTimer { at });
        }
    }

    fn gate(&mut self, route: &Route) -> &mut Gate {
        let pacing = self.pacing;
        self.gates.entry(route.clone()).or_insert_with(|| Gate::new(pacing))
    }
}
