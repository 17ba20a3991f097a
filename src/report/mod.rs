//! A run as text for a model: the bounded digest, pages of whole answers, the list of runs, and the results file.

mod digest;
mod listing;
mod output;
mod page;
mod results;
mod room;
pub(crate) mod row;
pub mod xml;

use std::borrow::Cow;

pub use digest::{Files, Saved, digest, receipt};
pub use listing::{RUNS_IN_STATUS, RUNS_PER_PAGE, Stored, card_notice, interruption_notice, listing, status_text};
pub use output::{Format, answer_fields, output};
pub use page::{Query, page};
pub use results::results;
pub use room::Scale;

use crate::batch::table;
use crate::journal::{Plan, TaskPlan};

/// The start of a text on one line, for labels and messages.
pub fn shorten(text: &str, chars: usize) -> String {
    let mut rest = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut start: String = rest.by_ref().take(chars).collect();
    start.extend(rest.next().map(|_| '…'));
    start
}

/// A list for a message: long catalogs are cut short.
pub fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 40;
    let mut names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    if names.len() > SHOWN {
        let more = names.split_off(SHOWN).len();
        names.push(format!("and {more} more"));
    }
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

/// An item as people read it: a table's row is its values.
pub fn label<'a>(plan: &Plan, task: &'a TaskPlan) -> Cow<'a, str> {
    if plan.columns.is_empty() || task.continues.is_some() || !task.merges.is_empty() {
        return task.item.as_str().into();
    }
    table::cells(&plan.columns, &task.item).into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(" | ").into()
}
