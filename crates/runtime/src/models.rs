//! A run keeps the models that it started with, whichever process resumes it.

use std::collections::HashMap;
use std::sync::Arc;

use cairn_model::{Key, LocalProvider, ModelSettings, Models};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Settings;

/// The models of a run. A key is never stored.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ModelChoice {
    default: String,
    url: Option<String>,
    listed: Vec<String>,
}

impl ModelChoice {
    pub fn of(settings: &Settings) -> Self {
        Self { default: settings.model.clone(), url: settings.model_url.clone(), listed: settings.models.clone() }
    }

    /// Every model that a step may name.
    pub fn names(&self) -> Vec<String> {
        [&self.default].into_iter().chain(&self.listed).cloned().collect()
    }

    fn provider(&self) -> Option<&str> {
        self.default.split(':').next()
    }
}

pub(crate) struct ModelPool {
    choice: ModelChoice,
    own: Arc<Models>,
    local: Option<Arc<dyn LocalProvider>>,
    others: Mutex<HashMap<ModelChoice, Arc<Models>>>,
}

impl ModelPool {
    pub fn new(settings: &Settings, local: Option<Arc<dyn LocalProvider>>) -> Self {
        let models = ModelSettings {
            default: settings.model.clone(),
            url: settings.model_url.clone(),
            key: settings.model_key.as_deref().map(Key::from),
            listed: settings.models.clone(),
            embedder: Some(settings.embedder.clone()).filter(|name| name != "none"),
            providers: settings.providers.clone(),
            ..ModelSettings::default()
        };
        Self { choice: ModelChoice::of(settings), own: registry(models, &local), local, others: Mutex::default() }
    }

    pub fn own(&self) -> &Arc<Models> {
        &self.own
    }

    pub fn of(&self, choice: &ModelChoice) -> Arc<Models> {
        let mut choice = choice.clone();
        // The same model at a new address is a server that has moved.
        if choice.default == self.choice.default && self.choice.url.is_some() {
            choice.url.clone_from(&self.choice.url);
        }
        if choice == self.choice {
            return self.own.clone();
        }
        // This process's key goes only to the server that it was given for.
        let is_same_server = choice.provider() == self.choice.provider() && choice.url == self.choice.url;
        let own = self.own.settings();
        let settings = ModelSettings {
            default: choice.default.clone(),
            url: choice.url.clone(),
            key: own.key.clone().filter(|_| is_same_server),
            listed: choice.listed.clone(),
            ..own.clone()
        };
        self.others.lock().entry(choice).or_insert_with(|| registry(settings, &self.local)).clone()
    }
}

fn registry(settings: ModelSettings, local: &Option<Arc<dyn LocalProvider>>) -> Arc<Models> {
    Arc::new(local.iter().cloned().fold(Models::new(settings), Models::with_local))
}
