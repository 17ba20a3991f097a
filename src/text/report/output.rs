//! `output_file`: one row per item, with its input columns, for people and their spreadsheets.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::row::Row;
use crate::journal::{self, LostText, Run};
use crate::plan::{Format, table, template};

type Cells = Vec<Box<RawValue>>;

/// The columns of an output file, and the way to write its lines.
pub(super) struct Table {
    format: Format,
    /// A flat table has a column for each field of the answers. JSON can hold them whole.
    fields: Vec<String>,
    header: Vec<String>,
}

impl Table {
    pub fn new(run: &Run, format: Format, fields: Vec<String>) -> Self {
        Self { format, header: header(run, &fields), fields }
    }

    pub fn head(&self) -> String {
        let header = self.header.clone();
        match self.format {
            Format::JsonLines => String::new(),
            Format::Workbook => journal::line(&header),
            // Excel reads a CSV as UTF-8 only if it has a byte order mark.
            Format::Csv => format!("\u{feff}{}", csv_row(header)),
            Format::Markdown => format!("{}|{}\n", markdown_row(header), " --- |".repeat(self.header.len())),
        }
    }

    pub fn line(&self, row: &Row) -> Result<String, LostText> {
        let cells = cells(row, &self.fields)?;
        let texts = || -> Vec<String> { cells.iter().map(|cell| table::text_of(cell)).collect() };
        Ok(match self.format {
            Format::Csv => csv_row(texts()),
            Format::Workbook => journal::line(&texts()),
            Format::Markdown => markdown_row(texts()),
            Format::JsonLines => json_line(&self.header, cells),
        })
    }

    /// A CSV has no other place for it than a last row. An output file, which programs read, goes without.
    pub fn synthesis_row(&self, text: &str) -> String {
        let mut cells = vec!["Synthesis".into(), text.into()];
        cells.resize(self.header.len(), String::new());
        csv_row(cells)
    }

    /// What follows the rows, in a format that has a place for it.
    pub fn synthesis(&self, text: &str) -> String {
        match self.format {
            Format::Markdown => format!("\n## Synthesis\n\n{}\n", text.replace('<', "&lt;").replace("![", "!\\[")),
            Format::Workbook => journal::line(&text),
            Format::Csv | Format::JsonLines => String::new(),
        }
    }
}

/// The fields of the structured answers: the schema's, then any others. There are none unless all are objects.
pub struct Fields(Option<IndexSet<String>>);

impl Fields {
    pub fn of_schema(run: &Run) -> Self {
        let schema = run.plan.stages.last().and_then(|stage| stage.schema.as_ref());
        let declared = |schema: &Value| schema.get("properties")?.as_object().map(|it| it.keys().cloned().collect());
        Self(schema.map(|schema| declared(schema).unwrap_or_default()))
    }

    pub fn is_possible(&self) -> bool {
        self.0.is_some()
    }

    pub fn add(&mut self, answer: &str) {
        match (&mut self.0, table::members(answer)) {
            (Some(fields), Some(members)) => fields.extend(members.into_keys()),
            _ => self.0 = None,
        }
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().flatten().cloned().collect()
    }
}

/// A column of ours gives way to an input column of the same name.
fn header(run: &Run, fields: &[String]) -> Vec<String> {
    let mut header = if run.plan.columns.is_empty() { vec!["item".into()] } else { run.plan.columns.clone() };
    let answer = if fields.is_empty() { vec!["result".into()] } else { fields.to_vec() };
    let element = run.has_for_each().then(|| "element".to_owned());
    for mut name in element.into_iter().chain(["outcome".into()]).chain(answer).chain(["error".into()]) {
        while header.iter().any(|taken| template::normal(taken) == template::normal(&name)) {
            name.insert_str(0, "swarm_");
        }
        header.push(name);
    }
    header
}

fn cells(row: &Row, fields: &[String]) -> Result<Cells, LostText> {
    let text = |text: Option<&str>| to_raw_value(&text).unwrap_or_default();
    let pick = |json: Option<&str>, names: &[String]| -> Cells {
        let members = json.and_then(table::members).unwrap_or_default();
        names.iter().map(|name| members.get(name).map(|value| (*value).to_owned()).unwrap_or_default()).collect()
    };
    let answer = row.last_answer()?;
    let (columns, answer) = (&row.run.plan.columns, answer.as_deref());
    let mut cells =
        if columns.is_empty() { vec![text(Some(&row.plan.item))] } else { pick(Some(&row.plan.item), columns) };
    cells.extend(row.run.has_for_each().then(|| text(row.task.element.as_deref())));
    cells.push(text(Some(row.outcome_name())));
    match answer.filter(|_| row.run.schema(row.index).is_some()) {
        json if !fields.is_empty() => cells.extend(pick(json, fields)),
        Some(json) => cells.push(RawValue::from_string(json.into()).unwrap_or_default()),
        None => cells.push(text(answer)),
    }
    cells.push(text(row.cause().as_deref()));
    Ok(cells)
}

/// JSON as it was written may span lines. A line break cannot be inside one of its strings, so it is only spacing.
fn json_line(header: &[String], cells: Cells) -> String {
    journal::line(&header.iter().zip(cells).collect::<IndexMap<_, _>>()).trim_end().replace(['\n', '\r'], " ") + "\n"
}

fn csv_row(cells: Vec<String>) -> String {
    let mut writer =
        csv::WriterBuilder::new().buffer_capacity(256).terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    // Writing to memory cannot fail.
    _ = writer.write_record(cells.into_iter().map(defused));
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
