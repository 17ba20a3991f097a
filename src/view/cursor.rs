//! The host's end of the stream: a journal's new lines, and what has changed beside the journal.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tsify::Tsify;

use crate::engine::Activity;
use crate::gate::Limit;
use crate::journal;
use crate::plan::table;
use crate::types::model::Route;
use crate::types::{Millis, is_team_id, shorten};

pub const HEARTBEAT: &str = "beat";
pub const HEARTBEAT_MS: u32 = 10_000;

/// Folding one frame must stay a short task for the browser.
const FRAME_BYTES: usize = 48_000;
/// A team's texts are sent whole, for its filter and its export, and text is quick to fold.
const TEAM_FRAME_BYTES: usize = 256_000;
const TEXT_CHARS: usize = 240;
const CELL_CHARS: usize = 80;

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Frame {
    /// What the browser asked for, where it did not know the run's id.
    pub key: String,
    /// Empty if there is no such run.
    pub run: String,
    /// The bytes of the journal that `lines` stand for.
    pub from: u64,
    pub to: u64,
    pub lines: String,
    /// More lines follow at once.
    pub is_behind: bool,
    pub holder: Holder,
    pub now: Millis,
    /// Whether `doing` is the whole list, or only the changes.
    pub is_snapshot: bool,
    pub doing: Vec<(usize, Option<Activity>)>,
    pub bounds: Vec<Bound>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cap: Option<u64>,
}

/// The process that drives a run.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub enum Holder {
    #[default]
    Nobody,
    Here,
    Elsewhere,
}

/// A provider's limit that holds a run back.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
pub struct Bound {
    pub route: String,
    #[tsify(type = "'in_flight' | 'per_minute' | 'outage' | 'retry_after'")]
    pub kind: String,
    /// Requests, or for `retry_after` a time.
    pub value: u64,
}

impl Bound {
    pub fn new(route: &Route, limit: Limit) -> Self {
        let (kind, value) = match limit {
            Limit::InFlight(requests) => ("in_flight", requests.into()),
            Limit::PerSecond(requests) => ("per_minute", (requests * 60.0).ceil() as u64),
            Limit::Outage => ("outage", 0),
            Limit::RetryAfter { until } => ("retry_after", until),
        };
        Self { route: route.to_string(), kind: kind.into(), value }
    }
}

/// What is true of a run now, and is not in its journal.
#[derive(Clone, Default, PartialEq)]
pub struct Present {
    pub holder: Holder,
    /// In the order of the tasks.
    pub doing: Vec<(usize, Activity)>,
    pub bounds: Vec<Bound>,
    /// The user's `budgetTokens`, which a resume would be under.
    pub cap: Option<u64>,
}

/// How much of one run one reader has been sent. It holds no lines, so a slow reader costs nothing.
pub struct Cursor {
    key: String,
    run: String,
    position: usize,
    told: Option<Present>,
}

impl Cursor {
    /// The reader has the journal up to `position`, and `last_byte` is the one before that. After a power cut the journal
    /// may differ from what the reader saw, and then it gets all of it again.
    pub fn new(key: String, run: String, position: usize, last_byte: Option<u8>) -> Self {
        let position = if last_byte == Some(b'\n') { position } else { 0 };
        Self { key, run, position, told: None }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// The next frame, if there is news. `unread` is the journal from the position on, or its start if `has_more`.
    pub fn next(&mut self, unread: &[u8], has_more: bool, present: Present, now: Millis) -> Option<String> {
        let from = self.position;
        let mut complete = unread.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        let mut lines = String::new();
        let is_team = is_team_id(&self.run);
        while lines.len() < if is_team { TEAM_FRAME_BYTES } else { FRAME_BYTES }
            && let Some(line) = complete.next()
        {
            self.position += line.len();
            if is_team {
                lines += str::from_utf8(line).unwrap_or("\n");
            } else {
                lines += &clipped(line);
            }
        }
        if lines.is_empty() && self.told.as_ref() == Some(&present) {
            return None;
        }
        let before = self.told.as_ref().map_or(&[][..], |told| &told.doing);
        let gone = before.iter().filter(|(task, _)| activity_in(&present.doing, *task).is_none());
        let mut doing = Vec::new();
        gone.for_each(|(task, _)| doing.push((*task, None)));
        for (task, activity) in present.doing.iter().filter(|(task, now)| activity_in(before, *task) != Some(now)) {
            doing.push((*task, Some(activity.clone())));
        }
        let frame = Frame {
            key: self.key.clone(),
            run: self.run.clone(),
            from: from as u64,
            to: self.position as u64,
            lines,
            is_behind: has_more || complete.next().is_some(),
            holder: present.holder,
            now,
            is_snapshot: self.told.is_none(),
            doing,
            bounds: present.bounds.clone(),
            cap: present.cap,
        };
        self.told = Some(present);
        Some(journal::line(&frame))
    }
}

fn activity_in(doing: &[(usize, Activity)], task: usize) -> Option<&Activity> {
    doing.get(doing.binary_search_by_key(&task, |(task, _)| *task).ok()?).map(|(_, activity)| activity)
}

/// Clips whatever text is long, so that this needs no knowledge of the facts.
fn clipped(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line);
    match has_long_text(line).then(|| serde_json::from_str::<Value>(&text)) {
        Some(Ok(mut value)) => {
            clip(&mut value);
            journal::line(&value)
        }
        _ => text.into_owned(),
    }
}

/// Spares most lines of a large plan their parsing.
fn has_long_text(mut line: &[u8]) -> bool {
    // Only a text can put this much between two quotes, or else a list of numbers, which is then parsed for nothing.
    while let Some((window, _)) = line.split_at_checked(TEXT_CHARS) {
        match window.windows(2).rposition(|pair| matches!(pair, [before, b'"'] if *before != b'\\')) {
            Some(at) => line = line.get(at + 1..).unwrap_or_default(),
            None => return true,
        }
    }
    false
}

/// A table's row or a structured answer is clipped cell by cell, so that it can still be read as one.
fn clipped_cells(json: &str) -> Option<String> {
    let mut cells = serde_json::Map::new();
    for (name, value) in table::members(json)? {
        cells.insert(name, shorten(&table::text_of(value), CELL_CHARS).into());
    }
    Some(Value::Object(cells).to_string())
}

fn clip(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Some((end, _)) = text.char_indices().nth(TEXT_CHARS) {
                *text = clipped_cells(text).unwrap_or_else(|| format!("{}…", text.get(..end).unwrap_or_default()));
            }
        }
        Value::Array(values) => values.iter_mut().for_each(clip),
        Value::Object(fields) => fields.values_mut().for_each(clip),
        _ => {}
    }
}
