use std::collections::BTreeSet;

use crate::types::{Map, Millis};

/// At most one deadline for each id, in the order in which they fall due.
#[derive(Default)]
pub(super) struct Deadlines {
    by_time: BTreeSet<(Millis, u32)>,
    by_id: Map<u32, Millis>,
}

impl Deadlines {
    pub fn set(&mut self, id: u32, at: Option<Millis>) {
        if let Some(old) = self.by_id.swap_remove(&id) {
            self.by_time.remove(&(old, id));
        }
        if let Some(at) = at {
            self.by_id.insert(id, at);
            self.by_time.insert((at, id));
        }
    }

    pub fn next(&self) -> Option<Millis> {
        self.by_time.first().map(|(at, _)| *at)
    }

    pub fn pop_due(&mut self, now: Millis) -> Option<u32> {
        let &(_, id) = self.by_time.first().filter(|(at, _)| *at <= now)?;
        self.set(id, None);
        Some(id)
    }
}
