//! The lock on a workspace. Whoever executes a run or changes an item holds it, and it is let go when that process dies.
//! So a run recorded as `running` in a workspace that nobody holds was killed.
//!
//! On one machine it is the kernel's lock on the folder. Among many it is a lease, which fences files and records both.

use std::fs::{File, TryLockError};
use std::sync::{Arc, Weak};
use std::time::Duration;

use cairn_store::items::Item;
use cairn_store::{Database, Lease, StoreError, runs};
use cairn_workspace::{Fence, Workspace};

use crate::files::undo_interrupted_upload;
use crate::run::Record;
use crate::steer::finish_approved_steer;
use crate::{ItemHandle, Result, Runtime, RuntimeError, Status};

/// How long to wait for a holder that is not a run.
const PATIENCE: Duration = Duration::from_secs(20);
const SHORTEST_NAP: Duration = Duration::from_millis(1);
const LONGEST_NAP: Duration = Duration::from_millis(250);

/// A workspace that nobody else is using.
pub(crate) struct Hold {
    pub workspace: Arc<Workspace>,
    /// Changes no record once the workspace is lost.
    pub runtime: Runtime,
    lock: Lock,
}

enum Lock {
    /// The folder itself, which unlike a lock file cannot be tidied away from under its holder.
    Folder(File),
    Lease(Arc<Lease>),
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Self::Folder(folder) = self {
            // Closing is not enough while a forked child shares the descriptor.
            let _ = folder.unlock();
        }
    }
}

/// Weak, so that a task which still has the workspace does not prolong the hold.
struct Leased {
    attempt: u64,
    lease: Weak<Lease>,
}

impl Fence for Leased {
    fn attempt(&self) -> u64 {
        self.attempt
    }

    fn is_held(&self) -> bool {
        self.lease.upgrade().is_some_and(|lease| lease.is_held())
    }
}

impl Hold {
    /// For a change that is right only while the workspace is as its holder left it.
    pub fn database(&self) -> &Database {
        self.runtime.database()
    }

    /// Completes if the workspace is lost, which a lock on the folder never is.
    pub async fn lost(&self) -> RuntimeError {
        match &self.lock {
            Lock::Folder(_) => std::future::pending().await,
            Lock::Lease(lease) => lease.lost().await.into(),
        }
    }
}

impl ItemHandle {
    /// The same handle, changing no record once `hold` is lost.
    pub(crate) fn under(&self, hold: &Hold) -> Self {
        Self { runtime: hold.runtime.clone(), ..self.clone() }
    }
}

impl Runtime {
    /// Takes the workspace. It waits for brief changes, but is refused at once while a run executes.
    pub(crate) async fn hold(&self, item: &Item) -> Result<Hold> {
        let lock = self.lock(item).await?;
        self.store_unrecorded(item).await?;
        let root = self.workspace_root(item);
        let mut workspace = Workspace::open(&root).map_err(RuntimeError::host(&root))?;
        let (mut runtime, mut lease) = (self.clone(), None);
        if let Lock::Lease(held) = &lock {
            workspace = workspace.fenced(Leased { attempt: held.attempt(), lease: Arc::downgrade(held) });
            (runtime, lease) = (self.through(held.database()), Some(held.clone()));
        }
        let hold = Hold { workspace: Arc::new(workspace), runtime, lock };
        let put_right = async {
            if lease.as_ref().is_some_and(|lease| lease.took_over()) {
                hold.workspace.take_over()?;
            }
            undo_interrupted_upload(&hold.workspace)?;
            finish_approved_steer(self, &hold.workspace).await
        };
        match put_right.await {
            Err(_) if lease.is_some_and(|lease| !lease.is_held()) => Err(StoreError::LeaseLost.into()),
            outcome => outcome.map(|()| hold),
        }
    }

    async fn lock(&self, item: &Item) -> Result<Lock> {
        let began = tokio::time::Instant::now();
        loop {
            if let Some(lock) = self.try_lock(item).await? {
                return Ok(lock);
            }
            if let Some(active) = self.active_record(item).await?.filter(|record| record.run.status == Status::Running)
            {
                return Err(active.is_in_the_way());
            }
            if began.elapsed() > PATIENCE {
                return Err(RuntimeError::Conflict(
                    "a chat turn or another process is using this workspace; try again later".into(),
                ));
            }
            tokio::time::sleep((began.elapsed() / 8).clamp(SHORTEST_NAP, LONGEST_NAP)).await;
        }
    }

    async fn try_lock(&self, item: &Item) -> Result<Option<Lock>> {
        if self.0.options.cluster.is_some() {
            return Ok(self.database().try_lease(item.id.as_str()).await?.map(|lease| Lock::Lease(lease.into())));
        }
        let root = self.workspace_root(item);
        let folder = File::open(&root).map_err(RuntimeError::host(&root))?;
        match folder.try_lock() {
            Ok(()) => Ok(Some(Lock::Folder(folder))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(RuntimeError::host(&root)(cause)),
        }
    }

    /// Like [`hold`](Self::hold), for what can be done even after a user has deleted their folder.
    pub(crate) async fn hold_if_present(&self, item: &Item) -> Result<Option<Hold>> {
        match self.hold(item).await {
            Err(RuntimeError::Host { cause, .. }) if cause.kind() == std::io::ErrorKind::NotFound => Ok(None),
            hold => hold.map(Some),
        }
    }

    pub(crate) fn open_workspace(&self, item: &Item) -> Result<Arc<Workspace>> {
        let root = self.workspace_root(item);
        Workspace::open(&root).map(Arc::new).map_err(RuntimeError::host(&root))
    }

    pub(crate) async fn active_record(&self, item: &Item) -> Result<Option<Record>> {
        let id = item.id.clone();
        Ok(self.database().read(move |connection| runs::active(connection, &id)).await?)
    }
}
