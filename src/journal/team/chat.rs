//! The group chat: who speaks next, and when it is over.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::{Deserialize, Serialize};

use super::Team;
use crate::journal::{Ending, Outcome};
use crate::types::settings::Selection;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rules {
    pub topic: String,
    pub speaker_selection: Selection,
    pub max_turns: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_rounds: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub termination_message: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    MaxTurns,
    MaxRounds,
    TerminationMessage,
    NoReplies,
    User,
    Terminated,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Chat {
    pub rules: Rules,
    /// The tasks of the turns that have ended.
    pub turns: Vec<usize>,
    pub open_turn: Option<usize>,
    /// The messages to the group.
    pub transcript: Vec<usize>,
    /// Those of them that the user wrote, and that the lead has yet to be given.
    pub from_user: Vec<usize>,
    pub ended: Option<EndReason>,
    /// How many turns the lead has been given.
    pub reported: usize,
    /// The place of a turn that was open at a restart. The next call counts it as its first.
    pub carried: Option<usize>,
    last_speaker: Option<String>,
    said_termination: bool,
    silent_turns: usize,
    /// The number of turns at which the user last let it go on.
    continued_at: Option<usize>,
}

impl Chat {
    pub(super) fn new(rules: Rules) -> Self {
        Self {
            rules,
            turns: Vec::new(),
            open_turn: None,
            transcript: Vec::new(),
            from_user: Vec::new(),
            ended: None,
            reported: 0,
            carried: None,
            last_speaker: None,
            said_termination: false,
            silent_turns: 0,
            continued_at: None,
        }
    }

    pub(super) fn turn_ended(&mut self, task: usize, speaker: &str, ending: &Ending) {
        if self.open_turn.take_if(|open| *open == task).is_none() {
            return;
        }
        let has_spoken = ending.outcome == Outcome::Completed;
        self.turns.push(task);
        self.last_speaker = Some(speaker.into());
        self.silent_turns = if has_spoken { 0 } else { self.silent_turns + 1 };
        self.said_termination =
            has_spoken && self.rules.termination_message.as_ref().is_some_and(|words| ending.text.contains(words));
    }

    pub(super) fn continue_here(&mut self) {
        (self.continued_at, self.said_termination) = (Some(self.turns.len()), false);
    }

    pub(super) fn report(&mut self, through: usize) {
        (self.reported, self.carried) = (through, None);
        self.from_user.clear();
    }

    pub(super) fn carry_open_turn(&mut self) {
        self.carried = self.carried.or(self.open_turn.map(|_| self.turns.len()));
    }

    /// A user who lets the chat go on past a limit gives it one more round.
    pub fn due_end(&self, roles: usize) -> Option<EndReason> {
        let turns = self.turns.len();
        let rounds = self.rules.max_rounds.map(|rounds| (rounds.saturating_mul(roles), EndReason::MaxRounds));
        let is_reached = |limit| turns >= limit && self.continued_at.is_none_or(|at| at < limit || turns >= at + roles);
        if self.said_termination {
            Some(EndReason::TerminationMessage)
        } else if self.silent_turns >= roles.max(2) {
            Some(EndReason::NoReplies)
        } else {
            let limits = [(self.rules.max_turns, EndReason::MaxTurns)].into_iter().chain(rounds);
            limits.filter(|(limit, _)| is_reached(*limit)).map(|(_, reason)| reason).next()
        }
    }

    /// Whether a round has just ended that the user has not been asked about.
    pub fn is_between_rounds(&self, roles: usize) -> bool {
        let turns = self.turns.len();
        turns > 0 && turns.is_multiple_of(roles) && self.continued_at != Some(turns)
    }

    /// `None` where the lead or the user chooses. A random choice depends only on the journal, so a restart keeps it.
    pub fn next_speaker<'a>(&self, team: &'a Team) -> Option<&'a String> {
        let count = team.names.len();
        let last = self.last_speaker.as_ref().and_then(|name| team.names.get_index_of(name));
        let skipped = match self.rules.speaker_selection {
            Selection::Auto | Selection::Manual => return None,
            Selection::RoundRobin => 0,
            Selection::Random => {
                let last_words = self.transcript.last().and_then(|&last| team.messages.get(last));
                let seed = (last_words.map(|message| message.at), self.turns.last(), &self.rules.topic);
                let others = count.saturating_sub(usize::from(last.is_some())).max(1);
                BuildHasherDefault::<DefaultHasher>::default().hash_one(seed) as usize % others
            }
        };
        let index = (last.map_or(0, |last| last + 1) + skipped).checked_rem(count)?;
        team.names.get_index(index).map(|(name, _)| name)
    }
}
