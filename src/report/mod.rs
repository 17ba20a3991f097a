//! A run as text for a model: the bounded digest, pages of whole answers, the list of runs, and the results file.

mod digest;
mod listing;
mod page;
mod results;
mod room;
pub(crate) mod row;
mod xml;

pub use digest::{ResultsFile, digest, receipt};
pub use listing::{RUNS_PER_PAGE, Stored, interruption_notice, listing, status_text};
pub use page::{Query, page};
pub use results::results;

/// The start of a text on one line, for labels and messages.
pub fn shorten(text: &str, chars: usize) -> String {
    let mut rest = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut start: String = rest.by_ref().take(chars).collect();
    start.extend(rest.next().map(|_| '…'));
    start
}
