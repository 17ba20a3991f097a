//! The state machine behind every run in the process. An [`Event`] and the time go in, and [`Effect`]s come out.
//!
//! Each part keeps its own state and has its own deadline. A part calls only those that it is handed, and reaches the
//! rest through a `Signal`. The [`Engine`] routes events and signals, and polls the parts in order after each event.

mod activity;
mod agents;
mod clock;
mod commands;
mod context;
mod deadlines;
mod edits;
mod history;
mod limits;
mod protocol;
mod queries;
mod requests;
mod routing;
mod runaways;
mod runs;
mod scheduler;
mod teams;
mod workers;

pub use activity::Activity;
pub use history::{History, LogEntry};
pub use protocol::*;
pub use scheduler::starts_at_once;
pub use teams::{Addressed, LeadRecord, addressed};

use crate::journal::Run;
use crate::plan::{Call, CallError, Prepared};
use crate::types::Millis;
use crate::types::settings::Settings;
use agents::Agents;
use clock::Clock;
use commands::Commands;
use context::Context;
use edits::Edits;
use requests::Requests;
use runaways::Runaways;
use runs::{Parent, Runs};
use scheduler::Scheduler;
use teams::Teams;
use workers::Workers;

#[derive(Default)]
pub struct Engine {
    cx: Context,
    clock: Clock,
    runs: Runs,
    workers: Workers,
    agents: Agents,
    runaways: Runaways,
    requests: Requests,
    commands: Commands,
    edits: Edits,
    teams: Teams,
    scheduler: Scheduler,
}

impl Engine {
    pub fn new(settings: Settings, cores: usize) -> Self {
        Self { cx: Context::new(settings), commands: Commands::new(cores), ..Self::default() }
    }

    /// Takes effect with the next event. A new `pacing` waits until no run is live.
    pub fn configure(&mut self, settings: Settings) {
        self.cx.settings = settings;
        self.workers.reschedule(&self.cx);
    }

    pub fn handle(&mut self, now: Millis, event: Event) -> Vec<Effect> {
        self.advance(now);
        let is_news = self.is_news(&event);
        self.route(event);
        if is_news { self.settle() } else { self.cx.take_effects() }
    }

    pub fn open(
        &mut self,
        now: Millis,
        id: RunHandle,
        call: Call,
        prepared: Prepared,
    ) -> Result<Vec<Effect>, CallError> {
        self.check_call(&call, &prepared)?;
        self.open_run(now, id, call, prepared);
        Ok(self.settle())
    }

    pub fn open_team(
        &mut self,
        now: Millis,
        id: RunHandle,
        call: Call,
        prepared: Prepared,
        lead: LeadRecord,
    ) -> Vec<Effect> {
        let lead = (!prepared.is_new).then_some(lead);
        self.open_run(now, id, call, prepared);
        self.teams.open(&mut self.cx, &mut self.runs, id, lead);
        self.settle()
    }

    /// The fold of a run that has just closed, so that its report needs no other.
    pub fn take_closed(&mut self, id: RunHandle) -> Option<Run> {
        self.runs.take_closed(id)
    }

    fn advance(&mut self, now: Millis) {
        self.clock.advance(&mut self.cx, now);
        self.runs.mark_written();
    }

    fn open_run(&mut self, now: Millis, id: RunHandle, call: Call, prepared: Prepared) {
        self.advance(now);
        if self.is_idle() {
            self.requests.set_pacing(self.cx.settings.pacing);
        }
        let caller = self.agents.worker_of(&call.caller.session);
        let parent = caller.map(|worker| Parent { worker, run: self.workers.active(worker).map(|it| it.run) });
        if parent.is_none() {
            self.requests.start_over();
        }
        self.edits.open(id, &prepared.run);
        self.runs.open(&mut self.cx, id, call, prepared, parent);
    }

    /// Whether an event can make anything due. Most cannot, above all while answers stream.
    fn is_news(&self, event: &Event) -> bool {
        match event {
            Event::WorkerCreated { .. }
            | Event::WorkerHeard { .. }
            | Event::WorkerSaid { .. }
            | Event::ToolCalled { .. }
            | Event::ToolReturned { .. }
            | Event::AgentDisposed { .. } => false,
            Event::RequestStreaming { ticket, .. } => {
                let is_metered = self.requests.get(*ticket).is_some_and(|request| self.is_metered(&request.agent));
                is_metered || !self.requests.is_streaming(*ticket)
            }
            _ => true,
        }
    }

    /// Lets each part act on the state as it now stands, so that no wake-up is lost between two events. A part comes
    /// after those that can give it work.
    fn settle(&mut self) -> Vec<Effect> {
        let polls: [fn(&mut Self); 8] = [
            |Self { cx, runs, workers, requests, .. }| {
                let (now, timeout) = (cx.now, cx.settings.worker_timeout_ms.0);
                workers.poll(cx, runs, |worker| requests.is_silent(worker, now, timeout));
            },
            |Self { cx, runs, workers, requests, .. }| requests.poll(cx, runs, workers),
            |Self { cx, commands, .. }| commands.poll(cx),
            |Self { cx, runs, workers, edits, .. }| edits.poll(cx, runs, workers),
            |Self { cx, runs, edits, .. }| runs.poll(cx, |run| edits.is_finished(run)),
            |Self { cx, runs, workers, teams, .. }| teams.poll(cx, runs, workers),
            // A worker whose nested run closes takes back its slot before a new one can.
            Self::close_runs,
            |Self { cx, runs, workers, requests, scheduler, .. }| scheduler.poll(cx, runs, workers, requests),
        ];
        self.route_signals();
        loop {
            for poll in polls {
                poll(self);
                self.route_signals();
            }
            if !self.cx.take_poll_request() {
                break;
            }
        }
        let deadlines = [
            self.workers.deadline(),
            self.edits.deadline(self.cx.now),
            self.requests.deadline(&self.cx, &self.runs),
            self.scheduler.deadline(self.cx.now, &self.workers),
        ];
        self.clock.schedule(&mut self.cx, deadlines.into_iter().flatten().min());
        self.cx.take_effects()
    }

    fn close_runs(&mut self) {
        let Self { cx, runs, workers, edits, teams, requests, scheduler, .. } = self;
        let over = runs.iter().filter(|(id, run)| run.may_close() && workers.count(*id) == 0 && !edits.is_busy(*id));
        for id in over.map(|(id, _)| id).collect::<Vec<_>>() {
            teams.close(cx, runs, workers, id);
            runs.close(cx, id);
            edits.forget(id);
            requests.forget_run(id);
            scheduler.forget(id);
        }
    }
}
