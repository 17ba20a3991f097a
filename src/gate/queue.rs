//! The waiting line: leads first, then the lanes in turn.

use std::collections::{BTreeMap, BTreeSet};

use super::{Lane, RequestId, Ticket};
use crate::Millis;

/// A ticket's place within its lane: its rank, then the order of arrival.
type Place = (u32, u64);

#[derive(Debug)]
struct Entry {
    ticket: Ticket,
    place: Place,
    due: Millis,
}

#[derive(Debug, Default)]
pub(super) struct Queue {
    entries: BTreeMap<RequestId, Entry>,
    /// Tickets that sit out a back-off of their own.
    resting: BTreeSet<(Millis, RequestId)>,
    /// Holds no empty line.
    ready: BTreeMap<Option<Lane>, BTreeMap<Place, RequestId>>,
    last_lane: Option<Lane>,
    arrivals: u64,
}

impl Queue {
    /// The ticket joins its line at `due`, behind those of the same or a lower rank.
    pub fn push(&mut self, ticket: Ticket, rank: u32, due: Millis) {
        self.arrivals += 1;
        let place = (rank, self.arrivals);
        self.resting.insert((due, ticket.id));
        self.entries.insert(ticket.id, Entry { ticket, place, due });
    }

    pub fn wake(&mut self, now: Millis) {
        while let Some(&(_, id)) = self.resting.first().filter(|(due, _)| *due <= now) {
            self.resting.pop_first();
            if let Some(entry) = self.entries.get(&id) {
                let line = self.ready.entry(entry.ticket.lane).or_default();
                line.insert(entry.place, id);
            }
        }
    }

    pub fn pop(&mut self) -> Option<Ticket> {
        let (&lane, line) = (self.ready.get_key_value(&None))
            .or_else(|| self.ready.iter().find(|(lane, _)| **lane > self.last_lane))
            .or_else(|| self.ready.first_key_value())?;
        let id = *line.values().next()?;
        self.last_lane = lane.or(self.last_lane);
        self.remove(id)
    }

    pub fn remove(&mut self, id: RequestId) -> Option<Ticket> {
        let Entry { ticket, place, due } = self.entries.remove(&id)?;
        self.resting.remove(&(due, id));
        if let Some(line) = self.ready.get_mut(&ticket.lane) {
            line.remove(&place);
            if line.is_empty() {
                self.ready.remove(&ticket.lane);
            }
        }
        Some(ticket)
    }

    pub fn contains(&self, id: RequestId) -> bool {
        self.entries.contains_key(&id)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn ready_in(&self, lane: Lane) -> usize {
        self.ready.get(&Some(lane)).map_or(0, BTreeMap::len)
    }

    /// Ready or resting.
    pub fn waiting_in(&self, lane: Lane) -> usize {
        let entries = self.entries.values();
        entries.filter(|entry| entry.ticket.lane == Some(lane)).count()
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.resting.first().map(|(due, _)| *due)
    }
}
