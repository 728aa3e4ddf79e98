//! What the commands share. Nothing is read or opened until one of them asks for it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cairn_embedded::LocalModels;
use cairn_engine::authoring::Program;
use cairn_runtime::{Apps, ItemHandle, Role, Runtime, Settings, WorkflowName};
use cairn_workspace::Workspace;
use parking_lot::Mutex;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Exit, Result};
use crate::options::Options;
use crate::terminal::download::Downloads;
use crate::terminal::live::{Detail, Live};
use crate::terminal::{self, text};

/// Settings that are never printed.
const SECRETS: [&str; 6] = ["model_key", "token", "webhooks", "webhook_secret", "database", "temporal_key"];

/// One invocation of the program.
#[derive(Clone)]
pub struct Context {
    folder: Option<PathBuf>,
    shared: Arc<Shared>,
}

struct Shared {
    options: Options,
    programs: Vec<Program>,
    runtime: OnceLock<Runtime>,
    interrupt: OnceLock<CancellationToken>,
    live: Arc<Mutex<Option<Live>>>,
}

impl Context {
    pub fn new(options: Options, programs: Vec<Program>) -> Self {
        let folder = options.folder.clone();
        let shared =
            Shared { options, programs, runtime: OnceLock::new(), interrupt: OnceLock::new(), live: Arc::default() };
        Self { folder, shared: Arc::new(shared) }
    }

    /// The same invocation, with a folder inside this one as its workspace.
    pub fn within(&self, name: &str) -> Self {
        Self { folder: Some(self.folder.clone().unwrap_or_default().join(name)), shared: self.shared.clone() }
    }

    pub fn folder(&self) -> &Path {
        self.folder.as_deref().unwrap_or(Path::new("."))
    }

    pub fn json(&self) -> bool {
        self.shared.options.json
    }

    pub fn detail(&self) -> Detail {
        match self.shared.options {
            Options { verbose: true, .. } => Detail::Verbose,
            Options { quiet: true, .. } => Detail::Quiet,
            _ => Detail::Normal,
        }
    }

    /// Whether a question may be asked.
    pub fn may_ask(&self) -> bool {
        !self.json() && terminal::is_interactive()
    }

    /// Prints a command's result: `value` for a script, or `words` for a person.
    pub fn answer(&self, value: &impl Serialize, words: impl FnOnce() -> String) -> Result<Exit> {
        if self.json() { terminal::print_json(value) } else { terminal::print(words()) }.map(|()| Exit::Done)
    }

    /// A command to paste, with the same program, folder and settings as this one. `arguments` are not quoted.
    pub fn command(&self, arguments: &str) -> String {
        let program = std::env::args_os().next().map_or("cairn".into(), |name| name.to_string_lossy().into_owned());
        let folder = self.folder.iter().flat_map(|folder| ["-C".to_owned(), folder.to_string_lossy().into_owned()]);
        let settings = self.shared.options.settings.0.iter().filter(|(setting, _)| !SECRETS.contains(&setting.name));
        let settings = settings.flat_map(|(setting, value)| [format!("--{}", setting.flag()), value.clone()]);
        let words: Vec<_> =
            [program].into_iter().chain(folder).chain(settings).map(|word| text::shell_word(&word)).collect();
        format!("{} {arguments}", words.join(" "))
    }

    pub fn settings(&self) -> Result<Settings> {
        let settings = Settings::load(|name| self.shared.options.settings.get(name))?;
        Ok(Settings { programs: self.shared.programs.clone(), ..settings })
    }

    pub fn apps(&self) -> Result<Apps> {
        Ok(Apps::new(&self.settings()?))
    }

    /// The folder's files, without the records.
    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::open(self.folder()).map_err(|cause| Error::at(self.folder(), cause))
    }

    /// What a WORKFLOW argument means: a file if there is one or it looks like one, and otherwise an id.
    pub fn workflow(&self, argument: Option<&str>) -> WorkflowName {
        let file = self.folder().join(argument.unwrap_or("workflow.json"));
        match argument {
            _ if file.is_file() => WorkflowName::File(file),
            Some(path) if path.contains('/') || path.ends_with(".json") || path.ends_with(".py") => {
                WorkflowName::File(if file.is_dir() { file.join("workflow.json") } else { file })
            }
            Some(id) => WorkflowName::Id(id.to_owned()),
            None => WorkflowName::Only,
        }
    }

    /// The runtime of a command that a person looks after.
    pub fn runtime(&self) -> Result<&Runtime> {
        self.runtime_as(Role::Terminal)
    }

    /// The runtime, opened for `role` by the first call.
    pub fn runtime_as(&self, role: Role) -> Result<&Runtime> {
        if let Some(runtime) = self.shared.runtime.get() {
            return Ok(runtime);
        }
        let (downloads, live) = (Downloads::default(), self.shared.live.clone());
        let local =
            LocalModels::from_environment().with_progress(move |model, progress| downloads.show(model, progress));
        let mut options = cairn_runtime::Options { role, local: Some(Arc::new(local)), ..Default::default() };
        if role == Role::Terminal {
            options.observer =
                Some(Arc::new(move |_, event| live.lock().iter_mut().for_each(|live| live.apply(event))));
        }
        let settings = self.settings()?;
        let open = if settings.database.is_some() { crate::cluster::open } else { Runtime::open };
        let runtime = open(settings, options)?;
        Ok(self.shared.runtime.get_or_init(|| runtime))
    }

    /// The folder as an item.
    pub async fn item(&self) -> Result<ItemHandle> {
        Ok(self.runtime()?.folder(self.folder()).await?)
    }

    /// The display that this process's runs report to, while there is one.
    pub fn live(&self) -> &Mutex<Option<Live>> {
        &self.shared.live
    }

    /// Fires at Ctrl-C, which from the first call on no longer kills the process. A second Ctrl-C does.
    pub fn interrupt(&self) -> &CancellationToken {
        self.shared.interrupt.get_or_init(|| {
            let token = CancellationToken::new();
            let interrupt = token.clone();
            tokio::spawn(async move {
                while tokio::signal::ctrl_c().await.is_ok() {
                    if interrupt.is_cancelled() {
                        std::process::exit(Exit::Stopped as i32);
                    }
                    interrupt.cancel();
                }
            });
            token
        })
    }

    /// Waits for the vectors of what was filed. Those that Ctrl-C or a fault leaves out are made after the next filing.
    pub async fn finish_vectors(&self) -> Result<()> {
        let finishing = self.runtime()?.knowledge().finish_vectors();
        if let Some(Err(error)) = self.interrupt().run_until_cancelled(finishing).await {
            terminal::tell_note(&format!("some documents are found by keyword only for now: {error}"));
        }
        Ok(())
    }

    /// Lets the runtime stop what it is doing.
    pub async fn close(&self) {
        if let Some(runtime) = self.shared.runtime.get() {
            runtime.shutdown().await;
        }
    }
}
