use std::borrow::Cow;

use serde::Serialize;

use super::row::Row;
use crate::journal::{self, Edits, LostText};

#[derive(Serialize)]
struct Record<'a> {
    index: usize,
    item: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    element: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    synthesis: bool,
    outcome: &'static str,
    agent_id: Option<&'a str>,
    model: Option<&'a str>,
    provider: Option<&'a str>,
    result: Option<&'a str>,
    stages: Vec<Cow<'a, str>>,
    error: Option<String>,
    input_tokens: u64,
    cached_tokens: u64,
    output_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_calls: Option<u32>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    files: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    edits: Option<&'a Edits>,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<&'static str>,
}

/// A task's line in the results file, with nothing clipped.
pub(super) fn line(row: &Row) -> Result<String, LostText> {
    let (text, earlier) = (row.text()?, row.task.earlier.iter().map(|answer| row.run.load(answer)));
    Ok(journal::line(&Record {
        index: row.index,
        item: &row.plan.item,
        element: row.task.element.as_deref(),
        synthesis: !row.plan.merges.is_empty(),
        outcome: row.outcome_name(),
        agent_id: row.agent(),
        model: row.model().map(|model| model.model.as_str()),
        provider: row.model().map(|model| model.provider.as_str()),
        result: Some(text.as_ref()).filter(|text| !text.is_empty()),
        stages: earlier.chain(row.task.is_completed().then(|| Ok(text.as_ref().into()))).collect::<Result<_, _>>()?,
        error: row.cause(),
        input_tokens: row.task.usage.input,
        cached_tokens: row.task.usage.cached,
        output_tokens: row.task.usage.output,
        tool_calls: row.tool_calls(),
        files: row.task.files(),
        edits: row.task.edits.as_ref(),
        check: row.task.check_state(),
    }))
}
