//! `output_file`: one row per item, with its input columns, for people and their spreadsheets.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::row::{self, Row};
use crate::batch::{table, template};
use crate::journal::{self, Run};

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

type Cells = Vec<Box<RawValue>>;

pub fn output(run: &Run, format: Format) -> String {
    // A flat table has a column for each field of the answers. JSON can hold them whole.
    let fields = if format == Format::JsonLines { Vec::new() } else { answer_fields(run) };
    let header = header(run, &fields);
    let rows = row::rows(run).map(|row| cells(&row, &fields));
    let texts = |cells: Cells| cells.iter().map(|cell| table::text_of(cell)).collect::<Vec<_>>();
    match format {
        Format::JsonLines => rows.map(|cells| json_line(&header, cells)).collect(),
        // Excel reads a CSV as UTF-8 only if it has a byte order mark.
        Format::Csv => format!("\u{feff}{}", csv([header].into_iter().chain(rows.map(texts)))),
        Format::Markdown => {
            let rule = format!("|{}\n", " --- |".repeat(header.len()));
            [markdown_row(header), rule].into_iter().chain(rows.map(texts).map(markdown_row)).collect()
        }
    }
}

/// The fields of the structured answers, where these are objects: the schema's, then any others.
pub fn answer_fields(run: &Run) -> Vec<String> {
    let Some(schema) = run.plan.stages.last().and_then(|stage| stage.schema.as_ref()) else { return Vec::new() };
    let declared =
        schema.get("properties").and_then(Value::as_object).into_iter().flat_map(|fields| fields.keys().cloned());
    let answers: Option<Vec<_>> = run.rows().filter_map(|(_, _, task)| task.answer()).map(table::members).collect();
    let Some(answers) = answers else { return Vec::new() };
    declared.chain(answers.into_iter().flat_map(IndexMap::into_keys)).collect::<IndexSet<_>>().into_iter().collect()
}

/// A column of ours gives way to an input column of the same name.
fn header(run: &Run, fields: &[String]) -> Vec<String> {
    let mut header = if run.plan.columns.is_empty() { vec!["item".into()] } else { run.plan.columns.clone() };
    let answer = if fields.is_empty() { vec!["result".into()] } else { fields.to_vec() };
    for mut name in ["outcome".into()].into_iter().chain(answer).chain(["error".into()]) {
        while header.iter().any(|taken| template::normal(taken) == template::normal(&name)) {
            name.insert_str(0, "swarm_");
        }
        header.push(name);
    }
    header
}

fn cells(row: &Row, fields: &[String]) -> Cells {
    let text = |text: Option<&str>| to_raw_value(&text).unwrap_or_default();
    let pick = |json: Option<&str>, names: &[String]| -> Cells {
        let members = json.and_then(table::members).unwrap_or_default();
        names.iter().map(|name| members.get(name).map(|value| (*value).to_owned()).unwrap_or_default()).collect()
    };
    let (columns, answer) = (&row.run.plan.columns, row.task.answer());
    let mut cells =
        if columns.is_empty() { vec![text(Some(&row.plan.item))] } else { pick(Some(&row.plan.item), columns) };
    cells.push(text(Some(row.outcome_name())));
    match answer.filter(|_| row.run.schema(row.index).is_some()) {
        json if !fields.is_empty() => cells.extend(pick(json, fields)),
        Some(json) => cells.push(RawValue::from_string(json.into()).unwrap_or_default()),
        None => cells.push(text(answer)),
    }
    cells.push(text(row.cause().as_deref()));
    cells
}

/// JSON as it was written may span lines. A line break cannot be inside one of its strings, so it is only spacing.
fn json_line(header: &[String], cells: Cells) -> String {
    journal::line(&header.iter().zip(cells).collect::<IndexMap<_, _>>()).trim_end().replace(['\n', '\r'], " ") + "\n"
}

fn csv(rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    // Writing to memory cannot fail.
    rows.for_each(|row| _ = writer.write_record(row.into_iter().map(defused)));
    String::from_utf8(writer.into_inner().unwrap_or_default()).unwrap_or_default()
}

/// A spreadsheet runs a cell that starts like a formula. An apostrophe makes it text; a plain number needs none.
fn defused(cell: String) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula && !cell.trim().strip_prefix(['-', '+']).is_some_and(is_number) { format!("'{cell}") } else { cell }
}

/// Without its sign: `1.5e3`, `1.234,50`, `12%` or `$5`.
fn is_number(text: &str) -> bool {
    let is_currency = |c| "$€£¥".contains(c);
    let text = text.trim_start_matches(is_currency).trim_end_matches(|c| c == '%' || is_currency(c)).trim_end();
    let digits = text.replace([',', '.', '\u{a0}', '\u{202f}', '’'], "");
    digits.starts_with(|c: char| c.is_ascii_digit()) && digits.parse::<f64>().is_ok()
}

fn markdown_row(cells: Vec<String>) -> String {
    let escape = |c| match c {
        '\\' | '|' | '<' | '[' | '`' | '&' => format!("\\{c}"),
        '\n' => "<br>".into(),
        '\r' => String::new(),
        c => c.into(),
    };
    let cells: String =
        cells.iter().map(|cell| format!(" {} |", cell.chars().map(escape).collect::<String>())).collect();
    format!("|{cells}\n")
}
