//! A team tool's arguments, and who may write to whom.

mod command;
mod prepare;
pub mod routing;

pub use command::{Attribution, Code, Command, Error, ROLE_TOOLS, Request, RoleModel};
pub use prepare::{prepare_team, role_model};
