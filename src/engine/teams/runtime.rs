//! One live team: its turns, its checkpoints, and what its lead is told.

use super::paused;
use super::waits::Wait;
use crate::engine::context::Context;
use crate::engine::runs::Runs;
use crate::engine::workers::Workers;
use crate::engine::{Effect, RunHandle};
use crate::journal::team::{Stopper, Team, TeamFact};
use crate::journal::{Fact, Pause, Run, Status};
use crate::plan::Call;
use crate::text::mail;
use crate::types::model::Model;
use crate::types::settings::Frequency;

/// What is known of a team beyond its journal. None of it needs to survive a restart.
#[derive(Default)]
pub(super) struct LiveTeam {
    pub waits: Vec<Wait>,
    /// The lead has been woken for its mail, or was stopped by the user and must not be.
    is_woken: bool,
    is_busy: bool,
    pub is_pause_told: bool,
    pub is_exchange_limit_told: bool,
}

/// A team, with the parts that it acts through.
pub(in crate::engine) struct TeamRuntime<'a> {
    pub(super) id: RunHandle,
    pub(super) live: &'a mut LiveTeam,
    pub(super) cx: &'a mut Context,
    pub(super) runs: &'a mut Runs,
    pub(super) workers: &'a mut Workers,
}

impl TeamRuntime<'_> {
    /// The lead has taken a step, with its mail up to `through` in it.
    pub fn lead_stepped(&mut self, through: Option<usize>) {
        if let Some(through) = through {
            self.record(TeamFact::Read { through });
        }
        self.live.is_woken = false;
    }

    /// The user's Stop stops the roles too, and nothing wakes the lead until the user goes on.
    pub fn stop(&mut self) {
        self.interrupt(None, Stopper::User);
        self.live.is_woken = true;
    }

    pub(super) fn poll(&mut self) {
        // Chat turns go first, or a role with a steady flow of mail would never get to speak.
        self.poll_waits();
        self.begin_mail_turns();
        self.poll_waits();
        self.report_pause();
        self.checkpoint();
        self.signal_lead();
    }

    pub(super) fn run(&self) -> Option<&Run> {
        self.runs.state(self.id)
    }

    pub(super) fn team(&self) -> Option<&Team> {
        self.runs.team(self.id)
    }

    /// What keeps the team's turns from starting.
    pub(super) fn pause(&self) -> Option<Pause> {
        self.runs.get(self.id)?.pause()
    }

    pub(super) fn record(&mut self, fact: TeamFact) {
        self.runs.record(self.cx, self.id, Fact::Team(fact));
    }

    pub(super) fn tell_lead(&mut self, text: String) {
        self.record(TeamFact::Notice(text));
    }

    pub(super) fn interrupt(&mut self, only: Option<&str>, by: Stopper) {
        let roles = self.team().into_iter().flat_map(Team::present_roles);
        let chosen = roles.filter(|role| only.is_none_or(|name| name == role.name));
        let working = chosen.filter_map(|role| Some((role.name.clone(), role.open_turn?)));
        for (role, task) in working.collect::<Vec<_>>() {
            self.record(TeamFact::Parked { role });
            self.stop_turn(task, by);
        }
    }

    pub(super) fn stop_turn(&mut self, task: usize, by: Stopper) {
        self.record(TeamFact::Stopped { task, by });
        self.workers.stop_task(self.cx, self.runs, self.id, task);
    }

    /// Whoever asks for more work gets another try at what paused the team, under today's limits and with the lead's
    /// present model.
    pub(super) fn lift_pause(&mut self, call: Call) {
        let model = call.caller.model.clone();
        let roles = self.team().filter(|team| team.pause.is_some()).into_iter().flat_map(Team::present_roles);
        let behind = roles.filter(|role| role.follows_lead && role.model.route() != model.route());
        for role in behind.map(|role| role.name.clone()).collect::<Vec<_>>() {
            self.switch(role, model.clone(), true);
        }
        self.runs.lift_pause(self.cx, self.id, call);
        (self.live.is_pause_told, self.live.is_exchange_limit_told) = (false, false);
    }

    pub(super) fn switch(&mut self, role: String, model: Model, follows_lead: bool) {
        let turn = self.team().and_then(|team| team.role(&role)?.open_turn);
        self.record(TeamFact::Switched { role, model, follows_lead });
        if let Some(task) = turn {
            self.runs.reroute(self.id, task);
        }
    }

    fn begin_mail_turns(&mut self) {
        let Some(team) = self.team().filter(|team| !team.is_terminated) else { return };
        let free = team.present_roles().filter(|role| role.open_turn.is_none() && !role.is_parked);
        let turns =
            free.filter_map(|role| Some(TeamFact::Turn { role: role.name.clone(), kind: team.turn_due(role)? }));
        for turn in turns.collect::<Vec<_>>() {
            self.record(turn);
        }
    }

    fn report_pause(&mut self) {
        let pause = self.pause();
        if pause == Some(Pause::Unloaded) {
            return;
        }
        if self.team().is_some_and(|team| team.pause != pause) {
            self.record(TeamFact::Paused(pause.clone()));
        }
        if let Some(pause) = pause
            && !std::mem::replace(&mut self.live.is_pause_told, true)
        {
            self.tell_lead(paused(&pause).message);
        }
    }

    fn checkpoint(&mut self) {
        let frequency = self.cx.settings.checkpoint.frequency;
        let is_due = |team: &Team| match frequency {
            Frequency::Manual => false,
            Frequency::PerTurn if team.has_new_turns => true,
            Frequency::Auto | Frequency::PerTurn => team.is_restructured && team.is_quiet(),
        };
        if self.team().is_some_and(is_due) {
            self.record(TeamFact::Checkpoint);
        }
    }

    fn signal_lead(&mut self) {
        let Some(run) = self.runs.get(self.id) else { return impossible!("team {} has outlived its run", self.id) };
        let is_unloading = run.stop_reason(None) == Some(Status::Paused(Pause::Unloaded));
        if !self.live.is_woken && !is_unloading && self.team().is_some_and(mail::is_due) {
            self.live.is_woken = true;
            self.cx.emit(Effect::Wake { run: self.id });
        }
        let is_busy = self.workers.count(self.id) > 0 || run.has_startable();
        if std::mem::replace(&mut self.live.is_busy, is_busy) != is_busy {
            self.cx.emit(Effect::Busy { run: self.id, busy: is_busy });
        }
    }
}
