//! Folds a journal piece by piece, so that neither memory nor any one step grows with its size.

use std::rc::Rc;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::{File, Header, Pause, Plan, Run, Status, VERSION};

#[derive(Clone, Debug, serde::Serialize, thiserror::Error, tsify::Tsify)]
pub enum Unreadable {
    #[error("its journal is empty: the process ended before the run began")]
    #[serde(rename = "emptyJournal")]
    Empty,
    #[error("its journal has format version {0}, which needs a newer dsh-swarm-wasm")]
    #[serde(rename = "newerJournal")]
    Newer(u32),
    #[error("line {line} of its journal is damaged: {error}")]
    #[serde(rename = "damagedJournal")]
    Damaged { line: usize, error: String },
}

pub struct Reader {
    file: Rc<dyn File>,
    run: Result<Run, Unreadable>,
    /// While the run is shown as crashed: whether its journal has it suspended.
    abandoned: Option<bool>,
}

impl Reader {
    pub fn new(file: Rc<dyn File>) -> Self {
        Self { file, run: Err(Unreadable::Empty), abandoned: None }
    }

    /// Goes on from a fold that exists already.
    pub fn resume(file: Rc<dyn File>, mut run: Run) -> Self {
        run.attach(Rc::clone(&file));
        Self { file, run: Ok(run), abandoned: None }
    }

    /// Where the next piece must start. `None` once there is no use in reading on.
    pub fn position(&self) -> Option<u64> {
        match &self.run {
            Ok(run) => Some(run.journal_bytes()),
            Err(Unreadable::Empty) => Some(0),
            Err(_) => None,
        }
    }

    /// Folds the whole lines of a piece. A last line without its line feed is torn, or still being written.
    pub fn push(&mut self, piece: &[u8]) {
        self.set_attended(true);
        for line in piece.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            match &mut self.run {
                Ok(run) => match parse(line, run.journal_lines() + 1) {
                    Ok(entry) => run.replay(entry, line.len()),
                    Err(problem) => self.run = Err(problem),
                },
                Err(Unreadable::Empty) => self.run = begin(line, &self.file),
                Err(_) => return,
            }
        }
    }

    pub fn file(&self) -> Rc<dyn File> {
        Rc::clone(&self.file)
    }

    pub fn run(&self) -> Result<&Run, Unreadable> {
        self.run.as_ref().map_err(Clone::clone)
    }

    /// A run that has no end and that no process holds was interrupted by a crash.
    pub fn set_attended(&mut self, is_attended: bool) {
        let Ok(run) = &mut self.run else { return };
        if let Some(is_suspended) = self.abandoned.take() {
            (run.status, run.is_suspended) = (Status::Running, is_suspended);
        }
        if !is_attended && run.status == Status::Running {
            self.abandoned = Some(std::mem::take(&mut run.is_suspended));
            run.status = Status::Paused(Pause::Crashed);
        }
    }
}

/// Folds a journal that is in memory.
pub fn read(journal: &[u8]) -> Result<Run, Unreadable> {
    let mut reader = Reader::new(Rc::new(journal.to_vec()));
    reader.push(journal);
    reader.run
}

fn begin(line: &[u8], file: &Rc<dyn File>) -> Result<Run, Unreadable> {
    let header = parse::<Header<Plan>>(line, 1);
    let version = match &header {
        Ok(header) => header.version,
        Err(_) => parse::<Header<IgnoredAny>>(line, 1)?.version,
    };
    if version > VERSION {
        return Err(Unreadable::Newer(version));
    }
    let mut run = Run::new(header?.plan);
    run.count_line(line.len());
    run.attach(Rc::clone(file));
    Ok(run)
}

fn parse<T: DeserializeOwned>(text: &[u8], line: usize) -> Result<T, Unreadable> {
    serde_json::from_slice(text).map_err(|error| Unreadable::Damaged { line, error: error.to_string() })
}
