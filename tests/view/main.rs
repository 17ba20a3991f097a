//! A journal, through the host's cursor, into the browser's board.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

mod board;
mod control;
mod flow;
mod progress;
mod stage;
