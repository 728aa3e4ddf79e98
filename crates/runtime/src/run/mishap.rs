//! Runs that a kill or a full disk kept from ending in the usual way.

use std::collections::HashMap;
use std::sync::Arc;

use cairn_engine::{Ending, Event, Journal};
use cairn_store::items::Item;
use cairn_store::{ItemId, RunId};
use parking_lot::Mutex;

use super::{Record, Run, Status};
use crate::hold::Hold;
use crate::runtime::blocking;
use crate::{Result, Runtime, RuntimeError};

/// Runs whose state could not be stored. This process shows them as failed, and stores that once it can. To any other
/// process they were killed.
#[derive(Default)]
pub(crate) struct Unrecorded(Mutex<HashMap<RunId, Mishap>>);

struct Mishap {
    item: ItemId,
    cause: Arc<RuntimeError>,
}

impl Unrecorded {
    pub fn cause(&self, run: &RunId) -> Option<Arc<RuntimeError>> {
        self.0.lock().get(run).map(|mishap| mishap.cause.clone())
    }

    pub(super) fn show_in(&self, run: &mut Run) {
        if let Some(cause) = self.cause(&run.id).filter(|_| run.status.is_executing()) {
            (run.status, run.error) = (Status::Error, Some(cause.to_string()));
        }
    }
}

impl Runtime {
    /// Ends a run whose pass could not store its state.
    pub(super) async fn end_unrecorded(&self, item: &Item, run: &RunId, cause: RuntimeError) {
        tracing::error!(%run, error = %cause, "the run's state could not be stored");
        self.0.unrecorded.0.lock().insert(run.clone(), Mishap { item: item.id.clone(), cause: cause.into() });
        self.try_storing_end(item, run).await;
    }

    /// A failure is left for the next attempt: by recovery, or by whoever takes the workspace.
    pub(crate) async fn try_storing_end(&self, item: &Item, run: &RunId) {
        if let Err(RuntimeError::RunActive { .. }) = self.hold(item).await {
            // Another process has continued it.
            self.0.unrecorded.0.lock().remove(run);
        }
    }

    /// Stores the end of each unrecorded run of an item. The caller holds its workspace.
    pub(crate) async fn store_unrecorded(&self, item: &Item) -> Result<()> {
        let waiting: Vec<_> = (self.0.unrecorded.0.lock().iter())
            .filter(|(_, mishap)| mishap.item == item.id)
            .map(|(run, mishap)| (run.clone(), mishap.cause.to_string()))
            .collect();
        for (run, cause) in waiting {
            let id = run.clone();
            let ended = self.database().write_durably(move |transaction| {
                Record::update(transaction, &id, |record| match record.run.status.is_executing() {
                    true => record.end(transaction, Ending::Error, Some(cause)),
                    false => Ok(()),
                })
            });
            let record = ended.await?;
            self.0.unrecorded.0.lock().remove(&run);
            self.publish(&record);
        }
        Ok(())
    }

    /// Undoes the steps that a run was killed in, when it ends without another pass. What cannot be undone now is left
    /// to the next run, since it must not keep this one from ending.
    pub(super) async fn undo_killed_steps(&self, hold: &Hold, run: &Run) {
        let (runtime, workspace, id, workflow) =
            (self.clone(), hold.workspace.clone(), run.id.clone(), run.workflow_id.clone());
        let undone = blocking(move || {
            let events = Arc::new(move |event: Event| runtime.observe(&id, &event));
            Journal::open(workspace.clone(), &workflow)?.undo_killed_steps(events)?;
            Ok(workspace.sync()?)
        });
        if let Err(error) = undone.await {
            tracing::warn!(run = %run.id, %error, "the files of its unfinished steps stay until the next run");
        }
    }
}
