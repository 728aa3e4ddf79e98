//! Every setting, declared once. A flag beats a variable, which beats the user's config file; none is ever read from
//! a workspace.

mod sources;
mod values;

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use cairn_model::ProviderSettings;
use serde::Deserialize;

use self::sources::Sources;
use self::values::Amount;
use crate::{WebhookAddress, WebhookSecret};

/// The description of one setting, from which the command line makes its flag.
#[derive(Debug, Clone, Copy)]
pub struct Setting {
    /// Its key in the config file.
    pub name: &'static str,
    /// What its value is called in help, such as `URL`.
    pub value_name: &'static str,
    /// What it does, in a sentence.
    pub help: &'static str,
    /// Its value if nothing gives one; empty if it has none, or one that depends on the machine.
    pub default: &'static str,
}

impl Setting {
    /// Its flag, without the leading dashes.
    pub fn flag(&self) -> String {
        self.name.replace('_', "-")
    }

    /// Its environment variable.
    pub fn variable(&self) -> String {
        format!("CAIRN_{}", self.name.to_uppercase())
    }
}

/// A setting cannot be used. The message never repeats a secret.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct SettingsError {
    /// The flag, variable or file.
    pub place: String,
    /// What is wrong, and what would be right.
    pub problem: String,
}

/// What a model costs for a million tokens, in whatever currency the operator likes.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For tokens sent.
    pub input: f64,
    /// For tokens received.
    pub output: f64,
}

macro_rules! settings {
    ($(#[doc = $help:literal] $name:ident: $type:ty, $value_name:literal = $default:literal;)*) => {
        /// The operator's choices. It has no `Debug`, because it holds secrets.
        #[derive(Clone)]
        pub struct Settings {
            $(#[doc = $help] pub $name: $type,)*
            /// The config file's `[providers.NAME]` tables.
            pub providers: BTreeMap<String, ProviderSettings>,
            /// The config file's `[prices]` table, by model.
            pub prices: BTreeMap<String, Price>,
            /// Where the config file is, or would be.
            pub config_file: Option<PathBuf>,
            /// Workflows written in Rust. Each is served as an app of its id, and can be run by that id in a folder.
            pub programs: Vec<cairn_engine::authoring::Program>,
        }

        /// Every setting that has a flag and a variable.
        pub const SETTINGS: &[Setting] = &[$(
            Setting { name: stringify!($name), value_name: $value_name, help: $help.trim_ascii(), default: $default },
        )*];

        impl Settings {
            fn read(sources: &Sources<'_>) -> Result<Self, SettingsError> {
                Ok(Self {
                    $($name: sources.value(&Setting {
                        name: stringify!($name), value_name: $value_name, help: $help, default: $default,
                    })?,)*
                    providers: sources.table("providers")?,
                    prices: sources.table("prices")?,
                    config_file: sources.config_file.clone(),
                    programs: Vec::new(),
                })
            }
        }
    };
}

settings! {
    /// Where records and the server's workspaces are kept; by default `cairn` in the user's data folder
    data: PathBuf, "FOLDER" = "";
    /// The folder of apps, besides the built-in ones
    apps: Option<PathBuf>, "FOLDER" = "";
    /// A folder of workflow templates, besides the built-in ones
    templates: Option<PathBuf>, "FOLDER" = "";
    /// The interpreter for workflows written in Python, 3.10 or later; by default `python3`
    interpreter: Option<PathBuf>, "PROGRAM" = "";
    /// The model of steps that name none, as `provider:name`
    model: String, "MODEL" = "local:";
    /// The base URL of that model's server
    model_url: Option<String>, "URL" = "";
    /// That server's key; by default the provider's usual variable
    model_key: Option<String>, "KEY" = "";
    /// Other models that a step may name, separated by commas
    models: Vec<String>, "MODELS" = "";
    /// The embedding model; `none` searches by keyword only
    embedder: String, "MODEL" = "local:";
    /// Where the server listens
    listen: String, "HOST:PORT" = "127.0.0.1:7878";
    /// The first user's token; by default one is made and printed as a sign-in link
    token: Option<String>, "TOKEN" = "";
    /// The IP addresses of a reverse proxy that names its users in a header, separated by commas
    trusted_proxy: Vec<String>, "ADDRESSES" = "";
    /// The header in which that proxy names the user
    user_header: String, "HEADER" = "X-Forwarded-User";
    /// Model turns and commands at once, over all runs
    concurrency: NonZeroUsize, "COUNT" = "16";
    /// Runs at once; the rest wait in a queue
    max_runs: NonZeroUsize, "COUNT" = "32";
    /// The time for a step that names none
    step_timeout: Duration, "DURATION" = "15m";
    /// The working time for a run, without its waits
    run_timeout: Duration, "DURATION" = "24h";
    /// How many steps one run may execute
    max_steps: NonZeroU64, "COUNT" = "1000000";
    /// How many tokens one run may use
    max_tokens: Option<NonZeroU64>, "COUNT" = "";
    /// What one run may cost, by the config file's `[prices]`
    max_cost: Option<Amount>, "AMOUNT" = "";
    /// How commands are isolated: `auto`, `namespaces`, `landlock` or `none`
    sandbox: cairn_sandbox::Mode, "MODE" = "auto";
    /// Files and folders that commands may read besides the system's, separated by commas
    sandbox_read: Vec<PathBuf>, "PATHS" = "";
    /// Variables that commands inherit from Cairn, by name, separated by commas
    sandbox_env: Vec<String>, "NAMES" = "";
    /// The memory for one command and its children, in MiB
    sandbox_memory: NonZeroU64, "MIB" = "4096";
    /// URLs that are told when a run pauses or ends, separated by commas
    webhooks: Vec<WebhookAddress>, "URLS" = "";
    /// The key that signs what they are told, as `whsec_` and Base64
    webhook_secret: Option<WebhookSecret>, "SECRET" = "";
    /// Delete items made through the API once they have been idle this long
    retain_for: Option<Duration>, "DURATION" = "";
    /// Keep only this many of each app's items made through the API, the latest
    retain_last: Option<NonZeroUsize>, "COUNT" = "";
    /// The PostgreSQL database that keeps a cluster's records, as `postgres://user:password@host/name`
    database: Option<String>, "URL" = "";
    /// The Temporal server that queues a cluster's runs, as `http://host:7233`, or `https://` for TLS
    temporal: Option<String>, "URL" = "";
    /// The namespace on that server
    temporal_namespace: String, "NAME" = "default";
    /// The task queue there; each installation needs its own
    temporal_queue: String, "NAME" = "cairn";
    /// That server's API key
    temporal_key: Option<String>, "KEY" = "";
}

impl Settings {
    /// The settings of this process. `flags` gives the value of a flag, by the [`Setting::name`] of its setting.
    pub fn load(flags: impl Fn(&str) -> Option<String>) -> Result<Self, SettingsError> {
        Self::resolve(&flags, &|variable| std::env::var(variable).ok(), sources::user_config_file())
    }

    /// The settings that these flags, variables and config file give. The file need not exist.
    pub fn resolve(
        flags: &dyn Fn(&str) -> Option<String>,
        variables: &dyn Fn(&str) -> Option<String>,
        config_file: Option<PathBuf>,
    ) -> Result<Self, SettingsError> {
        let settings = Self::read(&Sources::open(flags, variables, config_file)?)?;
        if !settings.webhooks.is_empty() && settings.webhook_secret.is_none() {
            return Err(SettingsError {
                place: "CAIRN_WEBHOOK_SECRET".into(),
                problem: format!("a webhook needs it; {}", WebhookSecret::HOW_TO_MAKE),
            });
        }
        if settings.temporal.is_some() && settings.database.is_none() {
            let problem = "with CAIRN_TEMPORAL it must name the PostgreSQL database that the machines share".into();
            return Err(SettingsError { place: "CAIRN_DATABASE".into(), problem });
        }
        let is_free = |model: &String| model.starts_with("local:") || settings.prices.contains_key(model);
        let unpriced = settings.models.iter().chain([&settings.model]).find(|model| !is_free(model));
        match unpriced.filter(|_| settings.max_cost.is_some()) {
            Some(model) => Err(SettingsError {
                place: "CAIRN_MAX_COST".into(),
                problem: format!("`{model}` has no price; give it one under `[prices]` in the config file"),
            }),
            None => Ok(settings),
        }
    }
}
