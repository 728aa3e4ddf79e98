//! What every model behind a server has, and what it learns from that server's refusals.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};

use reqwest::Url;
use serde::Serialize;
use serde_json::Value;

use crate::transport::{Decoder, Endpoint, Exchange};
use crate::{Listener, ModelError, Reply};

pub(super) struct Remote {
    pub endpoint: Arc<Endpoint>,
    /// `provider:name`.
    pub full_name: String,
    /// The name that the server knows.
    pub served_name: String,
    url: Url,
    refused: AtomicU8,
    window: AtomicUsize,
}

/// An optional part of a request that some servers refuse.
#[derive(Clone, Copy)]
pub(super) enum Feature {
    Schema = 1,
    StreamOptions = 2,
    MaxTokens = 4,
    ReasoningEcho = 8,
}

/// The features that a server had refused when a request was written.
#[derive(Clone, Copy)]
pub(super) struct Refused(u8);

impl Refused {
    pub fn allows(self, feature: Feature) -> bool {
        self.0 & feature as u8 == 0
    }
}

impl Remote {
    pub fn new(endpoint: Arc<Endpoint>, full_name: &str, name: &str, route: &str) -> Self {
        Self {
            url: endpoint.url(route),
            endpoint,
            full_name: full_name.to_owned(),
            served_name: name.to_owned(),
            refused: AtomicU8::new(0),
            window: AtomicUsize::new(0),
        }
    }

    pub async fn post<D: Decoder>(
        &self,
        body: &impl Serialize,
        listener: &dyn Listener,
        decoder: impl Fn() -> D,
    ) -> Result<D::Output, ModelError> {
        let exchange = Exchange { model: &self.full_name, url: &self.url, body, listener };
        let outcome = self.endpoint.exchange(exchange, decoder).await;
        if let Err(ModelError::TooLong { window: Some(window), .. }) = outcome {
            self.window.store(window, Relaxed);
        }
        outcome
    }

    /// The context window, once the server has named it.
    pub fn window(&self) -> Option<usize> {
        Some(self.window.load(Relaxed)).filter(|window| *window > 0)
    }

    pub fn refused(&self) -> Refused {
        Refused(self.refused.load(Relaxed))
    }

    /// Whether `outcome` refuses a feature that the request used, going by these tell-tale words.
    /// If so, requests do without it from now on, and this one is worth sending again.
    pub fn learn<T>(&self, outcome: &Result<T, ModelError>, before: Refused, signs: &[(Feature, &str)]) -> bool {
        let Err(ModelError::Rejected { detail, .. }) = outcome else { return false };
        let detail = detail.to_lowercase();
        let found = signs.iter().find(|(feature, sign)| before.allows(*feature) && detail.contains(sign));
        found.map(|(feature, _)| self.refused.fetch_or(*feature as u8, Relaxed)).is_some()
    }

    /// The payload of `reply`, if this model made it. Another's signatures would be refused.
    pub fn own_payload<'a>(&self, reply: &'a Reply) -> Option<&'a Value> {
        reply.payload.as_ref().filter(|payload| payload["model"] == *self.full_name)
    }
}

/// Whether providers' strict modes can express `schema`: every object is closed and wholly
/// required, and every list says what it holds.
pub(super) fn is_strict(schema: &Value) -> bool {
    match schema["type"].as_str() {
        Some("object") => schema["properties"].as_object().is_some_and(|properties| {
            schema["additionalProperties"] == false
                && schema["required"].as_array().map_or(0, Vec::len) == properties.len()
                && properties.values().all(is_strict)
        }),
        Some("array") => is_strict(&schema["items"]),
        other => other.is_some(),
    }
}
