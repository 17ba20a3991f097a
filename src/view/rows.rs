//! The rows of a run card, and their timeline.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::needle::Needle;
use super::progress::Stretch;
use super::{Progress, State};
use crate::engine::Activity;
use crate::journal::{Cause, Edits};
use crate::plan::table;
use crate::text::report::row::{Row, rows};
use crate::text::report::{Fields, label};
use crate::types::model::Usage;
use crate::types::{Millis, shorten};

/// The columns of the table come from the schema and from this many answers.
const FIELD_ROWS: usize = 2_000;
/// In a larger run, the page leaves items and answers to the host's search, so that typing never waits.
const SEARCHED_ROWS: usize = 2_000;

#[derive(Debug, Serialize, Tsify)]
pub struct RowView<'a> {
    pub index: usize,
    pub item: String,
    /// Under `for_each`.
    pub element: Option<String>,
    pub state: State,
    #[tsify(type = "string | { tool: { name: string; subject: string } } | null")]
    pub doing: Option<&'a Activity>,
    /// Why it failed, as the journal has it and in English.
    #[tsify(type = "[Coded, string] | null")]
    pub cause: Option<(&'a Cause, String)>,
    /// The start of its answer.
    pub preview: String,
    /// The members of a structured answer, by name.
    pub cells: Vec<(String, String)>,
    /// Counted from 1, where the run has several.
    pub stage: Option<usize>,
    pub files: &'a [String],
    pub edits: Option<&'a Edits>,
    #[serde(rename = "editState")]
    #[tsify(type = "'applied' | 'not_applied' | 'conflict' | 'error' | 'undone' | null")]
    pub edit_state: Option<&'static str>,
    #[tsify(type = "'passed' | 'failed' | null")]
    pub check: Option<&'static str>,
    /// The lockfiles that it changed.
    #[serde(rename = "installAgain")]
    pub install_again: Vec<String>,
    /// The task for whose sake it was skipped.
    pub blocker: Option<String>,
    pub model: Option<&'a str>,
    /// The worker's session, and that session's parent.
    pub worker: Option<(&'a str, &'a str)>,
    pub time: Millis,
    /// The part of `time` spent waiting for the provider.
    pub waited: Millis,
    pub usage: Usage,
    pub requests: u32,
    /// The state, start and length of each stretch, in ten-thousandths of the run so far.
    pub timeline: Vec<(State, u64, u64)>,
}

/// The bit, after those of the states, for completed tasks whose edits are not in the user's files.
const NOT_APPLIED: u8 = 1 << 6;

/// What the rows can be sorted by.
#[derive(Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Column {
    Item,
    Field(String),
}

impl Progress {
    /// The tasks in one of `states` (a bit for each, or 0 for all) that have `text` in what the page holds of them, or
    /// that the host's search has `found`, in ascending order.
    pub fn matching(&self, states: u8, text: &str, found: &[u32]) -> Vec<u32> {
        let (text, needle) = (text.trim(), Needle::new(text.trim()));
        let has = |field: &str| needle.is_in(field);
        let is_small = self.run.tasks.len() <= SEARCHED_ROWS;
        let mut matching = Vec::new();
        for row in rows(&self.run) {
            let is_unapplied = row.task.is_completed() && row.task.has_unapplied_edits();
            let bits = 1 << self.state(row.index, row.task) as u8 | if is_unapplied { NOT_APPLIED } else { 0 };
            if (states == 0 || states & bits != 0)
                && (text.is_empty()
                    || found.binary_search(&(row.index as u32)).is_ok()
                    || (is_small && (has(&label(&self.run.plan, row.plan)) || has(&row.preview())))
                    || row.task.element.as_deref().is_some_and(has)
                    || row.task.files().iter().any(|it| has(it)))
            {
                matching.push(row.index as u32);
            }
        }
        matching
    }

    /// Numbers go by their value and before text. Rows without a value are last, in either direction.
    pub fn sorted(&self, tasks: &[u32], column: &Column, is_descending: bool) -> Vec<u32> {
        let value = |index: u32| {
            let (plan, task) = self.run.row(index as usize)?;
            let text = match column {
                Column::Item => label(&self.run.plan, plan).to_lowercase(),
                Column::Field(name) => {
                    table::text_of(table::members(task.answer()?.start())?.get(name)?).to_lowercase()
                }
            };
            let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
            (!text.is_empty()).then(|| (number.unwrap_or(f64::INFINITY), with_padded_numbers(&text)))
        };
        let mut keyed: Vec<_> = tasks.iter().map(|&index| (value(index), index)).collect();
        keyed.sort_unstable_by(|(a, first), (b, second)| {
            let order = match a.as_ref().zip(b.as_ref()) {
                Some((a, b)) if is_descending => b.0.total_cmp(&a.0).then_with(|| b.1.cmp(&a.1)),
                Some((a, b)) => a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)),
                None => a.is_none().cmp(&b.is_none()),
            };
            order.then(first.cmp(second))
        });
        keyed.into_iter().map(|(_, index)| index).collect()
    }

    /// The columns of the table of structured answers.
    pub fn fields(&self) -> Vec<String> {
        let mut fields = Fields::of_schema(&self.run);
        for answer in self
            .run
            .rows()
            .filter(|row| self.run.fan_out(row.0).is_none())
            .filter_map(|(.., task)| task.answer())
            .take(FIELD_ROWS)
        {
            fields.add(answer.start());
        }
        fields.names()
    }

    pub fn row(&self, index: usize, now: Millis) -> Option<RowView<'_>> {
        let (plan, task) = self.run.row(index)?;
        let (row, track) = (Row { run: &self.run, index, plan, task }, self.tracks.get(index)?);
        let (state, elapsed) = (self.state(index, task), self.elapsed(now));
        let is_at_work = matches!(state, State::Running | State::Waiting);
        let doing = track.doing.as_ref().filter(|_| is_at_work);
        let ongoing = |from, state| Stretch { from, to: elapsed, state };
        let working = track.started.map(|from| ongoing(from, State::Running));
        let waiting = doing.filter(|_| state == State::Waiting).map(|(_, from)| ongoing(*from, State::Waiting));
        let (mut time, mut waited, mut timeline) = (0, 0, Vec::new());
        for Stretch { from, to, state } in track.past.iter().copied().chain(working).chain(waiting) {
            let length = to.saturating_sub(from);
            *if state == State::Waiting { &mut waited } else { &mut time } += length;
            timeline.push((state, from * 10_000 / elapsed.max(1), length * 10_000 / elapsed.max(1)));
        }
        let mut cells = Vec::new();
        let structured = task.answer().filter(|_| self.run.schema(index).is_some());
        for (name, value) in structured.and_then(|answer| table::members(answer.start())).unwrap_or_default() {
            cells.push((name, table::text_of(value)));
        }
        Some(RowView {
            index,
            item: shorten(&label(&self.run.plan, plan), usize::MAX),
            element: task.element.as_deref().map(|element| shorten(element, 160)),
            cells,
            stage: (self.run.plan.stages.len() > 1 && self.run.is_item(index)).then_some(task.stage() + 1),
            files: task.files(),
            edits: task.edits.as_ref(),
            check: task.check_state(),
            install_again: task.edits.as_ref().map(Edits::lockfiles).unwrap_or_default(),
            blocker: self.run.blocker(index).map(|(needed, _)| needed.name()),
            edit_state: self.run.edit_state(task),
            state,
            doing: doing.map(|(activity, _)| activity),
            cause: task.ending.as_ref().and_then(|ending| ending.cause.as_ref()).zip(row.cause()),
            preview: shorten(row.start().trim_start_matches(['#', ' ', '\n']), 160),
            model: row.model().map(|model| model.model.as_str()),
            worker: task
                .assignee
                .as_ref()
                .filter(|it| !it.is_direct)
                .map(|it| (it.agent.as_str(), it.session.as_str())),
            time,
            waited,
            usage: task.usage,
            requests: task.requests,
            timeline,
        })
    }
}

/// So that `row 9` sorts before `row 10`.
fn with_padded_numbers(text: &str) -> Vec<u8> {
    const DIGITS: usize = 12;
    let mut padded = Vec::new();
    for part in text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if part.iter().all(u8::is_ascii_digit) {
            padded.resize(padded.len() + DIGITS.saturating_sub(part.len()), b'0');
        }
        padded.extend(part);
    }
    padded
}
