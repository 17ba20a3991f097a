//! `swarm_results` for one run: whole answers, a page at a time.

use serde::Deserialize;
use serde_json::Value;

use super::room::Scale;
use super::row;
use super::xml::{self, Tag};
use crate::batch::Refusal;
use crate::journal::{Outcome, Run};
use crate::settings::Settings;
use crate::tools::repair::{self, BadArguments, Parameters, Shape};
use crate::tools::{RESULTS_TOOL, is_run_id, is_team_id};

// The field comments are the parameter descriptions that the model reads.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Query {
    /// Leave out to list the runs.
    pub run_id: Option<String>,
    pub outcome: Option<Outcome>,
    /// Task positions, from 0.
    #[serde(default)]
    pub indexes: Vec<usize>,
    /// From the page before. Repeat the other parameters with it.
    pub cursor: Option<String>,
}

const PARAMETERS: &Parameters =
    &[("run_id", Shape::Name), ("outcome", Shape::Name), ("indexes", Shape::List), ("cursor", Shape::Name)];

/// Kept free for the envelope and the line with the next cursor.
const FRAME: u64 = 250;

impl Query {
    pub fn read(value: Value) -> Result<Self, Refusal> {
        let mut given = repair::repair(value, PARAMETERS, &mut Vec::new())?;
        if let Some(indexes) = given.get_mut("indexes") {
            let list = if let Value::Array(list) = indexes { std::mem::take(list) } else { vec![indexes.take()] };
            let number = |entry: Value| {
                entry.as_str().and_then(|text| text.trim().parse::<u64>().ok()).map_or(entry, Value::from)
            };
            *indexes = list.into_iter().map(number).collect();
        }
        let query: Self = repair::typed(given)?;
        match &query.run_id {
            Some(run) if !is_run_id(run) && !is_team_id(run) => Err(Refusal::UnknownRun(run.clone())),
            _ => query.position().map(|_| query),
        }
    }

    /// The row or run to start at, and the byte within that row's text.
    pub fn position(&self) -> Result<(usize, usize), Refusal> {
        let cursor = self.cursor.as_deref().unwrap_or("0");
        let (index, offset) = cursor.split_once(':').unwrap_or((cursor, "0"));
        index.parse().ok().zip(offset.parse().ok()).ok_or_else(bad_cursor)
    }
}

fn invalid(path: &str, problem: String) -> Refusal {
    BadArguments::Invalid { path: path.into(), problem }.into()
}

fn bad_cursor() -> Refusal {
    invalid("cursor", "copy it from the page before, or leave it out to start again".into())
}

pub fn page(run: &Run, query: &Query, settings: &Settings) -> Result<String, Refusal> {
    let (first, offset) = query.position()?;
    if let Some(index) = query.indexes.iter().find(|index| **index >= run.tasks.len()) {
        return Err(invalid(
            "indexes",
            format!("there is no task {index}; they go from 0 to {}", run.tasks.len().saturating_sub(1)),
        ));
    }
    let scale = Scale::new(settings.max_result_chars.0);
    let mut text = Tag::new("summary").around(&row::summary(run)) + &row::run_tag(run).empty();
    let empty = scale.capacity().saturating_sub(scale.weigh(&text) + scale.ascii(FRAME));
    let mut room = empty;
    let wanted = row::rows(run).chain(row::synthesis(run)).filter(|row| {
        row.index >= first
            && query.outcome.is_none_or(|outcome| row.outcome() == Some(outcome))
            && (query.indexes.is_empty() || query.indexes.contains(&row.index))
    });
    for row in wanted {
        let (from, body) = (if row.index == first { offset } else { 0 }, row.body());
        let body = xml::text(&body);
        let rest = body.get(from..).ok_or_else(bad_cursor)?;
        let tag = row.tag().with("index", row.index);
        let frame = scale.weigh(&tag.clone().with("part", "middle").around(""));
        let weight = frame + scale.weigh(rest);
        if weight <= room {
            room -= weight;
            text += &tag.maybe("part", (from > 0).then_some("last")).around_escaped(rest);
            continue;
        }
        // An answer is split only if it would not fit a page of its own.
        let mut next = from;
        if room == empty {
            let piece = scale.take(rest, room.saturating_sub(frame).max(scale.ascii(40)));
            text += &tag.with("part", if from == 0 { "first" } else { "middle" }).around_escaped(piece);
            next += piece.len();
        }
        text += &next_page(&format!("{}:{next}", row.index));
        break;
    }
    Ok(xml::envelope("agent_swarm_result", &text))
}

pub(super) fn next_page(cursor: &str) -> String {
    Tag::new("next_page")
        .with("cursor", cursor)
        .around(&format!("Call {RESULTS_TOOL} again with this cursor for more."))
}
