//! The output file of a call.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Csv,
    JsonLines,
    Markdown,
}

impl Format {
    pub fn of(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1.to_lowercase().as_str() {
            "csv" => Some(Self::Csv),
            "jsonl" => Some(Self::JsonLines),
            "md" => Some(Self::Markdown),
            _ => None,
        }
    }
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
