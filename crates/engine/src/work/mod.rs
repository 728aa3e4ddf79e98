//! The three kinds of step that do work, with their references already resolved.

mod agent;
mod capability;
pub(crate) mod checks;
mod command;
mod reply;

use cairn_language::Outputs;
use cairn_workspace::Glob;
use serde_json::Value;

pub use self::agent::{AgentWork, Revision};
pub use self::capability::CapabilityWork;
pub use self::command::CommandWork;

fn fits(outputs: Option<&Outputs>, result: &Value) -> bool {
    outputs.is_none_or(|outputs| outputs.verify(&result["fields"]).is_ok())
}

pub(crate) fn patterns(globs: &[Glob]) -> Vec<&str> {
    let mut patterns: Vec<&str> = globs.iter().map(Glob::as_str).collect();
    patterns.sort_unstable();
    patterns
}
