//! Being one of many processes, whose runs wait in a queue outside them all.
//!
//! The records still say what is to be run. A pass is stored as pending, then handed to the [`Scheduler`], and handed to
//! it again by recovery, so neither a crash between the two nor a scheduler that forgets can strand a run.

pub(crate) mod volume;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use cairn_store::items::{self, Item};
use cairn_store::{Actor, Database, RunId, runs};
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::run::Record;
use crate::runtime::Inner;
use crate::{ItemHandle, Result, Runtime, RuntimeError};

/// How long a process believes that the scheduler still has what it was given.
const TRUSTED_FOR: Duration = Duration::from_mins(5);
const SUBMITTED_AT_ONCE: usize = 16;

/// What a process shares with others, besides the data folder.
#[derive(Clone)]
pub struct Cluster {
    /// The records, in place of those in the data folder.
    pub database: Database,
    /// Takes the runs that nobody attends. A terminal executes its own, and has none.
    pub scheduler: Option<Arc<dyn Scheduler>>,
}

/// A queue that gives each pass to some worker's [`Runtime::make_pass`], again and again until that succeeds. It also
/// calls [`Runtime::keep_schedules`] each minute.
#[async_trait]
pub trait Scheduler: Send + Sync {
    /// Queues a pass, unless it has it already.
    async fn submit(&self, pass: &PassId) -> Result<()>;
    /// Stops a pass if it has it, and sees to [`Runtime::cancel_pass`].
    async fn cancel(&self, pass: &PassId) -> Result<()>;
    /// Starts the clock of schedules, unless it is going.
    async fn start_clock(&self) -> Result<()>;
}

/// The stretch of a run from its start, or a person's word to go on, until it next comes to rest.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PassId {
    /// The run.
    pub run: RunId,
    /// How many came before it.
    pub number: u32,
}

/// When this process last gave the scheduler each pass.
#[derive(Default)]
pub(crate) struct Submitted(Mutex<HashMap<PassId, Instant>>);

/// Copies a data folder's own records into a cluster's database, and counts the rows of each table. The folder is the
/// cluster's from then on.
pub async fn migrate(data: &Path, database: &Database) -> Result<BTreeMap<String, u64>> {
    let copied = database.import(data, cairn_knowledge::copy_indexes).await?;
    volume::share(data).map(|()| copied)
}

impl Runtime {
    pub(crate) fn scheduler(&self) -> Option<&Arc<dyn Scheduler>> {
        self.0.options.cluster.as_ref()?.scheduler.as_ref()
    }

    /// False on a machine that has lost the shared folder, and so must leave runs to the others.
    pub(crate) fn has_its_volume(&self) -> bool {
        self.0.options.cluster.is_none() || volume::is_shared(&self.settings().data)
    }

    /// Does not keep a person waiting on the scheduler. If it is out of reach, recovery makes up for this.
    pub(crate) fn tell_scheduler(&self, telling: impl Future<Output = Result<()>> + Send + 'static) {
        self.0.tasks.spawn(self.0.draining.clone().run_until_cancelled_owned(async {
            if let Err(error) = telling.await {
                tracing::warn!(%error, "the scheduler will be told later");
            }
        }));
    }

    pub(crate) async fn submit(self, pass: PassId) -> Result<()> {
        if let Some(scheduler) = self.scheduler() {
            scheduler.submit(&pass).await?;
            self.0.submitted.0.lock().insert(pass, Instant::now());
        }
        Ok(())
    }

    /// Makes sure that the scheduler has all of these, the passes that are due. Counts those that it was given.
    pub(crate) async fn resubmit(&self, mut due: Vec<PassId>) -> Result<usize> {
        {
            let (mut submitted, wanted) = (self.0.submitted.0.lock(), HashSet::<&PassId>::from_iter(&due));
            submitted.retain(|pass, when| wanted.contains(pass) && when.elapsed() < TRUSTED_FOR);
            due.retain(|pass| !submitted.contains_key(pass));
        }
        let count = due.len();
        let submitting = stream::iter(due).map(Ok);
        submitting.try_for_each_concurrent(SUBMITTED_AT_ONCE, |pass| self.clone().submit(pass)).await.map(|()| count)
    }

    /// Executes a pass until its run comes to rest; nothing, if it is over. After an error the pass is still due, as it
    /// is when `abandon` fires or this process shuts down.
    pub async fn make_pass(&self, pass: PassId, abandon: CancellationToken) -> Result<()> {
        let runtime = self.clone();
        let making = async move {
            let Some(item) = runtime.item_awaiting(&pass).await? else { return Ok(()) };
            let stop = runtime.0.draining.child_token();
            if !stop.is_cancelled() {
                let mut executing = Box::pin(runtime.execute(&item, &pass.run, None, stop.clone()));
                if let Some(outcome) = abandon.run_until_cancelled(&mut executing).await {
                    outcome?;
                } else {
                    stop.cancel();
                    executing.await?;
                }
            }
            runtime.item_awaiting(&pass).await?.map_or(Ok(()), |_| Err(RuntimeError::ShuttingDown))
        };
        self.uninterrupted(making).await
    }

    /// Cancels the run of a pass that is not over. It is an error if the run has yet to stop.
    pub async fn cancel_pass(&self, pass: PassId) -> Result<()> {
        let Some(item) = self.item_awaiting(&pass).await? else { return Ok(()) };
        let run = ItemHandle { runtime: self.clone(), actor: Actor::first(), item }.cancel(&pass.run).await?;
        if run.status.is_executing() {
            return Err(RuntimeError::Unavailable(format!("run {} has not stopped yet", run.id)));
        }
        Ok(())
    }

    async fn item_awaiting(&self, pass: &PassId) -> Result<Option<Arc<Item>>> {
        let pass = pass.clone();
        let finding = self.database().read(move |connection| match runs::find::<Record>(connection, &pass.run)? {
            Some(record) if record.due_pass() == Some(pass) => items::find(connection, &record.run.item_id),
            _ => Ok(None),
        });
        Ok(finding.await?.map(Arc::new))
    }

    /// The way in for news of what other processes change.
    pub fn change_feed(&self) -> ChangeFeed {
        ChangeFeed(Arc::downgrade(&self.0))
    }
}

/// Tells a runtime of changes, without keeping it alive. News that is missed only delays a stream until its next look.
#[derive(Clone)]
pub struct ChangeFeed(Weak<Inner>);

impl ChangeFeed {
    /// Wakes the streams and waits on a run.
    pub fn tell(&self, run: &RunId) {
        self.0.upgrade().inspect(|runtime| runtime.changes.announce(run));
    }

    /// Whether the runtime has yet to shut down.
    pub fn is_open(&self) -> bool {
        self.0.upgrade().is_some_and(|runtime| !runtime.draining.is_cancelled())
    }
}
