//! Saving what a person edited, without losing what someone else saved meanwhile.

use cairn_workspace::{Fingerprint, WorkspacePath};

use crate::runtime::blocking;
use crate::{ItemHandle, Result, RuntimeError};

impl ItemHandle {
    /// Writes a file only if it still holds the content with the hash `version`; without a version, only if it is new.
    pub async fn save_file(&self, path: &str, content: &[u8], version: Option<Fingerprint>) -> Result<()> {
        let mut upload = self.upload().allowing_journal_entries();
        upload.begin_file(path).await?;
        upload.write(content).await?;
        let (this, path) = (self.clone(), WorkspacePath::new(path)?);
        let saving = async move {
            let (hold, _) = this.hold_at_rest().await?;
            let workspace = hold.workspace.clone();
            blocking(move || match (workspace.state(&path)?.content(), version) {
                (present, version) if present == version => Ok(()),
                (_, None) => Err(RuntimeError::Conflict(format!("`{path}` exists already; choose another name"))),
                _ => Err(RuntimeError::Conflict(format!(
                    "`{path}` has changed since you opened it, so it was not saved; copy your text and open it again"
                ))),
            })
            .await?;
            upload.apply(&hold, || Ok(())).await
        };
        self.runtime.uninterrupted(saving).await
    }
}
