//! Items from a file: lines of text, CSV, TSV, a JSON array or JSON Lines. No value is retyped.

mod decode;
mod delimited;
mod json;

pub use decode::decode;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tsify::Tsify;

use super::template;
use crate::types::nesting::MAX_DEPTH;

/// The largest `items_file`, in bytes.
pub const MAX_BYTES: usize = 100_000_000;
/// As many as a spreadsheet has.
const MAX_COLUMNS: usize = 16_384;

#[derive(Clone, Debug, Deserialize, Tsify)]
pub struct ItemFile {
    #[serde(with = "serde_bytes")]
    #[tsify(type = "Uint8Array")]
    pub bytes: Vec<u8>,
    /// The country of the system's locale, such as `CN`. A short file alone does not show its encoding.
    #[serde(default)]
    pub region: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// The columns that the template names, which also tell a header from a title above it.
    pub columns: &'a [String],
    /// Reading stops, and the file is refused, at the first item past this many.
    pub max_items: usize,
}

impl Wanted<'_> {
    fn check_count(self, items: usize) -> Result<(), Problem> {
        if items > self.max_items { Err(Problem::TooManyItems(self.max_items)) } else { Ok(()) }
    }
}

/// Where there are columns, each item is a JSON object with those keys.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Table {
    pub columns: Vec<String>,
    pub items: Vec<String>,
    /// Lines above the header.
    pub skipped: usize,
    pub encoding: String,
    /// Of a workbook.
    pub sheet: Option<String>,
}

impl Table {
    /// In pieces that are quick to take in, for [`Self::append`].
    pub fn pieces(mut self) -> Vec<Self> {
        const PIECE_BYTES: usize = 1_000_000;
        let (items, mut bytes) = (std::mem::take(&mut self.items), 0);
        let mut pieces = vec![self];
        for item in items {
            if bytes > PIECE_BYTES {
                pieces.push(Self::default());
                bytes = 0;
            }
            bytes += item.len() + 40;
            pieces.last_mut().into_iter().zip([item]).for_each(|(piece, item)| piece.items.push(item));
        }
        pieces
    }

    pub fn append(table: &mut Option<Self>, piece: Self) {
        match table {
            Some(table) => table.items.extend(piece.items),
            None => *table = Some(piece),
        }
    }
}

#[derive(Debug, serde::Serialize, thiserror::Error, tsify::Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Problem {
    #[error("line {0} has a NUL byte, as a binary file does. Save it as .xlsx, or as UTF-8 text such as CSV")]
    Binary(usize),
    #[error("it is {encoding} text, but line {line} is not. Save the file as UTF-8")]
    Encoding { line: usize, encoding: &'static str },
    #[error(
        "it has more than {0} items, the most that maxAgents allows. Split it, or have the user raise that setting"
    )]
    TooManyItems(usize),
    #[error("it has more than {MAX_COLUMNS} columns. Keep only those that the task needs")]
    TooManyColumns,
    #[error("entry {0} is nested more than {MAX_DEPTH} levels deep. Flatten it")]
    #[serde(rename = "nestedEntry")]
    TooDeep(usize),
    #[error("line {line} is not valid JSON ({error}). Mend it")]
    Json { line: usize, error: String },
    #[error(
        "it is one object, which could be one row or hold the items in {0:?}. Save the items alone as a JSON array, or \
         put [ ] around the object"
    )]
    RowOrList(String),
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

pub fn read(name: &str, file: &ItemFile, wanted: Wanted) -> Result<Table, Problem> {
    let (text, encoding) = decode(file)?;
    let text = unfenced(text.trim_start_matches('\u{feff}'));
    let table = match name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).as_deref() {
        Some("json") => json::read(text, false, wanted),
        Some("jsonl" | "ndjson") => json::read(text, true, wanted),
        // The host hands over a workbook's sheet as CSV.
        Some("csv" | "tsv" | "xlsx") => delimited::read(text, wanted),
        // Excel saves "Unicode Text" as a table named .txt.
        _ if !wanted.columns.is_empty() => delimited::read(text, wanted),
        _ => {
            let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
            let items: Vec<String> = lines.take(wanted.max_items + 1).map(Into::into).collect();
            wanted.check_count(items.len()).map(|()| Table { items, ..Table::default() })
        }
    };
    Ok(Table { encoding: encoding.into(), ..table? })
}

/// A file pasted from a chat keeps its code fence. The fence's first line stays, empty, so that line numbers hold.
fn unfenced(text: &str) -> &str {
    let inside = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.map_or(text, |inside| inside.trim_start_matches(char::is_alphanumeric))
}

fn check_columns(columns: &[String]) -> Result<(), Problem> {
    if columns.len() > MAX_COLUMNS {
        return Err(Problem::TooManyColumns);
    }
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
