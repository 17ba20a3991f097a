//! The simulated disk. It checks each line as it is written.

use std::collections::{BTreeMap, BTreeSet};

use swarm::engine::{DriveId, Engine};
use swarm::journal::{self, Entry, Fact, Run};

#[derive(Default)]
pub struct Ledger {
    pub journals: BTreeMap<String, Vec<u8>>,
    runs: BTreeMap<DriveId, String>,
    ended: BTreeSet<(DriveId, usize, usize)>,
    /// Folding after every line is quadratic, so large scenarios leave it off.
    pub checks_prefixes: bool,
}

impl Ledger {
    pub fn open(&mut self, drive: DriveId, run: &str) {
        self.runs.insert(drive, run.into());
    }

    pub fn run(&self, id: &str) -> Run {
        journal::read(&self.journals[id]).unwrap()
    }

    pub fn append(&mut self, drive: DriveId, line: &str) {
        let journal = self.journals.entry(self.runs[&drive].clone()).or_default();
        let entry = serde_json::from_str::<Entry>(line).ok();
        let before = self.checks_prefixes.then(|| journal::read(journal).ok()).flatten();
        match entry.as_ref().map(|entry| &entry.fact) {
            Some(&Fact::Ended { task, .. }) => {
                let stage = before.as_ref().map_or(journal.len(), |run| run.tasks[task].stage);
                assert!(self.ended.insert((drive, task, stage)), "task {task} ended twice");
            }
            Some(&Fact::Requeued { task }) => self.ended.retain(|ended| (ended.0, ended.1) != (drive, task)),
            _ => {}
        }
        if let (Some(run), Some(Fact::Ended { task, .. } | Fact::Started { task, .. })) =
            (&before, entry.map(|it| it.fact))
        {
            assert!(!run.tasks[task].is_completed(), "task {task} ran again after it was completed");
        }
        if before.is_some() {
            let cut = 1 + journal.len() % (line.len() - 1);
            let torn = [journal, &line.as_bytes()[..cut]].concat();
            assert_eq!(journal::read(&torn).ok(), before, "a torn line changed the fold");
        }
        journal.extend(line.as_bytes());
    }

    pub fn check_fold(&self, engine: &Engine, drive: DriveId) {
        if let Some(live) = engine.run(drive).filter(|_| self.checks_prefixes) {
            assert_eq!(&self.run(&self.runs[&drive]), live, "the journal does not fold to the live state");
        }
    }
}
