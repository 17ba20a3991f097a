//! The changes that go back to their workers. Those that share a file go one at a time, in input order, since they
//! would only clash with each other.

use std::collections::{BTreeMap, BTreeSet};

/// How often one task is redone in one call.
const REDOS: u32 = 2;

#[derive(Debug)]
struct Pending {
    files: Vec<String>,
    /// How the check failed on the merged tree, unless the cause is a conflict.
    failure: Option<String>,
}

#[derive(Debug, Default)]
pub struct Redos {
    pending: BTreeMap<usize, Pending>,
    /// Each with its files, until its new change has landed or is given up.
    running: BTreeMap<usize, Vec<String>>,
    counts: BTreeMap<usize, u32>,
    /// Whether a pending one may have become free to start.
    has_changed: bool,
}

impl Redos {
    /// Returns false if the task has been redone often enough.
    pub fn request(&mut self, task: usize, files: Vec<String>, failure: Option<String>) -> bool {
        self.finish(task);
        let count = self.counts.entry(task).or_default();
        if *count == REDOS {
            return false;
        }
        *count += 1;
        self.pending.insert(task, Pending { files, failure });
        true
    }

    /// The next one that may start, with its failure.
    pub fn start(&mut self) -> Option<(usize, Option<String>)> {
        if !self.has_changed {
            return None;
        }
        let mut taken: BTreeSet<&String> = self.running.values().flatten().collect();
        let free = self.pending.iter().find(|(_, it)| {
            let is_free = !it.files.iter().any(|file| taken.contains(file));
            taken.extend(&it.files);
            is_free
        });
        let free = free.map(|(task, _)| *task);
        self.has_changed = free.is_some();
        let (task, Pending { files, failure }) = self.pending.remove_entry(&free?)?;
        self.running.insert(task, files);
        Some((task, failure))
    }

    pub fn finish(&mut self, task: usize) {
        self.running.remove(&task);
        self.has_changed = true;
    }

    /// Gives up those that have not started.
    pub fn abandon(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.pending).into_keys().collect()
    }

    pub fn is_running(&self, task: usize) -> bool {
        self.running.contains_key(&task)
    }

    /// Whether a worker is redoing a change to one of these files.
    pub fn holds(&self, files: &[String]) -> bool {
        self.running.values().flatten().any(|file| files.contains(file))
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.running.is_empty()
    }
}
