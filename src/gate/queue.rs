//! The waiting line: leads first, then the lanes in turn. It may hold thousands of tickets, so nothing scans it.

use std::collections::BTreeSet;

use super::{Lane, RequestId, Ticket};
use crate::types::{Map, Millis};

/// A ticket's place in a set: its rank or the time that it is due, then its arrival.
type Place = (u64, u64, RequestId);

#[derive(Debug)]
struct Entry {
    ticket: Ticket,
    rank: u32,
    arrival: u64,
    /// Set while it sits out a back-off of its own.
    due: Option<Millis>,
}

#[derive(Debug, Default)]
struct Line {
    ready: BTreeSet<Place>,
    resting: usize,
}

#[derive(Debug, Default)]
pub(super) struct Queue {
    entries: Map<RequestId, Entry>,
    lines: Map<Option<Lane>, Line>,
    resting: BTreeSet<Place>,
    arrivals: u64,
    last_lane: Option<Lane>,
}

impl Entry {
    fn place(&self) -> Place {
        (self.due.unwrap_or(self.rank.into()), self.arrival, self.ticket.id)
    }
}

impl Queue {
    /// The ticket joins its line at `due`, behind those of the same or a lower rank.
    pub fn push(&mut self, ticket: Ticket, rank: u32, due: Millis) {
        self.arrivals += 1;
        let entry = Entry { ticket, rank, arrival: self.arrivals, due: Some(due) };
        self.resting.insert(entry.place());
        self.lines.entry(ticket.lane).or_default().resting += 1;
        self.entries.insert(ticket.id, entry);
    }

    pub fn wake(&mut self, now: Millis) {
        while self.next_due().is_some_and(|due| due <= now)
            && let Some(entry) = self.resting.pop_first().and_then(|(.., id)| self.entries.get_mut(&id))
        {
            entry.due = None;
            let line = self.lines.entry(entry.ticket.lane).or_default();
            line.resting -= 1;
            line.ready.insert(entry.place());
        }
    }

    pub fn pop(&mut self) -> Option<Ticket> {
        let firsts = self.lines.iter().filter_map(|(lane, line)| Some((*lane, line.ready.first()?.2)));
        let (lane, id) = firsts.min_by_key(|(lane, _)| (lane.is_some(), *lane <= self.last_lane, *lane))?;
        self.last_lane = lane.or(self.last_lane);
        self.remove(id)
    }

    pub fn remove(&mut self, id: RequestId) -> Option<Ticket> {
        let entry = self.entries.swap_remove(&id)?;
        let line = self.lines.entry(entry.ticket.lane).or_default();
        if entry.due.is_some() {
            self.resting.remove(&entry.place());
            line.resting -= 1;
        } else {
            line.ready.remove(&entry.place());
        }
        if line.resting + line.ready.len() == 0 {
            self.lines.swap_remove(&entry.ticket.lane);
        }
        Some(entry.ticket)
    }

    pub fn contains(&self, id: RequestId) -> bool {
        self.entries.contains_key(&id)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn ready(&self) -> usize {
        self.entries.len() - self.resting.len()
    }

    pub fn ready_in(&self, lane: Lane) -> usize {
        self.lines.get(&Some(lane)).map_or(0, |line| line.ready.len())
    }

    /// Ready or resting.
    pub fn waiting_in(&self, lane: Lane) -> usize {
        self.lines.get(&Some(lane)).map_or(0, |line| line.ready.len() + line.resting)
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.resting.first().map(|(due, ..)| *due)
    }
}
