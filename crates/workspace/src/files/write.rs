//! Changing a workspace's files. Each change is atomic; none is durable until [`Workspace::sync`].

use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::Ordering;

use cap_std::fs::OpenOptions;

use super::{Workspace, working_through};
use crate::error::At;
use crate::{FileError, WorkspacePath};

/// A write that fails for lack of room can leave a few blocks free.
const LEAST_ROOM: u64 = 64 << 10;

impl Workspace {
    /// Replaces or creates a file, and the folders above it. A file that was there keeps its permissions.
    pub fn write(&self, path: &WorkspacePath, bytes: &[u8]) -> Result<(), FileError> {
        self.write_from(path, bytes)
    }

    /// Like [`write`](Self::write), from a stream.
    pub fn write_from(&self, path: &WorkspacePath, content: impl Read) -> Result<(), FileError> {
        let permissions = self.metadata(path).filter(|old| old.is_file()).map(|old| old.permissions());
        self.put(path, permissions, content)
    }

    /// Like [`write`](Self::write) for Cairn's own files, whose permissions nobody chooses.
    pub fn write_record(&self, path: &WorkspacePath, bytes: &[u8]) -> Result<(), FileError> {
        self.stage(path)?.write(bytes)
    }

    /// Copies a file with its permissions.
    pub fn copy(&self, from: &WorkspacePath, to: &WorkspacePath) -> Result<(), FileError> {
        let (source, metadata) = self.open_file(from)?;
        working_through(metadata.len(), || self.put(to, Some(metadata.permissions()), source))
    }

    fn put(
        &self,
        path: &WorkspacePath,
        permissions: Option<Permissions>,
        mut content: impl Read,
    ) -> Result<(), FileError> {
        self.stage(path)?.fill(|file| {
            io::copy(&mut content, file)?;
            permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))
        })
    }

    /// Completes a move after an attempt to rename. A folder of the workspace may be a mount of its own, which a rename
    /// cannot cross.
    pub(super) fn across_mounts(&self, from: &Path, to: &Path, renamed: io::Result<()>) -> io::Result<()> {
        match renamed {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                let beside = to.with_file_name(".cairn-incoming");
                self.dir.copy(from, &self.dir, &beside)?;
                self.dir.rename(&beside, &self.dir, to)?;
                self.dir.remove_file(from)
            }
            moved => moved,
        }
    }

    /// Tries first, because the folders are nearly always there.
    pub(super) fn making_folders<T>(&self, path: &Path, operation: impl Fn() -> io::Result<T>) -> io::Result<T> {
        self.ensure_held()?;
        let outcome = match (operation(), path.parent()) {
            (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
                self.dir.create_dir_all(folder).and_then(|()| operation())
            }
            (outcome, _) => outcome,
        };
        self.touch();
        outcome
    }

    /// Opens a file for appending, creating it and the folders above it if need be.
    pub fn append(&self, path: &WorkspacePath) -> Result<File, FileError> {
        let target = self.spelling(path);
        let open = || self.dir.open_with(&target, OpenOptions::new().append(true).create(true));
        Ok(self.making_folders(&target, open).at(path)?.into_std())
    }

    /// Moves a file or folder, replacing a file that is there.
    pub fn rename(&self, from: &WorkspacePath, to: &WorkspacePath) -> Result<(), FileError> {
        let (source, target) = (self.spelling(from), self.spelling(to));
        self.dir.symlink_metadata(&source).at(from)?;
        let rename = || self.across_mounts(&source, &target, self.dir.rename(&source, &self.dir, &target));
        self.making_folders(&target, rename).at(to)
    }

    /// Makes a folder and those above it.
    pub fn create_folder(&self, path: &WorkspacePath) -> Result<(), FileError> {
        self.ensure_held().and_then(|()| self.dir.create_dir_all(self.spelling(path))).map(|()| self.touch()).at(path)
    }

    /// Makes a symbolic link, where nothing is.
    pub fn create_link(&self, path: &WorkspacePath, target: &str) -> Result<(), FileError> {
        let link = self.spelling(path);
        let create = || self.dir.symlink_contents(target, &link);
        self.making_folders(&link, create).at(path)
    }

    /// Deletes a file or link, and says whether there was one.
    pub fn remove(&self, path: &WorkspacePath) -> Result<bool, FileError> {
        self.removed(path, || self.dir.remove_file(self.spelling(path)))
    }

    /// Deletes a folder with all that it holds, and says whether there was one.
    pub fn remove_tree(&self, folder: &WorkspacePath) -> Result<bool, FileError> {
        self.removed(folder, || self.dir.remove_dir_all(self.spelling(folder)))
    }

    /// Deletes a folder if it is empty, and says whether it is gone.
    pub fn remove_empty_folder(&self, folder: &WorkspacePath) -> bool {
        self.removed(folder, || self.dir.remove_dir(self.spelling(folder))).is_ok()
    }

    fn removed(&self, path: &WorkspacePath, remove: impl FnOnce() -> io::Result<()>) -> Result<bool, FileError> {
        match self.ensure_held().and_then(|()| remove()).at(path) {
            Err(error) if error.is_missing() => Ok(false),
            outcome => outcome.map(|()| self.touch()).map(|()| true),
        }
    }

    /// Whether the disk has next to no room left.
    pub fn is_full(&self) -> bool {
        rustix::fs::statvfs(&self.root).is_ok_and(|disk| {
            // A file system that does not count its blocks or its files says that it has none.
            (disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_ROOM)
                || (disk.f_files > 0 && disk.f_favail == 0)
        })
    }

    /// Notes that something changed the workspace, so that the next [`sync`](Self::sync) has work to do. Call it after
    /// the change: a sync that another thread makes in between would otherwise pass for that one.
    pub fn touch(&self) {
        self.unsynced.store(true, Ordering::Release);
    }

    /// Makes every change so far survive a power cut. It blocks, and costs nothing if there was none.
    pub fn sync(&self) -> Result<(), FileError> {
        if !self.unsynced.swap(false, Ordering::AcqRel) {
            return Ok(());
        }
        self.sync_file_system().inspect_err(|_| self.touch()).at(&WorkspacePath::root())
    }

    #[cfg(target_os = "linux")]
    fn sync_file_system(&self) -> io::Result<()> {
        Ok(rustix::fs::syncfs(File::open(&self.root)?)?)
    }

    #[cfg(not(target_os = "linux"))]
    fn sync_file_system(&self) -> io::Result<()> {
        rustix::fs::sync();
        Ok(())
    }
}
