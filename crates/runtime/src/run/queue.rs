//! The cap on runs. Turns are given in the order asked; the records, not this queue, say what is still to be run.

use std::collections::HashMap;
use std::sync::Arc;

use cairn_engine::Event;
use cairn_store::RunId;
use cairn_store::items::Item;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::Record;
use super::recorder::Recorder;
use crate::workflows::Loaded;
use crate::{Runtime, RuntimeError};

pub(crate) struct Queue {
    turns: Arc<Semaphore>,
    /// How many tasks here wait for or execute each run. A run that is resumed as its last pass ends has two.
    tasks: Mutex<HashMap<RunId, usize>>,
    executing: Mutex<HashMap<RunId, Arc<Recorder>>>,
}

/// Counts a task for as long as it lives, however it ends.
struct Ticket(Runtime, RunId);

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut tasks = self.0.0.queue.tasks.lock();
        if let Some(others) = tasks.remove(&self.1).map(|count| count - 1).filter(|others| *others > 0) {
            tasks.insert(self.1.clone(), others);
        }
        self.0.0.changes.announce(&self.1);
    }
}

/// Makes a pass reachable by its run's id for as long as it lives.
pub(super) struct Executing<'a>(&'a Queue, Arc<Recorder>);

impl Drop for Executing<'_> {
    fn drop(&mut self) {
        let mut executing = self.0.executing.lock();
        // A pass that lost its lease can outlive the start of the next.
        if executing.get(&self.1.run).is_some_and(|recorder| Arc::ptr_eq(recorder, &self.1)) {
            executing.remove(&self.1.run);
        }
    }
}

impl Queue {
    pub fn new(max_runs: usize) -> Self {
        Self { turns: Arc::new(Semaphore::new(max_runs)), tasks: Mutex::default(), executing: Mutex::default() }
    }

    pub fn has(&self, run: &RunId) -> bool {
        self.tasks.lock().contains_key(run)
    }

    pub(super) fn register(&self, recorder: &Arc<Recorder>) -> Executing<'_> {
        self.executing.lock().insert(recorder.run.clone(), recorder.clone());
        Executing(self, recorder.clone())
    }

    pub(super) fn recorder(&self, run: &RunId) -> Option<Arc<Recorder>> {
        self.executing.lock().get(run).cloned()
    }
}

impl Runtime {
    /// Gives a stored run a pass when its turn comes. `loaded` saves compiling again if that is at once.
    pub(crate) fn enqueue(&self, item: Arc<Item>, run: RunId, loaded: Option<Loaded>) {
        *self.0.queue.tasks.lock().entry(run.clone()).or_default() += 1;
        let ticket = Ticket(self.clone(), run);
        let free = self.0.queue.turns.clone().try_acquire_owned().ok();
        let loaded = loaded.filter(|_| free.is_some());
        self.0.tasks.spawn(async move {
            let Ticket(runtime, run) = &ticket;
            let turn =
                async { if free.is_some() { free } else { runtime.0.queue.turns.clone().acquire_owned().await.ok() } };
            let Some(_turn) = runtime.0.draining.run_until_cancelled(turn).await else { return };
            // Boxed so that a run in the queue costs a few hundred bytes.
            match Box::pin(runtime.execute(&item, run, loaded, runtime.0.draining.child_token())).await {
                // It was cancelled or deleted while it waited, or another process got to it first.
                Ok(()) | Err(RuntimeError::RunActive { .. } | RuntimeError::NotFound(_)) => {}
                Err(error) => Box::pin(runtime.end_unrecorded(&item, run, error)).await,
            }
        });
    }

    pub(super) fn observe(&self, run: &RunId, event: &Event) {
        self.0.counters.count(event);
        if let Some(observer) = &self.0.options.observer {
            observer(run, event);
        }
    }

    /// Tells this process's listeners of a change that is now stored.
    pub(super) fn publish(&self, record: &Record) {
        let run = &record.run;
        tracing::info!(run = %run.id, item = %run.item_id, status = run.status.as_str(), "run changed");
        if let Some(event) = run.resting_event() {
            self.observe(&run.id, &event);
        }
        self.0.changes.announce(&run.id);
    }
}
