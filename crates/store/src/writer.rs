//! The one thread that writes. Whatever queued up during a commit shares the next one, and its sync.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use tokio::sync::oneshot;

use crate::sqlite::Sqlite;
use crate::{Connection, Result, StoreError, Transaction};

/// Bounds how long other processes wait for the write lock.
const LARGEST_GROUP: usize = 256;

/// Whether a write must survive a power cut, or only the death of the process.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Durability {
    Process,
    Synced,
}

trait Job: Send {
    /// Runs the caller's closure, and says whether to keep what it wrote.
    fn apply(&mut self, transaction: &Transaction<'_>) -> bool;
    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Write<F, T, E> {
    work: Option<F>,
    outcome: Option<thread::Result<Result<T, E>>>,
    reply: oneshot::Sender<thread::Result<Result<T, E>>>,
}

impl<F, T, E> Job for Write<F, T, E>
where
    F: FnOnce(&Transaction<'_>) -> Result<T, E> + Send,
    T: Send,
    E: From<StoreError> + Send,
{
    fn apply(&mut self, transaction: &Transaction<'_>) -> bool {
        self.outcome = self.work.take().map(|work| catch_unwind(AssertUnwindSafe(|| work(transaction))));
        matches!(self.outcome, Some(Ok(Ok(_))))
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        let outcome = match (self.outcome, committed) {
            (None | Some(Ok(Ok(_))), Err(error)) => Ok(Err(error.into())),
            (Some(outcome), _) => outcome,
            (None, Ok(())) => return,
        };
        // A caller that has gone away needs no answer.
        let _ = self.reply.send(outcome);
    }
}

type Queued = (Durability, Box<dyn Job>);

pub(crate) struct Writer {
    queue: Option<mpsc::Sender<Queued>>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub(crate) fn start(sqlite: Sqlite) -> std::io::Result<Self> {
        let (queue, jobs) = mpsc::channel::<Queued>();
        let thread = thread::Builder::new().name("cairn-store".into()).spawn(move || {
            while let Ok(first) = jobs.recv() {
                let mut group: Vec<_> = [first].into_iter().chain(jobs.try_iter()).take(LARGEST_GROUP).collect();
                let committed = commit(&sqlite, &mut group);
                group.into_iter().for_each(|(_, job)| job.answer(committed.clone()));
            }
        })?;
        Ok(Self { queue: Some(queue), thread: Some(thread) })
    }

    pub(crate) async fn submit<T, E, F>(&self, durability: Durability, work: F) -> Result<T, E>
    where
        F: FnOnce(&Transaction<'_>) -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        if let Some(queue) = &self.queue {
            // A refused job is dropped with its `reply`, which is reported below.
            let _ = queue.send((durability, Box::new(Write { work: Some(work), outcome: None, reply })));
        }
        let outcome = answer.await.map_err(|_| StoreError::Query("its writer has stopped".into()))?;
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

fn commit(sqlite: &Sqlite, group: &mut [Queued]) -> Result<()> {
    let begin = if group.iter().any(|(durability, _)| *durability == Durability::Synced) {
        "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
    } else {
        "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE"
    };
    sqlite.transaction(begin, || {
        group.iter_mut().try_for_each(|(_, job)| {
            sqlite.script("SAVEPOINT job")?;
            let keep = job.apply(&Transaction(Connection(sqlite)));
            if !sqlite.in_transaction() {
                return Err(sqlite.cause_of_rollback());
            }
            sqlite.script(if keep { "RELEASE job" } else { "ROLLBACK TO job; RELEASE job" })
        })
    })
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.queue = None;
        // A closure may own the last handle to the database, and a thread cannot wait for itself.
        if let Some(thread) = self.thread.take().filter(|writer| writer.thread().id() != thread::current().id()) {
            let _ = thread.join();
        }
    }
}
