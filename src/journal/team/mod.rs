//! Teams: long-lived roles that talk. A team is a run whose tasks are its roles' turns, added as messages arrive, so
//! it has the same workers, gate, budget and journal as a batch.

pub mod chat;
mod fact;
pub mod memory;
mod state;

pub use fact::{Letter, Stopper, TeamFact, Topology};
pub use state::{Asked, Delivery, Message, MessageKind, Role, Team, Turn, TurnKind};

pub const ORCHESTRATOR: &str = "orchestrator";
pub const HUMAN: &str = "human";
/// The address of the group chat.
pub const GROUP: &str = "group";
/// The sender of what the plugin itself has to say.
pub const SYSTEM: &str = "system";

pub fn question_id(index: usize) -> String {
    format!("hitl-{}", index + 1)
}
