//! The text filter's search of whole items, causes and answers. It runs on the host, since a page has only their starts.

use super::needle::Needle;
use crate::journal::{LostText, Run};
use crate::text::report::label;
use crate::text::report::row::Row;

/// A step ends once it has taken in this much, so that DSH gets a turn.
const STEP_BYTES: usize = 2_000_000;
/// What a row counts for, beside its answers.
const ROW_BYTES: usize = 400;

pub struct Search {
    /// The text, and then as JSON writes it once and twice: a JSON answer has escapes, and so has a journal's line.
    spellings: Vec<Needle>,
    next: usize,
    pub found: Vec<u32>,
}

impl Search {
    pub fn new(text: &str) -> Self {
        let escaped = |text: &String| {
            let json = serde_json::to_string(text).ok()?;
            json.get(1..json.len() - 1).filter(|escaped| escaped != text).map(String::from)
        };
        let spellings = std::iter::successors(Some(text.trim().into()), escaped).take(3);
        Self { spellings: spellings.map(|text| Needle::new(&text)).collect(), next: 0, found: Vec::new() }
    }

    /// Returns whether rows are left. After the last step, `found` is in order.
    pub fn step(&mut self, run: &Run) -> Result<bool, LostText> {
        let has_any = |spellings: usize, text: &[u8]| self.spellings.iter().take(spellings).any(|it| it.is_in(text));
        let has = |text: &str| has_any(1, text.as_bytes());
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
        let mut visit = |index, answer: &str| {
            if has_any(2, answer.as_bytes()) {
                self.found.push(index as u32);
            }
        };
        run.load_each(answers, &|line| has_any(3, line), &mut visit)?;
        if taken == 0 {
            self.found.sort_unstable();
            self.found.dedup();
        }
        Ok(taken > 0)
    }
}
