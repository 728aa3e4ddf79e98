//! Wires the agent, the sandbox and the knowledge base to one user, item and profile.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cairn_agent::{Assistant, AssistantSettings, Skills, Vision};
use cairn_convert::{Converter, PageReader};
use cairn_engine::{Boundary, Pass, Services, StepContext, StepError};
pub(crate) use cairn_knowledge::Principal;
use cairn_knowledge::{Knowledge, Sight};
use cairn_mcp::Packages;
use cairn_model::{ChatModel, Models};
use cairn_nodes::{Credentials, Lease, Terms};
use cairn_sandbox::LocalSandbox;
use cairn_store::Database;
use cairn_workspace::Workspace;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::{Item, Profile, Result, Runtime, RuntimeError, Settings};

/// What is escaped in one segment of a URL's path.
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The services that all runs share.
pub(crate) struct Shared {
    converter: Converter,
    credentials: Credentials,
}

impl Shared {
    pub fn new(settings: &Settings) -> Self {
        let converter = Converter::new().with_cache(settings.data.join("converted"));
        Self { converter, credentials: Credentials::default() }
    }

    pub fn knowledge(&self, database: &Database, models: &Arc<Models>) -> Result<Knowledge> {
        let embedder = models.embedder().map_err(|error| RuntimeError::Invalid(error.to_string()))?;
        Ok(Knowledge::new(database.clone(), self.converter.clone(), embedder).seeing_with(ModelSight::of(models)))
    }
}

/// What a profile gives its agent, while more can still be added.
pub(crate) struct Outfit {
    pub assistant: AssistantSettings,
    pub skills: Skills,
}

/// Reads scans and photographs with the default model, if it may be able to.
struct ModelSight {
    models: Arc<Models>,
    model: OnceLock<Option<Arc<dyn ChatModel>>>,
}

impl ModelSight {
    fn of(models: &Arc<Models>) -> Arc<Self> {
        Arc::new(Self { models: models.clone(), model: OnceLock::new() })
    }

    fn model(&self) -> Option<&dyn ChatModel> {
        self.model.get_or_init(|| self.models.chat(None).ok()).as_deref()
    }
}

impl Sight for ModelSight {
    fn name(&self) -> &str {
        self.model().map_or("", ChatModel::name)
    }

    fn reader<'a>(&'a self, context: Option<&'a StepContext>) -> Option<Box<dyn PageReader + 'a>> {
        let model = self.model()?;
        model.may_see_images().then(|| Box::new(Vision::new(model, context)) as _)
    }
}

impl Runtime {
    /// The services for one pass. They cost nothing until a step uses them. Only a `trusted` one has `call_tool`.
    pub(crate) fn services(
        &self,
        principal: Principal,
        profile: &Profile,
        models: Arc<Models>,
        trusted: bool,
    ) -> Services {
        self.services_of(self.outfit(profile, models), principal, profile, trusted).1
    }

    pub(crate) fn outfit(&self, profile: &Profile, models: Arc<Models>) -> Outfit {
        let assistant = AssistantSettings {
            system_prompt: profile.system_prompt.clone(),
            ceiling: profile.tools.clone(),
            converter: self.0.shared.converter.clone(),
            ..AssistantSettings::new(models)
        };
        Outfit { assistant, skills: profile.skills.clone() }
    }

    pub(crate) fn services_of(
        &self,
        Outfit { mut assistant, skills }: Outfit,
        principal: Principal,
        profile: &Profile,
        trusted: bool,
    ) -> (Arc<Assistant>, Services) {
        let capabilities = self.knowledge().seeing_with(ModelSight::of(&assistant.models)).capabilities(principal);
        let packages = Packages::new(&profile.packages, profile.folder.as_deref().unwrap_or(Path::new("")));
        assistant.extra_tools.extend(packages.tools());
        skills.equip(&mut assistant);
        let assistant = Arc::new(Assistant::new(assistant));
        let services = Services {
            agent: assistant.clone(),
            sandbox: Arc::new(LocalSandbox::new(self.sandbox_settings(profile))),
            capabilities: if trusted { packages.with_call_tool(capabilities) } else { capabilities },
        };
        (assistant, services)
    }

    /// Does a model's turn that is no step of a run, with a step's slot and timeout.
    pub(crate) async fn within_limits<T>(
        &self,
        context: &StepContext,
        turn: impl Future<Output = Result<T, StepError>>,
    ) -> Result<T, StepError> {
        let waiting = context.wait();
        let _slot = self.0.limits.slots.acquire().await;
        drop(waiting);
        context.timed(self.0.limits.step_timeout, turn).await
    }

    /// The credentials of the runs that are executing, for a server to honour.
    pub fn credentials(&self) -> &Credentials {
        &self.0.shared.credentials
    }

    /// Lets the commands of a trusted workflow call the profile's capabilities while the lease lasts.
    pub(crate) fn lend_credential(&self, pass: &mut Pass, item: &Item, profile: &Profile) -> Lease {
        let item_path = format!("/a/{}/items/{}", percent_encode(item.app.as_bytes(), IN_A_PATH), item.id);
        let terms = Terms { item_path, capabilities: profile.environment("", &[], true).capabilities };
        self.credentials().lend(pass, LocalSandbox::new(self.sandbox_settings(profile)), terms)
    }

    fn sandbox_settings(&self, profile: &Profile) -> cairn_sandbox::Settings {
        let settings = self.settings();
        let inherited = |name: &String| Some((name.clone(), std::env::var(name).ok()?));
        cairn_sandbox::Settings {
            mode: settings.sandbox,
            limits: cairn_sandbox::Limits { memory: settings.sandbox_memory.get() << 20, ..Default::default() },
            read_only: settings.sandbox_read.clone(),
            variables: settings.sandbox_env.iter().filter_map(inherited).collect(),
            hidden: self.private_folders().collect(),
            nodes: profile.folder.as_ref().map(|folder| folder.join("nodes")),
        }
    }

    /// The folders of the records and of the config file.
    fn private_folders(&self) -> impl Iterator<Item = PathBuf> {
        let settings = self.settings();
        let config = settings.config_file.as_deref().and_then(Path::parent);
        // The config folder counts even before it exists, or a step could make it.
        [&*settings.data]
            .into_iter()
            .chain(config)
            .map(|folder| folder.canonicalize().unwrap_or_else(|_| folder.into()))
    }

    /// What to keep away from in a workspace that holds Cairn's own folders, as a home folder does.
    pub(crate) fn boundary(&self, workspace: &Workspace) -> Boundary {
        let apps = self.settings().apps.as_ref().and_then(|apps| apps.canonicalize().ok());
        let within = |folder: PathBuf| workspace.relative(&folder).filter(|path| !path.is_root());
        Boundary {
            protected: apps.into_iter().filter_map(within).collect(),
            private: self.private_folders().filter_map(within).collect(),
        }
    }
}
