//! Copies of replaced files: by content for undoing a write, and by name for a person to recover.

use rustc_hash::FxHashSet;

use crate::error::At;
use crate::{FileError, Fingerprint, State, Workspace, WorkspacePath};

const BY_CONTENT: &str = ".replaced";
const SAVED: &str = ".saved";

/// Keeps and restores the bytes that writes replace.
#[derive(Clone, Copy)]
pub struct Vault<'a>(pub &'a Workspace);

impl Vault<'_> {
    fn place(content: Fingerprint) -> WorkspacePath {
        WorkspacePath::in_journals(&[BY_CONTENT, &content.to_string()])
    }

    fn saved_place(path: &WorkspacePath, content: Fingerprint) -> WorkspacePath {
        WorkspacePath::in_journals(&[SAVED, &content.short(12), path.as_str()])
    }

    /// The bytes that `path` held in `state`, if they were kept or saved.
    pub fn read(self, path: &WorkspacePath, state: State) -> Option<Vec<u8>> {
        let places = [Self::place(state.content()?), Self::saved_place(path, state.content()?)];
        places.iter().filter_map(|place| self.0.read(place).ok()).find(|bytes| State::of(bytes) == state)
    }

    /// Keeps what is at `path`, whose state is `state`, so that [`restore`](Self::restore) can bring it back.
    pub fn keep(self, path: &WorkspacePath, state: State) -> Result<(), FileError> {
        match state {
            _ if self.holds(state) => Ok(()),
            State::File { content, .. } => self.0.copy(path, &Self::place(content)),
            State::Link(content) => {
                self.0.write_record(&Self::place(content), self.0.read_link(path)?.as_os_str().as_encoded_bytes())
            }
            State::Absent | State::Folder => Ok(()),
        }
    }

    /// Whether `state` can be restored. A copy that a power cut tore does not count.
    pub fn holds(self, state: State) -> bool {
        state
            .content()
            .is_none_or(|content| self.0.state(&Self::place(content)).is_ok_and(|kept| kept.content() == Some(content)))
    }

    /// Puts `path` in `state`, and says whether it could: the bytes may be gone, or a folder may be in use.
    pub fn restore(self, path: &WorkspacePath, state: State) -> Result<bool, FileError> {
        if !self.holds(state) {
            return Ok(false);
        }
        let is_folder = self.0.metadata(path).is_some_and(|metadata| metadata.is_dir());
        if is_folder && (state == State::Folder || !self.0.remove_empty_folder(path)) {
            return Ok(state == State::Folder);
        }
        if !matches!(state, State::File { .. }) {
            self.0.remove(path)?;
        }
        match state {
            State::Absent => {}
            State::Folder => self.0.create_folder(path)?,
            State::File { content, .. } => self.0.copy(&Self::place(content), path)?,
            State::Link(content) => {
                self.0.create_link(path, &String::from_utf8_lossy(&self.0.read(&Self::place(content))?))?;
            }
        }
        Ok(true)
    }

    /// Copies kept bytes to `to`, if `state` is a file that is held.
    pub fn export(self, state: State, to: &WorkspacePath) -> Result<bool, FileError> {
        if matches!(state, State::File { .. }) { self.restore(to, state) } else { Ok(false) }
    }

    /// Saves a person's file for good, durably, before it is replaced. Gives the copy's path if it is new.
    pub fn save(self, path: &WorkspacePath, state: State) -> Result<Option<WorkspacePath>, FileError> {
        let State::File { content, .. } = state else { return Ok(None) };
        let copy = Self::saved_place(path, content);
        if self.0.state(&copy)? == state {
            return Ok(None);
        }
        self.0.copy(path, &copy)?;
        self.0.open_file(&copy)?.0.sync_all().at(&copy)?;
        Ok(Some(copy))
    }

    /// Deletes the kept bytes that nothing needs. Saved files are never deleted.
    pub fn collect(self, needed: &FxHashSet<Fingerprint>) -> Result<(), FileError> {
        for kept in self.0.list(&WorkspacePath::in_journals(&[BY_CONTENT])).unwrap_or_default() {
            if !kept.path.name().parse().is_ok_and(|content| needed.contains(&content)) {
                self.0.remove(&kept.path)?;
            }
        }
        Ok(())
    }
}
