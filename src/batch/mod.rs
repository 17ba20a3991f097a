//! From the arguments of a `swarm_batch` call to a run that the engine can drive, or to a refusal.

mod arguments;
mod call;
mod kinds;
mod models;
mod plan;
mod refusal;
mod resume;
pub mod template;

pub use arguments::{Arguments, Needs};
pub use call::{Call, Caller, HostLimits, LlmProvider, ServedModel, SubagentProvider};
pub use plan::{Prepared, prepare, require_countable};
pub use refusal::Refusal;
