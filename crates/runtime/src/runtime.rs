//! What one process shares among all of its items and runs.

use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::Arc;

use cairn_engine::{Event, Limits};
use cairn_knowledge::Knowledge;
use cairn_model::{LocalProvider, Models};
use cairn_store::items::Item;
use cairn_store::{Database, RunId};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::chat::Lines;
use crate::cluster::{Submitted, volume};
use crate::metrics::Counters;
use crate::models::ModelPool;
use crate::run::{Changes, Queue, Unrecorded};
use crate::services::Shared;
use crate::{Apps, Cluster, Result, RuntimeError, Settings};

/// Sees each event of every run in this process as it happens. It must return at once.
pub type Observer = Arc<dyn Fn(&RunId, &Event) + Send + Sync>;

/// Who looks after the runs that a process starts or resumes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// A person. A run that was killed waits until they ask for it again.
    #[default]
    Terminal,
    /// Nobody. A run that was killed continues by itself.
    Server,
}

/// What the program around the runtime supplies.
#[derive(Clone, Default)]
pub struct Options {
    /// Who looks after runs.
    pub role: Role,
    /// The provider of `local:` models.
    pub local: Option<Arc<dyn LocalProvider>>,
    /// Sees events without the delay and the JSON of an [`EventStream`](crate::EventStream).
    pub observer: Option<Observer>,
    /// What the `database` and `temporal` settings name.
    pub cluster: Option<Cluster>,
}

/// Cairn in one process. Cloning is cheap.
#[derive(Clone)]
pub struct Runtime(pub(crate) Arc<Inner>, Arc<Records>);

/// Every way from the runtime to the database.
struct Records {
    database: Database,
    knowledge: Knowledge,
}

pub(crate) struct Inner {
    pub settings: Settings,
    pub options: Options,
    pub apps: Apps,
    pub models: ModelPool,
    pub shared: Shared,
    pub limits: Limits,
    pub queue: Queue,
    pub submitted: Submitted,
    pub chats: Lines,
    pub unrecorded: Unrecorded,
    pub changes: Changes,
    pub counters: Counters,
    /// Everything that [`Runtime::shutdown`] waits for.
    pub tasks: TaskTracker,
    pub draining: CancellationToken,
}

impl Runtime {
    /// Opens the data folder. No app is read, no model loaded and no run resumed.
    pub fn open(settings: Settings, options: Options) -> Result<Self> {
        let database = match (&options.cluster, &settings.database) {
            (Some(cluster), _) => volume::join(&settings.data).map(|()| cluster.database.clone())?,
            (None, None) => {
                volume::require_unshared(&settings.data).and_then(|()| Ok(Database::open(&settings.data)?))?
            }
            (None, Some(_)) => return Err(RuntimeError::NoCluster),
        };
        let models = ModelPool::new(&settings, options.local.clone());
        let limits = Limits {
            step_timeout: settings.step_timeout,
            run_timeout: settings.run_timeout,
            max_steps: settings.max_steps.get(),
            max_tokens: settings.max_tokens.map(Into::into),
            ..Limits::with_concurrency(settings.concurrency.get())
        };
        let shared = Shared::new(&settings);
        let knowledge = shared.knowledge(&database, models.own())?;
        let inner = Inner {
            apps: Apps::new(&settings),
            submitted: Submitted::default(),
            queue: Queue::new(settings.max_runs.get()),
            chats: Lines::default(),
            unrecorded: Unrecorded::default(),
            changes: Changes::default(),
            counters: Counters::default(),
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            settings,
            options,
            shared,
            models,
            limits,
        };
        Ok(Self(Arc::new(inner), Arc::new(Records { database, knowledge })))
    }

    /// The same runtime, with another handle to the same records.
    pub(crate) fn through(&self, database: &Database) -> Self {
        let records = Records { database: database.clone(), knowledge: self.knowledge().through(database) };
        Self(self.0.clone(), Arc::new(records))
    }

    /// The settings that it was opened with.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The records.
    pub fn database(&self) -> &Database {
        &self.1.database
    }

    /// Collections, documents, cards and entities. Its methods check the rights of the user whom they are given.
    pub fn knowledge(&self) -> &Knowledge {
        &self.1.knowledge
    }

    /// The apps and their profiles.
    pub fn apps(&self) -> &Apps {
        &self.0.apps
    }

    /// The models of this process's settings.
    pub fn models(&self) -> &Arc<Models> {
        self.0.models.own()
    }

    /// Stops at once: runs under way go back to the queue for the next start, and waits and streams end.
    ///
    /// A command should first let [`knowledge`](Self::knowledge) finish its vectors; a server resumes them instead.
    pub async fn shutdown(&self) {
        self.0.draining.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
        // A server will be back to send what is waiting. A terminal may never be.
        if self.0.options.role == Role::Terminal
            && let Err(error) = self.deliver_webhooks(jiff::Timestamp::now()).await
        {
            tracing::error!(%error, "cannot send the webhook's messages");
        }
        self.database().tidy().await;
    }

    pub(crate) fn workspace_root(&self, item: &Item) -> PathBuf {
        item.folder.as_ref().map_or_else(|| self.0.settings.data.join("workspaces").join(item.id.as_str()), Into::into)
    }

    /// Runs a change of several parts to its end, even if the caller goes away, as an HTTP client may.
    pub(crate) async fn uninterrupted<T: Send + 'static>(
        &self,
        change: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        joined(self.0.tasks.spawn(change)).await
    }
}

/// Runs file work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    joined(tokio::task::spawn_blocking(work)).await
}

async fn joined<T>(task: JoinHandle<Result<T>>) -> Result<T> {
    task.await.unwrap_or_else(|error| match error.try_into_panic() {
        Ok(panic) => resume_unwind(panic),
        Err(_) => Err(RuntimeError::ShuttingDown),
    })
}
