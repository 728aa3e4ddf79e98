//! The conversation between a step and a model: attachments, the rounds of tool calls, and the tools themselves.
//!
//! It must not know what makes a reply good enough, or whether a step needs to run: those are the engine's. Every file
//! is reached through the step's trace, and every model through `cairn-model`.

mod assistant;
mod attachments;
mod authoring;
mod builtin;
mod dialogue;
mod past;
mod reader;
mod relay;
mod skills;
mod tool;

pub use assistant::{Assistant, AssistantSettings};
pub use authoring::{WorkflowShelf, equip_for_authoring};
pub use dialogue::{Dialogue, MAX_TOOL_ROUNDS};
pub use past::Exchange;
pub use reader::Vision;
pub use relay::step_error;
pub use skills::{SkillError, Skills};
pub use tool::{Tool, ToolError, ToolOutput, definition};
