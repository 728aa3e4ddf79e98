//! Taking back the writes of earlier runs, so that a step starts from what a run from nothing would give it.
//!
//! A write that is taken back is shelved. If its step turns out to be up to date, it is made again from the vault and
//! nothing executes.

use cairn_workspace::{FileError, State, Status, WorkspacePath, Write, Writer};

use super::view::leads_to;
use super::{Book, Ledger, Position, Relation};

/// Where the outputs go that no step makes any more.
const RETIRED: &str = ".retired";

impl Book {
    /// The newest writes to `path`, as far as they are finished, unbroken by outside changes and `undoable`.
    pub(super) fn undoable(
        &self,
        path: &WorkspacePath,
        present: State,
        undoable: impl Fn(&Write) -> bool,
    ) -> Vec<Write> {
        let mut state = present;
        let unbroken = |write: &&Write| leads_to(write, std::mem::replace(&mut state, write.before));
        self.standing(path)
            .take_while(unbroken)
            .take_while(|write| write.status != Status::Open && undoable(write))
            .cloned()
            .collect()
    }

    fn is_ahead(&self, position: &Position, write: &Write) -> bool {
        matches!(self.relation(position, &write.by), Relation::Own | Relation::Later)
    }

    fn has_earlier_write(&self, position: &Position, path: &WorkspacePath) -> bool {
        self.standing(path).any(|write| self.relation(position, &write.by) == Relation::Earlier)
    }
}

impl Ledger {
    /// Readies the workspace for a step to execute: earlier steps' outputs are put back as they made them, and its own
    /// outputs are taken away. They stay if it `keeps_last_files`, or if they are from another occasion.
    pub fn prepare(&self, position: &Position, keeps_last_files: bool) -> Result<(), FileError> {
        let mut book = self.book.lock();
        book.executing.insert(position.writer.clone());
        let own = book.history.by(&position.writer);
        let mut paths = std::mem::take(&mut book.unchecked);
        paths.extend(position.element.iter().flat_map(|element| element.take_unchecked()));
        paths.extend(own.iter().map(|write| write.path.clone()));
        self.uncover(&mut book, position, paths)?;
        for write in book.history.by(&position.writer).iter().filter(|write| write.status == Status::Done) {
            // Other elements may be about to write in a folder that this one made.
            let is_shared = write.after == Some(State::Folder) && position.element.is_some();
            if keeps_last_files || is_shared || write.occasion != self.occasion {
                book.history.mark(write, Status::Kept);
            } else {
                self.take_back(&mut book, write, |book, above| book.is_ahead(position, above))?;
            }
        }
        Ok(())
    }

    /// Puts earlier steps' outputs back as they made them, and says whether that changed any.
    pub fn put_back(&self, position: &Position) -> Result<bool, FileError> {
        let mut book = self.book.lock();
        let paths = std::mem::take(&mut book.unchecked);
        self.uncover(&mut book, position, paths)
    }

    /// Shelves the writes ahead of `position` that lie over an earlier step's, and says whether there were any.
    fn uncover(&self, book: &mut Book, position: &Position, paths: Vec<WorkspacePath>) -> Result<bool, FileError> {
        let mut has_shelved = false;
        for path in paths {
            let is_covered = book.standing(&path).next().is_some_and(|top| book.is_ahead(position, top));
            if is_covered && book.has_earlier_write(position, &path) {
                let writes =
                    book.undoable(&path, self.workspace().state(&path)?, |write| book.is_ahead(position, write));
                has_shelved |= self.shelve(book, &writes)?;
            }
        }
        Ok(has_shelved)
    }

    /// Shelves `write` with the writes above it, if all of those are `undoable`; otherwise it is kept.
    fn take_back(
        &self,
        book: &mut Book,
        write: &Write,
        undoable: impl Fn(&Book, &Write) -> bool,
    ) -> Result<(), FileError> {
        if !book.standing(&write.path).any(|standing| standing.id == write.id) {
            return Ok(());
        }
        let present = self.workspace().state(&write.path)?;
        let writes = book.undoable(&write.path, present, |above| {
            above.id == write.id || (above.id > write.id && undoable(book, above))
        });
        if writes.last().is_none_or(|lowest| lowest.id != write.id) || !self.shelve(book, &writes)? {
            book.history.mark(write, Status::Kept);
        }
        Ok(())
    }

    /// Takes back the newest writes to one path, given newest first, and says whether it could.
    pub(super) fn shelve(&self, book: &mut Book, writes: &[Write]) -> Result<bool, FileError> {
        let (Some(top), Some(lowest)) = (writes.first(), writes.last()) else { return Ok(false) };
        let is_in_use =
            top.after == Some(State::Folder) && self.workspace().list(&top.path).is_ok_and(|held| !held.is_empty());
        if is_in_use || !self.vault().holds(lowest.before) {
            return Ok(false);
        }
        self.vault().keep(&top.path, top.after.unwrap_or(State::Absent))?;
        writes.iter().for_each(|write| book.history.mark(write, Status::Shelved));
        book.history.flush(self.workspace())?;
        self.vault().restore(&top.path, lowest.before)
    }

    /// A process that died between logging a shelving and doing it left the file as the writes had made it.
    pub(super) fn recover_shelving(&self, book: &mut Book) -> Result<(), FileError> {
        let is_newest =
            |write: &&Write| book.history.of(&write.path).last().is_some_and(|newest| newest.id == write.id);
        let shelved = book.history.writes().filter(|write| write.status == Status::Shelved).filter(is_newest);
        for top in shelved.cloned().collect::<Vec<_>>() {
            let writes = book.history.of(&top.path).iter().rev().take_while(|write| write.status == Status::Shelved);
            let writes: Vec<Write> = writes.cloned().collect();
            let present = self.workspace().state(&top.path)?;
            if top.after == Some(present) && writes.iter().all(|write| write.before != present) {
                writes.iter().for_each(|write| book.history.mark(write, Status::Done));
            }
        }
        Ok(())
    }

    /// Makes again, from the vault, the shelved writes of a step that is up to date.
    pub fn replay(&self, position: &Position) -> Result<(), FileError> {
        self.unshelve(&mut self.book.lock(), &position.writer, |_| true)
    }

    pub(super) fn unshelve(
        &self,
        book: &mut Book,
        writer: &Writer,
        wanted: impl Fn(&Write) -> bool,
    ) -> Result<(), FileError> {
        let mut shelved = book.history.by(writer);
        shelved.retain(|write| write.status == Status::Shelved);
        // Folders are made before what they hold, and removed after it.
        let (removals, creations): (Vec<_>, Vec<_>) =
            shelved.into_iter().partition(|write| write.after == Some(State::Absent));
        for write in creations.into_iter().rev().chain(removals) {
            if !wanted(&write) || !self.remake(book, &write)? {
                book.history.mark(&write, Status::Gone);
            }
        }
        Ok(())
    }

    /// Makes a shelved write again, if its path is as that write found it, and says whether it did.
    pub(super) fn remake(&self, book: &mut Book, write: &Write) -> Result<bool, FileError> {
        let Some(after) = write.after.filter(|after| self.vault().holds(*after)) else { return Ok(false) };
        if self.workspace().state(&write.path)? != write.before {
            return Ok(false);
        }
        self.vault().keep(&write.path, write.before)?;
        book.history.mark(write, Status::Gone);
        book.history.record(Write { id: book.history.next_id(), status: Status::Done, ..write.clone() });
        book.history.flush(self.workspace())?;
        self.vault().restore(&write.path, after).map(|_| true)
    }

    /// Forgets a step's shelved writes. A file that is gone as a result can still be found among the retired ones.
    pub(super) fn discard_shelved(&self, book: &mut Book, writer: &Writer) -> Result<(), FileError> {
        for write in book.history.by(writer).iter().filter(|write| write.status == Status::Shelved) {
            let retired = WorkspacePath::in_journals(&[RETIRED, write.path.as_str()]);
            if write.before == State::Absent
                && self.workspace().metadata(&write.path).is_none()
                && write.after.is_some_and(|after| self.vault().export(after, &retired).unwrap_or(false))
            {
                self.notice(format!(
                    "`{}` is no longer made by `{}`; it was moved to `{retired}`",
                    write.path, writer.step
                ));
            }
            book.history.mark(write, Status::Gone);
        }
        Ok(())
    }

    /// The writers of this workflow that `has_dropped_out` picks.
    pub fn writers(&self, has_dropped_out: impl Fn(&Writer) -> bool) -> Vec<Writer> {
        let book = self.book.lock();
        let ours = book.history.writers().filter(|writer| writer.workflow == *self.journal.workflow());
        ours.filter(|writer| has_dropped_out(writer)).cloned().collect()
    }

    /// Takes away the outputs of steps that this pass will not run: a run from nothing would not have them.
    pub fn retire(&self, position: &Position, writers: &[Writer]) -> Result<(), FileError> {
        let mut book = self.book.lock();
        let mut writes: Vec<Write> = writers.iter().flat_map(|writer| book.history.by(writer)).collect();
        writes.retain(|write| write.status == Status::Done);
        writes.sort_unstable_by(|left, right| (&right.path, right.id).cmp(&(&left.path, left.id)));
        for write in &writes {
            let is_shared = write.after == Some(State::Folder) && position.element.is_some();
            if is_shared || write.occasion != self.occasion || self.was_consumed(&book, &write.by.key) {
                book.history.mark(write, Status::Kept);
            } else {
                self.take_back(&mut book, write, |book, above| {
                    writers.contains(&above.by) || book.is_ahead(position, above)
                })?;
            }
        }
        writers.iter().try_for_each(|writer| self.discard_shelved(&mut book, writer))
    }

    /// Whether `key` is a person's file that a step moved or deleted. Its element is then finished, not withdrawn.
    fn was_consumed(&self, book: &Book, key: &str) -> bool {
        WorkspacePath::new(key).is_ok_and(|path| {
            book.standing(&path)
                .next()
                .is_some_and(|top| top.after == Some(State::Absent) && top.status == Status::Kept)
                && self.workspace().metadata(&path).is_none()
        })
    }
}
