//! Embeddings from a chat-completions server or from Ollama.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::document::Document;
use super::remote::Remote;
use crate::providers::Protocol;
use crate::transport::Endpoint;
use crate::{Embedder, ModelError, Silent};

/// Texts in one request: the least that any well-known server allows.
const BATCH: usize = 32;
/// Servers do not publish their limit, and common embedding models read at least this much.
const MAX_TOKENS: usize = 512;

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    data: Vec<Indexed>,
    /// Ollama's form.
    #[serde(default)]
    embeddings: Vec<Vec<f32>>,
}

#[derive(Deserialize)]
struct Indexed {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

pub(crate) struct RemoteEmbedder {
    remote: Remote,
    dimensions: OnceLock<usize>,
}

impl RemoteEmbedder {
    pub fn new(endpoint: Arc<Endpoint>, full_name: &str, name: &str) -> Result<Self, ModelError> {
        let route = match endpoint.protocol() {
            Protocol::OpenAi => "embeddings",
            Protocol::Ollama => "api/embed",
            Protocol::Anthropic => {
                let detail = "Anthropic has no embedding models; set CAIRN_EMBEDDER to another provider's".into();
                return Err(ModelError::UnknownModel { model: full_name.to_owned(), detail });
            }
        };
        Ok(Self { remote: Remote::new(endpoint, full_name, name, route), dimensions: OnceLock::new() })
    }

    async fn embed_batch(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        let body = json!({"model": self.remote.served_name, "input": texts});
        let Answer { mut data, mut embeddings } = self.remote.post(&body, &Silent, Document::new).await?;
        data.sort_by_key(|entry| entry.index);
        embeddings.extend(data.into_iter().map(|entry| entry.embedding));
        let fits =
            |vector: &Vec<f32>| !vector.is_empty() && vector.len() == *self.dimensions.get_or_init(|| vector.len());
        if embeddings.len() != texts.len() || !embeddings.iter().all(fits) {
            return Err(ModelError::Unavailable {
                model: self.name().to_owned(),
                detail: "it did not give one vector of the same length for each text; set CAIRN_EMBEDDER to an embedding model".into(),
            });
        }
        for vector in &mut embeddings {
            let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            vector.iter_mut().for_each(|part| *part /= length);
        }
        Ok(embeddings)
    }
}

#[async_trait]
impl Embedder for RemoteEmbedder {
    fn name(&self) -> &str {
        &self.remote.full_name
    }

    fn dimensions(&self) -> Option<usize> {
        self.dimensions.get().copied()
    }

    fn max_tokens(&self) -> usize {
        MAX_TOKENS
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(BATCH) {
            vectors.extend(self.embed_batch(batch).await?);
        }
        Ok(vectors)
    }
}
