//! The core of dsh-swarm-wasm. It does no I/O and reads no clock.

pub mod gate;

/// A point in time or a duration, in milliseconds. Time never runs backwards.
pub type Millis = u64;
