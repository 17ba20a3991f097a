//! What only the host can find in a call's way, on the disk or in DSH. A model reads these, as it does call errors.

use serde::Deserialize;
use tsify::Tsify;

use super::table::MAX_BYTES;

#[derive(Debug, Deserialize, thiserror::Error, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum HostError {
    #[error("The run {0} is still in progress. Read it with swarm_results, and resume it only if it stops short.")]
    RunBusy(String),
    #[error(
        "Unknown run {run:?} in this workspace. It ran in {workspace}, whose runs are stored in {folder}. Tell the user: \
         if that workspace was renamed to this one, moving the run's folder into {here} brings it back."
    )]
    RunElsewhere { run: String, workspace: String, folder: String, here: String },
    #[error("Nothing was started, because runs cannot be stored in {folder}: {problem}")]
    Unstorable { folder: String, problem: String },
    #[error("The team's journal cannot be written: {0}. Tell the user.")]
    UnwritableTeam(String),
    #[error("{parameter} is not a valid JSON Schema: {problem}. Mend it.")]
    BadSchema { parameter: String, problem: String },
    #[error("This DSH has no file service. Send the items in a list, and no output_file.")]
    NoFileService,
    #[error("items_file {path} is not a file. Check the path: it starts at {cwd}.")]
    NotAFile { path: String, cwd: String },
    #[error("items_file {0} is over the limit of {MAX_BYTES} bytes. Split it.")]
    TooLarge(String),
    #[error("it would be over the limit of {0} bytes. results_file has every answer.")]
    OutputTooLarge(usize),
    #[error("the workspace is on another machine, where DSH can write only text. Name a .csv file.")]
    RemoteFiles,
    #[error("items_file {name} cannot be read as a workbook: {problem}. Save it again as .xlsx, or as CSV.")]
    BadWorkbook { name: String, problem: String },
    #[error("isolation needs a git repository: {0}. Leave it out.")]
    NoRepository(String),
    #[error("This run has a check, and this session has no shell tool to run it with.")]
    NoShell,
    #[error("check may not run `{command}`, so nothing was started. {reason}")]
    CheckDenied { command: String, reason: String },
    #[error("This session is read-only, so no edit could be merged. Leave out isolation.")]
    ReadOnly,
}
