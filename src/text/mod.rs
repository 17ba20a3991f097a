//! What a model reads: tool descriptions, prompts, results and a team's mail. The longer wordings are in `messages/`.
//! What only the user reads is in [`reply`].

pub mod access;
pub mod chat;
pub mod command;
pub mod features;
pub mod mail;
pub mod prompts;
pub mod reopening;
pub mod reply;
pub mod report;
mod room;
pub mod surface;
pub mod xml;
