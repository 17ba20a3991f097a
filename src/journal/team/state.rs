//! The fold of a team's facts. Each fact costs the same however long the history is.

use std::collections::VecDeque;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chat::Chat;
use super::memory::Memory;
use crate::journal::team::{GROUP, HUMAN, Letter, ORCHESTRATOR, SYSTEM, TeamFact, Topology};
use crate::journal::{Cause, Ending, Outcome, Pause, TaskPlan};
use crate::types::model::Model;
use crate::types::{Millis, Question};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Team {
    /// Every role there has been. Turns point into this.
    pub roles: Vec<Role>,
    /// The present holder of each name, in the order that the names were first spawned.
    pub names: IndexMap<String, usize>,
    pub topology: Topology,
    pub messages: Vec<Message>,
    /// One for each of the run's tasks.
    pub turns: Vec<Turn>,
    /// Messages that the lead has yet to get.
    pub unread: VecDeque<usize>,
    pub questions: Vec<Asked>,
    pub chat: Option<Chat>,
    pub context: IndexMap<String, Value>,
    pub memories: Vec<Memory>,
    /// What has happened since the last checkpoint.
    pub is_restructured: bool,
    pub has_new_turns: bool,
    pub is_terminated: bool,
    pub pause: Option<Pause>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Role {
    pub name: String,
    pub instructions: String,
    pub model: Model,
    pub follows_lead: bool,
    pub agent: Option<String>,
    pub inbox: VecDeque<usize>,
    pub open_turn: Option<usize>,
    pub is_parked: bool,
    /// Why its last turn failed.
    pub error: Option<Cause>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub at: Millis,
    pub letter: Letter,
    pub kind: MessageKind,
    pub delivery: Delivery,
    /// The turn in which it was written.
    pub turn: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MessageKind {
    Letter,
    /// From the user, who expects the answer.
    Direct,
    /// From the plugin, and written for the lead's model.
    Notice,
    /// The last words of a turn that the orchestrator or the user asked for.
    Reply,
    /// The last words of a turn between peers. They wait for other news, or for the team to fall quiet.
    Aside,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Delivery {
    Queued,
    /// By this turn of its role.
    Taken(usize),
    /// To the lead, as the result of this tool call.
    Handed(String),
    Read,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub role: usize,
    pub kind: TurnKind,
    pub messages: Vec<usize>,
    /// The last message that it sent to the lead, the user or the group, by any means.
    pub reply: Option<usize>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnKind {
    /// Creates the role's agent, without a request to the model.
    Birth,
    Mail,
    /// Answers the user. It is a turn of its own, so that this answer never takes the place of a report.
    User,
    Chat,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Asked {
    pub at: Millis,
    pub question: Question,
    /// When it was resolved, and the answer unless it was cancelled.
    pub resolution: Option<(Millis, Option<String>)>,
    /// The process that showed its form has ended. The lead may ask again, but nobody can answer this one.
    pub is_cut_off: bool,
}

impl Message {
    fn is_direct(&self) -> bool {
        self.kind == MessageKind::Direct
    }
}

impl Team {
    pub fn role(&self, name: &str) -> Option<&Role> {
        self.roles.get(*self.names.get(name)?)
    }

    pub fn present_roles(&self) -> impl Iterator<Item = &Role> {
        self.names.values().filter_map(|&role| self.roles.get(role))
    }

    pub fn role_of(&self, task: usize) -> Option<&Role> {
        self.roles.get(self.turns.get(task)?.role)
    }

    pub fn is_quiet(&self) -> bool {
        self.present_roles().all(|role| role.open_turn.is_none())
    }

    /// The turn that a role's inbox calls for. The user goes first.
    pub fn turn_due(&self, role: &Role) -> Option<TurnKind> {
        let kind = if self.waiting_for(role).next().is_some() { TurnKind::User } else { TurnKind::Mail };
        (!role.inbox.is_empty()).then_some(kind)
    }

    /// What the user wrote to a role, and it has yet to read.
    pub fn waiting_for<'a>(&'a self, role: &'a Role) -> impl Iterator<Item = &'a str> {
        let inbox = role.inbox.iter().filter_map(|&message| self.messages.get(message));
        inbox.filter(|message| message.is_direct()).map(|message| message.letter.content.as_str())
    }

    /// The question that the user can answer now.
    pub fn open_question(&self) -> Option<&Asked> {
        self.questions.iter().rfind(|asked| asked.resolution.is_none() && !asked.is_cut_off)
    }

    pub fn pending_questions(&self) -> impl Iterator<Item = (usize, &Asked)> {
        self.questions.iter().enumerate().filter(|(_, asked)| asked.resolution.is_none())
    }

    pub fn letters_of(&self, turn: &Turn) -> impl Iterator<Item = &Letter> {
        turn.messages.iter().filter_map(|&message| Some(&self.messages.get(message)?.letter))
    }

    /// What to record before a turn ends whose prompt never reached its role. Its messages are not spent.
    pub fn unheard(&self, task: usize, is_failed: bool) -> Vec<TeamFact> {
        if self.turns.get(task).is_none_or(|turn| turn.messages.is_empty()) {
            return Vec::new();
        }
        // Or a role that cannot be started would be tried for ever.
        let parked = self.role_of(task).filter(|_| is_failed).map(|role| TeamFact::Parked { role: role.name.clone() });
        [TeamFact::Returned { task }].into_iter().chain(parked).collect()
    }

    fn role_mut(&mut self, name: &str) -> Option<&mut Role> {
        self.roles.get_mut(*self.names.get(name)?)
    }

    /// Returns the task that the fact adds to the run.
    pub fn apply(&mut self, at: Millis, fact: TeamFact) -> Option<TaskPlan> {
        match fact {
            TeamFact::Spawned { name, instructions, model, follows_lead } => {
                return self.spawn(name, instructions, model, follows_lead);
            }
            TeamFact::Switched { role, model, follows_lead } => {
                let role = self.role_mut(&role)?;
                (role.model, role.follows_lead) = (model, follows_lead);
            }
            TeamFact::Turn { role, kind } => return self.begin_turn(&role, kind),
            TeamFact::Topology(topology) => (self.topology, self.is_restructured) = (topology, true),
            TeamFact::Sent(letter) => {
                let turn = self.role(&letter.from).filter(|_| letter.relayed_as.is_none()).and_then(|it| it.open_turn);
                self.post(at, letter, MessageKind::Letter, turn);
            }
            TeamFact::UserWrote { to, content } => {
                self.post(at, Letter::new(HUMAN, &to, content), MessageKind::Direct, None)
            }
            TeamFact::Notice(text) => self.post(at, Letter::new(SYSTEM, ORCHESTRATOR, text), MessageKind::Notice, None),
            TeamFact::ExchangeStopped { .. } => {}
            TeamFact::Paused(pause) => self.pause = pause,
            TeamFact::Returned { task } => self.take_back(task),
            TeamFact::Stopped { .. } => {}
            TeamFact::Parked { role } => self.role_mut(&role)?.is_parked = true,
            TeamFact::Read { through } => {
                while let Some(message) = self.unread.pop_front_if(|message| *message < through) {
                    self.deliver(message, Delivery::Read);
                }
            }
            TeamFact::Handed { message, call } => {
                self.unread.retain(|&unread| unread != message);
                self.deliver(message, Delivery::Handed(call));
            }
            TeamFact::Resumed { read_through, lost_call } => self.resume(read_through, lost_call),
            TeamFact::Checkpoint => (self.is_restructured, self.has_new_turns) = (false, false),
            TeamFact::Terminated => (self.is_terminated, self.is_restructured) = (true, true),
            TeamFact::Asked(question) => {
                self.questions.push(Asked { at, question, resolution: None, is_cut_off: false })
            }
            TeamFact::Resolved { question, answer } => {
                self.questions.get_mut(question)?.resolution = Some((at, answer))
            }
            TeamFact::ChatStarted(rules) => self.chat = Some(Chat::new(rules)),
            TeamFact::ChatContinued => self.chat.as_mut()?.continue_here(),
            TeamFact::ChatReported { through } => {
                self.deliver_to_group();
                self.chat.as_mut()?.report(through);
            }
            TeamFact::ChatEnded(reason) => self.chat.as_mut()?.ended = Some(reason),
            TeamFact::Context { key, value, .. } => _ = self.context.insert(key, value),
            TeamFact::Remembered { text, tags, by } => self.memories.push(Memory::new(text, tags, by, at)),
        }
        None
    }

    fn spawn(&mut self, name: String, instructions: String, model: Model, follows_lead: bool) -> Option<TaskPlan> {
        let inbox = self.role_mut(&name).map(|retired| std::mem::take(&mut retired.inbox)).unwrap_or_default();
        self.names.insert(name.clone(), self.roles.len());
        let role = Role {
            name,
            instructions,
            model,
            follows_lead,
            agent: None,
            inbox,
            open_turn: None,
            is_parked: false,
            error: None,
        };
        let name = role.name.clone();
        self.roles.push(role);
        self.is_restructured = true;
        self.begin_turn(&name, TurnKind::Birth)
    }

    fn begin_turn(&mut self, name: &str, kind: TurnKind) -> Option<TaskPlan> {
        let (task, index) = (self.turns.len(), *self.names.get(name)?);
        let role = self.roles.get_mut(index)?;
        role.open_turn = Some(task);
        let plan = TaskPlan { item: name.into(), ..TaskPlan::default() };
        let mut messages = Vec::new();
        role.inbox.retain(|&message| {
            let is_direct = self.messages.get(message).is_some_and(Message::is_direct);
            let is_taken = kind == if is_direct { TurnKind::User } else { TurnKind::Mail };
            messages.extend(is_taken.then_some(message));
            !is_taken
        });
        messages.iter().for_each(|&message| self.deliver(message, Delivery::Taken(task)));
        self.turns.push(Turn { role: index, kind, messages, reply: None });
        if let Some(chat) = self.chat.as_mut().filter(|_| kind == TurnKind::Chat) {
            chat.open_turn = Some(task);
            self.deliver_to_group();
        }
        Some(plan)
    }

    /// What the user wrote to the group has reached a speaker or the lead.
    fn deliver_to_group(&mut self) {
        for message in self.chat.as_ref().map(|chat| chat.from_user.clone()).unwrap_or_default() {
            self.deliver(message, Delivery::Read);
        }
    }

    fn take_back(&mut self, task: usize) {
        let name = self.role_of(task).map(|role| role.name.clone()).unwrap_or_default();
        let messages = self.turns.get_mut(task).map(|turn| std::mem::take(&mut turn.messages)).unwrap_or_default();
        for message in messages.into_iter().rev() {
            self.deliver(message, Delivery::Queued);
            self.role_mut(&name).into_iter().for_each(|role| role.inbox.push_front(message));
        }
    }

    fn resume(&mut self, read_through: usize, lost_call: Option<String>) {
        self.unread.clear();
        for (index, message) in self.messages.iter_mut().enumerate().filter(|(_, it)| it.letter.to == ORCHESTRATOR) {
            match &message.delivery {
                Delivery::Handed(call) if Some(call) != lost_call.as_ref() => {}
                _ if index < read_through => message.delivery = Delivery::Read,
                _ => {
                    message.delivery = Delivery::Queued;
                    self.unread.push_back(index);
                }
            }
        }
        self.chat.iter_mut().for_each(Chat::carry_open_turn);
        self.questions.iter_mut().for_each(|asked| asked.is_cut_off = true);
        self.pause = None;
    }

    fn deliver(&mut self, message: usize, delivery: Delivery) {
        self.messages.get_mut(message).into_iter().for_each(|message| message.delivery = delivery.clone());
    }

    fn post(&mut self, at: Millis, letter: Letter, kind: MessageKind, turn: Option<usize>) {
        let index = self.messages.len();
        let mut delivery = Delivery::Queued;
        match letter.to.as_str() {
            ORCHESTRATOR => self.unread.push_back(index),
            HUMAN => delivery = Delivery::Read,
            GROUP if letter.from == HUMAN => self.chat.iter_mut().for_each(|chat| {
                chat.transcript.push(index);
                chat.from_user.push(index);
            }),
            GROUP => {
                self.chat.iter_mut().for_each(|chat| chat.transcript.push(index));
                delivery = Delivery::Read;
            }
            name => self.role_mut(name).into_iter().for_each(|role| {
                role.inbox.push_back(index);
                role.is_parked = false;
            }),
        }
        let is_reply = [ORCHESTRATOR, GROUP, HUMAN].contains(&letter.to.as_str());
        if let Some(turn) = turn.filter(|_| is_reply).and_then(|turn| self.turns.get_mut(turn)) {
            turn.reply = Some(index);
        }
        self.messages.push(Message { at, letter, kind, delivery, turn });
    }

    pub fn turn_started(&mut self, task: usize, agent: &str) {
        if let Some(role) = self.turns.get(task).and_then(|turn| self.roles.get_mut(turn.role)) {
            (role.agent, role.error) = (Some(agent.into()), None);
        }
    }

    /// A turn's last words become a message, so a reply is journalled once, as the end of its task.
    pub fn turn_ended(&mut self, at: Millis, task: usize, ending: &Ending) -> Option<()> {
        let turn = self.turns.get(task)?;
        let is_asked = self.letters_of(turn).any(|letter| letter.hops == 0);
        let sent = turn.reply.and_then(|reply| self.messages.get(reply)).map(|message| message.letter.content.trim());
        let (kind, has_written, is_repeat) = (turn.kind, sent.is_some(), sent == Some(ending.text.trim()));
        let role = self.roles.get_mut(turn.role)?;
        role.open_turn = None;
        role.error = ending.cause.as_ref().filter(|cause| **cause != Cause::Blank).cloned();
        let (name, error) = (role.name.clone(), role.error.clone());
        self.has_new_turns |= kind != TurnKind::Birth;
        self.is_restructured |= error.is_some();
        let is_completed = ending.outcome == Outcome::Completed;
        let notice = |text| Some((Letter::new(SYSTEM, ORCHESTRATOR, text), MessageKind::Notice));
        let words = |to, kind| Some((Letter::new(&name, to, ending.text.clone()), kind));
        let (letter, kind) = match (kind, error) {
            (TurnKind::Birth, _) => None,
            (TurnKind::Chat, _) => {
                self.chat.iter_mut().for_each(|chat| chat.turn_ended(task, &name, ending));
                words(GROUP, MessageKind::Reply).filter(|_| is_completed)
            }
            (TurnKind::User, _) => words(HUMAN, MessageKind::Reply).filter(|_| is_completed),
            (_, Some(error)) => notice(format!("{name} failed: {error}")),
            _ if is_repeat || ending.outcome == Outcome::Aborted => None,
            _ if is_completed => words(ORCHESTRATOR, if is_asked { MessageKind::Reply } else { MessageKind::Aside }),
            _ => notice(format!("{name} ended its turn without a reply.")).filter(|_| is_asked && !has_written),
        }?;
        self.post(at, letter, kind, Some(task));
        Some(())
    }
}
