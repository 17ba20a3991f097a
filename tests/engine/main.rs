//! The whole engine in virtual time, against a simulated DSH and provider.
#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod landing;
mod ledger;
mod properties;
#[path = "../provider/mod.rs"]
mod provider;
mod providers;
mod scenarios;
#[path = "../support/mod.rs"]
mod support;
mod tables;
mod teams;
mod world;
