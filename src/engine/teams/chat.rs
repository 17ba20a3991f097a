//! `swarm_next_turn`: runs the chat's turns one after another, with the user's say where the settings want it.

use serde_json::{Value, json};

use super::TeamRuntime;
use super::waits::{Progress, Wait};
use crate::journal::team::chat::EndReason;
use crate::journal::team::{GROUP, HUMAN, Letter, Team, TeamFact, TurnKind};
use crate::journal::{Cause, Outcome, Run};
use crate::plan::team::{Error, routing};
use crate::text::chat::{self as words, Choice};
use crate::text::mail;
use crate::types::settings::{HumanInput, Selection, Settings};
use crate::types::{Language, UserAnswer};

#[derive(Clone)]
pub(super) struct NextTurns {
    /// The places in the chat of the turns that this call is for.
    first: usize,
    end: usize,
    /// Chosen, and yet to speak.
    speaker: Option<String>,
    language: Language,
}

pub(super) fn next_turns(
    team: &Team,
    speaker: Option<String>,
    turns: usize,
    language: Language,
) -> Result<NextTurns, Error> {
    let chat =
        team.chat.as_ref().ok_or_else(|| Error::invalid("There is no chat. Start one with swarm_start_chat."))?;
    speaker.as_ref().map(|name| routing::find(team, name)).transpose()?;
    let first = chat.carried.unwrap_or(chat.turns.len());
    let is_under_way = chat.carried.is_some() || chat.open_turn.is_some();
    let turns = match chat.rules.speaker_selection {
        Selection::Auto if speaker.is_none() && chat.ended.is_none() && !is_under_way => {
            return Err(Error::invalid("Under auto you choose who speaks: give speaker."));
        }
        Selection::Auto => 1,
        _ => turns,
    };
    Ok(NextTurns { first, end: first + turns, speaker: speaker.filter(|_| !is_under_way), language })
}

impl TeamRuntime<'_> {
    pub(super) fn advance_chat(&mut self, wait: &mut Wait, call: &mut NextTurns) -> Progress {
        loop {
            let team = self.team()?;
            let (chat, roles) = (team.chat.as_ref()?, team.names.len());
            let mode = self.cx.settings.human_input_mode;
            if chat.open_turn.is_some() {
                return self.fail_if_paused();
            } else if chat.ended.is_some() {
                break;
            } else if let Some(reason) = chat.due_end(roles) {
                if mode == HumanInput::Never || reason == EndReason::NoReplies {
                    self.record(TeamFact::ChatEnded(reason));
                } else {
                    self.consult(wait, call.language, Some(reason))?;
                }
            } else if mode == HumanInput::Always && chat.is_between_rounds(roles) {
                self.consult(wait, call.language, None)?;
            } else if chat.turns.len() >= call.end {
                break;
            } else if let Some(speaker) = call.speaker.take().or_else(|| chat.next_speaker(team).cloned()) {
                if team.role(&speaker)?.open_turn.is_some() {
                    call.speaker = Some(speaker);
                    return self.fail_if_paused();
                }
                self.record(TeamFact::Turn { role: speaker, kind: TurnKind::Chat });
            } else {
                let question = words::who_speaks(call.language, team.names.keys().map(String::as_str));
                match self.ask(wait, question)?.1 {
                    UserAnswer::Given(name) if self.team()?.role(&name).is_some() => call.speaker = Some(name),
                    UserAnswer::Given(text) if Choice::read(&text) == Some(Choice::End) => {
                        self.record(TeamFact::ChatEnded(EndReason::User))
                    }
                    UserAnswer::Given(text) => self.record(TeamFact::Sent(Letter::new(HUMAN, GROUP, text))),
                    UserAnswer::Cancelled => break,
                    UserAnswer::Nobody => {
                        return Some(Err(Error::unavailable("There is no user to choose. Give speaker.")));
                    }
                }
            }
        }
        let report = report(self.run()?, call.first, &self.cx.settings)?;
        self.record(TeamFact::ChatReported { through: self.team()?.chat.as_ref()?.turns.len() });
        Some(Ok(report))
    }

    /// Asks whether the chat goes on. With no answer it does what it would have done: end, if `due` gives a reason.
    fn consult(&mut self, wait: &mut Wait, language: Language, due: Option<EndReason>) -> Option<()> {
        let reason = match self.ask(wait, words::whether_to_go_on(language, due))?.1 {
            UserAnswer::Given(text) => match Choice::read(&text) {
                Some(Choice::End) => due.or(Some(EndReason::User)),
                Some(Choice::Continue) => None,
                None => {
                    self.record(TeamFact::Sent(Letter::new(HUMAN, GROUP, text)));
                    None
                }
            },
            UserAnswer::Cancelled | UserAnswer::Nobody => due,
        };
        self.record(reason.map_or(TeamFact::ChatContinued, TeamFact::ChatEnded));
        Some(())
    }
}

/// Turns before `first` that the lead never got, because its call was cut off, come as `earlierTurns`.
fn report(run: &Run, first: usize, settings: &Settings) -> Option<Value> {
    let chat = run.team.as_ref()?.chat.as_ref()?;
    let unreported = chat.turns.get(chat.reported..)?;
    let describe = |&task: &usize| {
        let (plan, state) = run.row(task)?;
        let ending = state.ending.as_ref()?;
        let skipped = match (&ending.cause, ending.outcome) {
            (_, Outcome::Completed) => {
                let reply = mail::fitted(&run.load(&ending.text).ok()?, run, task, unreported.len(), settings);
                return Some(json!({ "speaker": plan.item, "reply": reply }));
            }
            (None, _) => "It was interrupted.".into(),
            (Some(Cause::Blank), _) => "It said nothing.".into(),
            (Some(cause), _) => cause.to_string(),
        };
        Some(json!({ "speaker": plan.item, "reply": "", "skipped": skipped }))
    };
    let mut earlier: Vec<Value> = unreported.iter().filter_map(describe).collect();
    let turns = earlier.split_off(first.saturating_sub(chat.reported).min(earlier.len()));
    let content = |&index: &usize| Some(run.team.as_ref()?.messages.get(index)?.letter.content.as_str());
    let from_user: Vec<&str> = chat.from_user.iter().filter_map(content).collect();
    let mut report = json!({ "turns": turns, "ended": chat.ended.is_some() });
    let fields = report.as_object_mut()?;
    fields.extend(chat.ended.map(|reason| ("endReason".into(), json!(reason))));
    fields.extend((!from_user.is_empty()).then(|| ("userWrote".into(), from_user.into())));
    fields.extend((!earlier.is_empty()).then(|| ("earlierTurns".into(), earlier.into())));
    Some(report)
}
