//! The record of the files that one execution of a step uses, and the only way that it has to them.

mod access;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cairn_workspace::{FileError, FileErrorKind, Glob, State, Vault, Workspace, WorkspacePath};
use parking_lot::Mutex;

use crate::Seen;
use crate::journal::Dependencies;
use crate::ledger::Position;
use crate::pass::{Halt, Shared};

/// The parts of a workspace that are closed to steps, beyond those [reserved](WorkspacePath::is_reserved) everywhere.
#[derive(Debug, Clone, Default)]
pub struct Boundary {
    /// Paths that may be read but not changed, such as the running workflow's source.
    pub protected: Vec<WorkspacePath>,
    /// Folders that may be neither, such as the data folder.
    pub private: Vec<WorkspacePath>,
}

impl Boundary {
    /// Whether `path` may not even be read.
    pub fn hides(&self, path: &WorkspacePath) -> bool {
        self.private.iter().any(|folder| is_within_any_case(path, folder))
    }

    /// Whether `path` may not be changed.
    pub fn protects(&self, path: &WorkspacePath) -> bool {
        path.is_root()
            || path.is_reserved()
            || self.protected.iter().chain(&self.private).any(|closed| is_within_any_case(path, closed))
    }

    /// Whether something protected lies beneath `folder`, which must then stay the folder that it is.
    pub fn protects_beneath(&self, folder: &WorkspacePath) -> bool {
        self.protected.iter().chain(&self.private).any(|closed| is_within_any_case(closed, folder))
    }
}

/// On a case-insensitive disk, `Input.JSON` is the input file.
fn is_within_any_case(path: &WorkspacePath, folder: &WorkspacePath) -> bool {
    let (path, folder) = (path.as_str().as_bytes(), folder.as_str().as_bytes());
    folder.is_empty()
        || path.split_at_checked(folder.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(folder) && matches!(rest.first(), None | Some(b'/'))
        })
}

/// Records what a step reads and writes. Clones share the record, and may be used from any thread.
///
/// Tools use the methods that act, such as [`read`](Self::read) and [`write`](Self::write). A command acts by itself, and
/// its tracer calls the `note_` methods and [`before_change`](Self::before_change) with paths whose links are resolved.
#[derive(Clone)]
pub struct Trace(Arc<Inner>);

struct Inner {
    workspace: Arc<Workspace>,
    boundary: Arc<Boundary>,
    step: Option<(Arc<Shared>, Position)>,
    record: Mutex<Record>,
}

#[derive(Default)]
pub(crate) struct Record {
    pub dependencies: Dependencies,
    pub written: BTreeSet<WorkspacePath>,
    /// For each person's file that was about to be replaced, the copy made of it.
    pub saved: BTreeMap<WorkspacePath, WorkspacePath>,
    pub untraceable: bool,
}

pub(crate) enum Dependency {
    File(WorkspacePath, Seen),
    Resource(String, String),
}

impl Trace {
    pub(crate) fn new(pass: &Arc<Shared>, position: Position) -> Self {
        let (workspace, boundary) = (pass.workspace.clone(), pass.boundary.clone());
        Self(Arc::new(Inner { workspace, boundary, step: Some((pass.clone(), position)), record: Mutex::default() }))
    }

    pub(crate) fn detached(workspace: Arc<Workspace>, boundary: Boundary) -> Self {
        Self(Arc::new(Inner { workspace, boundary: Arc::new(boundary), step: None, record: Mutex::default() }))
    }

    /// The workspace, for its location and for naming paths. What is read from it directly is not recorded.
    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.0.workspace
    }

    /// What is closed to this step.
    pub fn boundary(&self) -> &Boundary {
        &self.0.boundary
    }

    /// Whether this execution has written `path`, even with the bytes that were there.
    pub fn has_written(&self, path: &WorkspacePath) -> bool {
        let record = self.0.record.lock();
        record.written.contains(path) || self.0.workspace.resolve(path).is_ok_and(|real| record.written.contains(&real))
    }

    /// The paths that this execution has written.
    pub fn written(&self) -> Vec<WorkspacePath> {
        self.0.record.lock().written.iter().cloned().collect()
    }

    /// The step is about to open `path` for reading; it may be missing. A link on the way is noted by a call of its own.
    pub fn note_read(&self, path: &WorkspacePath) {
        // A refusal has already halted the pass, which ends the command.
        let _ = self.note_content(path, None);
    }

    /// The step is about to ask whether `path` exists, or how large it is.
    pub fn note_probe(&self, path: &WorkspacePath) {
        if let Some((pass, position)) = self.watching(path)
            && !self.0.record.lock().dependencies.reads.contains_key(path)
        {
            match pass.ledger.probe(position, path) {
                Ok(seen) => self.depend(Dependency::File(path.clone(), seen)),
                Err(_) => self.note_untraceable(),
            }
        }
    }

    /// The step is about to list `folder`.
    pub fn note_listing(&self, folder: &WorkspacePath) {
        if let Some((pass, position)) = self.watching(folder)
            && !self.0.record.lock().dependencies.listed.contains_key(folder)
        {
            match pass.ledger.conceal_within(position, folder).and_then(|()| pass.ledger.listing(position, folder)) {
                Ok(names) => drop(self.0.record.lock().dependencies.listed.insert(folder.clone(), names)),
                Err(_) => self.note_untraceable(),
            }
        }
    }

    /// The step is about to read, list or probe `path`, which is relative to the profile's folder.
    pub fn note_profile_read(&self, path: &WorkspacePath) {
        if let Some((pass, _)) = &self.0.step
            && !is_interpreter_cache(path)
        {
            self.0.record.lock().dependencies.profile.entry(path.clone()).or_insert_with(|| pass.profile_version(path));
        }
    }

    /// The step reached something that cannot be traced, so no later run may reuse its result.
    pub fn note_untraceable(&self) {
        self.0.record.lock().untraceable = true;
    }

    /// The step is about to create, overwrite, append to or change the mode of `path`. If this fails, it must not.
    pub fn before_change(&self, path: &WorkspacePath) -> Result<(), FileError> {
        self.begin_change(path, None)
    }

    /// The step is about to delete `path`, or move it away; for a folder, with all that it holds.
    pub fn before_removal(&self, path: &WorkspacePath) -> Result<(), FileError> {
        if self.0.boundary.protects_beneath(path) {
            return Err(FileError::new(path, FileErrorKind::Protected));
        }
        // What a step removes is what it worked on: another file in that place is new work.
        for path in self.tree(path)?.iter().rev() {
            self.note_content(path, None)?;
            self.before_change(path)?;
        }
        Ok(())
    }

    /// The step is about to rename `from` to `to`; for a folder, with all that it holds.
    pub fn before_move(&self, from: &WorkspacePath, to: &WorkspacePath) -> Result<(), FileError> {
        if self.0.boundary.protects_beneath(to) {
            return Err(FileError::new(to, FileErrorKind::Protected));
        }
        let moved = self.tree(from)?;
        self.before_removal(from)?;
        if moved.len() > 1 {
            self.note_listing(from);
        }
        let targets = moved.iter().filter_map(|path| to.join(&path.as_str()[from.as_str().len()..]).ok());
        targets.into_iter().try_for_each(|target| self.before_change(&target))
    }

    /// `path` and, if it is a folder, all beneath it.
    fn tree(&self, path: &WorkspacePath) -> Result<Vec<WorkspacePath>, FileError> {
        let is_folder = self.0.workspace.metadata(path).is_some_and(|metadata| metadata.is_dir());
        let beneath = if is_folder { self.0.workspace.walk(path)? } else { Vec::new() };
        Ok([path.clone()].into_iter().chain(beneath.into_iter().map(|child| child.path)).collect())
    }

    fn begin_change(&self, path: &WorkspacePath, after: Option<State>) -> Result<(), FileError> {
        if self.0.boundary.protects(path) {
            return Err(FileError::new(path, FileErrorKind::Protected));
        }
        self.0.workspace.ensure_held().map_err(|error| FileError::io(path, error))?;
        let saved = match &self.0.step {
            _ if is_interpreter_cache(path) => return Ok(()),
            Some((pass, position)) => {
                pass.ledger.conceal(position, path).and_then(|()| pass.ledger.begin_write(position, path, after))?
            }
            None if self.0.record.lock().written.contains(path) => None,
            None => Vault(&self.0.workspace).save(path, self.0.workspace.state(path)?)?,
        };
        self.0.workspace.touch();
        let mut record = self.0.record.lock();
        record.written.insert(path.clone());
        record.saved.extend(saved.map(|copy| (path.clone(), copy)));
        Ok(())
    }

    /// Records the content of `path`: `read`, if the caller has just read it.
    fn note_content(&self, path: &WorkspacePath, read: Option<State>) -> Result<(), FileError> {
        let Some((pass, position)) = self.watching(path) else { return Ok(()) };
        let Ok(present) = read.map_or_else(|| self.0.workspace.state(path), Ok) else {
            self.note_untraceable();
            return Ok(());
        };
        if pass.gates.changed_since_review(&pass.ledger, path, present) {
            pass.halt(Halt::Restart);
            return Err(FileError::new(path, FileErrorKind::Unreviewed));
        }
        self.depend(Dependency::File(path.clone(), Seen::Content(pass.ledger.origin(position, path, present))));
        Ok(())
    }

    /// Readies `path` for use, and gives the pass if that is a dependency: reading back its own writes is not.
    fn watching(&self, path: &WorkspacePath) -> Option<&(Arc<Shared>, Position)> {
        let ignored = path.is_in_journals() || is_interpreter_cache(path) || self.0.boundary.hides(path);
        let step = self.0.step.as_ref().filter(|_| !ignored && !self.0.record.lock().written.contains(path))?;
        if step.0.ledger.conceal(&step.1, path).is_err() {
            self.note_untraceable();
        }
        Some(step)
    }

    /// The first sight of each thing stands, so that a change during the step makes it stale.
    pub(crate) fn depend(&self, dependency: Dependency) {
        let dependencies = &mut self.0.record.lock().dependencies;
        match dependency {
            Dependency::File(path, _) if path.is_root() => {}
            Dependency::File(path, seen) => {
                let known = dependencies.reads.entry(path).or_insert(seen);
                if matches!(known, Seen::Size(_)) && matches!(seen, Seen::Content(_)) {
                    *known = seen;
                }
            }
            Dependency::Resource(name, version) => drop(dependencies.resources.entry(name).or_insert(version)),
        }
    }

    /// Makes the step depend on which files match `glob`, and on what they hold.
    pub fn depend_on_glob(&self, glob: &Glob) -> Result<(), FileError> {
        let Some((pass, position)) = &self.0.step else { return Ok(()) };
        if let Some(path) = glob.literal() {
            return self.note_target(path);
        }
        let (files, names) = pass.glob_version(position, glob)?;
        self.0.record.lock().dependencies.globs.entry(glob.as_str().to_owned()).or_insert(names);
        files.iter().try_for_each(|path| self.note_target(path))
    }

    fn note_target(&self, path: &WorkspacePath) -> Result<(), FileError> {
        self.note_content(&self.follow(path)?, None)
    }

    /// Learns what a command that has ended left in the files that it changed.
    pub(crate) fn settle(&self) -> Result<(), FileError> {
        self.0.step.as_ref().map_or(Ok(()), |(pass, position)| pass.ledger.settle(position))
    }

    /// Takes back the writes so far, for another attempt.
    pub(crate) fn undo(&self) -> Result<(), FileError> {
        self.0.record.lock().written.clear();
        self.0.step.as_ref().map_or(Ok(()), |(pass, position)| pass.ledger.undo(position))
    }

    pub(crate) fn position(&self) -> Option<&Position> {
        self.0.step.as_ref().map(|(_, position)| position)
    }

    pub(crate) fn finish(&self) -> Record {
        std::mem::take(&mut self.0.record.lock())
    }
}

pub(crate) fn is_interpreter_cache(path: &WorkspacePath) -> bool {
    path.as_str().split('/').any(|name| matches!(name, "__pycache__" | ".mypy_cache" | ".pytest_cache" | ".ruff_cache"))
}
