//! Recording the writes of a step that is executing, and settling them when it passes or fails.

use std::collections::BTreeMap;

use cairn_workspace::{FileError, FileErrorKind, State, Status, WorkspacePath, Write, Writer};

use super::view::leads_to;
use super::{Book, Ledger, Position};

impl Book {
    /// Whether `path`, in state `present`, is as a step left it or is being written by one.
    pub(super) fn is_step_made(&self, path: &WorkspacePath, present: State) -> bool {
        self.standing(path).next().is_some_and(|top| leads_to(top, present))
            || self.standing(path).take_while(|write| write.status == Status::Open).any(|write| write.after.is_none())
    }

    pub(super) fn open_writes(&self, writer: &Writer) -> Vec<Write> {
        let mut writes = self.history.by(writer);
        writes.retain(|write| write.status == Status::Open);
        writes
    }

    /// The write that came next after `write`, if that is in effect.
    pub(super) fn above(&self, write: &Write) -> Option<Write> {
        self.standing(&write.path).take_while(|other| other.id > write.id).last().cloned()
    }

    fn replaced_a_persons_file(&self, write: &Write) -> bool {
        let beneath = self.standing(&write.path).find(|other| other.id < write.id);
        write.before.content().is_some() && !beneath.is_some_and(|beneath| leads_to(beneath, write.before))
    }

    /// A write over a person's file is kept, since taking it back would undo work that builds up from run to run. So are
    /// all the writes of a step that removed such a file, since they may be all that is left of it.
    pub(super) fn close_writes(&mut self, writer: &Writer) {
        let writes = self.open_writes(writer);
        let consumed =
            writes.iter().any(|write| write.after == Some(State::Absent) && self.replaced_a_persons_file(write));
        for write in &writes {
            let is_kept = consumed || self.replaced_a_persons_file(write);
            self.history.mark(write, if is_kept { Status::Kept } else { Status::Done });
        }
    }
}

impl Ledger {
    /// Logs a write before it is made, and keeps what it replaces. Gives the copy made of a person's file.
    pub fn begin_write(
        &self,
        position: &Position,
        path: &WorkspacePath,
        after: Option<State>,
    ) -> Result<Option<WorkspacePath>, FileError> {
        let mut book = self.book.lock();
        if !book.executing.contains(&position.writer) {
            return Err(FileError::new(path, FileErrorKind::Protected));
        }
        let top = book.standing(path).next();
        let mut saved = None;
        match top.filter(|top| top.status == Status::Open && top.by == position.writer).cloned() {
            Some(ours) if ours.after == after => return Ok(None),
            Some(ours) => book.history.record(Write { after, ..ours }),
            None => {
                let before = self.keep_up(&mut book, path, self.workspace().state(path)?);
                self.vault().keep(path, before)?;
                if after != Some(before) && !book.is_step_made(path, before) {
                    saved = self.vault().save(path, before)?;
                }
                let (id, by) = (book.history.next_id(), position.writer.clone());
                let (run, occasion) = (self.run.clone(), self.occasion.clone());
                book.history.record(Write {
                    id,
                    path: path.clone(),
                    by,
                    run,
                    occasion,
                    before,
                    after,
                    status: Status::Open,
                });
            }
        }
        book.history.flush(self.workspace())?;
        Ok(saved)
    }

    /// The state of `path` as the history can explain it. Commands that write one file side by side may have changed it
    /// since it was `seen`, or beneath a write that is already measured. Neither is a change from outside.
    pub(super) fn keep_up(&self, book: &mut Book, path: &WorkspacePath, seen: State) -> State {
        let top = book.standing(path).next().filter(|top| top.run == self.run && !leads_to(top, seen)).cloned();
        let Some((top, now)) = top.and_then(|top| Some((top, self.workspace().state(path).ok()?))) else { return seen };
        if book.standing(path).any(|write| write.after.is_none()) {
            book.history.record(Write { after: Some(now), ..top });
        } else if !leads_to(&top, now) {
            return seen;
        }
        now
    }

    /// Learns what a command left in the files that it changed.
    pub fn settle(&self, position: &Position) -> Result<(), FileError> {
        self.measure(&mut self.book.lock(), &position.writer, |write| write.after.is_none())
    }

    /// Corrects the record after a change that was announced and then failed.
    pub fn reconcile(&self, position: &Position) {
        // The caller is already reporting an error, and the step's end measures or undoes these files again.
        let _ = self.measure(&mut self.book.lock(), &position.writer, |_| true);
    }

    pub(super) fn measure(
        &self,
        book: &mut Book,
        writer: &Writer,
        wanted: impl Fn(&Write) -> bool,
    ) -> Result<(), FileError> {
        for write in book.open_writes(writer).into_iter().filter(wanted) {
            let present = Some(self.workspace().state(&write.path)?);
            match book.above(&write) {
                None => book.history.record(Write { after: present, ..write }),
                // Commands that append to one file side by side: ours is part of what the last one left.
                Some(next) => {
                    let top = book.standing(&write.path).next().cloned();
                    if let Some(top) = top.filter(|top| top.after.is_some()) {
                        book.history.record(Write { after: present, ..top });
                    }
                    book.history.record(Write { after: Some(next.before), ..write });
                }
            }
        }
        Ok(())
    }

    /// What the executing step leaves. A file that it made and removed again, or only read through a writable handle,
    /// is not among them.
    pub fn outputs(
        &self,
        position: &Position,
        was_read: impl Fn(&WorkspacePath) -> bool,
    ) -> Result<BTreeMap<WorkspacePath, State>, FileError> {
        let mut book = self.book.lock();
        self.measure(&mut book, &position.writer, |write| write.after.is_none())?;
        let mut outputs = BTreeMap::new();
        for write in book.open_writes(&position.writer) {
            let after = write.after.unwrap_or(State::Absent);
            let is_alone = book.standing(&write.path).filter(|other| other.status == Status::Open).count() == 1;
            if after == write.before && is_alone && (after.content().is_none() || was_read(&write.path)) {
                book.history.mark(&write, Status::Gone);
                continue;
            }
            // Of two commands that set out to make one path, the first finds nothing and is taken to leave nothing.
            if after.exists() || write.before.exists() {
                outputs.entry(write.path).or_insert(after);
            }
        }
        Ok(outputs)
    }

    /// The step's entry is written: its writes stand, and what its last execution made and this one did not is retired.
    /// The writes of a step that `is_record` stand for good.
    pub fn commit(&self, position: &Position, is_record: bool) -> Result<(), FileError> {
        let mut book = self.book.lock();
        book.executing.remove(&position.writer);
        self.discard_shelved(&mut book, &position.writer)?;
        book.close_writes(&position.writer);
        for write in book.history.by(&position.writer).iter().filter(|write| is_record && write.status == Status::Done)
        {
            book.history.mark(write, Status::Kept);
        }
        Ok(())
    }

    /// Whether the step has any write, of this execution or an earlier one.
    pub fn has_writes(&self, position: &Position) -> bool {
        !self.book.lock().history.by(&position.writer).is_empty()
    }

    /// Takes back what the executing step has written.
    pub fn undo(&self, position: &Position) -> Result<(), FileError> {
        self.take_back_open(&mut self.book.lock(), &position.writer, position.element.is_some(), false)
    }

    /// The step failed or was stopped. Outside a map the run ends with it, so its last good outputs come back; in a map
    /// the run goes on, and must not find them.
    pub fn abandon(&self, position: &Position) -> Result<(), FileError> {
        let mut book = self.book.lock();
        book.executing.remove(&position.writer);
        self.take_back_open(&mut book, &position.writer, position.element.is_some(), false)?;
        match position.element {
            None => self.unshelve(&mut book, &position.writer, |write| write.before == State::Absent),
            Some(_) => self.discard_shelved(&mut book, &position.writer),
        }
    }

    /// `after_crash`: a person may have been at the files since, so what is there is saved unless it is known.
    pub(super) fn take_back_open(
        &self,
        book: &mut Book,
        writer: &Writer,
        in_map: bool,
        after_crash: bool,
    ) -> Result<(), FileError> {
        let kept_in = self.journal.failed_files(&writer.step, &writer.key);
        for write in book.open_writes(writer) {
            let present = self.workspace().state(&write.path)?;
            if let Some(next) = book.above(&write) {
                book.history.record(Write { before: write.before, ..next });
            } else if present == State::Folder && (in_map || !self.vault().restore(&write.path, write.before)?) {
                // Other elements may be using it.
                book.history.record(Write { after: Some(present), status: Status::Kept, ..write });
                continue;
            } else if present != write.before {
                if write.after != Some(present)
                    && (after_crash || write.after.is_some())
                    && let Some(copy) = self.vault().save(&write.path, present)?
                {
                    self.notice(format!("`{}` was left by an unfinished step; it is saved as `{copy}`", write.path));
                }
                // Moved and not copied, because a full disk may be why the step failed.
                if let (State::File { .. }, Ok(shown)) = (present, kept_in.join(write.path.as_str())) {
                    let _ = self.workspace().rename(&write.path, &shown);
                }
                self.vault().restore(&write.path, write.before)?;
            }
            book.history.mark(&write, Status::Gone);
        }
        book.history.flush(self.workspace())
    }
}
