//! Plain types and helpers that know nothing of runs.

pub mod bounded;
pub mod fault;
mod ids;
mod language;
pub mod model;
pub mod nesting;
pub mod price;
mod question;
pub mod settings;
mod text;

pub use ids::{RESULTS_TOOL, is_run_id, is_team_id};
pub use language::Language;
pub use question::{Choice, Question, UserAnswer};
pub use text::{listed, shorten};

/// A point in time or a duration, in milliseconds.
#[tsify::declare]
pub type Millis = u64;

/// The engine looks up several keys for each event, so these have a quick hash. Their order is that of insertion.
pub type Map<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
pub type Set<T> = indexmap::IndexSet<T, rustc_hash::FxBuildHasher>;

/// Opens the id of each call that a card makes in the lead's place.
pub const CARD_CALL: &str = "gui-";
