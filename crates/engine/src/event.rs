//! What a run tells its watchers.

use std::ops::AddAssign;
use std::sync::Arc;

use cairn_language::Phase;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Failure;

/// Receives a run's events, from any thread. It must return at once.
pub trait EventSink: Send + Sync {
    /// Takes the next event.
    fn emit(&self, event: Event);
}

impl<F: Fn(Event) + Send + Sync> EventSink for F {
    fn emit(&self, event: Event) {
        self(event);
    }
}

/// Tokens that models were sent and gave back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// Tokens sent.
    pub input_tokens: u64,
    /// Tokens received.
    pub output_tokens: u64,
}

impl Usage {
    /// Both directions together.
    pub fn total(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}

/// The step that an event is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepRef {
    /// Its phase.
    pub phase: Arc<str>,
    /// Its name in the journal.
    pub step: Arc<str>,
    /// Its element's key, or `main`.
    pub key: Arc<str>,
    /// The map whose element it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map: Option<Arc<str>>,
    /// Whether its phase counts its element in its place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub folded: bool,
}

/// Something that happened in a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's description covers its fields")]
pub enum Event {
    /// A walk from the top began: at the start, and again on each resume. Counts start afresh.
    PassStarted { phases: Vec<Phase> },
    /// The walk reached a phase.
    PhaseEntered { phase: Arc<str> },
    /// A map found its elements.
    MapStarted { phase: Arc<str>, step: Arc<str>, total: u64 },
    /// One element of a map came to its end.
    ElementEnded { phase: Arc<str>, step: Arc<str>, key: Arc<str>, outcome: ElementOutcome },
    /// A step began to execute, for this reason.
    StepStarted {
        #[serde(flatten)]
        at: StepRef,
        reason: String,
    },
    /// An attempt fell short, and attempt number `attempt` follows.
    StepRetrying {
        #[serde(flatten)]
        at: StepRef,
        attempt: u32,
        reason: String,
    },
    /// A step executed and its entry is written.
    StepPassed {
        #[serde(flatten)]
        at: StepRef,
        milliseconds: u64,
    },
    /// A step failed. One that failed before it could start, or in an earlier pass, had no `step_started`.
    StepFailed {
        #[serde(flatten)]
        at: StepRef,
        error: String,
        started: bool,
    },
    /// A step's entry was reused; `this_run` tells whether an earlier pass of this run made it.
    StepSkipped {
        #[serde(flatten)]
        at: StepRef,
        this_run: bool,
    },
    /// An element failed, and the run goes on without it.
    FailureCollected {
        #[serde(flatten)]
        failure: Failure,
    },
    /// A gate was passed.
    GatePassed {
        #[serde(flatten)]
        at: StepRef,
        choice: String,
    },
    /// Something happened within a step.
    Activity {
        #[serde(flatten)]
        at: StepRef,
        #[serde(flatten)]
        activity: Activity,
    },
    /// Something that a person should know, such as where their overwritten file was saved.
    Notice { message: String },
    /// A line that a workflow written as code printed.
    Log { text: String },
    /// The run waits for a person. Its owner sends this once the pause is stored.
    AwaitingHuman { gate: String, phase: String, title: String },
    /// The run is over. Its owner sends this once the end is stored.
    RunEnded {
        status: Ending,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
}

/// What happens within a step. In order, these are its transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's description covers its fields")]
pub enum Activity {
    /// The engine sent the model a message, with these files attached.
    Prompt {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attached: Vec<String>,
    },
    /// The next piece of the model's reply.
    Text { text: String },
    /// The connection to the model broke; the pieces of this reply so far are void.
    Restarted { reason: String },
    /// The model called a tool.
    ToolCall { id: String, name: String, arguments: Value },
    /// A tool answered.
    ToolResult { id: String, name: String, text: String, failed: bool },
    /// A command wrote something.
    Output { stream: Stream, text: String },
    /// A call to a model was paid for.
    Usage {
        model: Arc<str>,
        #[serde(flatten)]
        usage: Usage,
    },
}

/// One of a command's two outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// How an element of a map ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ElementOutcome {
    /// At least one of its steps executed.
    Done,
    /// All of its steps were reused.
    Reused,
    /// One of its steps failed.
    Failed,
    /// It was `null` or excluded, or it gave nothing to collect.
    Skipped,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It reached its end, or was rejected.
    Done,
    /// It failed.
    Error,
    /// A person stopped it.
    Cancelled,
}
