//! Tool packages: the Model Context Protocol servers that a profile declares, as tools for a model and as the
//! `call_tool` capability for a trusted workflow.
//!
//! It must not know which tools a step may have, or who is trusted: its caller hands these out. A server is the
//! operator's own program, so it runs outside the sandbox, and nothing that it does can be traced.

mod capability;
mod declaration;
mod error;
mod package;
mod process;
mod session;
mod tool;

use std::path::Path;
use std::sync::Arc;

use cairn_agent::Tool;
use cairn_engine::Capabilities;

pub use declaration::Declarations;

use crate::capability::WithCallTool;
use crate::package::Package;
use crate::tool::PackageTool;

/// The packages of one run or one chat turn. A server starts when one of its tools is first needed, and ends when
/// this and all that it handed out have been dropped.
pub struct Packages(Vec<Arc<PackageTool>>);

impl Packages {
    /// Starts nothing. Commands will run in `folder`, the profile's.
    pub fn new(declarations: &Declarations, folder: &Path) -> Self {
        let tools = declarations.0.iter().flat_map(|(name, declaration)| {
            let package = Arc::new(Package::new(name, declaration.clone(), folder));
            declaration.tools.iter().map(move |tool| Arc::new(PackageTool::new(package.clone(), tool)))
        });
        Self(tools.collect())
    }

    /// Every declared tool, for a model.
    pub fn tools(&self) -> impl Iterator<Item = Arc<dyn Tool>> {
        self.0.iter().map(|tool| tool.clone() as _)
    }

    /// `others`, and `call_tool` as well. Only a trusted workflow may be given this.
    pub fn with_call_tool(&self, others: Arc<dyn Capabilities>) -> Arc<dyn Capabilities> {
        Arc::new(WithCallTool { tools: self.0.clone(), others })
    }
}
