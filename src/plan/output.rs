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
    pub is_sample: bool,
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
        Self { path, own: run.outputs.clone(), replaces_any: is_the_jobs && run.outputs.is_empty(), is_sample: false }
    }

    /// A sample replaces only what a sample wrote.
    pub fn of_sample(run: &Run) -> Option<Self> {
        let path = run.output_file.clone().filter(|_| run.is_sample())?;
        Some(Self { path, own: run.sample_outputs.clone(), replaces_any: false, is_sample: true })
    }

    /// Where an earlier run has left this content, if that is something to replace.
    pub fn left_by(&self, earlier: &Run, sha256: &String) -> Option<String> {
        let written = if self.is_sample { &earlier.sample_outputs } else { &earlier.outputs };
        earlier.output_file.clone().filter(|_| written.contains(sha256))
    }

    /// Why it may not be written there.
    pub fn refusal(&self, place: &Place) -> Option<OutputError> {
        let path = self.path.clone();
        match &place.sha256 {
            _ if place.is_outside => Some(OutputError::Outside(path)),
            _ if place.is_read_only => Some(OutputError::ReadOnly),
            _ if place.is_input => Some(OutputError::IsInput(path)),
            Some(found) if self.replaces_any || self.own.contains(found) => None,
            Some(_) if !self.own.is_empty() => Some(OutputError::Changed(path)),
            _ => place.is_taken.then_some(OutputError::Taken(path)),
        }
    }
}

#[derive(Debug, PartialEq, Serialize, thiserror::Error, Tsify)]
pub enum OutputError {
    #[error("output_file {0} is outside the workspace. Name one inside.")]
    #[serde(rename = "outputOutside")]
    Outside(String),
    #[error("This session is read-only, so leave out output_file.")]
    #[serde(rename = "outputReadOnly")]
    ReadOnly,
    #[error("output_file {0} is also the items_file. Name another file.")]
    #[serde(rename = "outputIsInput")]
    IsInput(String),
    #[error("output_file {0} exists and was changed, and is never overwritten. Name a new file.")]
    #[serde(rename = "outputChanged")]
    Changed(String),
    #[error("output_file {0} exists but is not as a run left it, and is never overwritten. Name a new file.")]
    #[serde(rename = "outputTaken")]
    Taken(String),
}
