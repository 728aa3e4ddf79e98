//! A file that is made out of sight and then renamed, so that a killed process leaves nothing half-made among people's.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use cap_std::fs::Dir;

use super::Workspace;
use crate::error::At;
use crate::{FileError, WorkspacePath};

const STAGING: &str = ".workflow/.staging";

/// A file on its way to its path. Dropping it leaves that path as it was.
pub struct Staged<'a> {
    path: &'a WorkspacePath,
    file: File,
    place: Place<'a>,
}

/// Where a file is staged. Dropping it deletes a file that is still there.
struct Place<'a> {
    workspace: &'a Workspace,
    name: PathBuf,
    is_vacated: bool,
}

impl Workspace {
    /// Makes an empty file that is to become `path`.
    pub fn stage<'a>(&'a self, path: &'a WorkspacePath) -> Result<Staged<'a>, FileError> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let name = PathBuf::from(format!("{STAGING}/{}-{}", self.holder(), NEXT.fetch_add(1, Ordering::Relaxed)));
        let file = self.making_folders(&name, || self.dir.create(&name)).at(path)?.into_std();
        Ok(Staged { path, file, place: Place { workspace: self, name, is_vacated: false } })
    }

    /// Deletes what killed processes left half-written. The caller must hold the workspace.
    pub fn sweep(&self) {
        for leftover in self.dir.read_dir(STAGING).into_iter().flatten().flatten() {
            let _ = self.ensure_held().and_then(|()| leftover.remove_file());
        }
    }
}

impl Staged<'_> {
    /// Fills it, and puts it in place with the folders above it.
    pub fn write(self, bytes: &[u8]) -> Result<(), FileError> {
        self.fill(|file| file.write_all(bytes))
    }

    pub(super) fn fill(self, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), FileError> {
        let Self { path, mut file, mut place } = self;
        fill(&mut file).at(path)?;
        // A network file system sends the bytes when the file is closed, and they must arrive before its name does.
        drop(file);
        let (workspace, name, target) = (place.workspace, &place.name, place.workspace.spelling(path));
        let rename = || workspace.across_mounts(name, &target, rename_staged(&workspace.dir, name, &target));
        workspace.making_folders(&target, rename).at(path)?;
        place.is_vacated = true;
        Ok(())
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        if !self.is_vacated {
            // What stays is swept up later.
            let _ = self.workspace.dir.remove_file(&self.name);
        }
    }
}

/// Making the file showed that the way to it stays in the workspace, so only the way to `target` needs checking.
fn rename_staged(root: &Dir, staged: &Path, target: &Path) -> io::Result<()> {
    let name = target.file_name().ok_or(io::ErrorKind::IsADirectory)?;
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.map(|folder| root.open_dir(folder)).transpose()?;
    Ok(rustix::fs::renameat(root, staged, folder.as_ref().unwrap_or(root), name)?)
}
