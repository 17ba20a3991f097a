//! The core of dsh-swarm-wasm. It does no I/O and reads no clock.
//!
//! A call becomes a plan in [`batch`]. The [`engine`] drives that plan, passing every model request through a [`gate`]
//! and writing what happens to the [`journal`]. [`report`] turns the journal's fold into text for the lead.

pub mod batch;
pub mod edits;
pub mod engine;
pub mod fault;
pub mod gate;
pub mod journal;
pub mod model;
pub mod nesting;
pub mod report;
pub mod settings;
pub mod team;
pub mod tools;
pub mod view;
#[cfg(target_arch = "wasm32")]
mod wasm;
mod whole;

/// A point in time or a duration, in milliseconds. Time never runs backwards.
#[tsify::declare]
pub type Millis = u64;
