//! The team tools. Each checks its arguments against the fold, records a fact, and answers at once or after a wait.

use serde_json::{Value, json};

use super::waits::{Purpose, Wait};
use crate::batch::{self, Call};
use crate::engine::budget::Budget;
use crate::engine::{Activity, DriveId, Engine, TicketId};
use crate::journal::{Pause, Status};
use crate::settings::HumanInput;
use crate::team::chat::{EndReason, Rules, Selection};
use crate::team::{
    Code, Command, Error, Letter, Question, ROLE_TOOLS, Request, Role, Team, TeamFact, memory, question_id, routing,
};

pub(super) enum Reply {
    Now(Value),
    Later(Purpose),
}

fn ok() -> Reply {
    Reply::Now(json!({ "ok": true }))
}

impl Engine {
    /// `drive` is the team that a lead's call names. A role's call is always for its own team.
    pub(in crate::engine) fn team_called(&mut self, ticket: TicketId, drive: Option<DriveId>, tool: &str, call: Call) {
        let turn = self.role_turn(&call.caller.session);
        let call_id = call.caller.call_id.clone();
        let outcome = Request::read(tool, call.arguments.clone()).and_then(|Request { swarm_id, command }| {
            let unknown =
                || Error::new(Code::NotFound, format!("There is no team {swarm_id:?}. swarm_spawn creates one."));
            let id = turn.map(|(id, _)| id).or(drive).ok_or_else(unknown)?;
            if turn.is_some() && !ROLE_TOOLS.iter().any(|(name, _)| *name == tool) {
                return Err(Error::invalid(format!("Only the orchestrator may call {tool}.")));
            }
            Ok((id, self.obey(id, turn.map(|(_, task)| task), command, call)?))
        });
        match outcome {
            Ok((id, Reply::Now(value))) => self.answer_for(id, ticket, Ok(value)),
            Ok((id, Reply::Later(purpose))) => {
                self.desk(id)
                    .into_iter()
                    .for_each(|desk| desk.waits.push(Wait::new(ticket, &call_id, purpose.clone())));
            }
            Err(error) => self.answer_call(ticket, Err(error)),
        }
    }

    /// Every result but a bare `ok` names its team.
    pub(super) fn answer_for(&mut self, id: DriveId, ticket: TicketId, mut result: Result<Value, Error>) {
        if let (Ok(Value::Object(fields)), Some(run)) = (&mut result, self.run(id))
            && !fields.contains_key("ok")
        {
            fields.shift_insert(0, "swarmId".into(), run.plan.description.as_str().into());
        }
        self.answer_call(ticket, result);
    }

    fn obey(&mut self, id: DriveId, turn: Option<usize>, command: Command, call: Call) -> Result<Reply, Error> {
        let team = self.team(id).ok_or_else(|| Error::unavailable("The team was unloaded. Call again."))?;
        let role = turn.and_then(|task| team.role_of(task));
        match command {
            Command::SwarmListChildren {} => Ok(Reply::Now(self.roster(id, team))),
            Command::SwarmGetContext { key } => {
                let chosen = team.context.iter().filter(|(name, _)| key.as_ref().is_none_or(|key| key == *name));
                let entries: Vec<Value> = chosen.map(|(key, value)| json!({ "key": key, "value": value })).collect();
                Ok(Reply::Now(json!({ "entries": entries })))
            }
            Command::SwarmMemoryQuery { query, limit } => {
                let settings = &self.settings.memory;
                let limit = limit.unwrap_or(settings.query_limit).count().min(settings.max_entries.count());
                let entries: Vec<Value> =
                    memory::search(&team.memories, &query, limit).into_iter().map(entry).collect();
                Ok(Reply::Now(json!({ "query": query, "entries": entries })))
            }
            _ if team.is_terminated => {
                Err(Error::invalid("This team is terminated. Use another swarmId for a new one."))
            }
            Command::SwarmSetContext { key, value, by } => {
                let (by, reply) = (routing::author(role, by)?, json!({ "key": key, "value": value }));
                self.record_team(id, TeamFact::Context { key, value, by });
                Ok(Reply::Now(reply))
            }
            Command::SwarmMemoryWrite { text, tags, by } => {
                let (by, reply) = (routing::author(role, by)?, json!({ "id": memory::id(team.memories.len()) }));
                self.record_team(id, TeamFact::Remembered { text, tags, by });
                Ok(Reply::Now(reply))
            }
            Command::SwarmSendTo { to, content, from, attribution, wait } => {
                let letter = Letter::new(&routing::author(role, from)?, &to, content);
                match role {
                    Some(_) if wait => Err(Error::invalid("A role cannot wait: the reply comes as your next turn.")),
                    Some(role) => self.send(id, routing::from_role(team, role, letter)?, false),
                    None => {
                        let letter = routing::from_lead(team, letter, attribution)?;
                        self.lift_pause(id, call);
                        self.send(id, letter, wait)
                    }
                }
            }
            Command::SwarmSpawn { role_name: name, system_prompt, model } => {
                routing::check_name(&name)?;
                self.check_depth(call.caller.depth + 1, call.limits)?;
                let (limit, task) = (self.settings.max_agents.count(), team.turns.len());
                if self.drives.get(&id).map_or(0, |drive| drive.agents) + team.roles.len() >= limit {
                    return Err(Error::unavailable(format!("The team has reached maxAgents ({limit}).")));
                }
                let model = batch::role_model(model, &name, &call, &self.settings)?;
                self.interrupt(id, Some(&name));
                self.lift_pause(id, call);
                self.record_team(
                    id,
                    TeamFact::Spawned { name, instructions: system_prompt.unwrap_or_default(), model },
                );
                Ok(Reply::Later(Purpose::Birth { task }))
            }
            Command::SwarmSetTopology { mode } => {
                self.record_team(id, TeamFact::Topology(mode));
                Ok(ok())
            }
            Command::SwarmInterrupt { role_name } => {
                role_name.as_ref().map(|name| routing::find(team, name)).transpose()?;
                self.interrupt(id, role_name.as_deref());
                Ok(Reply::Later(Purpose::Stopped))
            }
            Command::SwarmTerminate {} => {
                self.terminate(id);
                Ok(Reply::Later(Purpose::Stopped))
            }
            Command::SwarmCheckpoint {} => {
                let reply =
                    json!({ "savedAt": self.now, "messageCount": team.messages.len(), "roleCount": team.names.len() });
                self.record_team(id, TeamFact::Checkpoint);
                Ok(Reply::Now(reply))
            }
            Command::SwarmAskUser { question, header, options, route_to } => {
                route_to.as_ref().map(|name| routing::find(team, name)).transpose()?;
                self.require_user()?;
                Ok(Reply::Later(Purpose::Answer { question: Question { question, header, options }, route_to }))
            }
            Command::SwarmStartChat { topic, speaker_selection, max_turns, max_rounds, termination_message } => {
                let defaults = &self.settings.chat;
                let rules = Rules {
                    topic,
                    speaker_selection: speaker_selection.unwrap_or(defaults.speaker_selection),
                    max_turns: max_turns.unwrap_or(defaults.max_turns).count(),
                    max_rounds: max_rounds.map(|rounds| rounds.count()),
                    termination_message,
                };
                self.start_chat(id, rules)
            }
            Command::SwarmNextTurn { speaker, turns } => {
                let purpose = super::chat::next_turns(team, speaker, turns.map_or(1, |turns| turns.count()))?;
                self.lift_pause(id, call);
                Ok(Reply::Later(Purpose::Chat(purpose)))
            }
        }
    }

    fn send(&mut self, id: DriveId, letter: Letter, wait: bool) -> Result<Reply, Error> {
        let limit = self.settings.max_peer_hops.0;
        if u64::from(letter.hops) > limit {
            if self.desk(id).is_some_and(|desk| !std::mem::replace(&mut desk.is_exchange_limit_told, true)) {
                let Letter { from, to, .. } = letter;
                self.tell_lead(id, format!("The exchange between {from} and {to} was stopped after {limit} messages in a row (maxPeerHops)."));
            }
            return Err(Error::unavailable(format!(
                "Not sent: this exchange has reached its limit of {limit} messages. Give the orchestrator your conclusion."
            )));
        }
        let message = self.team(id).map_or(0, |team| team.messages.len());
        let receipt = json!({ "from": letter.from, "to": letter.to, "delivered": true });
        self.record_team(id, TeamFact::Sent(letter));
        Ok(if wait { Reply::Later(Purpose::Reply { message, receipt }) } else { Reply::Now(receipt) })
    }

    fn start_chat(&mut self, id: DriveId, rules: Rules) -> Result<Reply, Error> {
        if self.team(id).is_none_or(|team| team.names.is_empty()) {
            return Err(Error::invalid("A chat needs roles. Add them with swarm_spawn."));
        }
        if rules.speaker_selection == Selection::Manual {
            self.require_user()?;
        }
        if let Some(task) = self.team(id).and_then(|team| team.chat.as_ref()?.open_turn) {
            self.stop_task(id, task);
        }
        let reply = json!(rules);
        self.record_team(id, TeamFact::ChatStarted(rules));
        Ok(Reply::Now(reply))
    }

    fn terminate(&mut self, id: DriveId) {
        self.record_team(id, TeamFact::Terminated);
        self.interrupt(id, None);
        let Some(team) = self.team(id) else { return };
        let chat =
            team.chat.as_ref().filter(|chat| chat.ended.is_none()).map(|_| TeamFact::ChatEnded(EndReason::Terminated));
        let questions = team.pending_questions().map(|(question, _)| TeamFact::Resolved { question, answer: None });
        questions.chain(chat).collect::<Vec<_>>().into_iter().for_each(|fact| self.record_team(id, fact));
    }

    fn require_user(&self) -> Result<(), Error> {
        match self.settings.human_input_mode {
            HumanInput::Never => Err(Error::unavailable("The user is not to be asked (humanInputMode is NEVER).")),
            HumanInput::Always | HumanInput::Terminate => Ok(()),
        }
    }

    /// A lead that asks for more work gets another try at whatever paused the team, under today's limits.
    fn lift_pause(&mut self, id: DriveId, call: Call) {
        let limit = self.settings.budget_tokens.map(|tokens| tokens.0);
        let Some(drive) = self.drives.get_mut(&id) else { return };
        drive.halt.take_if(|halt| *halt != Status::Paused(Pause::Unloaded));
        if !drive.barred.is_empty() {
            drive.opened = self.now;
        }
        drive.barred.clear();
        if drive.budget.as_ref().map(Budget::limit) != limit {
            drive.budget = limit.map(|limit| Budget::new(limit, drive.run.usage.total()));
        }
        (drive.limits, drive.providers) = (call.limits, call.subagent_providers);
        (drive.desk.is_pause_told, drive.desk.is_exchange_limit_told) = (false, false);
    }

    fn roster(&self, id: DriveId, team: &Team) -> Value {
        let activities = self.activities(id);
        let describe = |role: &Role| {
            let activity =
                activities.iter().find(|(task, _)| Some(*task) == role.open_turn).map(|(_, activity)| activity);
            let mut described = json!({
                "roleName": role.name,
                "childId": role.agent,
                "status": Activity::role_status(team, role, activity),
                "model": role.model.route(),
            });
            described
                .as_object_mut()
                .into_iter()
                .for_each(|it| it.extend(role.error.clone().map(|e| ("error".into(), e.into()))));
            described
        };
        let pending = team.pending_questions().map(|(index, asked)| {
            json!({ "requestId": question_id(index), "question": asked.question.question, "requestedAt": asked.at })
        });
        json!({
            "roles": team.present_roles().map(describe).collect::<Vec<_>>(),
            "topologyMode": team.topology,
            "pendingHitl": pending.collect::<Vec<_>>(),
        })
    }
}

fn entry(memory::Hit { id, memory, score }: memory::Hit) -> Value {
    json!({ "id": id, "text": memory.text, "tags": memory.tags, "by": memory.by, "writtenAt": memory.at, "score": score })
}
