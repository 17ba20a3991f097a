//! A team's history as swimlanes. A new fact costs the same however long the history is, and so does drawing a screen.

mod event;
mod export;
mod overview;

use std::cell::RefCell;

pub use event::{EventView, Path};
pub use overview::{Notes, Overview};

use super::Progress;
use crate::journal::team::{Team, TeamFact};
use crate::journal::{Entry, Fact, Run};
use crate::types::Millis;

/// In CSS pixels.
const CARD_HEIGHT: u32 = 64;
const MARK_HEIGHT: u32 = 30;

enum Event {
    Message(usize),
    Question(usize),
    /// Its name, and what it is about.
    Mark(&'static str, String),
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
    tokens: Vec<u64>,
    layout: RefCell<Layout>,
}

impl History {
    pub(super) fn apply(&mut self, run: &mut Run, entry: Entry) {
        let Some(team) = &run.team else { return };
        let (at, messages) = (entry.at, team.messages.len());
        let mark = |name| Some(Event::Mark(name, String::new()));
        let event = match &entry.fact {
            Fact::Team(TeamFact::Asked(_)) => Some(Event::Question(team.questions.len())),
            Fact::Team(TeamFact::ChatStarted(rules)) => Some(Event::Mark("chat_started", rules.topic.clone())),
            Fact::Team(TeamFact::ChatEnded(_)) => mark("chat_ended"),
            // Each spawn makes one, and a column of them says no more than the first.
            Fact::Team(TeamFact::Checkpoint)
                if matches!(self.events.last(), Some((_, Event::Mark("checkpoint", _)))) =>
            {
                None
            }
            Fact::Team(TeamFact::Checkpoint) => mark("checkpoint"),
            Fact::Team(TeamFact::Resumed { .. }) => mark("resume"),
            Fact::Team(TeamFact::Terminated) => mark("terminated"),
            Fact::Spent { task, usage, .. } => {
                self.tokens.resize(team.roles.len(), 0);
                let spent = team.turns.get(*task).and_then(|turn| self.tokens.get_mut(turn.role));
                spent.into_iter().for_each(|spent| *spent += usage.total());
                None
            }
            _ => None,
        };
        run.apply(entry);
        let has_message = run.team.as_ref().is_some_and(|team| team.messages.len() > messages);
        if let Some(event) = event.or(has_message.then_some(Event::Message(messages))) {
            self.events.push((at, event));
        }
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
        self.event(index, top).map(EventView::rendered)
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
