//! Small reads for whoever shows a run in detail.

use cairn_engine::Journal;
use cairn_store::events::{self, Batch};
use cairn_store::{RunId, runs};
use cairn_workspace::WorkspacePath;

use crate::runtime::blocking;
use crate::{ItemHandle, Result};

impl ItemHandle {
    /// The stored events around the one after number `after`; none if there is no such event yet, or no such run here.
    pub async fn stored_events(&self, run: &RunId, after: u64) -> Result<Option<Batch>> {
        let (item, run) = (self.item.id.clone(), run.clone());
        let read = self.runtime.database().read(move |connection| match runs::belongs_to(connection, &run, &item)? {
            true => events::next(connection, &run, after),
            false => Ok(None),
        });
        Ok(read.await?)
    }

    /// The journal of a run's `workflow_id`, even if that workflow is gone or no longer compiles.
    pub fn journal_named(&self, workflow_id: &str) -> Result<Journal> {
        Ok(Journal::open(self.workspace()?, workflow_id)?)
    }

    /// Those of `names` that are paths of files here.
    pub async fn files_among(&self, mut names: Vec<String>) -> Result<Vec<String>> {
        let this = self.clone();
        blocking(move || {
            let workspace = this.workspace()?;
            names.retain(|name| WorkspacePath::new(name).is_ok_and(|path| workspace.is_file(&path)));
            Ok(names)
        })
        .await
    }
}
