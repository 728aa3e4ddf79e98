//! Files that arrive as streams. They are staged out of sight, then put in place all together or not at all.

use std::collections::BTreeSet;
use std::iter::successors;
use std::sync::Arc;
use std::time::Duration;

use cairn_store::new_id;
use cairn_workspace::{FileError, Workspace, WorkspacePath, fault_point};
use indexmap::IndexMap;
use tokio::io::AsyncWriteExt;

use super::{Use, require_room};
use crate::hold::Hold;
use crate::runtime::blocking;
use crate::{ItemHandle, Result, RuntimeError};

/// The most bytes in one upload, over all of its files.
pub const LARGEST_UPLOAD: u64 = 1 << 30;
const MOST_FILES: usize = 100_000;
/// A staging folder that has not changed for this long was left by a process that died.
const ABANDONED: Duration = Duration::from_hours(24);

const STAGING: &str = ".uploads";
/// Holds `PLAN`, and the file that each of its paths replaced under that path's number, while files are put in place.
const UNDO: &str = ".undo";
const PLAN: &str = "plan.json";

/// Each path, and whether something was there. A folder that is to be made comes before what it holds.
type Plan = Vec<(WorkspacePath, bool)>;

/// Files on their way into an item. Dropping it discards them.
pub struct Upload {
    item: ItemHandle,
    workspace: Option<Arc<Workspace>>,
    name: String,
    /// Where each file is staged, by where it is to go.
    files: IndexMap<WorkspacePath, WorkspacePath>,
    current: Option<(tokio::fs::File, WorkspacePath)>,
    begun: usize,
    size: u64,
    allows_entries: bool,
}

impl ItemHandle {
    /// Begins an upload, to be committed or given to [`start`](Self::start).
    pub fn upload(&self) -> Upload {
        Upload {
            item: self.clone(),
            workspace: None,
            name: new_id(),
            files: IndexMap::new(),
            current: None,
            begun: 0,
            size: 0,
            allows_entries: false,
        }
    }
}

impl Upload {
    /// Lets it write journal entries, as a person who edits one does and a trigger never may.
    #[must_use]
    pub fn allowing_journal_entries(mut self) -> Self {
        self.allows_entries = true;
        self
    }

    /// Begins the next file. Of two with the same path, the later one wins.
    pub async fn begin_file(&mut self, path: &str) -> Result<()> {
        self.end_file().await?;
        let path = WorkspacePath::new(path)?;
        self.begun += 1;
        if self.begun > MOST_FILES {
            return Err(RuntimeError::TooLarge(format!("an upload may have {MOST_FILES} files at most")));
        }
        let workspace = match &self.workspace {
            Some(workspace) => workspace,
            None => self.workspace.insert(self.item.workspace().inspect(|workspace| remove_abandoned(workspace))?),
        };
        let target = self.item.permitted(workspace, &path, Use::Write)?;
        if target.is_in_journals() && !self.allows_entries {
            return Err(RuntimeError::BadRequest(format!("`{path}` is in the journal, where no file can be uploaded")));
        }
        let staged = WorkspacePath::in_journals(&[STAGING, &self.name, &self.begun.to_string()]);
        self.current = Some((workspace.append(&staged)?.into(), path));
        self.files.insert(target, staged);
        Ok(())
    }

    /// Adds bytes to the file begun last.
    pub async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        if self.size > LARGEST_UPLOAD {
            return Err(RuntimeError::TooLarge(format!("an upload may be {} GiB at most", LARGEST_UPLOAD >> 30)));
        }
        let (file, path) = self.current.as_mut().ok_or_else(|| RuntimeError::BadRequest("no file was named".into()))?;
        Ok(file.write_all(bytes).await.map_err(|error| FileError::io(path, error))?)
    }

    async fn end_file(&mut self) -> Result<()> {
        let Some((mut file, path)) = self.current.take() else { return Ok(()) };
        Ok(file.flush().await.map_err(|error| FileError::io(&path, error))?)
    }

    /// Puts the files in place, and on disk. It is refused while a run is executing.
    pub async fn commit(self) -> Result<()> {
        let item = self.item.clone();
        let runtime = item.runtime.clone();
        runtime.uninterrupted(async move { self.apply(&item.hold_at_rest().await?.0, || Ok(())).await }).await
    }

    /// Puts the files in place, and keeps them only if `check`, which may block, then succeeds.
    pub(crate) async fn apply<T: Send + 'static>(
        mut self,
        hold: &Hold,
        check: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.end_file().await?;
        let (item, workspace) = (self.item.under(hold), hold.workspace.clone());
        let (paths, files) = (self.files.keys().cloned().collect::<Vec<_>>(), std::mem::take(&mut self.files));
        let placing = blocking(move || {
            let _staging = self;
            place(&workspace, &files)?;
            check()
        });
        let placed = async {
            let checked = placing.await?;
            // Before the files are final, so that nobody's definition can ever pass for an earlier editor's.
            item.note_change(paths).await.map(|()| checked)
        };
        let (placed, workspace) = (placed.await, hold.workspace.clone());
        blocking(move || {
            if placed.is_ok() {
                workspace.remove(&WorkspacePath::in_journals(&[UNDO, PLAN]))?;
                workspace.remove_tree(&WorkspacePath::in_journals(&[UNDO]))?;
            } else {
                undo_interrupted_upload(&workspace)?;
            }
            workspace.sync()?;
            fault_point("after-upload");
            placed
        })
        .await
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(workspace) = &self.workspace {
            // Whatever stays is removed later, as abandoned.
            let _ = workspace.remove_tree(&WorkspacePath::in_journals(&[STAGING, &self.name]));
        }
    }
}

fn replaced(number: usize) -> WorkspacePath {
    WorkspacePath::in_journals(&[UNDO, &number.to_string()])
}

fn place(workspace: &Workspace, files: &IndexMap<WorkspacePath, WorkspacePath>) -> Result<()> {
    files.keys().try_for_each(|path| require_room(workspace, path))?;
    let folders: BTreeSet<_> = files.keys().flat_map(|path| successors(path.parent(), WorkspacePath::parent)).collect();
    let is_there = |path: &WorkspacePath| path.is_root() || workspace.metadata(path).is_some();
    let new_folders = folders.into_iter().filter(|folder| !is_there(folder)).map(|folder| (folder, false));
    let plan: Plan = new_folders.chain(files.keys().map(|path| (path.clone(), is_there(path)))).collect();
    workspace.remove_tree(&WorkspacePath::in_journals(&[UNDO]))?;
    workspace
        .write_record(&WorkspacePath::in_journals(&[UNDO, PLAN]), serde_json::json!(plan).to_string().as_bytes())?;
    // The new bytes and the way back must both be on the disk before any name leads to them.
    workspace.sync()?;
    fault_point("before-upload");
    for ((path, staged), number) in files.iter().zip(plan.len() - files.len()..) {
        // An earlier file of this upload may have taken the place.
        require_room(workspace, path)?;
        // A second name keeps the old file in place for readers. Not every file system can give one.
        let on_disk = |path: &WorkspacePath| workspace.root().join(workspace.spelling(path));
        if plan[number].1 && std::fs::hard_link(on_disk(path), on_disk(&replaced(number))).is_err() {
            workspace.rename(path, &replaced(number))?;
        }
        workspace.rename(staged, path)?;
        fault_point("within-upload");
    }
    // The plan must outlast the renames, unless there is just one and so no half way.
    if files.len() > 1 {
        workspace.sync()?;
    }
    Ok(())
}

/// Takes back an upload that was being put in place when it failed or its process died. The caller holds the workspace.
pub(crate) fn undo_interrupted_upload(workspace: &Workspace) -> Result<()> {
    let plan = match workspace.read(&WorkspacePath::in_journals(&[UNDO, PLAN])) {
        Err(error) if error.is_missing() => return Ok(()),
        plan => serde_json::from_slice::<Plan>(&plan?).unwrap_or_default(),
    };
    for (number, (path, was_there)) in plan.iter().enumerate().rev() {
        if workspace.metadata(&replaced(number)).is_some() {
            workspace.rename(&replaced(number), path)?;
        } else if !was_there && workspace.is_file(path) {
            workspace.remove(path)?;
        } else if !was_there {
            workspace.remove_empty_folder(path);
        }
    }
    workspace.remove_tree(&WorkspacePath::in_journals(&[UNDO]))?;
    Ok(())
}

fn remove_abandoned(workspace: &Workspace) {
    for staging in workspace.list(&WorkspacePath::in_journals(&[STAGING])).unwrap_or_default() {
        let idle = workspace.metadata(&staging.path).and_then(|folder| folder.modified().ok()?.elapsed().ok());
        if idle.is_some_and(|idle| idle > ABANDONED) {
            // It only takes up room, so a failure can wait for the next upload.
            let _ = workspace.remove_tree(&staging.path);
        }
    }
}
