//! The team tools. Each checks its arguments against the fold, records a fact, and answers at once or after a wait.

use serde_json::{Value, json};

use super::waits::{Purpose, Wait};
use super::{TeamRuntime, ToolCall};
use crate::engine::limits::check_depth;
use crate::engine::{Activity, Effect, TicketId};
use crate::journal::team::chat::{EndReason, Rules};
use crate::journal::team::{Letter, Role, Stopper, Team, TeamFact, memory, question_id};
use crate::plan::team::{Command, Error, ROLE_TOOLS, role_model, routing};
use crate::types::Question;
use crate::types::settings::{HumanInput, Selection};

pub(super) enum Reply {
    Now(Value),
    Later(Purpose),
}

fn ok() -> Reply {
    Reply::Now(json!({ "ok": true }))
}

impl TeamRuntime<'_> {
    pub(super) fn called(&mut self, command: Command, call: ToolCall) {
        let (ticket, call_id) = (call.ticket, call.call.caller.call_id.clone());
        match self.execute(command, call) {
            Ok(Reply::Now(value)) => self.answer_for(ticket, Ok(value)),
            Ok(Reply::Later(purpose)) => self.live.waits.push(Wait::new(ticket, &call_id, purpose)),
            Err(error) => self.answer_for(ticket, Err(error)),
        }
    }

    /// Every result but a bare `ok` names its team.
    pub(super) fn answer_for(&mut self, ticket: TicketId, mut result: Result<Value, Error>) {
        if let (Ok(Value::Object(fields)), Some(run)) = (&mut result, self.run())
            && !fields.contains_key("ok")
        {
            fields.shift_insert(0, "swarmId".into(), run.plan.description.as_str().into());
        }
        let text = result.map_or_else(|error| error.text(), |value| value.to_string());
        self.cx.emit(Effect::Return { ticket, text });
    }

    fn execute(&mut self, command: Command, call: ToolCall) -> Result<Reply, Error> {
        let ToolCall { tool, call, turn, activities, .. } = call;
        if turn.is_some() && !ROLE_TOOLS.iter().any(|(name, _)| *name == tool) {
            return Err(Error::invalid(format!("Only the orchestrator may call {tool}.")));
        }
        let team = self.team().ok_or_else(|| Error::unavailable("The team was unloaded. Call again."))?;
        let role = turn.and_then(|task| team.role_of(task));
        match command {
            Command::SwarmListChildren {} => Ok(Reply::Now(roster(team, &activities))),
            Command::SwarmGetContext { key } => {
                let chosen = team.context.iter().filter(|(name, _)| key.as_ref().is_none_or(|key| key == *name));
                let entries: Vec<Value> = chosen.map(|(key, value)| json!({ "key": key, "value": value })).collect();
                Ok(Reply::Now(json!({ "entries": entries })))
            }
            Command::SwarmMemoryQuery { query, limit } => {
                let settings = &self.cx.settings.memory;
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
                self.record(TeamFact::Context { key, value, by });
                Ok(Reply::Now(reply))
            }
            Command::SwarmMemoryWrite { text, tags, by } => {
                let (by, reply) = (routing::author(role, by)?, json!({ "id": memory::id(team.memories.len()) }));
                self.record(TeamFact::Remembered { text, tags, by });
                Ok(Reply::Now(reply))
            }
            Command::SwarmSendTo { to, content, from, attribution, wait } => {
                let letter = Letter::new(&routing::author(role, from)?, &to, content);
                match role {
                    Some(_) if wait => Err(Error::invalid("A role cannot wait: the reply comes as your next turn.")),
                    Some(role) => self.send(routing::from_role(team, role, letter)?, false),
                    None => {
                        let letter = routing::from_lead(team, letter, attribution)?;
                        self.lift_pause(call);
                        self.send(letter, wait)
                    }
                }
            }
            Command::SwarmSpawn { role_name: name, system_prompt, model } => {
                routing::check_name(&name)?;
                check_depth(call.caller.depth + 1, call.limits, &self.cx.settings)?;
                let (limit, task) = (self.cx.settings.agent_limit(false), team.turns.len());
                if self.runs.get(self.id).map_or(0, |run| run.agents()) + team.roles.len() >= limit {
                    return Err(Error::unavailable(format!("The team has reached maxAgents ({limit}).")));
                }
                let is_chosen = model.is_some();
                let model = role_model(model, &name, &call, &self.cx.settings)?;
                let follows_lead = !is_chosen && model.route() == call.caller.model.route();
                self.interrupt(Some(&name), Stopper::Lead);
                self.lift_pause(call);
                self.record(TeamFact::Spawned {
                    name,
                    instructions: system_prompt.unwrap_or_default(),
                    model,
                    follows_lead,
                });
                Ok(Reply::Later(Purpose::Birth { task }))
            }
            Command::SwarmSetTopology { mode } => {
                self.record(TeamFact::Topology(mode));
                Ok(ok())
            }
            Command::SwarmInterrupt { role_name } => {
                role_name.as_ref().map(|name| routing::find(team, name)).transpose()?;
                self.interrupt(role_name.as_deref(), Stopper::Lead);
                Ok(Reply::Later(Purpose::Stopped))
            }
            Command::SwarmTerminate {} => {
                self.terminate();
                Ok(Reply::Later(Purpose::Stopped))
            }
            Command::SwarmCheckpoint {} => {
                let reply = json!({ "savedAt": self.cx.host_now, "messageCount": team.messages.len(), "roleCount": team.names.len() });
                self.record(TeamFact::Checkpoint);
                Ok(Reply::Now(reply))
            }
            Command::SwarmAskUser { question, header, options, route_to } => {
                route_to.as_ref().map(|name| routing::find(team, name)).transpose()?;
                self.require_user()?;
                Ok(Reply::Later(Purpose::Answer { question: Question { question, header, options }, route_to }))
            }
            Command::SwarmStartChat { topic, speaker_selection, max_turns, max_rounds, termination_message } => {
                let defaults = &self.cx.settings.chat;
                let rules = Rules {
                    topic,
                    speaker_selection: speaker_selection.unwrap_or(defaults.speaker_selection),
                    max_turns: max_turns.unwrap_or(defaults.max_turns).count(),
                    max_rounds: max_rounds.map(|rounds| rounds.count()),
                    termination_message,
                };
                self.start_chat(rules)
            }
            Command::SwarmNextTurn { speaker, turns } => {
                let purpose =
                    super::chat::next_turns(team, speaker, turns.map_or(1, |turns| turns.count()), call.language)?;
                self.lift_pause(call);
                Ok(Reply::Later(Purpose::Chat(purpose)))
            }
        }
    }

    fn send(&mut self, letter: Letter, wait: bool) -> Result<Reply, Error> {
        let limit = self.cx.settings.max_peer_hops.0;
        if u64::from(letter.hops) > limit {
            if !std::mem::replace(&mut self.live.is_exchange_limit_told, true) {
                let Letter { from, to, .. } = letter;
                self.tell_lead(format!(
                    "The exchange between {from} and {to} was stopped after {limit} messages in a row (maxPeerHops)."
                ));
                self.record(TeamFact::ExchangeStopped { from, to });
            }
            return Err(Error::unavailable(format!(
                "Not sent: this exchange has reached its limit of {limit} messages. Give the orchestrator your conclusion."
            )));
        }
        let message = self.team().map_or(0, |team| team.messages.len());
        let receipt = json!({ "from": letter.from, "to": letter.to, "delivered": true });
        self.record(TeamFact::Sent(letter));
        Ok(if wait { Reply::Later(Purpose::Reply { message, receipt }) } else { Reply::Now(receipt) })
    }

    fn start_chat(&mut self, rules: Rules) -> Result<Reply, Error> {
        if self.team().is_none_or(|team| team.names.is_empty()) {
            return Err(Error::invalid("A chat needs roles. Add them with swarm_spawn."));
        }
        if rules.speaker_selection == Selection::Manual {
            self.require_user()?;
        }
        if let Some(task) = self.team().and_then(|team| team.chat.as_ref()?.open_turn) {
            self.stop_turn(task, Stopper::Lead);
        }
        let reply = json!(rules);
        self.record(TeamFact::ChatStarted(rules));
        Ok(Reply::Now(reply))
    }

    fn terminate(&mut self) {
        self.record(TeamFact::Terminated);
        self.interrupt(None, Stopper::Lead);
        let Some(team) = self.team() else { return };
        let chat =
            team.chat.as_ref().filter(|chat| chat.ended.is_none()).map(|_| TeamFact::ChatEnded(EndReason::Terminated));
        let questions = team.pending_questions().map(|(question, _)| TeamFact::Resolved { question, answer: None });
        for fact in questions.chain(chat).collect::<Vec<_>>() {
            self.record(fact);
        }
    }

    fn require_user(&self) -> Result<(), Error> {
        match self.cx.settings.human_input_mode {
            HumanInput::Never => Err(Error::unavailable("The user is not to be asked (humanInputMode is NEVER).")),
            HumanInput::Always | HumanInput::Terminate => Ok(()),
        }
    }
}

fn roster(team: &Team, activities: &[(usize, Activity)]) -> Value {
    let describe = |role: &Role| {
        let activity = activities.iter().find(|(task, _)| Some(*task) == role.open_turn).map(|(_, activity)| activity);
        let mut described = json!({
            "roleName": role.name,
            "childId": role.agent,
            "status": Activity::role_status(team, role, activity),
            "model": role.model.route(),
        });
        if let (Some(fields), Some(error)) = (described.as_object_mut(), &role.error) {
            fields.insert("error".into(), error.to_string().into());
        }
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

fn entry(memory::Hit { id, memory, score }: memory::Hit) -> Value {
    json!({ "id": id, "text": memory.text, "tags": memory.tags, "by": memory.by, "writtenAt": memory.at, "score": score })
}
