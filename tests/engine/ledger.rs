//! The simulated disk. It checks each line as it is written.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use swarm::engine::{Engine, RunHandle};
use swarm::journal::{self, Entry, Fact, File, Run, Span};

#[derive(Default)]
pub struct Disk(RefCell<Vec<u8>>);

impl File for Disk {
    fn read(&self, span: Span) -> Result<Vec<u8>, String> {
        self.0.borrow().read(span)
    }
}

#[derive(Default)]
pub struct Ledger {
    pub journals: BTreeMap<String, Rc<Disk>>,
    runs: BTreeMap<RunHandle, String>,
    ended: BTreeSet<(RunHandle, usize, usize)>,
    /// Folding after every line is quadratic, so large scenarios leave it off.
    pub checks_prefixes: bool,
}

impl Ledger {
    pub fn open(&mut self, handle: RunHandle, run: &str) {
        self.runs.insert(handle, run.into());
    }

    pub fn run(&self, id: &str) -> Run {
        journal::read(&self.journal(id)).unwrap()
    }

    pub fn journal(&self, id: &str) -> Vec<u8> {
        self.journals.get(id).map(|disk| disk.0.borrow().clone()).unwrap_or_default()
    }

    pub fn file(&mut self, id: &str) -> Rc<Disk> {
        Rc::clone(self.journals.entry(id.into()).or_default())
    }

    pub fn append(&mut self, handle: RunHandle, line: &str) {
        let journal = &mut *self.journals[&self.runs[&handle]].0.borrow_mut();
        let entry = serde_json::from_str::<Entry>(line).ok();
        let before = self.checks_prefixes.then(|| journal::read(journal).ok()).flatten();
        match entry.as_ref().map(|entry| &entry.fact) {
            Some(&Fact::Ended { task, .. }) => {
                let stage = before.as_ref().map_or(journal.len(), |run| run.tasks[task].stage());
                assert!(self.ended.insert((handle, task, stage)), "task {task} ended twice");
            }
            Some(&(Fact::Requeued { task } | Fact::Redo { task, .. })) => {
                self.ended.retain(|ended| (ended.0, ended.1) != (handle, task))
            }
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

    pub fn check_fold(&self, engine: &Engine, handle: RunHandle) {
        if let Some(live) = engine.run(handle).filter(|_| self.checks_prefixes) {
            assert_eq!(&self.run(&self.runs[&handle]), live, "the journal does not fold to the live state");
        }
    }
}
