//! What only the host can find in a call's way, on the disk or in DSH. A model reads these, as it does refusals.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::table::MAX_BYTES;

#[derive(Debug, Deserialize, thiserror::Error, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Hindrance {
    #[error("The run {0} is still in progress. Read it with swarm_results, and resume it only if it stops short.")]
    RunBusy(String),
    #[error("Nothing was started, because runs cannot be stored in {folder}: {problem}")]
    Unstorable { folder: String, problem: String },
    #[error("The team's journal cannot be written: {0}. Tell the user.")]
    UnwritableTeam(String),
    #[error("output_schema is not a valid JSON Schema: {0}. Mend it.")]
    BadSchema(String),
    #[error("This DSH has no file service. Send the items in a list, and no output_file.")]
    NoFileService,
    #[error("items_file {path} is not a file. Check the path: it starts at {cwd}.")]
    NotAFile { path: String, cwd: String },
    #[error("items_file {0} is over the limit of {MAX_BYTES} bytes. Split it.")]
    TooLarge(String),
    #[error("isolation needs a git repository: {0}. Leave it out.")]
    NoRepository(String),
    #[error("This session is read-only, so no edit could be merged. Leave out isolation.")]
    ReadOnly,
}

/// A file that the run must be able to write.
#[derive(Debug, Deserialize, Serialize, Tsify)]
pub struct Output {
    pub path: String,
    /// The SHA-256 of each content that it may overwrite there.
    pub own: Vec<String>,
}

/// What the host found at an output's path.
#[derive(Debug, Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    pub is_outside: bool,
    pub is_read_only: bool,
    pub is_taken: bool,
    /// Of the file that is there. It is needed only where the run has written one.
    #[serde(default)]
    pub sha256: Option<String>,
}

impl Output {
    /// Why it may not be written there.
    pub fn refusal(&self, place: &Place) -> Option<String> {
        let path = &self.path;
        let exists = |how| format!("output_file {path} exists{how}, and is never overwritten. Name a new file.");
        match &place.sha256 {
            _ if place.is_outside => Some(format!("output_file {path} is outside the workspace. Name one inside.")),
            _ if place.is_read_only => Some("This session is read-only, so leave out output_file.".into()),
            Some(found) => (!self.own.contains(found)).then(|| exists(" and was changed")),
            None => place.is_taken.then(|| exists("")),
        }
    }
}
