//! Putting the history right after a kill or a power cut.

use std::sync::Arc;

use cairn_workspace::{FileError, State, Status, WorkspacePath, Write, Writer};

use super::{Ledger, Position};
use crate::{Entry, EventSink, Journal};

impl Journal {
    /// Leaves the workspace as if the steps that a killed process was executing had been stopped. A pass sees to this
    /// itself; it is for a run that gets no further pass. The caller must hold the workspace.
    pub fn undo_killed_steps(&self, events: Arc<dyn EventSink>) -> Result<(), FileError> {
        // It begins no write, so it needs no run and no occasion.
        let ledger = Ledger::open(self.clone(), "".into(), "".into(), events)?;
        ledger.recover()?;
        for writer in ledger.writers(|_| true) {
            let has_shelved = ledger.book.lock().history.by(&writer).iter().any(|write| !write.stands());
            if has_shelved && ledger.entry_of(&writer).is_none() {
                ledger.abandon(&Position { writer, element: None })?;
            }
        }
        ledger.close()
    }
}

impl Ledger {
    /// An entry is removed before its step executes, so one that is there was written afterwards.
    fn entry_of(&self, writer: &Writer) -> Option<Entry> {
        Journal::open(self.journal.workspace().clone(), &writer.workflow).ok()?.read(&writer.step, &writer.key)
    }

    /// Finishes or undoes what a killed process left open.
    pub fn recover(&self) -> Result<(), FileError> {
        self.workspace().sweep();
        let mut book = self.book.lock();
        let mut open: Vec<&Write> = book.history.writes().filter(|write| write.status == Status::Open).collect();
        open.sort_unstable_by_key(|write| std::cmp::Reverse(write.id));
        for writer in open.into_iter().map(|write| write.by.clone()).collect::<Vec<_>>() {
            let Some(entry) = self.entry_of(&writer) else {
                self.take_back_open(&mut book, &writer, false, true)?;
                continue;
            };
            // The entry says what the step left. The file itself may have been torn, edited or deleted since.
            for write in book.open_writes(&writer) {
                if write.after.is_none() && book.above(&write).is_none() {
                    book.history.record(Write { after: entry.wrote.get(&write.path).copied(), ..write });
                }
            }
            self.measure(&mut book, &writer, |write| write.after.is_none())?;
            book.close_writes(&writer);
        }
        self.recover_shelving(&mut book)
    }

    /// Takes `present` for what the step left at `path`, so that it is taken back like any output and not built upon like
    /// a person's file. One that `may_be_all_that_is_left` of another file is taken back only if that one was kept.
    pub fn adopt(&self, position: &Position, path: &WorkspacePath, present: State, may_be_all_that_is_left: bool) {
        let mut book = self.book.lock();
        let top = book.standing(path).next().cloned();
        let write = match top {
            Some(ours) if ours.by == position.writer => Write { after: Some(present), ..ours },
            None if !may_be_all_that_is_left => Write {
                id: book.history.next_id(),
                path: path.clone(),
                by: position.writer.clone(),
                run: self.run.clone(),
                occasion: self.occasion.clone(),
                before: State::Absent,
                after: Some(present),
                status: Status::Done,
            },
            _ => return,
        };
        book.history.record(write);
    }
}
