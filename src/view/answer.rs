//! An expanded row: the texts that the stream clips.

use serde::Serialize;
use tsify::Tsify;

use crate::journal::{LostText, Run};
use crate::text::report::row::Row;

#[derive(Debug, Serialize, Tsify)]
pub struct Answer<'a> {
    pub item: &'a str,
    pub text: String,
    /// The text, safe to render.
    pub markdown: String,
    pub cause: Option<String>,
}

pub fn answer(run: &Run, index: usize) -> Result<Option<Answer<'_>>, LostText> {
    let Some(row) = Row::at(run, index) else { return Ok(None) };
    let text = row.text()?.into_owned();
    Ok(Some(Answer { item: &row.plan.item, markdown: without_images(&text), text, cause: row.cause() }))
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
