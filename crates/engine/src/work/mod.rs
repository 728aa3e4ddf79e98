//! The three kinds of step that do work, with their references already resolved.

mod agent;
mod capability;
pub(crate) mod checks;
mod command;
mod reply;
mod terms;

pub use self::agent::{AgentWork, Revision};
pub use self::capability::CapabilityWork;
pub use self::command::CommandWork;
pub use self::terms::{FurtherCheck, Task, Terms};
