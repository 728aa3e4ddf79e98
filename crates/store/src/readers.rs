//! The threads that read. They start as they are needed, and a burst of reads waits in one queue: a pool that grows
//! whenever no thread is idle at that instant would end up with hundreds, each with a heap of its own.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::oneshot;

use crate::driver::{Driver, Purpose, Session, transaction};
use crate::{Connection, Result, StoreError};

const MOST_THREADS: usize = 8;

type Job = Box<dyn FnOnce(&Pool) + Send>;

pub(crate) struct Readers(Arc<Pool>);

struct Pool {
    driver: Arc<dyn Driver>,
    /// The one used last is used next, since its cache is the warmest.
    sessions: Mutex<Vec<Box<dyn Session>>>,
    queue: Mutex<Queue>,
    has_work: Condvar,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    threads: usize,
    is_closed: bool,
}

impl Readers {
    pub fn new(driver: Arc<dyn Driver>) -> Self {
        Self(Arc::new(Pool { driver, sessions: Mutex::default(), queue: Mutex::default(), has_work: Condvar::new() }))
    }

    /// Runs `work` against one snapshot, unless its caller has gone by the time that its turn comes.
    pub async fn read<T: Send + 'static>(&self, work: impl FnOnce(&Connection<'_>) -> T + Send + 'static) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.submit(Box::new(move |pool| {
            if !reply.is_closed() {
                let _ = reply.send(catch_unwind(AssertUnwindSafe(|| pool.read(work))));
            }
        }))?;
        let outcome = answer.await.map_err(|_| StoreError::Query("its readers have stopped".into()))?;
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn submit(&self, job: Job) -> Result<()> {
        let mut queue = self.0.queue.lock();
        if !self.0.has_work.notify_one() && queue.threads < MOST_THREADS {
            let pool = self.0.clone();
            match thread::Builder::new().name("cairn-read".into()).spawn(move || pool.serve()) {
                Ok(_) => queue.threads += 1,
                Err(error) if queue.threads == 0 => {
                    return Err(StoreError::Query(format!("its reader cannot start: {error}")));
                }
                Err(_) => {}
            }
        }
        queue.jobs.push_back(job);
        Ok(())
    }
}

impl Pool {
    fn serve(&self) {
        let mut queue = self.queue.lock();
        while !queue.is_closed {
            match queue.jobs.pop_front() {
                Some(job) => MutexGuard::unlocked(&mut queue, || job(self)),
                None => self.has_work.wait(&mut queue),
            }
        }
    }

    /// A session that has failed is not used again.
    fn read<T>(&self, work: impl FnOnce(&Connection<'_>) -> T) -> Result<T> {
        let idle = self.sessions.lock().pop();
        let session = idle.map_or_else(|| self.driver.connect(), Ok)?;
        let outcome = transaction(&*session, Purpose::Read, || Ok(work(&Connection(&*session))))?;
        self.sessions.lock().push(session);
        Ok(outcome)
    }
}

impl Drop for Readers {
    /// The sessions are closed on return, so that the records can be opened alone at once.
    fn drop(&mut self) {
        self.0.queue.lock().is_closed = true;
        self.0.has_work.notify_all();
        self.0.sessions.lock().clear();
    }
}
