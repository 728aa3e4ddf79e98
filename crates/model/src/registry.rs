//! From `provider:name` to a model, within what the operator allows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;

use crate::providers::{self, PROVIDERS, Protocol};
use crate::transport::Endpoint;
use crate::wire::{Anthropic, Ollama, OpenAi, RemoteEmbedder};
use crate::{ChatModel, Embedder, LocalProvider, ModelError, Patience};

const LOCAL: &str = "local";

/// An API key. It never shows in debugging output.
#[derive(Clone, PartialEq, Eq, Deserialize)]
pub struct Key(String);

impl Key {
    /// The key, less the white space that pasting adds.
    pub(crate) fn reveal(&self) -> &str {
        self.0.trim()
    }
}

impl<T: Into<String>> From<T> for Key {
    fn from(key: T) -> Self {
        Self(key.into())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Key(..)")
    }
}

/// Where one provider is. Under a name that is not built in, it is a chat-completions server.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderSettings {
    /// The base URL, in place of the provider's own.
    pub url: Option<String>,
    /// The key, in place of the provider's usual variable.
    pub key: Option<Key>,
    /// The most calls in flight at once; the rest wait their turn.
    pub concurrency: Option<usize>,
}

/// The operator's choice of models.
#[derive(Clone, Debug)]
pub struct ModelSettings {
    /// The model of steps that name none.
    pub default: String,
    /// The base URL of the default model's provider. If that model is embedded, it is the URL of
    /// the one remote provider that `listed` and `embedder` name, if there is just one.
    pub url: Option<String>,
    /// The key of that same provider. No other provider is ever sent it.
    pub key: Option<Key>,
    /// The other models that a step may name.
    pub listed: Vec<String>,
    /// The embedding model; `None` for none.
    pub embedder: Option<String>,
    /// Settings by provider, which `url` and `key` override.
    pub providers: BTreeMap<String, ProviderSettings>,
    /// How long to keep trying.
    pub patience: Patience,
    /// Reads an environment variable, for a provider's usual key.
    pub environment: fn(&str) -> Option<String>,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            default: format!("{LOCAL}:"),
            url: None,
            key: None,
            listed: Vec::new(),
            embedder: None,
            providers: BTreeMap::new(),
            patience: Patience::default(),
            environment: |name| std::env::var(name).ok(),
        }
    }
}

/// Every model that this process may use. Share one among all runs, so that they share limiters.
///
/// Nothing is loaded, and no connection is prepared, until a model is called.
pub struct Models {
    settings: ModelSettings,
    local: Option<Arc<dyn LocalProvider>>,
    endpoints: Mutex<HashMap<String, Arc<Endpoint>>>,
    chats: Mutex<HashMap<String, Arc<dyn ChatModel>>>,
    embedder: Mutex<Option<Arc<dyn Embedder>>>,
}

impl Models {
    /// The remote models of `settings`.
    pub fn new(settings: ModelSettings) -> Self {
        Self { settings, local: None, endpoints: Mutex::default(), chats: Mutex::default(), embedder: Mutex::default() }
    }

    /// Adds the provider of `local:` models.
    pub fn with_local(self, local: Arc<dyn LocalProvider>) -> Self {
        Self { local: Some(local), ..self }
    }

    /// The settings that this was made from.
    pub fn settings(&self) -> &ModelSettings {
        &self.settings
    }

    /// The model called `name`, which the operator must have listed, or else the default one.
    pub fn chat(&self, name: Option<&str>) -> Result<Arc<dyn ChatModel>, ModelError> {
        let name = name.unwrap_or(&self.settings.default);
        let mut chats = self.chats.lock();
        if let Some(model) = chats.get(name) {
            return Ok(Arc::clone(model));
        }
        let model = match self.allowed().find(|allowed| *allowed == name) {
            Some(name) => self.make_chat(name)?,
            // A run remembers the full name of a model that the operator gave as `local:`.
            None => (self.allowed().filter_map(|allowed| self.make_chat(allowed).ok()))
                .find(|model| model.name() == name)
                .ok_or_else(|| self.not_listed(name))?,
        };
        let model = Arc::clone(chats.entry(model.name().to_owned()).or_insert(model));
        chats.insert(name.to_owned(), Arc::clone(&model));
        Ok(model)
    }

    /// The embedding model, unless the operator chose none.
    pub fn embedder(&self) -> Result<Option<Arc<dyn Embedder>>, ModelError> {
        let mut embedder = self.embedder.lock();
        if let (None, Some(name)) = (&*embedder, &self.settings.embedder) {
            *embedder = Some(self.make_embedder(name)?);
        }
        Ok(embedder.clone())
    }

    fn allowed(&self) -> impl Iterator<Item = &str> {
        let settings = &self.settings;
        [&settings.default].into_iter().chain(&settings.listed).map(String::as_str)
    }

    fn not_listed(&self, name: &str) -> ModelError {
        let allowed = self.allowed().collect::<Vec<_>>().join(", ");
        unknown(name, format!("the operator has listed only {allowed}; name one of those, or have it listed"))
    }

    fn make_chat(&self, full_name: &str) -> Result<Arc<dyn ChatModel>, ModelError> {
        let (provider, name) = split(full_name);
        if provider == LOCAL {
            return self.local(full_name)?.chat(name);
        }
        let endpoint = self.endpoint(full_name)?;
        Ok(match endpoint.protocol() {
            Protocol::OpenAi => Arc::new(OpenAi::new(endpoint, full_name, name)),
            Protocol::Anthropic => Arc::new(Anthropic::new(endpoint, full_name, name)),
            Protocol::Ollama => Arc::new(Ollama::new(endpoint, full_name, name)),
        })
    }

    fn make_embedder(&self, full_name: &str) -> Result<Arc<dyn Embedder>, ModelError> {
        let (provider, name) = split(full_name);
        if provider == LOCAL {
            return self.local(full_name)?.embedder(name);
        }
        Ok(Arc::new(RemoteEmbedder::new(self.endpoint(full_name)?, full_name, name)?))
    }

    fn local(&self, full_name: &str) -> Result<&dyn LocalProvider, ModelError> {
        self.local.as_deref().ok_or_else(|| ModelError::Unavailable {
            model: full_name.to_owned(),
            detail: "this build has no embedded models; set CAIRN_MODEL to a remote one".into(),
        })
    }

    fn endpoint(&self, full_name: &str) -> Result<Arc<Endpoint>, ModelError> {
        let (provider, name) = split(full_name);
        let known = providers::find(provider);
        let mut own = self.settings.providers.get(provider).cloned().unwrap_or_default();
        if known.is_none() && own.url.is_none() {
            let names: Vec<_> = PROVIDERS.iter().map(|provider| provider.name).collect();
            let names = names.join(", ");
            return Err(unknown(
                full_name,
                format!("write provider:name, where the provider is one of {LOCAL}, {names}"),
            ));
        }
        if name.is_empty() {
            return Err(unknown(full_name, format!("name the model too, as in {provider}:NAME")));
        }
        let mut endpoints = self.endpoints.lock();
        if let Some(endpoint) = endpoints.get(provider) {
            return Ok(Arc::clone(endpoint));
        }
        if self.main_provider() == Some(provider) {
            own.url = self.settings.url.clone().or(own.url);
            own.key = self.settings.key.clone().or(own.key);
        }
        let given = |key: &Key| !key.reveal().is_empty();
        let usual_key = || (self.settings.environment)(known?.key_variable?).map(Key);
        own.key = own.key.filter(given).or_else(|| usual_key().filter(given));
        let endpoint = Endpoint::new(known, own, self.settings.patience)
            .map_err(|detail| ModelError::Unavailable { model: full_name.to_owned(), detail })?;
        Ok(Arc::clone(endpoints.entry(provider.to_owned()).or_insert(Arc::new(endpoint))))
    }

    /// The provider to which the settings' own `url` and `key` belong.
    fn main_provider(&self) -> Option<&str> {
        let (default, _) = split(&self.settings.default);
        if default != LOCAL {
            return Some(default);
        }
        let names = self.allowed().chain(self.settings.embedder.as_deref());
        let mut remote: BTreeSet<_> = names.map(|name| split(name).0).collect();
        remote.remove(LOCAL);
        remote.pop_first().filter(|_| remote.is_empty())
    }
}

/// Splits at the first colon, since a name may hold more, as in `ollama:qwen3:8b`.
fn split(full_name: &str) -> (&str, &str) {
    full_name.split_once(':').unwrap_or((full_name, ""))
}

fn unknown(model: &str, detail: String) -> ModelError {
    ModelError::UnknownModel { model: model.to_owned(), detail }
}
