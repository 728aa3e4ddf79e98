//! What the place where a workflow runs allows it.

use crate::catalog::{CAPABILITIES, TOOLS};

/// The ceilings that a definition is compiled against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Environment {
    /// The tools that a step may name. One that is not in the catalog is taken to reach what cannot be traced.
    pub tools: Vec<String>,
    /// The capabilities that a step may call.
    pub capabilities: Vec<String>,
    /// The models that a step may name.
    pub models: Vec<String>,
    /// Whether the definition comes from the operator. Only then may a command have the network.
    pub trusted: bool,
    /// The id of a definition that states none.
    pub default_id: String,
}

impl Environment {
    /// Every built-in tool and every capability, with no trust and no choice of model.
    pub fn new(default_id: impl Into<String>) -> Self {
        Self {
            tools: TOOLS.iter().map(|tool| tool.name.to_owned()).collect(),
            capabilities: CAPABILITIES.iter().map(|capability| capability.name.to_owned()).collect(),
            models: Vec::new(),
            trusted: false,
            default_id: default_id.into(),
        }
    }
}
