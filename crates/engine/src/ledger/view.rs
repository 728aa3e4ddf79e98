//! Files as a step sees them: without what it, the other elements of its map and later steps did.

use std::collections::BTreeSet;

use cairn_workspace::{
    ChildKind, FileError, FileErrorKind, Fingerprint, Glob, Hasher, State, Status, WorkspacePath, Write, Writer,
};

use super::{Book, Ledger, Position, Relation};
use crate::Seen;
use crate::trace::is_interpreter_cache;

/// How long a glob keeps a person's file that its map or a later step removed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Removed {
    UntilTheRunEnds,
    Always,
}

/// What has become of a step's output.
pub(crate) enum Output {
    /// It is as the step left it, but for later steps' work.
    Intact,
    /// It was taken back for an earlier step's sake, and the vault can make it again.
    Shelved,
    /// Something outside the workflows put it in this state.
    Changed(State),
    /// An earlier step or another workflow wrote over it.
    Overwritten(Writer),
}

impl Book {
    /// Walks back from `present`, and stops at a write that the position takes as given or at a change from outside.
    fn origin(&self, position: &Position, path: &WorkspacePath, present: State) -> State {
        let mut state = present;
        for write in self.standing(path) {
            if !leads_to(write, state) || self.relation(position, &write.by).is_input() {
                break;
            }
            state = write.before;
        }
        state
    }

    /// The same walk for existence alone, which a person's edit does not interrupt. Gives the oldest write undone.
    fn first_undone(&self, position: &Position, path: &WorkspacePath, present: bool) -> Option<&Write> {
        let (mut exists, mut undone) = (present, None);
        for write in self.standing(path) {
            if write.after.is_some_and(|after| after.exists() != exists)
                || self.relation(position, &write.by).is_input()
            {
                break;
            }
            (exists, undone) = (write.before.exists(), Some(write));
        }
        undone
    }

    fn existed(&self, position: &Position, path: &WorkspacePath, present: bool) -> bool {
        self.first_undone(position, path, present).map_or(present, |write| write.before.exists())
    }
}

/// Whether `state` is what `write` left. A command that is still running may have left anything.
pub(super) fn leads_to(write: &Write, state: State) -> bool {
    write.after.is_none_or(|after| after == state)
}

impl Ledger {
    /// What `path`, which is now in state `present`, is to a step at `position`.
    pub fn origin(&self, position: &Position, path: &WorkspacePath, present: State) -> State {
        let mut book = self.book.lock();
        let present = self.keep_up(&mut book, path, present);
        match book.origin(position, path, present) {
            State::Absent if present == State::Folder && self.holds_anything(&book, position, path) => State::Folder,
            origin => origin,
        }
    }

    /// What `path` is to a step at `position`.
    pub fn view(&self, position: &Position, path: &WorkspacePath) -> Result<State, FileError> {
        Ok(self.origin(position, path, self.workspace().state(path)?))
    }

    /// What `stat` would tell a step at `position`. A file that no step wrote need not be hashed for that.
    pub fn probe(&self, position: &Position, path: &WorkspacePath) -> Result<Seen, FileError> {
        if self.book.lock().history.of(path).is_empty()
            && let Some(metadata) = self.workspace().metadata(path).filter(|metadata| metadata.is_file())
        {
            return Ok(Seen::Size(metadata.len()));
        }
        Ok(match self.view(position, path)? {
            State::File { size, .. } => Seen::Size(size),
            other => Seen::Content(other),
        })
    }

    /// The bytes of a file as a step at `position` sees it.
    pub fn read(&self, position: &Position, path: &WorkspacePath) -> Result<Vec<u8>, FileError> {
        let real = self.workspace().resolve(path)?;
        let read = self.workspace().read_with_state(&real);
        let present = read.as_ref().map_or(State::Absent, |(_, state)| *state);
        match self.origin(position, &real, present) {
            origin if origin == present => read.map(|(bytes, _)| bytes),
            origin => self.vault().read(&real, origin).ok_or_else(|| FileError::new(path, FileErrorKind::Missing)),
        }
    }

    /// Whether a step made `path` what it is, in state `present`.
    pub fn explains(&self, path: &WorkspacePath, present: State) -> bool {
        self.book.lock().is_step_made(path, present)
    }

    /// Whether the step at `position`, another element or a later step created `path`.
    pub fn is_made_later(&self, position: &Position, path: &WorkspacePath) -> bool {
        let present = self.workspace().metadata(path).is_some();
        self.book.lock().first_undone(position, path, present).is_some_and(|write| !write.before.exists())
    }

    /// Whether any step has written `path`.
    pub fn knows(&self, path: &WorkspacePath) -> bool {
        !self.book.lock().history.of(path).is_empty()
    }

    /// The files that match `glob` for a step at `position`, sorted.
    pub fn find(&self, position: &Position, glob: &Glob, keep: Removed) -> Result<Vec<WorkspacePath>, FileError> {
        let mut files = glob.find(self.workspace())?;
        let book = self.book.lock();
        let was_there = |path: &&WorkspacePath| {
            book.first_undone(position, path, false).is_some_and(|removal| {
                let is_output =
                    book.standing(path).any(|write| write.id < removal.id && leads_to(write, removal.before));
                removal.before.content().is_some() && (keep == Removed::Always || removal.run == self.run || is_output)
            })
        };
        let written = book.history.beneath(glob.base()).chain(glob.literal());
        let absent = written.filter(|path| files.binary_search(path).is_err() && glob.matches(path));
        let removed: Vec<_> = absent.filter(was_there).cloned().collect();
        files.retain(|path| book.existed(position, path, true));
        if !removed.is_empty() {
            files.extend(removed);
            files.sort_unstable();
        }
        Ok(files)
    }

    /// The hash of the names in `folder`, for a step at `position`.
    pub fn listing(&self, position: &Position, folder: &WorkspacePath) -> Result<Fingerprint, FileError> {
        let mut book = self.book.lock();
        // All the elements of a map see the same names but for their own outputs, so the folder is read once for all.
        let shared = match book.listings.get(folder) {
            Some(known) => *known,
            None => {
                let outside =
                    Position { element: position.element.as_ref().map(|own| own.outside()), ..position.clone() };
                let names = self.names(&book, &outside, folder)?;
                *book.listings.entry(folder.clone()).or_insert(names)
            }
        };
        let mut hasher = Hasher::new();
        for (path, exists) in position.element.iter().flat_map(|own| own.outputs()).map(|path| {
            let exists = book.existed(position, &path, self.workspace().metadata(&path).is_some());
            (path, exists)
        }) {
            if path.is_within(folder) {
                hasher.part(path.as_str()).part([u8::from(exists)]);
            }
        }
        Ok(hasher.fingerprint(shared).finish())
    }

    fn names(&self, book: &Book, position: &Position, folder: &WorkspacePath) -> Result<Fingerprint, FileError> {
        let children = match self.workspace().list(folder) {
            Err(error) if error.is_missing() => Vec::new(),
            listed => listed?,
        };
        let present: BTreeSet<&WorkspacePath> = children.iter().map(|child| &child.path).collect();
        let shown = children.iter().filter(|child| {
            book.existed(position, &child.path, true)
                || (child.kind == ChildKind::Folder && self.holds_anything(book, position, &child.path))
        });
        let depth = folder.as_str().len() + usize::from(!folder.is_root());
        let removed = book.history.beneath(folder).filter(|path| {
            !path.as_str()[depth..].contains('/') && !present.contains(path) && book.existed(position, path, false)
        });
        let paths: BTreeSet<_> = shown.map(|child| &child.path).chain(removed).filter(|path| !is_noise(path)).collect();
        let mut hasher = Hasher::new();
        paths.iter().for_each(|path| _ = hasher.part(path.name()));
        Ok(hasher.finish())
    }

    /// A folder that a later step made is still there for an earlier one if a person has put something in it.
    fn holds_anything(&self, book: &Book, position: &Position, folder: &WorkspacePath) -> bool {
        self.workspace().list(folder).unwrap_or_default().iter().filter(|child| !is_noise(&child.path)).any(|child| {
            book.existed(position, &child.path, true)
                || (child.kind == ChildKind::Folder && self.holds_anything(book, position, &child.path))
        })
    }

    /// What has become of `path`, which the step at `position` left in state `left`.
    pub fn output(&self, position: &Position, path: &WorkspacePath, left: State) -> Result<Output, FileError> {
        let mut state = self.workspace().state(path)?;
        let book = self.book.lock();
        let is_ours = |write: &&Write| write.by == position.writer && write.status == Status::Shelved;
        if state != left
            && book
                .history
                .of(path)
                .iter()
                .filter(is_ours)
                .any(|write| write.before == state && write.after == Some(left))
            && self.vault().holds(left)
        {
            return Ok(Output::Shelved);
        }
        // The steps have been reordered, and this one built on what is now a later step's work.
        let beneath = book.standing(path).skip_while(|write| write.by != position.writer).nth(1);
        if let Some(later) = beneath.filter(|write| self.is_premature(&book, position, write)) {
            return Ok(Output::Overwritten(later.by.clone()));
        }
        for write in book.standing(path) {
            if state == left || !leads_to(write, state) {
                break;
            }
            match book.relation(position, &write.by) {
                Relation::Own => return Ok(Output::Intact),
                Relation::Earlier | Relation::Foreign => return Ok(Output::Overwritten(write.by.clone())),
                Relation::Sibling | Relation::Later => state = write.before,
            }
        }
        Ok(if state == left { Output::Intact } else { Output::Changed(state) })
    }
}

fn is_noise(path: &WorkspacePath) -> bool {
    Glob::is_litter(path.name()) || is_interpreter_cache(path)
}
