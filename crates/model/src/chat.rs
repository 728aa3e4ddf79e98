//! The interface of a model that converses.

use std::time::Duration;

use async_trait::async_trait;

use crate::{ModelError, Reply, Request};

/// A model that answers a conversation. Making one must be cheap: it loads on its first call.
#[async_trait]
pub trait ChatModel: Send + Sync {
    /// The full name, `provider:name`.
    fn name(&self) -> &str;

    /// Answers `request`, telling `listener` of the text as it comes. Dropping the future cancels.
    ///
    /// A prompt is never shortened to fit: one that is too long is [`ModelError::TooLong`].
    async fn complete(&self, request: &Request, listener: &dyn Listener) -> Result<Reply, ModelError>;

    /// Does what the first call would do first, after which an embedded model knows its
    /// [`context_window`](Self::context_window) and counts tokens exactly.
    async fn load(&self, _listener: &dyn Listener) -> Result<(), ModelError> {
        Ok(())
    }

    /// How many tokens the prompt and the reply may hold together, if that is known yet.
    fn context_window(&self) -> Option<usize> {
        None
    }

    /// The tokens in `text`: exact if a tokenizer is at hand, else an estimate.
    fn count_tokens(&self, text: &str) -> usize {
        estimate_tokens(text)
    }

    /// False if the model is known not to see images.
    fn may_see_images(&self) -> bool {
        true
    }
}

/// Hears how a call is going. Every method must return at once.
pub trait Listener: Sync {
    /// The next piece of the reply. It is for display: only the returned [`Reply`] counts.
    fn text(&self, _piece: &str) {}

    /// The call began (`true`) or ceased (`false`) to wait for its turn at the model.
    ///
    /// That time counts toward no timeout. Models report it through [`Waiting`].
    fn waiting(&self, _waiting: bool) {}

    /// The call met a passing fault and starts again after `delay`; the text so far is void.
    fn retrying(&self, _fault: &ModelError, _delay: Duration) {}
}

/// A [`Listener`] for callers that want only the reply.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Listener for Silent {}

/// Tells a listener that a call is waiting for as long as this value lives.
#[must_use = "the wait ends when this is dropped"]
pub struct Waiting<'a>(&'a dyn Listener);

impl<'a> Waiting<'a> {
    /// Starts the wait.
    pub fn begin(listener: &'a dyn Listener) -> Self {
        listener.waiting(true);
        Self(listener)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.waiting(false);
    }
}

/// Guesses the tokens in `text` without a tokenizer, erring high for prose.
///
/// Three bytes to a token is one token for each CJK character, and a third more than English needs.
pub fn estimate_tokens(text: &str) -> usize {
    text.len().div_ceil(3)
}
