//! A journal, through the host's feed, into the browser's board.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

mod board;
mod flow;
mod order;
mod progress;
mod stage;
