//! CSV and TSV as people save them. The file is read with each delimiter, and the reading that makes a table wins.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};
use serde_json::{Map, Value};

use super::{MAX_COLUMNS, Problem, Table, Wanted, check_columns, template};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// Stands for no delimiter: a file of one column.
const NONE: u8 = 0;
/// The readings are compared on this many rows, among which the header must be.
const SAMPLE: usize = 200;
/// Added as a last row. A quote that is never closed swallows it.
const END: &str = "\u{1}";

struct Reading {
    delimiter: u8,
    /// Rows above the header.
    titles: usize,
    /// Whether its header has the template's columns; whether it has several columns; whether all its rows fit; and
    /// whether all have exactly its width. The best reading is the greatest.
    merit: (bool, bool, bool, bool),
}

pub fn read(text: &str, wanted: Wanted) -> Result<Table, Problem> {
    let first = text.split(['\n', '\r']).next().unwrap_or_default();
    let declared = first.trim_matches('"').strip_prefix("sep=").and_then(|value| value.bytes().next());
    // Its line break stays, so that line numbers hold.
    let text = declared.and_then(|_| text.strip_prefix(first)).unwrap_or(text);
    let candidates = declared.map_or(DELIMITERS.to_vec(), |delimiter| vec![delimiter]);
    let readings: Vec<Reading> =
        candidates.into_iter().filter_map(|delimiter| sample(text, delimiter, wanted.columns)).collect();
    let best = readings.iter().map(|reading| reading.merit).max().unwrap_or_default();
    let mut winners = readings.iter().filter(|reading| reading.merit == best);
    match (winners.next(), winners.next(), best) {
        (None, ..) => Ok(Table::default()),
        (Some(one), Some(other), (_, true, _, true)) => {
            Err(Problem::Delimiter(one.delimiter.into(), other.delimiter.into()))
        }
        (Some(reading), _, (_, true, ..)) => table(text, reading.delimiter, reading.titles, wanted),
        (Some(reading), ..) => table(text, NONE, reading.titles, wanted),
    }
}

/// The rows that hold anything.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let source = text.as_bytes().chain("\n".as_bytes()).chain(END.as_bytes());
    let mut reader = ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(source);
    let mut row = StringRecord::new();
    std::iter::from_fn(move || {
        while reader.read_record(&mut row).ok()? {
            if !row.as_slice().trim().is_empty() {
                return Some(row.clone());
            }
        }
        None
    })
}

/// The number of fields up to the last one that holds anything.
fn extent(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|field| field.trim().is_empty()).count()
}

/// Merged cells above the header, such as `Person,,,Order` over `id,name,city,total`.
fn is_grouping(row: &StringRecord, next: &StringRecord) -> bool {
    let is_name = |field: &str| field.chars().any(char::is_alphabetic);
    let gaps = row.iter().skip_while(|field| field.trim().is_empty()).filter(|field| field.trim().is_empty());
    gaps.count() * 2 >= row.len() && next.iter().all(is_name)
}

fn sample(text: &str, delimiter: u8, wanted: &[String]) -> Option<Reading> {
    let rows: Vec<StringRecord> = rows(text, delimiter).take(SAMPLE).filter(|row| row.as_slice() != END).collect();
    let names_all = |row: &StringRecord| {
        wanted.iter().all(|name| row.iter().take(MAX_COLUMNS).any(|field| template::normal(field) == *name))
    };
    let named = rows.iter().position(names_all).filter(|_| !wanted.is_empty());
    let frequency = |width: &usize| (rows.iter().filter(|row| extent(row) == *width).count(), *width);
    let usual = rows.iter().map(extent).max_by_key(frequency)?;
    let is_header = |at: &usize| match rows.get(*at..) {
        Some([row, below @ ..]) => extent(row) >= usual && !below.first().is_some_and(|next| is_grouping(row, next)),
        _ => false,
    };
    let titles = named.or_else(|| (0..rows.len()).find(is_header))?;
    let (header, body) = rows.get(titles..)?.split_first()?;
    let fits = body.iter().all(|row| extent(row) <= header.len());
    let is_even = body.iter().all(|row| row.len() == header.len());
    Some(Reading { delimiter, titles, merit: (named.is_some(), header.len() > 1, fits, is_even) })
}

fn table(text: &str, delimiter: u8, titles: usize, wanted: Wanted) -> Result<Table, Problem> {
    let line = |row: &StringRecord| row.position().map_or(0, |position| position.line());
    let mut rows: Vec<StringRecord> = rows(text, delimiter).skip(titles).take(wanted.max_items + 3).collect();
    // The header and the end mark are no items.
    wanted.check_count(rows.len().saturating_sub(2))?;
    if let Some(last) = rows.pop().filter(|last| last.as_slice() != END) {
        return Err(Problem::OpenQuote(line(&last)));
    }
    let Some((header, body)) = rows.split_first() else { return Ok(Table::default()) };
    if extent(header) > MAX_COLUMNS {
        return Err(Problem::TooManyColumns);
    }
    // A header such as `a, b, c` shows that the space belongs to the delimiter.
    let is_padded = header.len() > 1 && header.iter().skip(1).all(|name| name.starts_with(' '));
    if let Some(row) = body.iter().find(|row| is_padded && row.iter().any(|field| field.starts_with(" \""))) {
        return Err(Problem::PaddedQuote(line(row)));
    }
    if let Some(row) = body.iter().find(|row| extent(row) > header.len()) {
        return Err(Problem::Ragged {
            line: line(row),
            found: extent(row),
            expected: header.len(),
            delimiter: delimiter.into(),
        });
    }
    let is_used = |at: usize| body.iter().any(|row| row.get(at).is_some_and(|field| !field.trim().is_empty()));
    let name = |(at, name): (usize, &str)| match name.trim() {
        "" => is_used(at).then(|| (at, format!("column {}", at + 1))),
        name => Some((at, name.to_owned())),
    };
    let (places, columns): (Vec<usize>, Vec<String>) = header.iter().enumerate().filter_map(name).unzip();
    check_columns(&columns)?;
    let item = |row: &StringRecord| {
        let cells = places.iter().map(|&at| {
            let field = row.get(at).unwrap_or_default();
            field.strip_prefix(' ').filter(|_| is_padded && at > 0).unwrap_or(field).replace("\r\n", "\n").into()
        });
        Value::Object(columns.iter().cloned().zip(cells).collect::<Map<_, _>>()).to_string()
    };
    Ok(Table { items: body.iter().map(item).collect(), columns, skipped: titles, ..Table::default() })
}
