use serde::Serialize;

use super::row;
use crate::journal::{self, Edits, Run};

#[derive(Serialize)]
struct Record<'a> {
    index: usize,
    item: &'a str,
    outcome: &'static str,
    agent_id: Option<&'a str>,
    model: Option<&'a str>,
    provider: Option<&'a str>,
    result: Option<&'a str>,
    error: Option<String>,
    input_tokens: u64,
    cached_tokens: u64,
    output_tokens: u64,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    files: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    edits: Option<&'a Edits>,
}

/// The results file: JSON Lines, one task a line in input order, nothing clipped.
pub fn results(run: &Run) -> String {
    let line = |row: row::Row| {
        journal::line(&Record {
            index: row.index,
            item: &row.plan.item,
            outcome: row.outcome_name(),
            agent_id: row.agent(),
            model: row.model().map(|model| model.model.as_str()),
            provider: row.model().map(|model| model.provider.as_str()),
            result: Some(row.text()).filter(|text| !text.is_empty()),
            error: row.cause(),
            input_tokens: row.task.usage.input,
            cached_tokens: row.task.usage.cached,
            output_tokens: row.task.usage.output,
            files: row.task.files(),
            edits: row.task.edits.as_ref(),
        })
    };
    row::rows(run).map(line).collect()
}
