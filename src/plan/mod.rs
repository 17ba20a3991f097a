//! From the arguments of a tool call to a run that the engine can open, or to an error.

mod after;
mod arguments;
mod call;
pub mod check;
mod consent;
mod error;
pub mod field;
mod host_error;
mod items;
pub mod job;
mod kinds;
mod models;
mod new_input;
mod output;
mod preflight;
mod prepare;
pub mod query;
pub mod repair;
mod resume;
pub mod synthesis;
pub mod table;
pub mod team;
pub mod template;

pub use arguments::{Arguments, Needs};
pub use call::{Call, Caller, HostLimits, LlmProvider, ServedModel, SubagentProvider};
pub use consent::require_consent;
pub use error::CallError;
pub use host_error::HostError;
pub use output::{Format, Output, Place};
pub use preflight::{Check, Preflight, judge_baseline, preflight};
pub use prepare::{Prepared, prepare, require_countable};
pub use resume::Stored;
