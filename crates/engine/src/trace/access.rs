//! File operations for tools: each is confined, checked against the boundary and recorded.

use cairn_workspace::{Child, FileError, FileErrorKind, Glob, State, WorkspacePath};

use super::Trace;

impl Trace {
    /// A file's bytes. That it is missing is a dependency too.
    pub fn read(&self, path: &WorkspacePath) -> Result<Vec<u8>, FileError> {
        let real = self.follow(path)?;
        match self.workspace().read_with_state(&real) {
            Ok((bytes, state)) => self.note_content(&real, Some(state)).map(|()| bytes),
            Err(error) => self.note_content(&real, None).and(Err(error)),
        }
    }

    /// A file's length, for refusing one that is too large before it is read.
    pub fn size(&self, path: &WorkspacePath) -> Result<u64, FileError> {
        let real = self.follow(path)?;
        self.note_probe(&real);
        Ok(self.workspace().open_file(&real)?.1.len())
    }

    /// The names in a folder, sorted, without litter and without what is private.
    pub fn list(&self, folder: &WorkspacePath) -> Result<Vec<Child>, FileError> {
        let real = self.follow(folder)?;
        self.note_probe(&real);
        self.note_listing(&real);
        let mut children = self.workspace().list(&real)?;
        children.retain(|child| !Glob::is_litter(child.path.name()) && !self.boundary().hides(&child.path));
        Ok(children)
    }

    /// Replaces or creates a file, and the folders above it.
    pub fn write(&self, path: &WorkspacePath, bytes: &[u8]) -> Result<(), FileError> {
        let real = self.workspace().resolve(path)?;
        if self.boundary().protects(path) || self.boundary().protects(&real) {
            return Err(FileError::new(path, FileErrorKind::Protected));
        }
        if self.workspace().metadata(&real).is_some_and(|metadata| metadata.is_dir()) {
            return Err(FileError::new(path, FileErrorKind::NotAFile));
        }
        self.changing(|| {
            self.before_creating_folders_of(&real)?;
            self.begin_change(&real, Some(State::of(bytes)))?;
            self.workspace().write(&real, bytes)
        })
    }

    /// Deletes a file.
    pub fn remove(&self, path: &WorkspacePath) -> Result<(), FileError> {
        let real = self.existing(path)?;
        if self.workspace().metadata(&real).is_some_and(|metadata| metadata.is_dir()) {
            return Err(FileError::new(path, FileErrorKind::NotAFile));
        }
        self.changing(|| self.before_removal(&real).and_then(|()| self.workspace().remove(&real).map(drop)))?;
        self.settle()
    }

    /// Moves a file or folder, making the folders above `to` and replacing a file that is there.
    pub fn rename(&self, from: &WorkspacePath, to: &WorkspacePath) -> Result<(), FileError> {
        let (from, to) = (self.existing(from)?, self.workspace().resolve_folder_of(to)?);
        if let Some(closed) = [&from, &to].into_iter().find(|path| self.boundary().protects(path)) {
            return Err(FileError::new(closed, FileErrorKind::Protected));
        }
        self.changing(|| {
            self.before_creating_folders_of(&to)?;
            self.before_move(&from, &to)?;
            self.workspace().rename(&from, &to)
        })?;
        self.settle()
    }

    /// A change is recorded before it is made, so one that then fails must be recorded again as it turned out.
    fn changing(&self, change: impl FnOnce() -> Result<(), FileError>) -> Result<(), FileError> {
        change().inspect_err(|_| {
            if let Some((pass, position)) = &self.0.step {
                pass.ledger.reconcile(position);
            }
        })
    }

    fn before_creating_folders_of(&self, path: &WorkspacePath) -> Result<(), FileError> {
        let ancestors = std::iter::successors(path.parent(), WorkspacePath::parent);
        let missing: Vec<_> = ancestors.take_while(|folder| self.workspace().metadata(folder).is_none()).collect();
        missing.iter().rev().try_for_each(|folder| self.begin_change(folder, Some(State::Folder)))
    }

    /// The path itself, not what a link there leads to, provided that something is there.
    fn existing(&self, path: &WorkspacePath) -> Result<WorkspacePath, FileError> {
        let real = self.workspace().resolve_folder_of(path)?;
        self.note_probe(&real);
        if self.workspace().metadata(&real).is_none() {
            return Err(FileError::new(path, FileErrorKind::Missing));
        }
        Ok(real)
    }

    /// Where `path` leads, with each link on the way as a dependency.
    pub(super) fn follow(&self, path: &WorkspacePath) -> Result<WorkspacePath, FileError> {
        let real = self.workspace().resolve(path);
        if real.as_ref().ok() != Some(path) {
            for step in std::iter::successors(Some(path.clone()), WorkspacePath::parent) {
                if self.workspace().metadata(&step).is_some_and(|metadata| metadata.is_symlink()) {
                    self.note_read(&step);
                }
            }
        }
        let real = real?;
        // The journal is no input: a step that read it would go stale by running.
        if self.boundary().hides(&real) || (real.is_in_journals() && self.0.step.is_some()) {
            return Err(FileError::new(path, FileErrorKind::Private));
        }
        self.watching(&real);
        Ok(real)
    }
}
