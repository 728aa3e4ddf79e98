//! What a tool is, and the two ways in which it fails.

use async_trait::async_trait;
use cairn_engine::{StepContext, StepError};
use cairn_language::{ValueError, catalog};
use cairn_model::{Image, ToolDefinition};
use cairn_workspace::{FileError, FileErrorKind, PathError};
use serde_json::Value;

/// A tool beyond the built-in ones.
#[async_trait]
pub trait Tool: Send + Sync {
    /// What the model is told of it.
    fn definition(&self) -> &ToolDefinition;

    /// The definition that is sent, for a tool that must first ask its server. It is called before each message.
    async fn fetch_definition(&self) -> Result<ToolDefinition, StepError> {
        Ok(self.definition().clone())
    }

    /// Whether it changes nothing, and so is offered to a step that names no tools.
    fn is_read_only(&self) -> bool {
        false
    }

    /// Runs it. `arguments` is JSON from a model, and has not been held against the definition.
    ///
    /// A tool that reaches what cannot be traced must say so to the context's trace.
    async fn call(&self, arguments: Value, context: &StepContext) -> Result<ToolOutput, ToolError>;
}

/// What a tool gives the model.
#[derive(Clone, Debug, Default)]
pub struct ToolOutput {
    /// The answer.
    pub text: String,
    /// Pictures to show with it.
    pub images: Vec<Image>,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, images: Vec::new() }
    }
}

/// Why a tool gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    /// The model is told, and may try something else.
    #[error("{0}")]
    ForModel(String),
    /// Nothing that the model could do would help, so the turn ends.
    #[error(transparent)]
    Stop(StepError),
}

/// A service that failed fails only the call, unless the fault ends the run.
impl From<StepError> for ToolError {
    fn from(error: StepError) -> Self {
        match error {
            StepError::Rejected(message) | StepError::Failed(message) => Self::ForModel(message),
            fatal @ StepError::Fatal(_) => Self::Stop(fatal),
        }
    }
}

impl From<FileError> for ToolError {
    fn from(error: FileError) -> Self {
        match error.kind {
            FileErrorKind::Unreviewed => Self::Stop(error.into()),
            _ => StepError::from(error).into(),
        }
    }
}

impl From<PathError> for ToolError {
    fn from(error: PathError) -> Self {
        Self::ForModel(error.to_string())
    }
}

impl From<ValueError> for ToolError {
    fn from(error: ValueError) -> Self {
        Self::ForModel(error.to_string())
    }
}

/// A tool of the catalog as a model sees it.
pub fn definition(tool: &catalog::Tool) -> ToolDefinition {
    ToolDefinition { name: tool.name.into(), description: tool.description.into(), parameters: tool.json_schema() }
}
