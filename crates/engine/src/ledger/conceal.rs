//! Keeping from an executing step what later steps made in an earlier run: a run from nothing would not have it yet.
//!
//! Only what the step reaches for is shelved, and it is back by the end of the pass, so a published file does not vanish
//! while a gate waits.

use cairn_workspace::{FileError, State, Status, WorkspacePath, Write, Writer};

use super::{Book, Ledger, Position, Relation};

impl Ledger {
    /// The step at `position` is about to use `path`.
    pub fn conceal(&self, position: &Position, path: &WorkspacePath) -> Result<(), FileError> {
        self.conceal_file(&mut self.book.lock(), position, path)
    }

    /// The step at `position` is about to list `folder`.
    pub fn conceal_within(&self, position: &Position, folder: &WorkspacePath) -> Result<(), FileError> {
        let mut book = self.book.lock();
        let mut paths = Vec::new();
        // What lies behind a map is the same for all its elements, so the folder is searched once for all.
        if book.cleared.insert(folder.clone()) {
            paths.extend(book.history.beneath(folder).cloned());
        }
        for step in position.element.iter().flat_map(|element| element.frame.steps()) {
            paths.extend(
                book.history.by(&Writer { step, ..position.writer.clone() }).into_iter().map(|write| write.path),
            );
        }
        paths.retain(|path| path.parent().as_ref() == Some(folder));
        paths.iter().try_for_each(|path| self.conceal_file(&mut book, position, path))
    }

    /// Whether a run from nothing would not have made `write` yet when it came to `position`.
    pub(super) fn is_premature(&self, book: &Book, position: &Position, write: &Write) -> bool {
        write.status == Status::Done
            && write.occasion == self.occasion
            && write.after != Some(State::Folder)
            && book.relation(position, &write.by) == Relation::Later
    }

    fn conceal_file(&self, book: &mut Book, position: &Position, path: &WorkspacePath) -> Result<(), FileError> {
        let is_premature = |write: &Write| self.is_premature(book, position, write);
        if !book.standing(path).next().is_some_and(is_premature) {
            return Ok(());
        }
        let writes = book.undoable(path, self.workspace().state(path)?, is_premature);
        if self.shelve(book, &writes)? {
            book.concealed.extend(writes);
        }
        Ok(())
    }

    /// Brings back what was concealed from the steps of this pass, where the walk never came to its writer.
    pub(super) fn reveal(&self, book: &mut Book) -> Result<(), FileError> {
        let mut concealed = std::mem::take(&mut book.concealed);
        // A file that a step has written since is that step's, and may be what a gate is showing.
        concealed.retain(|write| !book.standing(&write.path).any(|newer| newer.id > write.id));
        concealed.sort_unstable_by_key(|write| write.id);
        for write in concealed {
            if book.history.of(&write.path).iter().any(|known| known.id == write.id && known.status == Status::Shelved)
            {
                self.remake(book, &write)?;
            }
        }
        Ok(())
    }
}
