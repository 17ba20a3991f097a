//! Team tool calls that wait: for a role, for the user, or for turns of the chat.

use serde_json::{Value, json};

use super::chat::NextTurns;
use super::{UserAnswer, paused};
use crate::engine::{DriveId, Effect, Engine, TicketId};
use crate::journal::Phase;
use crate::team::{Delivery, Error, HUMAN, Letter, Question, SYSTEM, Team, TeamFact, mail, question_id};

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
}

impl Engine {
    pub(super) fn settle_waits(&mut self, id: DriveId) {
        for mut wait in self.desk(id).map(|desk| std::mem::take(&mut desk.waits)).unwrap_or_default() {
            let progress = match wait.purpose.clone() {
                Purpose::Birth { task } => self.birth(id, task),
                Purpose::Reply { message, receipt } => self.reply(id, message, receipt, &wait.call),
                Purpose::Answer { question, route_to } => self.user_answer(id, &mut wait, question, route_to),
                Purpose::Chat(mut turns) => {
                    let progress = self.advance_chat(id, &mut wait, &mut turns);
                    wait.purpose = Purpose::Chat(turns);
                    progress
                }
                Purpose::Stopped => {
                    let is_stopping = self.workers.values().any(|worker| worker.drive == id && worker.is_stopping());
                    (!is_stopping).then(|| Ok(json!({ "ok": true })))
                }
            };
            match progress {
                Some(result) => self.answer_for(id, wait.ticket, result),
                None => _ = self.desk(id).map(|desk| desk.waits.push(wait)),
            }
        }
    }

    /// Ends the waits of a call that was stopped, or of all calls.
    pub(in crate::engine) fn abandon_waits(&mut self, id: DriveId, ticket: Option<TicketId>) {
        let is_chosen = |wait: &mut Wait| ticket.is_none_or(|ticket| ticket == wait.ticket);
        let abandoned: Vec<Wait> =
            self.desk(id).into_iter().flat_map(|it| it.waits.extract_if(.., is_chosen)).collect();
        for wait in abandoned {
            if let Some((question, None)) = wait.asked {
                self.resolve(id, question, None);
            }
            self.answer_call(wait.ticket, Err(Error::unavailable("The call was stopped. The team is saved.")));
        }
    }

    pub(in crate::engine) fn user_answered(&mut self, id: DriveId, ticket: TicketId, answer: UserAnswer) {
        let wait = self.desk(id).and_then(|desk| desk.waits.iter_mut().find(|wait| wait.ticket == ticket));
        let Some((question, slot @ None)) = wait.and_then(|wait| wait.asked.as_mut()) else { return };
        let text = if let UserAnswer::Given(text) = &answer { Some(text.clone()) } else { None };
        *slot = Some(answer);
        let question = *question;
        self.resolve(id, question, text);
    }

    fn resolve(&mut self, id: DriveId, question: usize, answer: Option<String>) {
        if self.team(id).and_then(|team| team.questions.get(question)).is_some_and(|asked| asked.resolution.is_none()) {
            self.record_team(id, TeamFact::Resolved { question, answer });
        }
    }

    /// Asks once, however often it is called, and hands over the answer once.
    pub(super) fn ask(&mut self, id: DriveId, wait: &mut Wait, question: Question) -> Option<(usize, UserAnswer)> {
        let team = self.team(id)?;
        match wait.asked.take() {
            Some((index, Some(answer))) => return Some((index, answer)),
            Some((index, None)) if team.is_terminated => return Some((index, UserAnswer::Cancelled)),
            Some(open) => wait.asked = Some(open),
            None => {
                wait.asked = Some((team.questions.len(), None));
                // One that a crash left open is settled by being asked again.
                let stale = team.pending_questions().find(|(_, asked)| asked.question.question == question.question);
                stale.map(|(index, _)| index).into_iter().for_each(|index| self.resolve(id, index, None));
                self.record_team(id, TeamFact::Asked(question.clone()));
                self.effects.push(Effect::Ask { drive: id, ticket: wait.ticket, question });
            }
        }
        None
    }

    /// A call cannot wait for a team that is paused. Its error is also all that the lead needs to hear of that.
    pub(super) fn fail_if_paused(&mut self, id: DriveId) -> Progress {
        let pause = self.team_pause(id)?;
        self.desk(id)?.is_pause_told = true;
        Some(Err(paused(&pause)))
    }

    fn birth(&mut self, id: DriveId, task: usize) -> Progress {
        let role = self.team(id)?.role_of(task)?;
        if role.open_turn == Some(task) {
            return self.fail_if_paused(id);
        }
        Some(match (&role.agent, &role.error) {
            (Some(agent), _) => Ok(json!({ "roleName": role.name, "childId": agent })),
            (None, error) => Err(Error::unavailable(error.as_deref().unwrap_or("The role was stopped as it started."))),
        })
    }

    fn reply(&mut self, id: DriveId, message: usize, mut receipt: Value, call: &str) -> Progress {
        let run = self.run(id)?;
        let team = run.team.as_ref()?;
        let sent = team.messages.get(message)?;
        let task = match sent.delivery {
            Delivery::Taken(task) if run.tasks.get(task)?.phase == Phase::Ended => task,
            Delivery::Queued if is_stuck(team, &sent.letter.to) => {
                let error = team.role(&sent.letter.to)?.error.as_deref().unwrap_or("The role was stopped.");
                return Some(Err(Error::unavailable(format!("{error} The message stays in its inbox."))));
            }
            _ => return self.fail_if_paused(id),
        };
        let Some(index) = team.turns.get(task)?.reply else {
            return Some(Err(Error::unavailable(format!("{} was interrupted before it replied.", sent.letter.to))));
        };
        let Letter { from, content, .. } = &team.messages.get(index)?.letter;
        let reply = mail::fitted(content, run, task, 1, &self.settings);
        let result = if from == SYSTEM {
            Err(Error::unavailable(reply))
        } else {
            receipt.as_object_mut()?.insert("reply".into(), reply.into());
            Ok(receipt)
        };
        self.record_team(id, TeamFact::Handed { message: index, call: call.into() });
        Some(result)
    }

    fn user_answer(&mut self, id: DriveId, wait: &mut Wait, question: Question, route_to: Option<String>) -> Progress {
        let asked = question.question.clone();
        let (index, answer) = self.ask(id, wait, question)?;
        Some(match answer {
            UserAnswer::Nobody => {
                Err(Error::unavailable("There is no user to ask in this session. Decide by yourself."))
            }
            UserAnswer::Cancelled => Ok(json!({ "requestId": question_id(index), "outcome": "cancelled" })),
            UserAnswer::Given(answer) => {
                let mut result = json!({ "requestId": question_id(index), "outcome": "answered", "answer": answer });
                if let Some(role) = route_to {
                    self.record_team(
                        id,
                        TeamFact::Sent(Letter::new(HUMAN, &role, format!("Asked: {asked}\nAnswer: {answer}"))),
                    );
                    result.as_object_mut()?.insert("routedTo".into(), role.into());
                }
                Ok(result)
            }
        })
    }
}

/// Whether this role will not take its inbox unless someone writes to it again.
fn is_stuck(team: &Team, role: &str) -> bool {
    team.is_terminated || team.role(role).is_none_or(|role| role.is_parked && role.open_turn.is_none())
}
