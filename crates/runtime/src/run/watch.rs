//! Looking at runs. A stream reads stored events only, so it survives restarts, and its pace is nothing to the run.

use std::collections::HashMap;
use std::time::Duration;

use cairn_store::{Actor, Page, RunId, events, items, runs};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};

use super::record::no_such_run;
use super::{Record, Run, Status};
use crate::items::no_such_item;
use crate::{ItemHandle, Result, Runtime, RuntimeError};

/// How often to look at a run that another process may be changing.
const POLL: Duration = Duration::from_millis(500);
/// One event wakes every stream of its run. Taking turns, few of them hold a copy of it at once, and other requests
/// do not wait behind them all.
static STREAMS_READING: Semaphore = Semaphore::const_new(8);

/// Wakes those who wait on a run. It holds nothing for a run that nobody waits on.
#[derive(Default)]
pub(crate) struct Changes(Mutex<HashMap<RunId, watch::Sender<()>>>);

impl Changes {
    pub(crate) fn announce(&self, run: &RunId) {
        if let Some(sender) = self.0.lock().get(run) {
            sender.send_modify(|_| {});
        }
    }
}

struct Listener {
    runtime: Runtime,
    run: RunId,
    changes: watch::Receiver<()>,
}

impl Listener {
    fn new(runtime: &Runtime, run: &RunId) -> Self {
        let changes = runtime.0.changes.0.lock().entry(run.clone()).or_default().subscribe();
        Self { runtime: runtime.clone(), run: run.clone(), changes }
    }

    /// Waits until the run may have changed. False if the process is shutting down.
    async fn next(&mut self) -> Result<bool> {
        if let Some(cause) = self.runtime.0.unrecorded.cause(&self.run) {
            return Err(RuntimeError::Unrecorded(cause));
        }
        let changed = tokio::time::timeout(POLL, self.changes.changed());
        Ok(self.runtime.0.draining.run_until_cancelled(changed).await.is_some())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut senders = self.runtime.0.changes.0.lock();
        // Let go under the lock, or two that leave together would each count the other.
        self.changes = watch::channel(()).1;
        if senders.get(&self.run).is_some_and(watch::Sender::is_closed) {
            senders.remove(&self.run);
        }
    }
}

/// One event, as it is stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredEvent {
    /// Its number in the run, from 1.
    pub id: u64,
    /// An [`Event`](cairn_engine::Event) as one line of JSON.
    pub json: String,
}

/// A run's events, past and then live.
pub struct EventStream {
    item: ItemHandle,
    listener: Listener,
    after: u64,
    /// Whether the last read found nothing beyond `after` in a run that goes on.
    is_up_to_date: bool,
}

impl EventStream {
    /// The next events; none once the run has ended and all are given, or the process is shutting down.
    /// Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Option<Vec<StoredEvent>>> {
        loop {
            if self.is_up_to_date && !self.listener.next().await? {
                return Ok(None);
            }
            self.is_up_to_date = false;
            let (ItemHandle { actor, item, .. }, run, after) =
                (self.item.clone(), self.listener.run.clone(), self.after);
            let read = self.item.runtime.database().read(move |connection| {
                // A stream can outlast its user's membership.
                items::find_for(connection, &actor, &item.id)?.ok_or_else(|| no_such_item(&item.id))?;
                let batch = events::next(connection, &run, after)?.unwrap_or_default();
                let events = batch.after(after).map(|(id, json)| StoredEvent { id, json: json.to_owned() });
                let is_last = events::last_id(connection, &run)? <= batch.last_id.max(after);
                Ok::<_, RuntimeError>((events.collect::<Vec<_>>(), is_last, runs::status(connection, &run)?))
            });
            let turn = STREAMS_READING.acquire().await;
            let (events, is_last, status) = read.await?;
            drop(turn);
            let has_ended = status.as_deref().and_then(parse).is_none_or(Status::has_ended);
            self.is_up_to_date = is_last && !has_ended;
            if let Some(last) = events.last() {
                self.after = last.id;
                return Ok(Some(events));
            }
            if has_ended {
                return Ok(None);
            }
        }
    }
}

fn parse(status: &str) -> Option<Status> {
    serde_json::from_value(status.into()).ok()
}

impl Runtime {
    /// The runs of every item that `actor` may use, in one status or in any, newest first.
    pub async fn runs(&self, actor: &Actor, status: Option<Status>, page: Page) -> Result<Vec<Run>> {
        let (actor, status) = (actor.clone(), status.map(Status::as_str));
        let records = self.database().read(move |connection| runs::open_to(connection, &actor, status, &page)).await?;
        Ok(records.into_iter().map(|record| self.current(record)).collect())
    }

    /// The run, with the progress that a pass here has made since it was stored.
    fn current(&self, mut record: Record) -> Run {
        if let Some(recorder) = self.0.queue.recorder(&record.run.id).filter(|_| record.run.status == Status::Running) {
            recorder.tally().store_in(&mut record);
        }
        self.0.unrecorded.show_in(&mut record.run);
        record.run
    }
}

impl ItemHandle {
    pub(crate) async fn record(&self, id: &RunId) -> Result<Record> {
        let (item, id) = (self.item.id.clone(), id.clone());
        self.runtime.database().read(move |connection| Record::find(connection, &item, &id)).await
    }

    /// One of its runs.
    pub async fn run(&self, id: &RunId) -> Result<Run> {
        Ok(self.runtime.current(self.record(id).await?))
    }

    /// Its runs, newest first.
    pub async fn runs(&self, page: Page) -> Result<Vec<Run>> {
        let item = self.item.id.clone();
        let records = self.runtime.database().read(move |connection| runs::of_item(connection, &item, &page)).await?;
        Ok(records.into_iter().map(|record| self.runtime.current(record)).collect())
    }

    /// Its run that has yet to end.
    pub async fn active_run(&self) -> Result<Option<Run>> {
        Ok(self.runtime.active_record(&self.item).await?.map(|record| self.runtime.current(record)))
    }

    /// Whether some process is executing a run here. If none is, a run that says `running` was killed.
    pub async fn is_busy(&self) -> Result<bool> {
        match self.runtime.hold_if_present(&self.item).await {
            Err(RuntimeError::RunActive { .. }) => Ok(true),
            hold => hold.map(|_| false),
        }
    }

    /// The run, once it has ended or paused; or as it is, when `patience` runs out or the process shuts down.
    pub async fn wait(&self, id: &RunId, patience: Option<Duration>) -> Result<Run> {
        let mut listener = Listener::new(&self.runtime, id);
        let run = self.run(id).await?;
        if !run.status.is_executing() {
            return Ok(run);
        }
        let resting = async {
            while listener.next().await? {
                let wanted = id.clone();
                let status = self.runtime.database().read(move |connection| runs::status(connection, &wanted)).await?;
                if !status.as_deref().and_then(parse).ok_or_else(|| no_such_run(id))?.is_executing() {
                    break;
                }
            }
            Ok::<_, RuntimeError>(())
        };
        match tokio::time::timeout(patience.unwrap_or(Duration::MAX), resting).await.unwrap_or(Ok(())) {
            // A wait can outlast its user's membership.
            Ok(()) | Err(RuntimeError::Unrecorded(_)) => {
                self.runtime.item(&self.actor, &self.item.id).await?.run(id).await
            }
            Err(error) => Err(error),
        }
    }

    /// The events of a run that come after the one numbered `after`; 0 gives them all.
    pub async fn events(&self, id: &RunId, after: u64) -> Result<EventStream> {
        self.record(id).await?;
        Ok(EventStream { item: self.clone(), listener: Listener::new(&self.runtime, id), after, is_up_to_date: false })
    }
}
