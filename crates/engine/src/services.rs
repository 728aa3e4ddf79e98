//! What the engine needs from the rest of the product.

use std::sync::Arc;

use async_trait::async_trait;
use cairn_language::{Command, Fit, Outputs};
use cairn_workspace::{Fingerprint, WorkspacePath};
use serde_json::Value;

use crate::{StepContext, StepError};

/// The named fields of a result, or the arguments of a call.
pub type Fields = serde_json::Map<String, Value>;

/// The services of one run, already bound to its item, user, profile and models.
#[derive(Clone)]
pub struct Services {
    /// Holds conversations with models.
    pub agent: Arc<dyn Agent>,
    /// Runs commands.
    pub sandbox: Arc<dyn Sandbox>,
    /// Acts outside the workspace.
    pub capabilities: Arc<dyn Capabilities>,
}

/// Holds conversations with models, and runs the tools that they call.
pub trait Agent: Send + Sync {
    /// Settles what a step gets, given its `model` and `tools`; `None` means the run's model and the profile's
    /// read-only tools. It is asked for every step, reused ones too, so it must be cheap and load nothing.
    fn setup(&self, model: Option<&str>, tools: Option<&[String]>) -> Result<AgentSetup, StepError>;

    /// Begins a conversation that holds only the system prompt.
    fn converse(&self, setup: &AgentSetup) -> Result<Box<dyn Conversation>, StepError>;
}

/// All that shapes a model's replies besides the step's own words. It is part of the step's hash.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AgentSetup {
    /// The model's full name, without its address.
    pub model: Arc<str>,
    /// The hash of the system prompt.
    pub system_prompt: Fingerprint,
    /// The names of the tools on offer.
    pub tools: Arc<[String]>,
}

/// One step's exchange with a model. It remembers its earlier turns and nothing else.
#[async_trait]
pub trait Conversation: Send {
    /// Sends a message, runs tools until the model answers, and gives the answer without any reasoning.
    ///
    /// Every file goes through the context's [`Trace`](crate::Trace); text, tool calls, usage and waits are reported to
    /// the context. A reply that another attempt might better, such as one that was cut off, is
    /// [`StepError::Rejected`], and the conversation must then still accept a further message.
    async fn ask(&mut self, ask: Ask<'_>, context: &StepContext) -> Result<Reply, StepError>;
}

/// One message to a model.
#[derive(Debug, Clone, Copy, Default)]
pub struct Ask<'a> {
    /// The task.
    pub text: &'a str,
    /// Files to put after the task.
    pub attach: &'a [WorkspacePath],
    /// What to put last, where models heed it best: the form of the reply. It may be empty.
    pub closing: &'a str,
    /// How far the attachments may be cut.
    pub fit: Fit,
    /// The shape that the reply must have, for providers that can enforce it. The engine verifies it regardless.
    pub outputs: Option<&'a Outputs>,
}

impl Ask<'_> {
    /// The message without its files.
    pub fn whole_text(&self) -> String {
        if self.closing.is_empty() { self.text.to_owned() } else { format!("{}\n\n{}", self.text, self.closing) }
    }
}

/// A model's answer.
#[derive(Debug, Clone, Default)]
pub struct Reply {
    /// The text.
    pub text: String,
    /// The attachments that were cut to fit.
    pub cut: Vec<WorkspacePath>,
}

/// Runs commands in isolation.
#[async_trait]
pub trait Sandbox: Send + Sync {
    /// Runs a command in the workspace of the context's [`Trace`](crate::Trace), tells that trace of each file before the
    /// command uses it, and reports output as it comes.
    ///
    /// Nothing that the command started may outlive the future, whether it finishes or is dropped. A bound that was hit
    /// is [`StepError::Failed`]; the lack of any isolation is [`StepError::Fatal`].
    async fn run(&self, request: CommandRequest<'_>, context: &StepContext) -> Result<CommandOutput, StepError>;
}

/// A command to run.
#[derive(Debug, Clone, Copy)]
pub struct CommandRequest<'a> {
    /// What to run.
    pub command: &'a Command,
    /// Whether it may reach the network.
    pub network: bool,
    /// Whether the workflow's author wrote it. One that a model wrote never gets the run's credential.
    pub authored: bool,
}

/// What a command gave.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CommandOutput {
    /// Its exit code; 128 plus the number of a signal that ended it.
    pub exit_code: i32,
    /// All of its standard output.
    pub stdout: String,
    /// The end of its standard error.
    pub stderr: String,
    /// What it wrote to `$CAIRN_OUTPUT`, if anything.
    pub output_file: Option<String>,
    /// Whether every file that it used was reported to the trace.
    pub traced: bool,
}

/// Acts on collections, cards, entities and notifications, with the rights of the run's user.
#[async_trait]
pub trait Capabilities: Send + Sync {
    /// Calls a capability of the catalog, or the knowledge tool of that name, with validated arguments.
    ///
    /// It may be called again after a crash, and dropped at any point: [`StepContext::caller`] is the identity that keeps
    /// the effect single. Files are read through the context's trace, and a collection is named to
    /// [`StepContext::depend_on`] before it is searched.
    async fn call(&self, name: &str, arguments: &Fields, context: &StepContext) -> Result<Fields, StepError>;

    /// Whether the effect of an earlier call, which gave `fields`, still exists. It is asked for every reused receipt.
    async fn still_holds(&self, name: &str, arguments: &Fields, fields: &Fields) -> Result<bool, StepError>;

    /// Whether the collection holds a ready document that this item filed from `path`.
    async fn collection_has(&self, collection: &str, path: &WorkspacePath) -> Result<bool, StepError>;

    /// A text that changes whenever `resource` does, except by the steps of this item and `workflow` for which
    /// `is_earlier`, given a step's name, is false: a workflow does not invalidate itself.
    async fn version(
        &self,
        resource: &str,
        workflow: &str,
        is_earlier: &(dyn for<'a> Fn(&'a str) -> bool + Send + Sync),
    ) -> Result<String, StepError>;

    /// Keeps the tables that name the steps of `workflow` for as long as their effects. It is called as a pass ends.
    async fn keep_names(&self, _workflow: &str, _tables: Fields) {}

    /// What [`keep_names`](Self::keep_names) kept last; empty if nothing.
    async fn kept_names(&self, _workflow: &str) -> Result<Fields, StepError> {
        Ok(Fields::new())
    }
}
