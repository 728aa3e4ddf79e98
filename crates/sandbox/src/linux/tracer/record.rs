//! Tells the step's trace what the tracer saw, in the trace's own terms.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use cairn_engine::Trace;
use cairn_workspace::{FileError, FileErrorKind, WorkspacePath};
use rustix::io::{Errno, Result};

use super::resolve::Place;
use crate::platform::view::Kind;

/// How a command depends on a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Probe,
    Listing,
}

pub struct Record<'a> {
    trace: &'a Trace,
    /// The folder of node scripts, relative to the profile's.
    nodes: &'a Path,
    refusal: OnceCell<String>,
}

impl<'a> Record<'a> {
    pub fn new(trace: &'a Trace, nodes: Option<&'a Path>) -> Self {
        Self { trace, nodes: Path::new(nodes.and_then(Path::file_name).unwrap_or_default()), refusal: OnceCell::new() }
    }

    /// Why the first change that was refused was refused.
    pub fn into_refusal(self) -> Option<String> {
        self.refusal.into_inner()
    }

    pub(super) fn refuse(&self, reason: String) -> Errno {
        self.refusal.get_or_init(|| reason);
        Errno::ACCESS
    }

    pub(super) fn note(&self, place: &Place, how: Use) {
        let source = if how == Use::Read { source_of_bytecode(&place.path) } else { None };
        let place = &Place { path: source.unwrap_or_else(|| place.path.clone()), ..*place };
        if place.kind() == Some(Kind::Nodes) {
            match self.nodes.join(place.relative()).to_str().map(WorkspacePath::folder) {
                Some(Ok(path)) => self.trace.note_profile_read(&path),
                _ => self.trace.note_untraceable(),
            }
        } else if let Some(path) = self.path_of(place) {
            match how {
                Use::Read => self.trace.note_read(&path),
                Use::Probe => self.trace.note_probe(&path),
                Use::Listing => self.trace.note_listing(&path),
            }
        }
    }

    /// Whether this is the journals' folder or lies in it.
    pub(super) fn is_in_journals(&self, place: &Place) -> bool {
        self.path_of(place).is_some_and(|path| path.is_in_journals())
    }

    pub(super) fn before_change(&self, place: &Place) -> Result<()> {
        self.ask(place, |path| self.trace.before_change(path))
    }

    pub(super) fn before_removal(&self, place: &Place) -> Result<()> {
        self.ask(place, |path| self.trace.before_removal(path))
    }

    pub(super) fn before_move(&self, from: &Place, to: &Place) -> Result<()> {
        let Some(to) = self.path_of(to) else { return Ok(()) };
        self.ask(from, |from| self.trace.before_move(from, &to))
    }

    /// For a change to a folder's own mode or times, which makes it no output.
    pub(super) fn check_unprotected(&self, place: &Place) -> Result<()> {
        self.ask(place, |path| match self.trace.boundary().protects(path) {
            true => Err(FileError::new(path, FileErrorKind::Protected)),
            false => Ok(()),
        })
    }

    fn ask(
        &self,
        place: &Place,
        question: impl FnOnce(&WorkspacePath) -> std::result::Result<(), FileError>,
    ) -> Result<()> {
        match self.path_of(place) {
            Some(path) => question(&path).map_err(|error| self.refuse(error.to_string())),
            None if place.kind() == Some(Kind::Scratch) => Ok(()),
            None => Err(Errno::ACCESS),
        }
    }

    fn path_of(&self, place: &Place) -> Option<WorkspacePath> {
        if place.kind() == Some(Kind::Workspace) { self.trace.workspace().relative(&place.path) } else { None }
    }
}

/// Python opens `__pycache__/tool.cpython-312.pyc` in place of `tool.py`, and it is the source that matters.
fn source_of_bytecode(path: &Path) -> Option<PathBuf> {
    let cache = path.parent().filter(|folder| folder.ends_with("__pycache__"))?;
    let (module, _) = path.file_name()?.to_str()?.strip_suffix(".pyc")?.split_once('.')?;
    Some(cache.with_file_name(format!("{module}.py")))
}
