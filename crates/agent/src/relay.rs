//! Calls to a model on a step's behalf: its text, waits and usage go to the step's context.

use std::sync::Arc;
use std::time::Duration;

use cairn_engine::{Activity, StepContext, StepError, Usage, Waiting};
use cairn_model::{ChatModel, Listener, ModelError, Reply, Request, Severity};
use parking_lot::Mutex;

/// What a model's failure means for the step that called it.
pub fn step_error(error: ModelError) -> StepError {
    let message = error.to_string();
    match error.severity() {
        Severity::Run => StepError::Fatal(message),
        _ if matches!(error, ModelError::CutOff { .. }) => StepError::Rejected(message),
        Severity::Step | Severity::Passing => StepError::Failed(message),
    }
}

pub(crate) struct Relay<'a> {
    model: &'a dyn ChatModel,
    context: &'a StepContext,
    shows_text: bool,
    waits: Mutex<Vec<Waiting>>,
}

impl<'a> Relay<'a> {
    pub fn new(model: &'a dyn ChatModel, context: &'a StepContext) -> Self {
        Self { model, context, shows_text: true, waits: Mutex::default() }
    }

    /// Keeps the replies out of the transcript.
    pub fn quiet(self) -> Self {
        Self { shows_text: false, ..self }
    }

    pub async fn load(&self) -> Result<(), StepError> {
        self.model.load(self).await.map_err(step_error)
    }

    pub async fn complete(&self, request: &Request) -> Result<Reply, ModelError> {
        let outcome = self.model.complete(request, self).await;
        if let Ok(Reply { usage: Some(usage), .. }) | Err(ModelError::CutOff { usage: Some(usage), .. }) = &outcome {
            let usage = Usage { input_tokens: usage.input_tokens, output_tokens: usage.output_tokens };
            self.context.charge(&Arc::from(self.model.name()), usage);
        }
        outcome
    }
}

impl Listener for Relay<'_> {
    fn text(&self, piece: &str) {
        if self.shows_text {
            self.context.report(Activity::Text { text: piece.to_owned() });
        }
    }

    fn waiting(&self, waiting: bool) {
        let mut waits = self.waits.lock();
        if waiting {
            waits.push(self.context.wait());
        } else {
            waits.pop();
        }
    }

    fn retrying(&self, fault: &ModelError, _delay: Duration) {
        let reason = match fault {
            ModelError::Transient { detail, .. } | ModelError::Unreachable { detail, .. } => detail.clone(),
            other => other.to_string(),
        };
        self.context.report(Activity::Restarted { reason });
    }
}
