//! How a page names a run to the host.

use std::fmt;

use serde::Serialize;
use tsify::Tsify;

#[derive(Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Key<'a> {
    /// With the bytes of its journal that the page has already read.
    Run { id: &'a str, cursor: u32 },
    /// The page knows only the tool call: one in progress, or one that a crash cut off.
    Call { id: &'a str, open: bool },
}

impl<'a> Key<'a> {
    pub fn read(text: &'a str) -> Self {
        match text.split_once(':').unwrap_or_default() {
            ("run", rest) => {
                let (id, cursor) = rest.split_once(':').unwrap_or((rest, ""));
                Self::Run { id, cursor: cursor.parse().unwrap_or(0) }
            }
            (kind, id) => Self::Call { id, open: kind == "open" },
        }
    }
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run { id, cursor } => write!(f, "run:{id}:{cursor}"),
            Self::Call { id, open } => write!(f, "{}:{id}", if *open { "open" } else { "lost" }),
        }
    }
}
