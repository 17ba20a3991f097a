//! The browser's store for one session: the cards on the page, their runs, and what must be asked of the host.

use super::{Flow, Frame, HEARTBEAT, Key, Progress};
use crate::journal::Opening;
use crate::types::Millis;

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
    /// When its call returned.
    ended: Option<Millis>,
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
    /// Adds or updates a card. `ended` is when its call returned, if it has.
    pub fn show(&mut self, id: CardId, call: &str, ended: Option<Millis>) {
        let known = self.card(id).filter(|card| card.run.is_some());
        let (run, query) = known.map_or((None, Query::Unasked), |card| (card.run.clone(), card.query));
        self.hide(id);
        self.cards.push(Card { id, call: call.into(), run, ended, query });
    }

    /// Adds a card for a run or a team whose id is known. Calling it again says that the journal has changed.
    pub fn follow(&mut self, id: CardId, run: &str) {
        let is_streamed = self.progress(id).is_some_and(|(progress, _)| progress.is_live());
        let query = if is_streamed { Query::Overtaken } else { Query::Unasked };
        self.hide(id);
        self.cards.push(Card { id, call: String::new(), run: Some(run.into()), ended: Some(0), query });
    }

    pub fn hide(&mut self, id: CardId) {
        self.cards.retain(|card| card.id != id);
    }

    pub fn set_hidden(&mut self, is_hidden: bool) {
        self.is_hidden = is_hidden;
    }

    /// Asks again about the closed runs, which someone may have resumed or undone.
    pub fn refresh(&mut self) {
        for card in self.cards.iter_mut().filter(|card| card.query == Query::Answered) {
            if find(&self.runs, card).is_some_and(|progress| !progress.has_news_coming()) {
                card.query = Query::Unasked;
            }
        }
    }

    /// The closed batches on the page. No stream tells of a change to one.
    pub fn resting(&self) -> Vec<String> {
        let is_shown =
            |progress: &&Progress| self.cards.iter().any(|it| it.run.as_ref() == Some(&progress.run.plan.id));
        let closed = self.runs.iter().filter(|progress| progress.run.team.is_none() && !progress.has_news_coming());
        closed.filter(is_shown).map(|progress| progress.run.plan.id.clone()).collect()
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

    /// Whether the card shows as live a run that its call has seen the end of.
    pub fn is_outdated(&self, id: CardId) -> bool {
        let Some((card, progress)) = self.card(id).and_then(|card| Some((card, find(&self.runs, card)?))) else {
            return false;
        };
        let is_awaited = |opening: &Opening| !opening.in_background && opening.is_by(&opening.session, &card.call);
        card.ended.is_some() && progress.is_live() && progress.run.openings.last().is_some_and(is_awaited)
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
        let by_call = Key::Call { id: &self.call, ended: self.ended };
        self.run.as_ref().map_or(by_call, |id| Key::Run { id, cursor }).to_string()
    }
}

fn find<'a>(runs: &'a [Progress], card: &Card) -> Option<&'a Progress> {
    runs.iter().find(|progress| Some(&progress.run.plan.id) == card.run.as_ref())
}

fn is_live_card(card: &Card, progress: Option<&Progress>) -> bool {
    progress.map_or(card.ended.is_none() && card.query != Query::Missing, Progress::has_news_coming)
}
