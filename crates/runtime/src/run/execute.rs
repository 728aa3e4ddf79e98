//! One pass of a run: claim it, walk it while its progress is saved, and store how it came to rest.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use cairn_engine::{Ending, Event, EventSink, Outcome, Spent};
use cairn_store::items::Item;
use cairn_store::{RunId, runs};
use cairn_workspace::{Workspace, fault_point};
use futures_util::FutureExt;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::record::no_such_run;
use super::recorder::{Recorder, Stop};
use super::status::Change;
use super::{Record, Status};
use crate::hold::Hold;
use crate::runtime::blocking;
use crate::workflows::Loaded;
use crate::{Result, Runtime, RuntimeError};

/// A run whose process dies under it this often in a row, with no step passed, is probably the cause.
const MOST_CRASHES: u32 = 5;
/// How long an event waits to be stored, and so to be streamed.
const EVENT_DELAY: Duration = Duration::from_millis(100);
/// How much work a power cut can cost.
const SYNC_DELAY: Duration = Duration::from_secs(1);

impl Runtime {
    /// `stop` puts the run back in the queue.
    pub(crate) async fn execute(
        &self,
        item: &Arc<Item>,
        id: &RunId,
        loaded: Option<Loaded>,
        stop: CancellationToken,
    ) -> Result<()> {
        let hold = match self.hold(item).await {
            Err(error @ (RuntimeError::Host { .. } | RuntimeError::File(_))) if self.has_its_volume() => {
                return self.give_up(id, error).await;
            }
            hold => hold?,
        };
        let fenced = hold.runtime.clone();
        fenced.execute_in(hold, item, id, loaded, stop).await
    }

    async fn execute_in(
        &self,
        hold: Hold,
        item: &Arc<Item>,
        id: &RunId,
        loaded: Option<Loaded>,
        stop: CancellationToken,
    ) -> Result<()> {
        let Some(record) = self.claim(id).await? else { return Ok(()) };
        if record.run.status != Status::Running {
            self.undo_killed_steps(&hold, &record.run).await;
            drop(hold);
            self.publish(&record);
            return Ok(());
        }
        self.publish(&record);
        let recorder = Arc::new(Recorder::new(self, &record, stop));
        let executing = self.0.queue.register(&recorder);
        let (walked, run) = (CancellationToken::new(), record.run.clone());
        let keeper = tokio::spawn(self.clone().keep(recorder.clone(), hold.workspace.clone(), walked.clone()));
        let walk = tokio::select! {
            // First, so that a process which wakes from a freeze takes no further step.
            biased;
            lost = hold.lost() => {
                recorder.stopped.cancel();
                walked.cancel();
                return Err(lost);
            }
            walk = AssertUnwindSafe(self.walk(item, record, &hold.workspace, loaded, &recorder)).catch_unwind() => walk,
        };
        walked.cancel();
        if let Ok(Err(_)) = &walk {
            // The engine, which would have seen to this, was never reached.
            self.undo_killed_steps(&hold, &run).await;
        }
        let (outcome, spent) = match (walk, keeper.await) {
            (Ok(Ok((outcome, spent))), Ok(())) => (outcome, Some(spent)),
            (Ok(Err(error)), _) => (Outcome::Failed(error.to_string()), None),
            _ => (Outcome::Failed("Cairn itself failed; please report this with its log".into()), None),
        };
        let workspace = hold.workspace.clone();
        let flushed = blocking(move || Ok(workspace.sync().map(|()| workspace.save_stat_cache())?)).await;
        let outcome = flushed.map_or_else(|error| Outcome::Failed(error.to_string()), |()| outcome);
        fault_point("before-rest");
        let record = self.settle(&recorder, outcome, spent).await?;
        // Whoever hears of the pause or the end must find the workspace free.
        drop((executing, hold));
        self.publish(&record);
        Ok(())
    }

    /// Marks the run as running, or ends it if it must not be. Gives nothing if it no longer waits for a pass.
    async fn claim(&self, id: &RunId) -> Result<Option<Record>> {
        let id = id.clone();
        let claimed = self.database().write(move |transaction| {
            let mut record: Record = runs::find_for_update(transaction, &id)?.ok_or_else(|| no_such_run(&id))?;
            if !record.run.status.is_executing() {
                return Ok(None);
            }
            record.crashes = if record.run.status == Status::Running { record.crashes + 1 } else { 0 };
            if record.stop_requested {
                record.end(transaction, Ending::Cancelled, None)?;
            } else if record.crashes >= MOST_CRASHES {
                let cause = format!(
                    "Cairn died {MOST_CRASHES} times in a row during this run, perhaps for lack of memory; \
                     run it again to continue"
                );
                record.end(transaction, Ending::Error, Some(cause))?;
            } else {
                record.change(Change::Claim)?;
            }
            runs::update(transaction, &record)?;
            Ok(Some(record))
        });
        claimed.await
    }

    /// Ends a run whose workspace cannot be opened.
    async fn give_up(&self, id: &RunId, cause: RuntimeError) -> Result<()> {
        let id = id.clone();
        let ended = self.database().write_durably(move |transaction| {
            Record::update(transaction, &id, |record| record.end(transaction, Ending::Error, Some(cause.to_string())))
        });
        ended.await.map(|record| self.publish(&record))
    }

    async fn walk(
        &self,
        item: &Arc<Item>,
        record: Record,
        workspace: &Arc<Workspace>,
        loaded: Option<Loaded>,
        recorder: &Arc<Recorder>,
    ) -> Result<(Outcome, Spent)> {
        let loaded = match loaded {
            Some(loaded) => loaded,
            None => self.reload(item, &record, workspace).await?,
        };
        if record.run.progress.phases.is_empty() {
            for warning in &loaded.warnings {
                recorder.emit(Event::Notice { message: format!("{}: {warning}", loaded.origin) });
            }
        }
        let mut pass = self.prepare(item, &record, workspace, &loaded).await?;
        (pass.events, pass.stop) = (recorder.clone(), recorder.stopped.clone());
        let _credential = loaded.trusted.then(|| self.lend_credential(&mut pass, item, &loaded.profile));
        let report = pass.execute(&*loaded.workflow).await;
        Ok((report.outcome, report.spent))
    }

    /// Stores events and flushes the workspace until the walk is over. A run that cannot be kept is stopped.
    async fn keep(self, recorder: Arc<Recorder>, workspace: Arc<Workspace>, walked: CancellationToken) {
        let events = async {
            while walked.run_until_cancelled(timeout(EVENT_DELAY, recorder.has_many_events.notified())).await.is_some()
            {
                let unsaved = recorder.take(false);
                if !unsaved.is_empty() {
                    self.database().write(move |transaction| unsaved.store(transaction)).await?;
                    self.0.changes.announce(&recorder.run);
                }
            }
            Ok(())
        };
        let progress = async {
            while walked.run_until_cancelled(timeout(SYNC_DELAY, recorder.has_many_steps.notified())).await.is_some() {
                let (id, tally) = (recorder.run.clone(), recorder.tally());
                let saved = self.database().write(move |transaction| {
                    Record::update(transaction, &id, |record| {
                        tally.store_in(record);
                        Ok(())
                    })
                });
                if saved.await?.stop_requested {
                    recorder.stop(Stop::Cancelled);
                }
                sync(&workspace).await?;
            }
            Ok::<_, RuntimeError>(())
        };
        if let Err(error) = tokio::try_join!(events, progress) {
            recorder.stop(Stop::Failed(error.to_string()));
        }
    }

    async fn settle(&self, recorder: &Recorder, outcome: Outcome, spent: Option<Spent>) -> Result<Record> {
        let (id, unsaved, tally, cause) =
            (recorder.run.clone(), recorder.take(true), recorder.tally(), recorder.cause());
        let settled = self.database().write_durably(move |transaction| {
            unsaved.store(transaction)?;
            Record::update(transaction, &id, |record| {
                tally.store_in(record);
                record.spent = spent.unwrap_or(record.spent);
                match (outcome, cause.or(record.stop_requested.then_some(Stop::Cancelled))) {
                    (Outcome::Done(result), _) => {
                        record.end(transaction, Ending::Done, None).map(|()| record.run.result = result)
                    }
                    (_, Some(Stop::Cancelled)) => record.end(transaction, Ending::Cancelled, None),
                    (Outcome::Failed(error), _) | (_, Some(Stop::Failed(error))) => {
                        record.end(transaction, Ending::Error, Some(error))
                    }
                    (Outcome::Paused(pending), None) => record.pause(transaction, *pending),
                    (Outcome::Stopped, None) => record.change(Change::Requeue),
                }
            })
        });
        settled.await
    }
}

/// Makes a workspace's changes survive a power cut.
pub(crate) async fn sync(workspace: &Arc<Workspace>) -> Result<()> {
    let workspace = workspace.clone();
    blocking(move || Ok(workspace.sync()?)).await
}
