//! An item's files, as people use them. They can be read at any time, and changed while no run is executing.

mod save;
mod upload;

use std::fs::File;

use cairn_store::items;
use cairn_workspace::{ChildKind, FileError, FileErrorKind, Workspace, WorkspacePath};
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) use self::upload::undo_interrupted_upload;
pub use self::upload::{LARGEST_UPLOAD, Upload};
use crate::run::sync;
use crate::runtime::blocking;
use crate::workflows::defined_by;
use crate::{ItemHandle, Result, RuntimeError};

/// One name in a workspace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct FileEntry {
    /// Its whole path.
    #[schema(value_type = String)]
    pub path: WorkspacePath,
    /// What it is.
    pub kind: FileKind,
    /// A file's length in bytes.
    pub size: u64,
    /// When it was last written.
    pub modified: Option<Timestamp>,
}

/// What a name is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
}

/// What is to be done with a path.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Read,
    Write,
    Remove,
}

impl ItemHandle {
    /// Where `path` really is, if it may be used so. Only reading follows a link in the last place.
    fn permitted(&self, workspace: &Workspace, path: &WorkspacePath, purpose: Use) -> Result<WorkspacePath> {
        let real = if purpose == Use::Read { workspace.resolve(path) } else { workspace.resolve_folder_of(path) }?;
        let boundary = self.runtime.boundary(workspace);
        let touches =
            |folder: &WorkspacePath| real.is_within(folder) || (purpose != Use::Read && folder.is_within(&real));
        if boundary.private.iter().any(touches) {
            return Err(FileError::new(path, FileErrorKind::Private).into());
        }
        let mut parts = real.as_str().split('/');
        let is_in_git = parts.clone().any(|part| part.eq_ignore_ascii_case(".git"));
        // Entries are people's to edit; the history and the staging folders beside the journals are not.
        let is_internal = real.is_in_journals() && parts.nth(1).is_none_or(|part| part.starts_with('.'));
        if purpose != Use::Read && (is_in_git || boundary.protected.iter().any(touches))
            || purpose == Use::Write && is_internal
        {
            return Err(RuntimeError::BadRequest(format!(
                "`{path}` belongs to Cairn or to git, and cannot be changed here"
            )));
        }
        Ok(real)
    }

    /// What a folder holds, sorted; with `is_deep`, at any depth. The empty path is the workspace.
    ///
    /// A deep listing of the workspace names the journals' folder without going into it.
    pub async fn list_files(&self, folder: &str, is_deep: bool) -> Result<Vec<FileEntry>> {
        let (this, folder) = (self.clone(), WorkspacePath::folder(folder)?);
        blocking(move || {
            let workspace = this.workspace()?;
            let start = this.permitted(&workspace, &folder, Use::Read)?;
            let private = this.runtime.boundary(&workspace).private;
            let (mut entries, mut folders) = (Vec::new(), vec![start.clone()]);
            while let Some(folder) = folders.pop() {
                let children = match workspace.list(&folder) {
                    // A run may remove a folder meanwhile.
                    Err(error) if error.is_missing() && folder != start => continue,
                    children => children?,
                };
                for child in children.into_iter().filter(|child| !private.contains(&child.path)) {
                    if is_deep
                        && child.kind == ChildKind::Folder
                        && child.path.is_in_journals() == start.is_in_journals()
                    {
                        folders.push(child.path.clone());
                    }
                    entries.extend(describe(&workspace, child.path));
                }
            }
            entries.sort_by(|first, second| first.path.cmp(&second.path));
            Ok(entries)
        })
        .await
    }

    /// Opens a file, to be read as a stream.
    pub async fn open_file(&self, path: &str) -> Result<(File, FileEntry)> {
        let (this, path) = (self.clone(), WorkspacePath::new(path)?);
        blocking(move || {
            let workspace = this.workspace()?;
            let (file, _) = workspace.open_file(&this.permitted(&workspace, &path, Use::Read)?)?;
            let metadata = file.metadata().map_err(|error| FileError::io(&path, error))?;
            let modified = metadata.modified().ok().and_then(|time| time.try_into().ok());
            Ok((file, FileEntry { path, kind: FileKind::File, size: metadata.len(), modified }))
        })
        .await
    }

    /// Replaces or creates a file. For a stream, or for several files, use [`upload`](Self::upload).
    pub async fn write_file(&self, path: &str, content: &[u8]) -> Result<()> {
        let mut upload = self.upload().allowing_journal_entries();
        upload.begin_file(path).await?;
        upload.write(content).await?;
        upload.commit().await
    }

    /// Moves a file or a folder to where nothing is.
    pub async fn move_file(&self, from: &str, to: &str) -> Result<()> {
        let (from, to) = (WorkspacePath::new(from)?, WorkspacePath::new(to)?);
        let (hold, _) = self.hold_at_rest().await?;
        let workspace = &hold.workspace;
        let (from, to) = (self.permitted(workspace, &from, Use::Remove)?, self.permitted(workspace, &to, Use::Write)?);
        if workspace.metadata(&from).is_none() {
            return Err(FileError::new(&from, FileErrorKind::Missing).into());
        }
        if workspace.metadata(&to).is_some() || to.is_within(&from) {
            return Err(RuntimeError::Conflict(format!("`{to}` exists, or lies within what is being moved")));
        }
        require_room(workspace, &to)?;
        let brought = workspace.list(&from).unwrap_or_default();
        let brought = brought.iter().filter_map(|child| to.join(child.path.name()).ok());
        self.under(&hold).note_change(brought.chain([to.clone()])).await?;
        workspace.rename(&from, &to)?;
        sync(workspace).await
    }

    /// Deletes a file, or a folder with all that it holds.
    pub async fn delete_file(&self, path: &str) -> Result<()> {
        let path = WorkspacePath::new(path)?;
        let (hold, _) = self.hold_at_rest().await?;
        let path = self.permitted(&hold.workspace, &path, Use::Remove)?;
        self.note_change([]).await?;
        blocking(move || {
            let workspace = &hold.workspace;
            let found = workspace.metadata(&path).ok_or_else(|| FileError::new(&path, FileErrorKind::Missing))?;
            if found.is_dir() { workspace.remove_tree(&path) } else { workspace.remove(&path) }?;
            Ok(workspace.sync()?)
        })
        .await
    }

    /// Records that the item changed, and that this user is the last editor of any definition among `paths`.
    pub(crate) async fn note_change(&self, paths: impl IntoIterator<Item = WorkspacePath>) -> Result<()> {
        let workflows: Vec<_> = paths.into_iter().filter_map(|path| defined_by(&path).map(str::to_owned)).collect();
        let (item, user) = (self.item.id.clone(), self.actor.id.clone());
        let noted = self.runtime.database().write(move |transaction| {
            workflows.iter().try_for_each(|workflow| items::set_editor(transaction, &item, workflow, &user))?;
            items::touch(transaction, &item)
        });
        Ok(noted.await?)
    }
}

fn describe(workspace: &Workspace, path: WorkspacePath) -> Option<FileEntry> {
    let metadata = workspace.metadata(&path)?;
    let (kind, size) = match metadata.file_type() {
        kind if kind.is_dir() => (FileKind::Folder, 0),
        kind if kind.is_symlink() => (FileKind::Link, 0),
        _ => (FileKind::File, metadata.len()),
    };
    let modified = metadata.modified().ok().and_then(|time| time.try_into().ok());
    Some(FileEntry { path, kind, size, modified })
}

/// Refuses a path where a folder stands, or beneath a file.
pub(crate) fn require_room(workspace: &Workspace, path: &WorkspacePath) -> Result<()> {
    let is_folder = |path: &WorkspacePath| workspace.metadata(path).map(|metadata| metadata.is_dir());
    if is_folder(path) == Some(true) {
        return Err(RuntimeError::BadRequest(format!("`{path}` is a folder")));
    }
    match std::iter::successors(path.parent(), WorkspacePath::parent).find(|above| is_folder(above) == Some(false)) {
        Some(file) => Err(RuntimeError::BadRequest(format!("`{path}` cannot be made, because `{file}` is a file"))),
        None => Ok(()),
    }
}
