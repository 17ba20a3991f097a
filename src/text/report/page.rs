//! `swarm_results` for one run: whole answers, a page at a time.

use super::row;
use crate::journal::Run;
use crate::plan::CallError;
use crate::plan::query::{Query, bad_cursor, invalid};
use crate::text::room::Scale;
use crate::text::xml::{self, Tag};
use crate::types::RESULTS_TOOL;
use crate::types::settings::Settings;

/// Kept free for the envelope and the line with the next cursor.
const FRAME: u64 = 250;

pub fn page(run: &Run, query: &Query, settings: &Settings) -> Result<String, CallError> {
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
        run.place(row.index) >= run.place(first)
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
