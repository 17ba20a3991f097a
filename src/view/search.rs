//! The text filter's search of whole items, causes and answers. It runs on the host, since a page has only their starts.

use crate::journal::{LostText, Run};
use crate::text::report::label;
use crate::text::report::row::Row;

/// A step ends once it has taken in this much, so that DSH gets a turn.
const STEP_BYTES: usize = 2_000_000;
/// What a row counts for, beside its answers.
const ROW_BYTES: usize = 400;

pub struct Search {
    text: String,
    next: usize,
    pub found: Vec<u32>,
}

impl Search {
    pub fn new(text: &str) -> Self {
        Self { text: text.trim().to_lowercase(), next: 0, found: Vec::new() }
    }

    /// Returns whether rows are left. After the last step, `found` is in order.
    pub fn step(&mut self, run: &Run) -> Result<bool, LostText> {
        let has = |text: &str| text.to_lowercase().contains(self.text.as_str());
        // A JSON answer is read as its values, which it writes with escapes.
        let escaped = serde_json::to_string(&self.text).unwrap_or_default();
        let escaped = escaped.get(1..escaped.len().saturating_sub(1)).filter(|escaped| *escaped != self.text);
        let (mut answers, mut taken) = (Vec::new(), 0);
        while let Some(row) = Row::at(run, self.next).filter(|_| taken < STEP_BYTES) {
            (self.next, taken) = (self.next + 1, taken + ROW_BYTES);
            if !run.is_item(row.index) {
                continue;
            }
            if has(&label(&run.plan, row.plan)) || row.task.element.iter().chain(&row.cause()).any(|text| has(text)) {
                self.found.push(row.index as u32);
            } else {
                for text in row.task.earlier.iter().chain(row.task.ending.as_ref().map(|ending| &ending.text)) {
                    taken += text.bytes();
                    answers.push((row.index, text));
                }
            }
        }
        run.load_each(answers, |index, answer| {
            if has(answer) || escaped.is_some_and(|escaped| answer.to_lowercase().contains(escaped)) {
                self.found.push(index as u32);
            }
        })?;
        if taken == 0 {
            self.found.sort_unstable();
            self.found.dedup();
        }
        Ok(taken > 0)
    }
}
