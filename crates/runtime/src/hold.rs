//! The lock on a workspace. Whoever executes a run or changes an item holds it, and the kernel lets go of it when that
//! process dies. So a run recorded as `running` in a workspace that nobody holds was killed.

use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::time::Duration;

use cairn_store::items::Item;
use cairn_store::runs;
use cairn_workspace::Workspace;

use crate::files::undo_interrupted_upload;
use crate::run::Record;
use crate::steer::finish_approved_steer;
use crate::{Result, Runtime, RuntimeError, Status};

/// How long to wait for a holder that is not a run.
const PATIENCE: Duration = Duration::from_secs(20);
const LONGEST_NAP: Duration = Duration::from_millis(16);

/// A workspace that nobody else is using.
pub(crate) struct Hold {
    pub workspace: Arc<Workspace>,
    /// The folder itself, which unlike a lock file cannot be tidied away from under its holder.
    folder: File,
}

impl Drop for Hold {
    fn drop(&mut self) {
        // Closing is not enough while a forked child shares the descriptor.
        let _ = self.folder.unlock();
    }
}

impl Runtime {
    /// Takes the workspace. It waits for brief changes, but is refused at once while a run executes.
    pub(crate) async fn hold(&self, item: &Item) -> Result<Hold> {
        let root = self.workspace_root(item);
        let folder = File::open(&root).map_err(RuntimeError::host(&root))?;
        let (began, mut nap) = (tokio::time::Instant::now(), Duration::from_millis(1));
        loop {
            match folder.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => return Err(RuntimeError::host(&root)(cause)),
                Err(TryLockError::WouldBlock) => {}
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
            tokio::time::sleep(nap).await;
            nap = LONGEST_NAP.min(nap * 2);
        }
        self.store_unrecorded(item).await?;
        let hold = Hold { workspace: self.open_workspace(item)?, folder };
        undo_interrupted_upload(&hold.workspace)?;
        finish_approved_steer(self, &hold.workspace).await?;
        Ok(hold)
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
        Ok(self.0.database.read(move |connection| runs::active(connection, &id)).await?)
    }
}
