//! One line of the swimlanes: a message, a question for the user, or a mark.

use std::borrow::Cow;

use serde::Serialize;
use tsify::Tsify;

use super::{CARD_HEIGHT, Event, Filter, Flow, MARK_HEIGHT, Mark};
use crate::journal::team::{Asked, Delivery, GROUP, HUMAN, Message, ORCHESTRATOR, SYSTEM, question_id};
use crate::types::model::Usage;
use crate::types::{Millis, shorten};
use crate::view::Holder;
use crate::view::answer::without_images;

/// The lanes of the roles follow these two.
const HUMAN_LANE: usize = 0;
const LEAD_LANE: usize = 1;

/// `parent`, `peer`, `group`, `human` or `system`.
pub type Path = &'static str;

#[derive(Debug, Default, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct EventView<'a> {
    pub id: String,
    pub at: Millis,
    pub mark: Option<&'a Mark>,
    pub from: &'a str,
    pub to: &'a str,
    pub relayed_as: Option<&'a str>,
    #[tsify(type = "'parent' | 'peer' | 'group' | 'human' | 'system'")]
    pub route: Path,
    #[tsify(type = "'queued' | 'delivered' | 'open' | 'answered' | 'cancelled'")]
    pub status: &'static str,
    /// Of the turn that wrote it.
    pub usage: Option<Usage>,
    #[tsify(type = "string")]
    pub text: Cow<'a, str>,
    /// Whether the text can be rendered as it is. One that may hold an image can only be shown as written.
    pub is_markdown: bool,
    pub answer: Option<&'a str>,
    /// The session of the role that wrote it, or else of the one that got it.
    pub agent: Option<&'a str>,
    pub index: usize,
    pub top: u32,
    pub height: u32,
    /// The lane of its card, and those that its arrow leaves and reaches.
    pub lane: usize,
    pub arrow: Option<(usize, usize)>,
}

impl<'a> Flow<'a> {
    pub(super) fn event(self, index: usize, top: u32) -> Option<EventView<'a>> {
        let (at, event) = self.progress.history.events.get(index)?;
        let mut view = EventView { at: *at, index, top, height: CARD_HEIGHT, ..EventView::default() };
        match event {
            Event::Message(number) => {
                view.id = format!("msg-{}", number + 1);
                self.describe(&mut view, self.team.messages.get(*number)?);
            }
            Event::Question(number) => {
                view.id = question_id(*number);
                view.ask(self.team.questions.get(*number)?, self.progress.holder);
            }
            Event::Mark(mark) => {
                (view.mark, view.from, view.height) = (Some(&**mark), &*mark.role, MARK_HEIGHT);
                (view.route, view.lane) = ("system", self.lane(&mark.role));
            }
        }
        Some(view)
    }

    fn describe(self, view: &mut EventView<'a>, Message { letter, delivery, turn, .. }: &'a Message) {
        let task = |index: Option<usize>| self.progress.run.tasks.get(index?);
        let taker = if let Delivery::Taken(turn) = delivery { Some(*turn) } else { None };
        (view.from, view.to, view.relayed_as) = (&letter.from, &letter.to, letter.relayed_as.as_deref());
        view.route = match (letter.shown_sender(), view.to) {
            (_, GROUP) => "group",
            (SYSTEM, _) => "system",
            (HUMAN, _) | (_, HUMAN) => "human",
            (ORCHESTRATOR, _) | (_, ORCHESTRATOR) => "parent",
            _ => "peer",
        };
        view.status = if *delivery == Delivery::Queued { "queued" } else { "delivered" };
        view.text = letter.content.as_str().into();
        view.usage = task(*turn).map(|task| task.usage);
        view.agent = task(turn.or(taker)).and_then(|task| Some(task.assignee.as_ref()?.agent.as_str()));
        view.lane = self.lane(view.from);
        view.arrow = Some((view.lane, self.lane(view.to))).filter(|(from, to)| from != to && view.to != GROUP);
    }

    fn lane(self, name: &str) -> usize {
        let other = if name == HUMAN { HUMAN_LANE } else { LEAD_LANE };
        self.team.names.get_index_of(name).map_or(other, |role| LEAD_LANE + 1 + role)
    }
}

impl<'a> EventView<'a> {
    fn ask(&mut self, Asked { question, resolution, is_cut_off, .. }: &'a Asked, holder: Holder) {
        (self.from, self.to, self.route) = (ORCHESTRATOR, HUMAN, "human");
        (self.lane, self.arrow) = (HUMAN_LANE, Some((LEAD_LANE, HUMAN_LANE)));
        self.text = question.question.as_str().into();
        (self.status, self.answer) = match resolution {
            None if !is_cut_off && holder != Holder::Nobody => ("open", None),
            None | Some((_, None)) => ("cancelled", None),
            Some((_, answer)) => ("answered", answer.as_deref()),
        };
    }

    pub(super) fn passes(&self, Filter { lane, path, text }: &Filter) -> bool {
        (lane.is_empty() || self.from == lane || self.to == lane)
            && (path.is_empty() || self.route == path)
            && (text.is_empty() || self.mark.is_none() && self.text.to_lowercase().contains(text.as_str()))
    }

    pub(super) fn brief(mut self) -> Self {
        self.text = shorten(&self.text, 160).into();
        self
    }

    pub(super) fn whole(mut self) -> Self {
        self.is_markdown = without_images(&self.text) == self.text;
        self
    }
}
