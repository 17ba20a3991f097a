//! The core of dsh-swarm-wasm. It reads no clock, and does no I/O but through what its host lends it.
//!
//! A call becomes a [`plan`]. The [`engine`] runs that plan, passing every model request through a [`gate`] and writing
//! what happens to the [`journal`]. The journal's fold becomes [`text`] for a model and a [`view`] for the user.
//! Imports between these modules run one way; docs/architecture.md gives the order.

/// For a state that the code rules out. A debug build fails, and a release logs it and goes on.
macro_rules! impossible {
    ($($message:tt)*) => {{
        log::error!($($message)*);
        debug_assert!(false, $($message)*);
    }};
}

pub mod answer;
pub mod edits;
pub mod engine;
pub mod gate;
pub mod journal;
pub mod plan;
pub mod text;
pub mod types;
pub mod view;
#[cfg(target_arch = "wasm32")]
mod wasm;
