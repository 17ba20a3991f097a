//! The waiting line: leads first, then the lanes in turn. It holds at most a ticket for each live agent, so it is
//! simply scanned.

use super::{Lane, RequestId, Ticket};
use crate::types::Millis;

#[derive(Debug)]
struct Entry {
    ticket: Ticket,
    rank: u32,
    /// Set while it sits out a back-off of its own.
    due: Option<Millis>,
}

#[derive(Debug, Default)]
pub(super) struct Queue {
    /// In the order of arrival.
    entries: Vec<Entry>,
    last_lane: Option<Lane>,
}

impl Queue {
    /// The ticket joins its line at `due`, behind those of the same or a lower rank.
    pub fn push(&mut self, ticket: Ticket, rank: u32, due: Millis) {
        self.entries.push(Entry { ticket, rank, due: Some(due) });
    }

    pub fn wake(&mut self, now: Millis) {
        self.entries.iter_mut().for_each(|entry| _ = entry.due.take_if(|due| *due <= now));
    }

    pub fn pop(&mut self) -> Option<Ticket> {
        let turn = |Entry { ticket: Ticket { lane, .. }, rank, .. }: &&Entry| {
            (lane.is_some(), *lane <= self.last_lane, *lane, *rank)
        };
        let Ticket { id, lane, .. } = self.ready().min_by_key(turn)?.ticket;
        self.last_lane = lane.or(self.last_lane);
        self.remove(id)
    }

    pub fn remove(&mut self, id: RequestId) -> Option<Ticket> {
        let place = self.entries.iter().position(|entry| entry.ticket.id == id)?;
        Some(self.entries.remove(place).ticket)
    }

    pub fn contains(&self, id: RequestId) -> bool {
        self.entries.iter().any(|entry| entry.ticket.id == id)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn has_ready(&self) -> bool {
        self.ready().next().is_some()
    }

    pub fn ready_in(&self, lane: Lane) -> usize {
        self.ready().filter(|entry| entry.ticket.lane == Some(lane)).count()
    }

    /// Ready or resting.
    pub fn waiting_in(&self, lane: Lane) -> usize {
        self.entries.iter().filter(|entry| entry.ticket.lane == Some(lane)).count()
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.entries.iter().filter_map(|entry| entry.due).min()
    }

    fn ready(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.due.is_none())
    }
}
