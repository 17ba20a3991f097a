//! The output file of a call.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::journal::Run;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Csv,
    JsonLines,
    Markdown,
    /// The core writes each row as a line of JSON, and the host makes the workbook.
    Workbook,
}

impl Format {
    pub fn of(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1.to_lowercase().as_str() {
            "csv" => Some(Self::Csv),
            "jsonl" => Some(Self::JsonLines),
            "md" => Some(Self::Markdown),
            "xlsx" => Some(Self::Workbook),
            _ => None,
        }
    }
}

/// A file that the run must be able to write.
#[derive(Debug, Default, Deserialize, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    pub path: String,
    /// The SHA-256 of each content that it may overwrite there. The host adds that of an earlier run's file.
    pub own: Vec<String>,
    /// The user named the file in a job, which has yet to write it.
    pub replaces_any: bool,
}

/// What the host found at an output's path.
#[derive(Debug, Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    pub is_outside: bool,
    pub is_read_only: bool,
    pub is_taken: bool,
    /// The run's items come from there.
    pub is_input: bool,
    /// Of the file that is there, unless it is none that a run could have written.
    #[serde(default)]
    pub sha256: Option<String>,
}

impl Output {
    pub fn of(run: &Run, path: String) -> Self {
        let is_the_jobs = run.plan.is_job && run.plan.arguments.get("output_file").is_some_and(|named| *named == path);
        Self { path, own: run.outputs.clone(), replaces_any: is_the_jobs && run.outputs.is_empty() }
    }

    /// A sample replaces only what a sample wrote.
    pub fn of_sample(run: &Run) -> Option<Self> {
        let path = run.output_file.clone().filter(|_| run.is_sample())?;
        Some(Self { path, own: run.sample_outputs.clone(), replaces_any: false })
    }

    /// Why it may not be written there.
    pub fn refusal(&self, place: &Place) -> Option<String> {
        let path = &self.path;
        let exists = |how| format!("output_file {path} exists{how}, and is never overwritten. Name a new file.");
        match &place.sha256 {
            _ if place.is_outside => Some(format!("output_file {path} is outside the workspace. Name one inside.")),
            _ if place.is_read_only => Some("This session is read-only, so leave out output_file.".into()),
            _ if place.is_input => Some(format!("output_file {path} is also the items_file. Name another file.")),
            Some(found) if self.replaces_any || self.own.contains(found) => None,
            Some(_) if !self.own.is_empty() => Some(exists(" and was changed")),
            _ => place.is_taken.then(|| exists(" but is not as a run left it")),
        }
    }
}
