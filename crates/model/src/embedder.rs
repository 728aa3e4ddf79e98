//! The interface of a model that turns text into vectors.

use async_trait::async_trait;

use crate::ModelError;

/// A model whose vectors lie close when their texts mean alike. It loads on its first call.
#[async_trait]
pub trait Embedder: Send + Sync {
    /// The full name, `provider:name`. Vectors made under different names cannot be compared.
    fn name(&self) -> &str;

    /// The length of each vector; a remote model's is known only after its first answer.
    fn dimensions(&self) -> Option<usize>;

    /// The most tokens of one text that the model reads. Callers cut longer texts into chunks.
    fn max_tokens(&self) -> usize;

    /// One vector of unit length for each text, in order. Dropping the future cancels.
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError>;
}
