//! A server that queues what it cannot serve, and never refuses: learns from the wait for a first token how many
//! requests it serves at once, and keeps it just full.
//!
//! A long wait alone proves nothing, since models may think in silence. But where there is no queue, a request's first
//! token often comes while many older requests are still in flight. In a queue that number never passes the slots.

use crate::gate::ledger::{Ledger, Wait};
use crate::types::Millis;

/// A wait within half as much again as the shortest, plus this, was no wait in a queue.
const SLACK: Millis = 100;
/// So many first tokens in a row must be late.
const EVIDENCE: u32 = 3;
/// The estimate is the largest of the last one or two batches of samples, each of at least this many.
const BATCH: usize = 8;

#[derive(Clone, Copy, Debug)]
struct Cap {
    slots: usize,
    /// Requests beyond the slots, so that none stands empty. Doubles while those do not wait.
    spare: usize,
    since: Millis,
    /// The longest wait of the requests that were sent before the cap.
    pile_up: Millis,
    /// Waits under the cap that were nearly as long, until one is clearly shorter.
    doubts: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slots {
    /// The wait for a first token where there is no queue.
    shortest: Option<Millis>,
    /// The most requests seen in service at once, in the batch before this one and in this one.
    most: [usize; 2],
    samples: usize,
    late_in_a_row: u32,
    cap: Option<Cap>,
}

fn least_spare(slots: usize) -> usize {
    (slots / 8).max(1)
}

impl Slots {
    fn count(&self) -> Option<usize> {
        self.cap.map(|cap| cap.slots)
    }

    /// How many requests may be in flight.
    pub fn window(&self) -> Option<usize> {
        self.cap.map(|cap| cap.slots + cap.spare)
    }

    /// A provider that `refuses` seldom queues as well, so there it takes a longer line to prove it.
    pub fn first_token(&mut self, wait: Wait, ledger: &Ledger, refuses: bool) {
        let shortest = *self.shortest.insert(self.shortest.map_or(wait.length, |old| old.min(wait.length)));
        let is_late = wait.length > shortest + shortest / 2 + SLACK;
        // Service began before the first token, when some of the older requests had not ended yet.
        let older = || wait.older_in_flight + ledger.older_landed(&wait, shortest / 2);
        let in_service = 1 + if is_late { older() } else { wait.ahead };
        let slots = self.sample(in_service);
        self.late_in_a_row = if is_late { self.late_in_a_row + 1 } else { 0 };
        if let Some(cap) = &mut self.cap
            && !cap.holds(wait, in_service, is_late)
        {
            // The answers have simply become slower.
            *self = Self { shortest: Some(wait.length), ..Self::default() };
        } else if self.late_in_a_row >= EVIDENCE
            && ledger.in_flight() > if refuses { 4 * slots + 8 } else { slots + slots / 2 + 1 }
            && self.count().is_none_or(|old| slots + slots / 2 < old)
        {
            let since = wait.sent.at + wait.length;
            self.cap = Some(Cap { slots, spare: least_spare(slots), since, pile_up: wait.length, doubts: Some(0) });
        }
    }

    /// Returns the estimate.
    fn sample(&mut self, in_service: usize) -> usize {
        let [before, present] = self.most;
        self.samples += 1;
        self.most = [before, present.max(in_service)];
        if self.samples > BATCH.max(before).max(present) {
            (self.most, self.samples) = ([present, in_service], 1);
        }
        self.most[0].max(self.most[1])
    }
}

impl Cap {
    /// Returns false if fewer requests in flight have not made the wait shorter.
    fn holds(&mut self, wait: Wait, in_service: usize, is_late: bool) -> bool {
        if in_service > self.slots {
            let used_all = in_service >= self.slots + self.spare;
            self.slots = in_service;
            self.spare = if used_all { 2 * self.spare } else { self.spare }.clamp(least_spare(in_service), in_service);
        } else if is_late {
            self.spare = least_spare(self.slots);
        }
        if wait.sent.at < self.since {
            self.pile_up = self.pile_up.max(wait.length);
        } else {
            self.doubts = self.doubts.filter(|_| wait.length * 10 > self.pile_up * 7).map(|doubts| doubts + 1);
        }
        self.doubts.is_none_or(|doubts| doubts < EVIDENCE)
    }
}
