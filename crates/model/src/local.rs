//! The hook through which models that run inside the process are offered.

use std::sync::Arc;

use crate::{ChatModel, Embedder, ModelError};

/// Makes the models of the `local:` provider. `name` is what follows the colon, and may be empty.
pub trait LocalProvider: Send + Sync {
    /// The chat model of this name, not yet loaded.
    fn chat(&self, name: &str) -> Result<Arc<dyn ChatModel>, ModelError>;

    /// The embedder of this name, not yet loaded.
    fn embedder(&self, name: &str) -> Result<Arc<dyn Embedder>, ModelError>;
}
