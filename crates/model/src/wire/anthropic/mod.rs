//! Anthropic's Messages API.

mod request;
mod stream;

use std::sync::Arc;

use async_trait::async_trait;

use self::stream::Stream;
use super::draft::Draft;
use super::remote::{Feature, Remote};
use crate::transport::Endpoint;
use crate::{ChatModel, Listener, ModelError, Reply, Request};

const SIGNS: &[(Feature, &str)] = &[
    (Feature::MaxTokens, "max_tokens"),
    (Feature::Schema, "output_config"),
    (Feature::Schema, "output format"),
    (Feature::Schema, "schema"),
];

pub(crate) struct Anthropic(Remote);

impl Anthropic {
    pub fn new(endpoint: Arc<Endpoint>, full_name: &str, name: &str) -> Self {
        Self(Remote::new(endpoint, full_name, name, "v1/messages"))
    }
}

#[async_trait]
impl ChatModel for Anthropic {
    fn name(&self) -> &str {
        &self.0.full_name
    }

    async fn complete(&self, request: &Request, listener: &dyn Listener) -> Result<Reply, ModelError> {
        let decoder = || Stream::new(Draft::new(self.name(), request, listener));
        loop {
            let refused = self.0.refused();
            let outcome = self.0.post(&request::body(&self.0, request, refused), listener, decoder).await;
            if !self.0.learn(&outcome, refused, SIGNS) {
                return outcome;
            }
        }
    }

    fn context_window(&self) -> Option<usize> {
        self.0.window()
    }
}
