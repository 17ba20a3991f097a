//! Items from a file: lines of text, CSV, TSV, a JSON array or JSON Lines. No value is retyped.

mod delimited;
mod json;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use tsify::Tsify;

use super::template;

/// The largest `items_file`, in bytes.
pub const MAX_BYTES: usize = 20_000_000;

#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct FileText {
    pub text: String,
    /// Whether it was no Unicode, and was read as Chinese Windows saves it.
    pub is_legacy: bool,
}

/// Where there are columns, each item is a JSON object with those keys.
#[derive(Debug, Default, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub items: Vec<String>,
    /// Lines above the header.
    pub skipped: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("it is a binary file, such as a workbook. Save it as CSV")]
    Binary,
    #[error("line {0} is neither UTF-8 nor Chinese (GB18030) text. Save the file as UTF-8")]
    Encoding(usize),
    #[error("line {line} is not valid JSON ({error}). Mend it")]
    Json { line: usize, error: String },
    #[error("it must hold a JSON array, or an object with exactly one array in it")]
    NoArray,
    #[error("entry {0} is an object while others are not, or the other way round. Make them all alike")]
    Mixed(usize),
    #[error("it has two columns named {0:?}. Rename one")]
    SameColumn(String),
    #[error(
        "line {line} has {found} fields, but the header has {expected}. Put quotes around a value that holds a {delimiter:?}"
    )]
    Ragged { line: u64, found: usize, expected: usize, delimiter: char },
    #[error("a quote that opens in the row at line {0} is never closed. Close it, or double it")]
    OpenQuote(u64),
    #[error("line {0} has a space between a delimiter and a quote, so the quote does not count. Remove the space")]
    PaddedQuote(u64),
    #[error("its fields could be separated by {0:?} or by {1:?}. Add a first line such as sep={0}")]
    Delimiter(char, char),
}

/// `wanted` are the columns that the template names, which also tell a header from a title above it.
pub fn read(name: &str, file: &FileText, wanted: &[String]) -> Result<Table, Problem> {
    check_encoding(file)?;
    let text = unfenced(file.text.trim_start_matches('\u{feff}'));
    match name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).as_deref() {
        Some("json" | "jsonl" | "ndjson") => json::read(text),
        Some("csv" | "tsv") => delimited::read(text, wanted),
        // Excel saves "Unicode Text" as a table named .txt.
        _ if !wanted.is_empty() => delimited::read(text, wanted),
        _ => {
            let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
            Ok(Table { items: lines.map(Into::into).collect(), ..Table::default() })
        }
    }
}

/// A file pasted from a chat keeps its code fence. The fence's first line stays, empty, so that line numbers hold.
fn unfenced(text: &str) -> &str {
    let inside = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.map_or(text, |inside| inside.trim_start_matches(char::is_alphanumeric))
}

/// Western text in a legacy encoding can pass for GB18030, but then its Han characters stand alone inside words.
fn check_encoding(FileText { text, is_legacy }: &FileText) -> Result<(), Problem> {
    if text.contains('\0') {
        return Err(Problem::Binary);
    }
    let is_chinese = || text.split(|c: char| c.is_ascii()).any(|run| run.chars().nth(1).is_some());
    let is_misread = |c: char| c == char::REPLACEMENT_CHARACTER;
    let at = is_legacy
        .then(|| text.find(is_misread).or_else(|| text.find(|c: char| !c.is_ascii()).filter(|_| !is_chinese())));
    at.flatten()
        .and_then(|at| text.get(..at))
        .map_or(Ok(()), |before| Err(Problem::Encoding(before.split('\n').count())))
}

fn check_columns(columns: &[String]) -> Result<(), Problem> {
    let mut seen = indexmap::IndexSet::new();
    columns
        .iter()
        .find(|name| !seen.insert(template::normal(name)))
        .map_or(Ok(()), |name| Err(Problem::SameColumn(name.clone())))
}

/// The members of a JSON object, each as it was written.
pub fn members(json: &str) -> Option<IndexMap<String, &RawValue>> {
    serde_json::from_str(json).ok()
}

/// A string without its quotes, nothing for null, and any other value as it was written.
pub fn text_of(value: &RawValue) -> String {
    serde_json::from_str::<Option<String>>(value.get()).map_or_else(|_| value.get().into(), Option::unwrap_or_default)
}

/// Each column with this item's text in it.
pub fn cells<'a>(columns: &'a [String], item: &str) -> Vec<(&'a str, String)> {
    let row = members(item).filter(|_| !columns.is_empty()).unwrap_or_default();
    columns.iter().map(|name| (name.as_str(), row.get(name).map(|value| text_of(value)).unwrap_or_default())).collect()
}
