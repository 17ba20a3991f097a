//! How a page names a run to the host, and how the host finds it.

use std::fmt;

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::journal::{Opening, Run};
use crate::types::Millis;

#[derive(Debug, PartialEq)]
pub enum Key<'a> {
    /// With the bytes of its journal that the page has already read.
    Run { id: &'a str, cursor: u32 },
    /// The page knows only the tool call, and when it ended unless it is still in progress.
    Call { id: &'a str, ended: Option<Millis> },
}

/// Where the run of a key is.
#[derive(Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Lookup<'a> {
    Run {
        id: &'a str,
        cursor: u32,
    },
    /// Among the stored runs, by [`Outline::opened_at`].
    Stored {
        call: &'a str,
        before: Millis,
    },
    /// The call may yet open one.
    NotYet {},
}

impl<'a> Key<'a> {
    pub fn read(text: &'a str) -> Self {
        let (kind, rest) = text.split_once(':').unwrap_or_default();
        let (first, second) = rest.split_once(':').unwrap_or((rest, ""));
        match kind {
            "run" => Self::Run { id: first, cursor: second.parse().unwrap_or(0) },
            "ended" => Self::Call { id: second, ended: Some(first.parse().unwrap_or(0)) },
            _ => Self::Call { id: rest, ended: None },
        }
    }

    /// `open` are the runs that this process has open, the newest first. `is_awake`: the session's agent is loaded.
    pub fn look_up(self, session: &str, mut open: impl Iterator<Item = &'a Run>, is_awake: bool) -> Lookup<'a> {
        match self {
            Self::Run { id, cursor } => Lookup::Run { id, cursor },
            Self::Call { id, ended: Some(before) } => Lookup::Stored { call: id, before },
            Self::Call { id, ended: None } => {
                match open.find(|run| run.openings.last().is_some_and(|opening| opening.is_by(session, id))) {
                    Some(run) => Lookup::Run { id: &run.plan.id, cursor: 0 },
                    // Call ids recur, so a call in progress must not be matched with a stored run.
                    None if is_awake => Lookup::NotYet {},
                    None => Lookup::Stored { call: id, before: ANY_TIME },
                }
            }
        }
    }
}

/// The largest time that JavaScript holds exactly.
pub const ANY_TIME: Millis = (1 << 53) - 1;

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run { id, cursor } => write!(f, "run:{id}:{cursor}"),
            Self::Call { id, ended: Some(at) } => write!(f, "ended:{at}:{id}"),
            Self::Call { id, ended: None } => write!(f, "open:{id}"),
        }
    }
}

/// The little of a run that is needed to list it and to find it.
#[derive(Debug, Deserialize, Serialize, Tsify)]
pub struct Outline {
    pub title: String,
    pub created: String,
    pub openings: Vec<Opening>,
}

impl Outline {
    pub fn of(run: &Run) -> Self {
        Self { title: run.plan.description.clone(), created: run.plan.created.clone(), openings: run.openings.clone() }
    }

    /// When this call last opened the run, up to `before`. Call ids recur, so the latest of all runs is the call's.
    pub fn opened_at(&self, session: &str, call: &str, before: Millis) -> Option<Millis> {
        let by_call = self.openings.iter().filter(|opening| opening.is_by(session, call));
        by_call.map(|opening| opening.at).filter(|at| *at <= before).max()
    }
}
