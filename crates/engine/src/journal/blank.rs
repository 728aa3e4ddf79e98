//! The folder and the empty file for an entry, made ahead of time. That is most of the cost of writing one.

use cairn_workspace::{FileError, Staged, Workspace, WorkspacePath};

/// Dropping it leaves nothing behind.
pub(crate) struct Blank<'a> {
    workspace: &'a Workspace,
    path: &'a WorkspacePath,
    file: Option<Staged<'a>>,
}

impl<'a> Blank<'a> {
    /// Nothing if it cannot be made. Writing the entry without it will say why.
    pub fn new(workspace: &'a Workspace, path: &'a WorkspacePath) -> Option<Self> {
        workspace.create_folder(&path.parent()?).ok()?;
        Some(Self { workspace, path, file: Some(workspace.stage(path).ok()?) })
    }

    pub fn fill(mut self, bytes: &[u8]) -> Result<(), FileError> {
        match self.file.take().map(|file| file.write(bytes)) {
            Some(Err(error)) if !error.is_missing() => Err(error),
            Some(Ok(())) => Ok(()),
            // A person may delete the journal while a step executes.
            _ => self.workspace.write_record(self.path, bytes),
        }
    }
}

impl Drop for Blank<'_> {
    fn drop(&mut self) {
        if self.file.is_some()
            && let Some(folder) = self.path.parent()
        {
            self.workspace.remove_empty_folder(&folder);
        }
    }
}
