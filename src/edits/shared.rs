//! Who wrote a file of the shared tree. The file system does not say, so this goes by the tool calls that were under way.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::journal::Fact;

/// A tool call that may have written files.
#[derive(Clone, Debug, Deserialize, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Writer {
    pub task: usize,
    /// A shell command, or the path that a file tool was given.
    pub text: String,
    pub is_command: bool,
}

/// The facts for files that changed while `writers` were under way.
pub fn attribute(paths: Vec<String>, writers: &[Writer]) -> Vec<Fact> {
    let mut groups: IndexMap<Vec<usize>, Vec<String>> = IndexMap::new();
    for path in paths {
        groups.entry(suspects(&path, writers)).or_default().push(path);
    }
    groups.into_iter().map(|(tasks, paths)| Fact::Changed { paths, tasks }).collect()
}

/// The calls that name the file, or else the commands that name its nearest folder, or else all commands.
fn suspects(path: &str, writers: &[Writer]) -> Vec<usize> {
    let tasks = |test: &dyn Fn(&Writer) -> bool| -> Vec<usize> {
        let tasks: BTreeSet<usize> = writers.iter().filter(|writer| test(writer)).map(|writer| writer.task).collect();
        tasks.into_iter().collect()
    };
    let folders = path.rmatch_indices('/').filter_map(|(at, _)| path.get(..at));
    let by_folder = folders.map(|folder| tasks(&|writer| writer.is_command && names(&writer.text, folder)));
    let mut guesses = [tasks(&|writer| names(&writer.text, path))].into_iter().chain(by_folder);
    guesses.find(|tasks| !tasks.is_empty()).unwrap_or_else(|| tasks(&|writer| writer.is_command))
}

/// Whether the text holds this path, as seen from any folder.
fn names(text: &str, path: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    let is_in_path = |c: char| is_in_name(c) || matches!(c, '/' | '\\');
    let name = path.rsplit('/').next().unwrap_or(path);
    text.match_indices(name).filter_map(|(at, _)| text.get(..at).zip(text.get(at + name.len()..))).any(
        |(head, tail)| {
            let folders = head.rsplit(|c| !is_in_path(c)).next().unwrap_or_default().replace('\\', "/");
            let given = folders.rsplit('/').skip(1).take_while(|folder| !matches!(*folder, "" | "." | ".."));
            let is_whole = !head.ends_with(is_in_name) && !tail.trim_start_matches(['/', '\\']).starts_with(is_in_name);
            is_whole && given.zip(path.rsplit('/').skip(1)).all(|(given, real)| real.ends_with(given))
        },
    )
}
