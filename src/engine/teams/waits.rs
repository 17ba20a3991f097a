//! Team tool calls that wait: for a role, for the user, or for turns of the chat.

use serde_json::{Value, json};

use super::chat::NextTurns;
use super::{TeamRuntime, paused};
use crate::engine::{Effect, TicketId};
use crate::journal::Cause;
use crate::journal::team::{Delivery, HUMAN, Letter, SYSTEM, Team, TeamFact, question_id};
use crate::plan::team::Error;
use crate::text::mail;
use crate::types::{Question, UserAnswer};

pub(super) struct Wait {
    pub ticket: TicketId,
    call: String,
    purpose: Purpose,
    /// The question that it has put to the user, and the answer once there is one.
    asked: Option<(usize, Option<UserAnswer>)>,
}

#[derive(Clone)]
pub(super) enum Purpose {
    Birth {
        task: usize,
    },
    Reply {
        message: usize,
        receipt: Value,
    },
    Answer {
        question: Question,
        route_to: Option<String>,
    },
    Chat(NextTurns),
    /// Until the turns that were told to stop have ended.
    Stopped,
}

/// `None` while the call must wait.
pub(super) type Progress = Option<Result<Value, Error>>;

impl Wait {
    pub fn new(ticket: TicketId, call: &str, purpose: Purpose) -> Self {
        Self { ticket, call: call.into(), purpose, asked: None }
    }

    pub fn awaits_reply_to(&self, messages: &[usize]) -> bool {
        matches!(&self.purpose, Purpose::Reply { message, .. } if messages.contains(message))
    }
}

impl TeamRuntime<'_> {
    pub(super) fn poll_waits(&mut self) {
        for mut wait in std::mem::take(&mut self.live.waits) {
            let progress = match wait.purpose.clone() {
                Purpose::Birth { task } => self.birth(task),
                Purpose::Reply { message, receipt } => self.reply(message, receipt, &wait.call),
                Purpose::Answer { question, route_to } => self.user_answer(&mut wait, question, route_to),
                Purpose::Chat(mut turns) => {
                    let progress = self.advance_chat(&mut wait, &mut turns);
                    wait.purpose = Purpose::Chat(turns);
                    progress
                }
                Purpose::Stopped => {
                    let is_stopping = self.workers.of_run(self.id).any(|(_, worker)| worker.is_stopping());
                    (!is_stopping).then(|| Ok(json!({ "ok": true })))
                }
            };
            match progress {
                Some(result) => self.answer_for(wait.ticket, result),
                None => self.live.waits.push(wait),
            }
        }
    }

    /// Ends the waits of a call that was stopped, or of all calls.
    pub fn abandon(&mut self, ticket: Option<TicketId>) {
        let is_chosen = |wait: &mut Wait| ticket.is_none_or(|ticket| ticket == wait.ticket);
        for wait in self.live.waits.extract_if(.., is_chosen).collect::<Vec<_>>() {
            if let Some((question, None)) = wait.asked {
                self.resolve(question, None);
            }
            self.answer_for(wait.ticket, Err(Error::unavailable("The call was stopped. The team is saved.")));
        }
    }

    /// The call that asked may have been stopped meanwhile.
    pub fn user_answered(&mut self, ticket: TicketId, answer: UserAnswer) {
        let wait = self.live.waits.iter_mut().find(|wait| wait.ticket == ticket);
        let Some((question, slot @ None)) = wait.and_then(|wait| wait.asked.as_mut()) else { return };
        let text = if let UserAnswer::Given(text) = &answer { Some(text.clone()) } else { None };
        *slot = Some(answer);
        let question = *question;
        self.resolve(question, text);
    }

    fn resolve(&mut self, question: usize, answer: Option<String>) {
        if self.team().and_then(|team| team.questions.get(question)).is_some_and(|asked| asked.resolution.is_none()) {
            self.record(TeamFact::Resolved { question, answer });
        }
    }

    /// Asks once, however often it is called, and hands over the answer once.
    pub(super) fn ask(&mut self, wait: &mut Wait, question: Question) -> Option<(usize, UserAnswer)> {
        let team = self.team()?;
        match wait.asked.take() {
            Some((index, Some(answer))) => return Some((index, answer)),
            Some((index, None)) if team.is_terminated => return Some((index, UserAnswer::Cancelled)),
            Some(open) => wait.asked = Some(open),
            None => {
                wait.asked = Some((team.questions.len(), None));
                // One that a crash left open is settled by being asked again.
                let stale = team.pending_questions().find(|(_, asked)| asked.question.question == question.question);
                if let Some(index) = stale.map(|(index, _)| index) {
                    self.resolve(index, None);
                }
                self.record(TeamFact::Asked(question.clone()));
                self.cx.emit(Effect::Ask { run: self.id, ticket: wait.ticket, question });
            }
        }
        None
    }

    /// A call cannot wait for a team that is paused. Its error is also all that the lead needs to hear of that.
    pub(super) fn fail_if_paused(&mut self) -> Progress {
        let pause = self.pause()?;
        self.live.is_pause_told = true;
        Some(Err(paused(&pause)))
    }

    fn birth(&mut self, task: usize) -> Progress {
        let role = self.team()?.role_of(task)?;
        if role.open_turn == Some(task) {
            return self.fail_if_paused();
        }
        Some(match (&role.agent, &role.error) {
            (Some(agent), _) => Ok(json!({ "roleName": role.name, "childId": agent })),
            (None, error) => Err(Error::unavailable(why(error, "The role was stopped as it started."))),
        })
    }

    fn reply(&mut self, message: usize, mut receipt: Value, call: &str) -> Progress {
        let run = self.run()?;
        let team = run.team.as_ref()?;
        let sent = team.messages.get(message)?;
        let task = match sent.delivery {
            Delivery::Taken(task) if run.has_ended(task) => task,
            Delivery::Queued if is_stuck(team, &sent.letter.to) => {
                let error = why(&team.role(&sent.letter.to)?.error, "The role was stopped.");
                return Some(Err(Error::unavailable(format!("{error} The message stays in its inbox."))));
            }
            _ => return self.fail_if_paused(),
        };
        let Some(index) = team.turns.get(task)?.reply else {
            return Some(Err(Error::unavailable(format!("{} was interrupted before it replied.", sent.letter.to))));
        };
        let Letter { from, content, .. } = &team.messages.get(index)?.letter;
        let reply = mail::fitted(content, run, task, 1, &self.cx.settings);
        let result = if from == SYSTEM {
            Err(Error::unavailable(reply))
        } else {
            receipt.as_object_mut()?.insert("reply".into(), reply.into());
            Ok(receipt)
        };
        self.record(TeamFact::Handed { message: index, call: call.into() });
        Some(result)
    }

    fn user_answer(&mut self, wait: &mut Wait, question: Question, route_to: Option<String>) -> Progress {
        let asked = question.question.clone();
        let (index, answer) = self.ask(wait, question)?;
        Some(match answer {
            UserAnswer::Nobody => {
                Err(Error::unavailable("There is no user to ask in this session. Decide by yourself."))
            }
            UserAnswer::Cancelled => Ok(json!({ "requestId": question_id(index), "outcome": "cancelled" })),
            UserAnswer::Given(answer) => {
                let mut result = json!({ "requestId": question_id(index), "outcome": "answered", "answer": answer });
                if let Some(role) = route_to {
                    self.record(TeamFact::Sent(Letter::new(HUMAN, &role, format!("> {asked}\n\n{answer}"))));
                    result.as_object_mut()?.insert("routedTo".into(), role.into());
                }
                Ok(result)
            }
        })
    }
}

fn why(error: &Option<Cause>, otherwise: &str) -> String {
    error.as_ref().map_or(otherwise.into(), Cause::to_string)
}

/// Whether this role will not take its inbox unless someone writes to it again.
fn is_stuck(team: &Team, role: &str) -> bool {
    team.is_terminated || team.role(role).is_none_or(|role| role.is_parked && role.open_turn.is_none())
}
