//! An expanded row: the texts that the stream clips.

use serde::Serialize;
use serde_json::value::RawValue;
use tsify::Tsify;

use crate::journal::{Cause, LostText, Run};
use crate::plan::table;
use crate::text::report::row::Row;

#[derive(Debug, Serialize, Tsify)]
pub struct Answer<'a> {
    pub item: &'a str,
    /// Those of a table's row.
    pub columns: Vec<(&'a str, String)>,
    /// What was said in each stage so far.
    pub stages: Vec<Said>,
    #[tsify(type = "Coded | null")]
    pub cause: Option<&'a Cause>,
}

#[derive(Debug, Serialize, Tsify)]
pub struct Said {
    pub text: String,
    pub form: Form,
}

#[derive(Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Form {
    /// The members of a JSON object, with their values as written.
    Fields(Vec<(String, String)>),
    /// Any other JSON, which Markdown would garble.
    Verbatim {},
    /// Made safe to render.
    Markdown(String),
}

pub fn answer(run: &Run, index: usize) -> Result<Option<Answer<'_>>, LostText> {
    let Some(Row { plan, task, .. }) = Row::at(run, index) else { return Ok(None) };
    let mut stages = Vec::new();
    for text in task.earlier.iter().chain(task.ending.as_ref().map(|ending| &ending.text)) {
        let text = run.load(text)?.into_owned();
        stages.push(Said { form: form_of(&text), text });
    }
    let is_row = run.is_item(index) && plan.continues.is_none();
    let columns = if is_row { table::cells(&run.plan.columns, &plan.item) } else { Vec::new() };
    let cause = task.ending.as_ref().and_then(|ending| ending.cause.as_ref());
    Ok(Some(Answer { item: &plan.item, columns, stages, cause }))
}

fn form_of(text: &str) -> Form {
    let written = |value: &RawValue| if value.get() == "null" { "null".into() } else { table::text_of(value) };
    match table::members(text).filter(|members| !members.is_empty()) {
        Some(members) => Form::Fields(members.into_iter().map(|(name, value)| (name, written(value))).collect()),
        None if text.trim_start().starts_with("{\"") || serde_json::from_str::<&RawValue>(text).is_ok() => {
            Form::Verbatim {}
        }
        None => Form::Markdown(without_images(text)),
    }
}

/// Loading an image would tell its server whatever a worker put in the address. A word joiner after the `!` leaves a
/// link. This does not parse Markdown, so no difference between parsers lets one through; code such as `vec![1]` is
/// left alone unless the rest of an image's syntax is there too.
pub(super) fn without_images(text: &str) -> String {
    let has_definitions = text.contains("]:");
    let mut safe = String::new();
    for paragraph in text.split_inclusive("\n\n") {
        let is_suspect = has_definitions || paragraph.contains("](");
        safe += &paragraph.replace("![", if is_suspect { "!\u{2060}[" } else { "![" });
    }
    safe
}
