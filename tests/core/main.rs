//! The parts of the core that need no clock.
#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod answers;
mod calls;
mod checks;
mod edits;
mod faults;
mod jobs;
mod journal;
mod reports;
mod runs;
mod settings;
#[path = "../support/mod.rs"]
mod support;
mod tables;
mod teams;
mod workers;
