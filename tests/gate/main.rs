//! The gate against a simulated provider, in virtual time.
#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod calls;
mod floor;
mod host;
mod limits;
mod properties;
#[path = "../provider/mod.rs"]
mod provider;
mod sweep;
