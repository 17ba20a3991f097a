//! Live teams. A team's drive stays open for as long as its lead is loaded, whether or not a role is at work.

mod calls;
mod chat;
mod waits;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tsify::Tsify;

use super::{Control, DriveId, Effect, Engine, TicketId, WorkerId};
use crate::Millis;
use crate::batch::{self, Call, Prepared, Refusal};
use crate::journal::{Fact, Pause, Status};
use crate::settings::Frequency;
use crate::team::{self, Command, Letter, ORCHESTRATOR, Request, SYSTEM, Team, TeamFact, TurnKind, mail};
use waits::Wait;

/// What the engine knows of a team beyond its journal. None of it needs to survive a restart.
#[derive(Default)]
pub(super) struct Desk {
    waits: Vec<Wait>,
    /// The lead has been woken for its mail, or was stopped by the user and must not be.
    is_woken: bool,
    is_busy: bool,
    is_pause_told: bool,
    is_exchange_limit_told: bool,
}

/// What the lead's own log says about a team that is opened again.
#[derive(Debug, Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct LeadRecord {
    pub read_through: usize,
    #[serde(default)]
    pub lost_call: Option<String>,
}

/// The team that a lead's call is for.
#[derive(Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Addressed {
    pub swarm_id: String,
    /// Whether the call makes the team if there is none, and needs the model catalog.
    pub spawns: bool,
}

/// The user's side of a question.
#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum UserAnswer {
    Given(String),
    Cancelled,
    /// DSH has no user to ask.
    Nobody,
}

/// `None` for a call that is wrong in itself, which needs no team to be refused.
pub fn addressed(tool: &str, arguments: Value) -> Option<Addressed> {
    let Request { swarm_id, command } = Request::read(tool, arguments).ok()?;
    Some(Addressed { swarm_id, spawns: matches!(command, Command::SwarmSpawn { .. }) })
}

impl Engine {
    /// Opens a stored team, or with no journal a new one.
    pub fn open_team(
        &mut self,
        now: Millis,
        id: DriveId,
        swarm_id: &str,
        call: Call,
        journal: &[u8],
        lead: LeadRecord,
    ) -> Result<Vec<Effect>, Refusal> {
        let prepared: Prepared = batch::prepare_team(swarm_id, &call, journal, &self.settings)?;
        let is_new = prepared.is_new;
        self.open_drive(now, id, call, prepared);
        if !is_new {
            self.record_team(id, TeamFact::Resumed { read_through: lead.read_through, lost_call: lead.lost_call });
        }
        Ok(self.settle())
    }

    pub fn mail(&self, id: DriveId) -> Option<mail::Mail> {
        mail::collect(self.run(id)?, &self.settings)
    }

    pub(super) fn team(&self, id: DriveId) -> Option<&Team> {
        self.run(id)?.team.as_ref()
    }

    fn desk(&mut self, id: DriveId) -> Option<&mut Desk> {
        self.drives.get_mut(&id).map(|drive| &mut drive.desk)
    }

    pub(super) fn record_team(&mut self, id: DriveId, fact: TeamFact) {
        self.record(id, Fact::Team(fact));
    }

    fn tell_lead(&mut self, id: DriveId, text: String) {
        self.record_team(id, TeamFact::Sent(Letter::new(SYSTEM, ORCHESTRATOR, text)));
    }

    /// The lead has taken a step, with its mail up to `through` in it.
    pub(super) fn lead_stepped(&mut self, id: DriveId, through: Option<usize>) {
        through.into_iter().for_each(|through| self.record_team(id, TeamFact::Read { through }));
        self.desk(id).into_iter().for_each(|desk| desk.is_woken = false);
    }

    /// The user's Stop stops the roles too, and nothing wakes the lead until the user goes on.
    pub(super) fn stop_team(&mut self, id: DriveId) {
        self.interrupt(id, None);
        self.desk(id).into_iter().for_each(|desk| desk.is_woken = true);
    }

    fn interrupt(&mut self, id: DriveId, only: Option<&str>) {
        let roles = self.team(id).into_iter().flat_map(Team::present_roles);
        let chosen = roles.filter(|role| only.is_none_or(|name| name == role.name));
        let working = chosen.filter_map(|role| Some((role.name.clone(), role.open_turn?)));
        for (role, task) in working.collect::<Vec<_>>() {
            self.record_team(id, TeamFact::Parked { role });
            self.control(id, Control::StopTask(task));
        }
    }

    /// Called before a turn ends without an answer. Messages that never reached the role are not spent.
    pub(super) fn return_unheard(&mut self, id: DriveId, task: usize, is_failed: bool) {
        let Some(team) = self.team(id).filter(|team| team.turns.get(task).is_some_and(|it| !it.messages.is_empty()))
        else {
            return;
        };
        let role = team.role_of(task).map(|role| role.name.clone()).filter(|_| is_failed);
        self.record_team(id, TeamFact::Returned { task });
        // Or a role that cannot be started would be tried for ever.
        role.into_iter().for_each(|role| self.record_team(id, TeamFact::Parked { role }));
    }

    /// The role that this agent is, as its team's drive and its turn's task.
    fn role_turn(&self, agent: &str) -> Option<(DriveId, usize)> {
        let id: WorkerId = self.members.get(agent)?.worker;
        let worker = self.workers.get(&id).filter(|it| it.agent.as_deref() == Some(agent) && !it.is_stopping())?;
        self.team(worker.drive).map(|_| (worker.drive, worker.task))
    }

    /// What keeps the team's turns from starting.
    fn team_pause(&self, id: DriveId) -> Option<Pause> {
        let drive = self.drives.get(&id)?;
        let blocked = drive.queues.iter().filter(|(_, queue)| !queue.is_empty());
        blocked.filter_map(|(route, _)| drive.obstacle(route.as_ref())).find_map(|status| match status {
            Status::Paused(pause) => Some(pause),
            _ => None,
        })
    }

    pub(super) fn settle_teams(&mut self) {
        let teams = self.drives.iter().filter(|(_, drive)| drive.run.team.is_some());
        for id in teams.map(|(id, _)| *id).collect::<Vec<_>>() {
            // Chat turns go first, or a role with a steady flow of mail would never get to speak.
            self.settle_waits(id);
            self.begin_mail_turns(id);
            self.settle_waits(id);
            self.report_pause(id);
            self.checkpoint(id);
            self.signal_lead(id);
        }
    }

    fn begin_mail_turns(&mut self, id: DriveId) {
        let roles = self.team(id).filter(|team| !team.is_terminated).into_iter().flat_map(Team::present_roles);
        let ready = roles.filter(|role| role.open_turn.is_none() && !role.is_parked && !role.inbox.is_empty());
        for role in ready.map(|role| role.name.clone()).collect::<Vec<_>>() {
            self.record_team(id, TeamFact::Turn { role, kind: TurnKind::Mail });
        }
    }

    fn report_pause(&mut self, id: DriveId) {
        let Some(pause) = self.team_pause(id).filter(|pause| *pause != Pause::Unloaded) else { return };
        if self.desk(id).is_some_and(|desk| !std::mem::replace(&mut desk.is_pause_told, true)) {
            self.tell_lead(id, paused(&pause).message);
        }
    }

    fn checkpoint(&mut self, id: DriveId) {
        let frequency = self.settings.checkpoint.frequency;
        let is_due = |team: &Team| match frequency {
            Frequency::Manual => false,
            Frequency::PerTurn if team.has_new_turns => true,
            Frequency::Auto | Frequency::PerTurn => team.is_restructured && team.is_quiet(),
        };
        if self.team(id).is_some_and(is_due) {
            self.record_team(id, TeamFact::Checkpoint);
        }
    }

    fn signal_lead(&mut self, id: DriveId) {
        let has_workers = self.workers.values().any(|worker| worker.drive == id);
        let Some(drive) = self.drives.get_mut(&id) else { return };
        let is_unloading = drive.halt == Some(Status::Paused(Pause::Unloaded));
        if !drive.desk.is_woken && !is_unloading && drive.run.team.as_ref().is_some_and(mail::is_due) {
            drive.desk.is_woken = true;
            self.effects.push(Effect::Wake { drive: id });
        }
        let is_busy = has_workers || drive.open_queues().next().is_some();
        if std::mem::replace(&mut drive.desk.is_busy, is_busy) != is_busy {
            self.effects.push(Effect::Busy { drive: id, busy: is_busy });
        }
    }

    fn answer_call(&mut self, ticket: TicketId, result: Result<Value, team::Error>) {
        let text = result.map_or_else(|error| error.text(), |value| value.to_string());
        self.effects.push(Effect::Return { ticket, text });
    }
}

fn paused(pause: &Pause) -> team::Error {
    team::Error::unavailable(format!(
        "The team is paused. {pause} No message is lost: its turns go on with your next swarm_send_to or \
         swarm_next_turn, once the cause has passed. Tell the user."
    ))
}
