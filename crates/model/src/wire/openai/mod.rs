//! The chat-completions API, as OpenAI and its many imitators speak it.

mod request;
mod stream;

use std::sync::Arc;

use async_trait::async_trait;

use self::stream::Stream;
use super::draft::{Draft, prompt_bytes};
use super::remote::{Feature, Remote};
use crate::transport::Endpoint;
use crate::{ChatModel, Listener, ModelError, Reply, Request};

const SIGNS: &[(Feature, &str)] = &[
    (Feature::StreamOptions, "stream_options"),
    (Feature::MaxTokens, "max_completion_tokens"),
    (Feature::Schema, "response_format"),
    (Feature::Schema, "json_schema"),
    (Feature::ReasoningEcho, "reasoning"),
];

pub(crate) struct OpenAi(Remote);

impl OpenAi {
    pub fn new(endpoint: Arc<Endpoint>, full_name: &str, name: &str) -> Self {
        Self(Remote::new(endpoint, full_name, name, "chat/completions"))
    }

    /// Ollama's imitation of this API drops the front of a long prompt and reports success. The
    /// one sign is a count that is too low for the text and lies at a window's usual size.
    fn check_whole_prompt_was_read(&self, request: &Request, reply: &Reply) -> Result<(), ModelError> {
        const SMALLEST_WINDOW: usize = 1024;
        const SLACK: usize = 8;
        const MOST_BYTES_IN_A_TOKEN: usize = 6;
        let read = reply.usage.and_then(|usage| usize::try_from(usage.input_tokens).ok()).unwrap_or(0);
        let bytes = prompt_bytes(request);
        if read < SMALLEST_WINDOW - SLACK || bytes / MOST_BYTES_IN_A_TOKEN <= read {
            return Ok(());
        }
        let window = (read - SLACK).next_power_of_two();
        let model = self.0.full_name.clone();
        if window.abs_diff(read) <= SLACK {
            return Err(ModelError::TooLong { model, tokens: None, window: Some(window) });
        }
        if bytes / MOST_BYTES_IN_A_TOKEN > 2 * read {
            tracing::warn!(model, bytes, tokens = read, "the server may have read only part of the prompt");
        }
        Ok(())
    }
}

#[async_trait]
impl ChatModel for OpenAi {
    fn name(&self) -> &str {
        &self.0.full_name
    }

    async fn complete(&self, request: &Request, listener: &dyn Listener) -> Result<Reply, ModelError> {
        loop {
            let refused = self.0.refused();
            let body = request::body(&self.0, request, refused);
            let decoder = || Stream::new(Draft::new(self.name(), request, listener));
            let outcome = self.0.post(&body, listener, decoder).await;
            if !self.0.learn(&outcome, refused, SIGNS) {
                let reply = outcome?;
                self.check_whole_prompt_was_read(request, &reply)?;
                return Ok(reply);
            }
        }
    }

    fn context_window(&self) -> Option<usize> {
        self.0.window()
    }
}
