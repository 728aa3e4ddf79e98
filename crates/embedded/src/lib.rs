//! The `local:` provider: language and embedding models that run inside the process, on the CPU.
//!
//! This crate downloads a model, quantises it once and runs it behind the traits of `cairn-model`.
//! It must not know about workflows, workspaces or terminals: it reports [`Progress`], and others
//! draw it.

mod background;
mod chat;
mod embedding;
mod error;
mod files;
mod install;
mod math;
mod weights;

use std::path::PathBuf;
use std::sync::Arc;

use cairn_model::{ChatModel, Embedder, LocalProvider, ModelError};
use etcetera::BaseStrategy;

use crate::chat::LocalChat;
use crate::embedding::LocalEmbedder;
use crate::install::{Installer, Observer, Purpose};
pub use crate::install::{Notice, Progress};

/// The model that `local:` names.
pub const DEFAULT_CHAT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

/// The embedder that `local:` names.
pub const DEFAULT_EMBEDDER: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// Makes embedded models. A name is `OWNER/NAME` on Hugging Face, a folder's absolute path, or
/// empty for the default. A model touches neither disk nor network before its first call.
#[derive(Clone)]
pub struct LocalModels {
    cache: Option<PathBuf>,
    endpoint: String,
    token: Option<String>,
    observer: Observer,
}

impl LocalModels {
    /// Keeps models in the user's cache folder, and honours `HF_ENDPOINT` and `HF_TOKEN`.
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|v| !v.is_empty());
        Self {
            cache: etcetera::choose_base_strategy().ok().map(|base| base.cache_dir().join("cairn").join("models")),
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
            token: variable("HF_TOKEN"),
            observer: Arc::new(|_, _| {}),
        }
    }

    /// Keeps models in `folder` instead.
    pub fn with_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Downloads from `endpoint` instead, and shows it `token`.
    pub fn with_hub(self, endpoint: impl Into<String>, token: Option<String>) -> Self {
        Self { endpoint: endpoint.into(), token, ..self }
    }

    /// Tells `observer` a model's full name and how its first use is going, from any thread.
    /// It hears nothing of a model that is in the cache.
    pub fn with_progress(self, observer: impl Fn(&str, Progress) + Send + Sync + 'static) -> Self {
        Self { observer: Arc::new(observer), ..self }
    }
}

impl LocalProvider for LocalModels {
    fn chat(&self, name: &str) -> Result<Arc<dyn ChatModel>, ModelError> {
        Ok(Arc::new(LocalChat::new(Installer::new(self, name, Purpose::Chat)?)))
    }

    fn embedder(&self, name: &str) -> Result<Arc<dyn Embedder>, ModelError> {
        Ok(Arc::new(LocalEmbedder::new(Installer::new(self, name, Purpose::Embedding)?)))
    }
}
