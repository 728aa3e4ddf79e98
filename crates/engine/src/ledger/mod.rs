//! The workspace's history, as one pass sees and extends it.
//!
//! Everything here rests on one question: did a write happen before a given step, in the workflow's order? A step sees
//! each file as it was before the writes that did not (`view`), and those writes are taken back when it must execute
//! again (`unwind`). That is why a workflow never invalidates itself, and why an incremental run leaves what a run from
//! nothing would.

mod conceal;
mod record;
mod recover;
mod unwind;
mod view;

use std::sync::Arc;

use cairn_workspace::{FileError, Fingerprint, History, Vault, Workspace, WorkspacePath, Write, Writer};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::view::{Output, Removed};
use crate::map::Element;
use crate::{Event, EventSink, Journal};

/// A place in the workflow's order.
#[derive(Clone)]
pub(crate) struct Position {
    pub writer: Writer,
    pub element: Option<Arc<Element>>,
}

/// Where a writer stands relative to a [`Position`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Relation {
    Earlier,
    Own,
    /// Another element of the same map.
    Sibling,
    Later,
    /// Another workflow.
    Foreign,
}

impl Relation {
    /// Whether a step at the position takes such a write as given.
    fn is_input(self) -> bool {
        matches!(self, Self::Earlier | Self::Foreign)
    }
}

pub(crate) struct Ledger {
    journal: Journal,
    run: Arc<str>,
    occasion: Arc<str>,
    events: Arc<dyn EventSink>,
    book: Mutex<Book>,
}

#[derive(Default)]
struct Book {
    history: History,
    /// Steps that the walk has left behind for every key.
    passed_steps: FxHashSet<Arc<str>>,
    /// Steps that it has left behind for one key, with the element in which they ran.
    passed: FxHashMap<Writer, Option<Arc<Element>>>,
    /// Outputs of passed steps that later steps may have changed, and that no execution has put back yet.
    unchecked: Vec<WorkspacePath>,
    executing: FxHashSet<Writer>,
    /// Hashes of folders' names, which hold until the walk passes another step outside a map.
    listings: FxHashMap<WorkspacePath, Fingerprint>,
    /// Folders in which later steps' files are concealed, and the writes that were shelved to conceal anything.
    cleared: FxHashSet<WorkspacePath>,
    concealed: Vec<Write>,
}

impl Book {
    fn forget_folders(&mut self) {
        self.listings.clear();
        self.cleared.clear();
    }

    fn relation(&self, position: &Position, by: &Writer) -> Relation {
        if by.workflow != position.writer.workflow {
            return Relation::Foreign;
        }
        if *by == position.writer {
            return Relation::Own;
        }
        match (&position.element, self.passed.get(by)) {
            (Some(ours), Some(Some(theirs))) if ours.is_sibling_of(theirs) => Relation::Sibling,
            (_, Some(_)) => Relation::Earlier,
            (Some(ours), None) if ours.frame.holds(&by.step) && !ours.owns(&by.key) => Relation::Sibling,
            (_, None) if self.passed_steps.contains(&by.step) => Relation::Earlier,
            (_, None) => Relation::Later,
        }
    }

    /// The writes to `path` that are in effect, newest first.
    fn standing(&self, path: &WorkspacePath) -> impl Iterator<Item = &Write> {
        self.history.of(path).iter().rev().filter(|write| write.stands())
    }
}

impl Ledger {
    pub fn open(
        journal: Journal,
        run: Arc<str>,
        occasion: Arc<str>,
        events: Arc<dyn EventSink>,
    ) -> Result<Self, FileError> {
        let book = Book { history: History::load(journal.workspace())?, ..Book::default() };
        Ok(Self { journal, run, occasion, events, book: Mutex::new(book) })
    }

    fn workspace(&self) -> &Workspace {
        self.journal.workspace()
    }

    fn vault(&self) -> Vault<'_> {
        Vault(self.workspace())
    }

    fn notice(&self, message: String) {
        self.events.emit(Event::Notice { message });
    }

    /// The walk moves past a step that left `outputs`.
    pub fn pass<'a>(&self, position: &Position, outputs: impl ExactSizeIterator<Item = &'a WorkspacePath>) {
        match &position.element {
            Some(_) if outputs.len() == 0 => {}
            Some(element) => {
                element.add_outputs(outputs);
                self.book.lock().passed.insert(position.writer.clone(), Some(element.clone()));
            }
            None => {
                let mut book = self.book.lock();
                book.unchecked.extend(outputs.cloned());
                book.passed.insert(position.writer.clone(), None);
                book.forget_folders();
            }
        }
    }

    /// The walk moves past `steps`, for all keys.
    pub fn pass_steps(&self, steps: impl IntoIterator<Item = Arc<str>>, unchecked: Vec<WorkspacePath>) {
        let mut book = self.book.lock();
        book.passed_steps.extend(steps);
        book.unchecked.extend(unchecked);
        book.forget_folders();
    }

    /// Whether the walk had wholly passed `step` before it came to `position`, or to its map.
    pub fn is_behind(&self, position: &Position, step: &str) -> bool {
        let book = self.book.lock();
        let alone = Writer { workflow: position.writer.workflow.clone(), step: step.into(), key: "main".into() };
        book.passed_steps.contains(step) || matches!(book.passed.get(&alone), Some(None))
    }

    /// Undoes the steps that were cut short, and stores the history.
    pub fn close(&self) -> Result<(), FileError> {
        let cut_short: Vec<Writer> = self.book.lock().executing.iter().cloned().collect();
        let undone = cut_short.into_iter().try_for_each(|writer| self.abandon(&Position { writer, element: None }));
        let mut book = self.book.lock();
        undone.and(self.reveal(&mut book)).and(book.history.close(self.workspace()))
    }
}
