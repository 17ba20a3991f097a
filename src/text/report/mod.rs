//! A run as text for a model: the bounded digest, pages of whole answers, the list of runs, and the results file.

mod digest;
mod export;
mod listing;
mod outcome;
mod output;
mod page;
mod results;
pub(crate) mod row;
mod tally;

use std::borrow::Cow;

pub use digest::{Files, Saved, digest, receipt};
pub use export::Export;
pub use listing::{RUNS_IN_STATUS, RUNS_PER_PAGE, Stored, card_notice, interruption_notice, listing};
pub use outcome::{JobOutcome, outcome};
pub use output::Fields;
pub use page::page;

use crate::journal::{Plan, TaskPlan};
use crate::plan::table;

/// An item as people read it: a table's row is its values.
pub fn label<'a>(plan: &Plan, task: &'a TaskPlan) -> Cow<'a, str> {
    if plan.columns.is_empty() || task.continues.is_some() || !task.merges.is_empty() {
        return task.item.as_str().into();
    }
    table::cells(&plan.columns, &task.item).into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(" | ").into()
}
