//! The one thread that writes. Whatever queued up during a commit shares the next one, and its sync.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use tokio::sync::oneshot;

use crate::driver::{Purpose, Session, transaction};
use crate::{Connection, Dialect, Result, StoreError, Transaction};

/// Bounds how long other processes wait for the write lock.
const LARGEST_GROUP: usize = 256;

trait Job: Send {
    /// Runs the caller's closure, and says whether to keep what it wrote.
    fn apply(&mut self, transaction: &Transaction<'_>) -> bool;
    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Write<F, T, E> {
    work: Option<F>,
    outcome: Option<thread::Result<Result<T, E>>>,
    reply: oneshot::Sender<Result<thread::Result<Result<T, E>>>>,
}

impl<F, T, E> Job for Write<F, T, E>
where
    F: FnOnce(&Transaction<'_>) -> Result<T, E> + Send,
    T: Send,
    E: Send,
{
    fn apply(&mut self, transaction: &Transaction<'_>) -> bool {
        self.outcome = self.work.take().map(|work| catch_unwind(AssertUnwindSafe(|| work(transaction))));
        matches!(self.outcome, Some(Ok(Ok(_))))
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        let Self { outcome, reply, .. } = *self;
        if let Some(answer) = committed.map(|()| outcome).transpose() {
            // A caller that has gone away needs no answer.
            let _ = reply.send(answer);
        }
    }
}

type Queued = (Purpose, Box<dyn Job>);

pub(crate) struct Writer {
    queue: Option<mpsc::Sender<Queued>>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub(crate) fn start(session: Box<dyn Session>) -> Result<Self> {
        let (queue, jobs) = mpsc::channel::<Queued>();
        let thread = thread::Builder::new().name("cairn-store".into()).spawn(move || {
            while let Ok(first) = jobs.recv() {
                let mut group: Vec<_> = [first].into_iter().chain(jobs.try_iter()).take(LARGEST_GROUP).collect();
                let committed = commit(&*session, &mut group);
                group.into_iter().for_each(|(_, job)| job.answer(committed.clone()));
            }
        });
        let thread = thread.map_err(|error| StoreError::Query(format!("its writer cannot start: {error}")))?;
        Ok(Self { queue: Some(queue), thread: Some(thread) })
    }

    /// Queues `work` at once, whether or not the answer is awaited. The outer error is a failure of the commit.
    pub(crate) fn submit<T, E, F>(
        &self,
        purpose: Purpose,
        work: F,
    ) -> impl Future<Output = Result<Result<T, E>>> + use<T, E, F>
    where
        F: FnOnce(&Transaction<'_>) -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        if let Some(queue) = &self.queue {
            // A refused job is dropped with its `reply`, which is reported below.
            let _ = queue.send((purpose, Box::new(Write { work: Some(work), outcome: None, reply })));
        }
        async {
            let outcome = answer.await.map_err(|_| StoreError::Query("its writer has stopped".into()))??;
            Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
        }
    }
}

fn commit(session: &dyn Session, group: &mut [Queued]) -> Result<()> {
    // Under a savepoint SQLite copies each page before it changes it. A job that is alone can do without.
    if let ([(purpose, job)], Dialect::Sqlite) = (&mut *group, session.dialect()) {
        session.begin(*purpose)?;
        let keep = job.apply(&Transaction(Connection(session)));
        return session.lost_transaction().map_or_else(|| session.end(keep), Err);
    }
    let purpose = group.iter().fold(Purpose::Write, |strictest, (purpose, _)| strictest.max(*purpose));
    transaction(session, purpose, || {
        group.iter_mut().try_for_each(|(_, job)| {
            session.script("SAVEPOINT job")?;
            let keep = job.apply(&Transaction(Connection(session)));
            session.lost_transaction().map_or(Ok(()), Err)?;
            session.script(if keep { "RELEASE job" } else { "ROLLBACK TO job; RELEASE job" })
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
