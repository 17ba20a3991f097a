//! The browser's store for one session: the cards on the page, their runs, and what must be asked of the host.

use super::{Flow, Frame, HEARTBEAT, Key, Mood, Progress};
use crate::Millis;
use crate::tools::is_run_id;

pub type CardId = u32;

/// Each holds the text of a [`Key`] for every run that is wanted.
#[derive(Debug, PartialEq)]
pub enum Need {
    Nothing,
    Snapshot(Vec<String>),
    Stream(Vec<String>),
}

#[derive(Clone, Copy, PartialEq)]
enum Query {
    Unasked,
    Asked,
    Answered,
    /// There was news while it was live. The stream may end short of that, so the next connection asks again.
    Overtaken,
    Missing,
}

struct Card {
    id: CardId,
    call: String,
    run: Option<String>,
    /// Its call has not returned.
    is_open: bool,
    query: Query,
}

#[derive(Default)]
pub struct Board {
    cards: Vec<Card>,
    runs: Vec<Progress>,
    /// A run whose history is still arriving. Showing it would replay that history.
    arriving: Option<Progress>,
    is_hidden: bool,
    failures: u32,
    problem: Option<String>,
}

impl Board {
    /// Adds or updates a card. `result` is the call's text once it has returned.
    pub fn show(&mut self, id: CardId, call: &str, result: Option<&str>) {
        let known = self.card(id).and_then(|card| card.run.clone());
        let named = result.and_then(|text| text.split_once("<run id=\"")?.1.split_once('"')).map(|(id, _)| id);
        let run = named.filter(|id| is_run_id(id)).map(String::from).or(known.clone());
        let is_covered = run.is_some() && run == known;
        let query = self.card(id).filter(|_| is_covered).map_or(Query::Unasked, |card| card.query);
        self.hide(id);
        self.cards.push(Card { id, call: call.into(), run, is_open: result.is_none(), query });
    }

    /// Adds a card for a run or a team whose id is known. Calling it again says that the journal has changed.
    pub fn follow(&mut self, id: CardId, run: &str) {
        let is_streamed = self.progress(id).is_some_and(|(progress, _)| progress.is_live());
        let query = if is_streamed { Query::Overtaken } else { Query::Unasked };
        self.hide(id);
        self.cards.push(Card { id, call: String::new(), run: Some(run.into()), is_open: false, query });
    }

    pub fn hide(&mut self, id: CardId) {
        self.cards.retain(|card| card.id != id);
    }

    pub fn set_hidden(&mut self, is_hidden: bool) {
        self.is_hidden = is_hidden;
    }

    /// Asks again about the closed runs that someone may have resumed.
    pub fn refresh(&mut self) {
        for card in self.cards.iter_mut().filter(|card| card.query == Query::Answered) {
            let progress = find(&self.runs, card);
            if progress.is_some_and(|it| !it.is_live() && it.summary("", 0).mood != Mood::Completed) {
                card.query = Query::Unasked;
            }
        }
    }

    pub fn progress(&self, id: CardId) -> Option<(&Progress, &str)> {
        let card = self.card(id)?;
        Some((find(&self.runs, card)?, &card.call))
    }

    pub fn flow(&self, id: CardId) -> Option<Flow<'_>> {
        self.progress(id)?.0.flow()
    }

    pub fn is_missing(&self, id: CardId) -> bool {
        self.card(id).is_some_and(|card| card.query == Query::Missing)
    }

    /// Why the cards may be out of date. A single failure is retried too soon to be worth telling.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref().filter(|_| self.failures > 1)
    }

    /// Begins a connection, which takes the place of the one before.
    pub fn connect(&mut self) -> Need {
        let (is_live, mut keys) = (self.wants_stream(), Vec::new());
        self.arriving = None;
        for card in self.cards.iter_mut().filter(|_| !self.is_hidden) {
            let progress = find(&self.runs, card);
            if matches!(card.query, Query::Unasked | Query::Asked | Query::Overtaken) || is_live_card(card, progress) {
                card.query = Query::Asked;
                keys.push(card.key(progress));
            }
        }
        match (keys.is_empty(), is_live) {
            (true, _) => Need::Nothing,
            (false, true) => Need::Stream(keys),
            (false, false) => Need::Snapshot(keys),
        }
    }

    /// Whether the open stream is still the one that the cards need.
    pub fn keeps_stream(&self) -> bool {
        self.wants_stream() && self.cards.iter().all(|card| card.query != Query::Unasked)
    }

    /// Returns how long to wait before the next connection.
    pub fn fail(&mut self, problem: String) -> u32 {
        self.failures += 1;
        self.problem = Some(problem);
        200 << self.failures.min(5)
    }

    pub fn receive(&mut self, text: &str, now: Millis) -> Result<(), String> {
        if text != HEARTBEAT {
            self.take(serde_json::from_slice(text.as_bytes()).map_err(|error| error.to_string())?, now)?;
        }
        self.failures = 0;
        Ok(())
    }

    fn take(&mut self, frame: Frame, now: Millis) -> Result<(), String> {
        let (key, run, is_behind) = (frame.key.clone(), frame.run.clone(), frame.is_behind);
        if frame.from == 0 && !run.is_empty() {
            self.arriving = Some(Progress::new(frame.lines.split_inclusive('\n').next().unwrap_or_default())?);
        }
        if let Some(progress) = self.arriving.iter_mut().chain(&mut self.runs).find(|it| it.run.plan.id == run)
            && progress.cursor == frame.from
        {
            // Lines before a damaged one have been folded, so only a start from nothing is right after this.
            progress.take(frame, now).inspect_err(|_| progress.cursor = 0)?;
        }
        if is_behind {
            return Ok(());
        }
        if let Some(arrived) = self.arriving.take() {
            self.runs.retain(|old| old.run.plan.id != run);
            self.runs.push(arrived);
        }
        for card in self.cards.iter_mut().filter(|card| card.query == Query::Asked) {
            if card.run.as_ref() == Some(&run) || card.key(find(&self.runs, card)) == key {
                card.query = if run.is_empty() { Query::Missing } else { Query::Answered };
                card.run = Some(run.clone()).filter(|run| !run.is_empty());
            }
        }
        Ok(())
    }

    fn wants_stream(&self) -> bool {
        !self.is_hidden && self.cards.iter().any(|card| is_live_card(card, find(&self.runs, card)))
    }

    fn card(&self, id: CardId) -> Option<&Card> {
        self.cards.iter().find(|card| card.id == id)
    }
}

impl Card {
    fn key(&self, progress: Option<&Progress>) -> String {
        let cursor = progress.map_or(0, |progress| progress.cursor as u32);
        let by_call = Key::Call { id: &self.call, open: self.is_open };
        self.run.as_ref().map_or(by_call, |id| Key::Run { id, cursor }).to_string()
    }
}

fn find<'a>(runs: &'a [Progress], card: &Card) -> Option<&'a Progress> {
    runs.iter().find(|progress| Some(&progress.run.plan.id) == card.run.as_ref())
}

fn is_live_card(card: &Card, progress: Option<&Progress>) -> bool {
    progress.map_or(card.is_open && card.query != Query::Missing, Progress::is_live)
}
