//! The one declaration of every built-in tool and every capability.
//!
//! The compiler, the editor schema, the manual, the model's tool list, Python and HTTP all derive from these tables.

mod capabilities;
mod parameter;
mod tools;

pub use self::capabilities::{CALL_TOOL, CAPABILITIES, Capability, CapabilityOutput, capability};
pub use self::parameter::{Parameter, ParameterKind};
pub use self::tools::{TOOLS, Tool, tool};
