//! From the arguments of a `swarm_batch` call to a run that the engine can drive, or to a refusal.

pub mod answer;
mod arguments;
mod call;
mod field;
mod hindrance;
mod items;
mod kinds;
mod models;
mod plan;
pub mod prompts;
mod refusal;
mod resume;
pub mod synthesis;
pub mod table;
mod team;
pub mod template;

pub use arguments::{Arguments, Needs};
pub use call::{Call, Caller, HostLimits, LlmProvider, ServedModel, SubagentProvider};
pub use hindrance::{Hindrance, Output, Place};
pub use plan::{Prepared, prepare, require_countable};
pub use refusal::Refusal;
pub use team::{prepare_team, role_model};
