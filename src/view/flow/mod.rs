//! A team's history as swimlanes. A new fact costs the same however long the history is, and so does drawing a screen.

mod event;
mod mark;
mod overview;

use std::cell::RefCell;

pub use event::{EventView, Path};
use mark::Mark;
pub use overview::{Notes, Overview};

use super::Progress;
use crate::journal::team::{SYSTEM, Stopper, Team, TeamFact};
use crate::journal::{Entry, Fact, Run};
use crate::types::Millis;

/// In CSS pixels.
const CARD_HEIGHT: u32 = 64;
const MARK_HEIGHT: u32 = 30;

enum Event {
    Message(usize),
    Question(usize),
    Mark(Box<Mark>),
}

/// An empty field lets everything through.
#[derive(Default, PartialEq)]
pub struct Filter {
    pub lane: String,
    pub path: String,
    pub text: String,
}

/// The events that pass a filter, among the first `scanned`.
#[derive(Default)]
struct Layout {
    filter: Filter,
    scanned: usize,
    /// Each event with its distance from the top.
    placed: Vec<(usize, u32)>,
    height: u32,
    cards: usize,
    /// The times of the first and the last card.
    span: Option<(Millis, Millis)>,
}

/// What the fold of a team leaves out: the order of its events, and what each role has spent.
#[derive(Default)]
pub(super) struct History {
    events: Vec<(Millis, Event)>,
    /// How many of them are not marks.
    cards: usize,
    tokens: Vec<u64>,
    /// The turns that have been stopped, and have yet to end.
    stopped: Vec<(usize, Stopper)>,
    layout: RefCell<Layout>,
}

impl History {
    pub(super) fn apply(&mut self, run: &mut Run, entry: Entry) {
        let Some(team) = &run.team else { return };
        let (at, messages) = (entry.at, team.messages.len());
        // Each spawn makes a checkpoint, and a column of them says no more than the first.
        let is_checkpoint = |mark: &Mark| mark.name == "checkpoint";
        let follows_one = matches!(self.events.last(), Some((_, Event::Mark(last))) if is_checkpoint(last));
        if let Some(mark) =
            Mark::of(team, &entry.fact, &self.stopped).filter(|mark| !(follows_one && is_checkpoint(mark)))
        {
            self.events.push((at, Event::Mark(Box::new(mark))));
        }
        match &entry.fact {
            Fact::Team(TeamFact::Asked(_)) => self.add_card(at, Event::Question(team.questions.len())),
            Fact::Team(TeamFact::Stopped { task, by }) => self.stopped.push((*task, *by)),
            Fact::Ended { task, .. } => self.stopped.retain(|(stopped, _)| stopped != task),
            Fact::Spent { task, usage, .. } => {
                self.tokens.resize(team.roles.len(), 0);
                let spent = team.turns.get(*task).and_then(|turn| self.tokens.get_mut(turn.role));
                spent.into_iter().for_each(|spent| *spent += usage.total());
            }
            _ => {}
        }
        run.apply(entry);
        let message = run.team.as_ref().and_then(|team| team.messages.get(messages));
        if message.is_some_and(|message| message.letter.from != SYSTEM) {
            self.add_card(at, Event::Message(messages));
        }
    }

    fn add_card(&mut self, at: Millis, event: Event) {
        self.events.push((at, event));
        self.cards += 1;
    }
}

/// One team, as its tab shows it.
#[derive(Clone, Copy)]
pub struct Flow<'a> {
    progress: &'a Progress,
    team: &'a Team,
}

impl Progress {
    pub fn flow(&self) -> Option<Flow<'_>> {
        Some(Flow { progress: self, team: self.run.team.as_ref()? })
    }
}

impl<'a> Flow<'a> {
    /// Lays out what is new. The other views show what this has let through.
    pub fn arrange(self, mut filter: Filter) {
        filter.text = filter.text.trim().to_lowercase();
        let History { events, layout, .. } = &self.progress.history;
        let layout = &mut *layout.borrow_mut();
        if layout.filter != filter {
            *layout = Layout { filter, ..Layout::default() };
        }
        for index in layout.scanned..events.len() {
            let Some(event) = self.event(index, 0).filter(|event| event.passes(&layout.filter)) else { continue };
            layout.placed.push((index, layout.height));
            layout.height += event.height;
            if event.mark.is_none() {
                layout.cards += 1;
                layout.span = Some((layout.span.map_or(event.at, |(first, _)| first), event.at));
            }
        }
        layout.scanned = events.len();
    }

    /// The events between two distances from the top, each with the start of its text.
    pub fn window(self, from: u32, to: u32) -> Vec<EventView<'a>> {
        let layout = self.progress.history.layout.borrow();
        let first = layout.placed.partition_point(|(_, top)| top + CARD_HEIGHT <= from);
        let mut views = Vec::new();
        for &(index, top) in layout.placed.iter().skip(first).take_while(|(_, top)| *top < to) {
            views.extend(self.event(index, top).map(EventView::brief));
        }
        views
    }

    /// The whole of an event that the filter lets through.
    pub fn detail(self, index: usize) -> Option<EventView<'a>> {
        let layout = self.progress.history.layout.borrow();
        let place = layout.placed.partition_point(|(other, _)| *other < index);
        let &(_, top) = layout.placed.get(place).filter(|(found, _)| *found == index)?;
        self.event(index, top).map(EventView::whole)
    }

    /// All that the filter lets through, whole.
    pub fn events(self) -> Vec<EventView<'a>> {
        let layout = self.progress.history.layout.borrow();
        layout.placed.iter().filter_map(|&(index, top)| self.event(index, top)).collect()
    }

    /// The card before or after this one. From none, it is the last or the first.
    pub fn neighbour(self, of: Option<usize>, is_back: bool) -> Option<usize> {
        let History { events, layout, .. } = &self.progress.history;
        let layout = layout.borrow();
        let mut cards = layout.placed.iter().map(|(index, _)| *index);
        let is_card = |index: &usize| !matches!(events.get(*index), Some((_, Event::Mark(..))));
        if is_back {
            cards.rfind(|index| of.is_none_or(|of| *index < of) && is_card(index))
        } else {
            cards.find(|index| of.is_none_or(|of| *index > of) && is_card(index))
        }
    }
}
