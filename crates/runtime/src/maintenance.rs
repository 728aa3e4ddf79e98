//! What a server does unasked: continuing interrupted runs, firing triggers, sending webhooks, and deleting old items.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use cairn_store::{Actor, items, runs, triggers};
use jiff::Timestamp;

use crate::run::Record;
use crate::{Dispatcher, ErrorKind, Result, Runtime, Status};

const RECOVERY_PERIOD: Duration = Duration::from_secs(15);
const WEBHOOK_PERIOD: Duration = Duration::from_secs(1);
const RETENTION_PERIOD: Duration = Duration::from_mins(10);
/// Keeping the last few must not take an item from a caller who is still preparing it or collecting its files.
const GRACE: Duration = Duration::from_hours(1);

impl Runtime {
    /// Does all of that, now and then from time to time until shutdown.
    pub fn maintain(&self) {
        self.knowledge().resume_vectors();
        self.repeat("recovery", RECOVERY_PERIOD, |runtime| async move { runtime.recover().await });
        self.repeat(
            "retention",
            RETENTION_PERIOD,
            |runtime| async move { runtime.apply_retention(Timestamp::now()).await },
        );
        self.0.tasks.spawn(self.0.draining.clone().run_until_cancelled_owned(Dispatcher::new(self).serve()));
        self.keep_delivering_webhooks();
    }

    pub(crate) fn keep_delivering_webhooks(&self) {
        if !self.settings().webhooks.is_empty() {
            self.repeat("webhook", WEBHOOK_PERIOD, |runtime| async move {
                runtime.deliver_webhooks(Timestamp::now()).await
            });
        }
    }

    fn repeat<F>(&self, chore: &'static str, period: Duration, work: fn(Self) -> F)
    where
        F: Future<Output = Result<usize>> + Send + 'static,
    {
        let runtime = self.clone();
        self.0.tasks.spawn(self.0.draining.clone().run_until_cancelled_owned(async move {
            loop {
                if let Err(error) = work(runtime.clone()).await {
                    tracing::error!(chore, %error, "maintenance failed");
                }
                tokio::time::sleep(period).await;
            }
        }));
    }

    /// Queues the runs that a server left queued or was killed in, and counts them. One that turns out to be in the
    /// hands of a live process is left to it.
    pub async fn recover(&self) -> Result<usize> {
        let statuses = [Status::Pending, Status::Running].map(Status::as_str);
        let mut records =
            self.database().read(move |connection| runs::in_status::<Record>(connection, &statuses)).await?;
        records.retain(|record| record.unattended && !self.0.queue.has(&record.run.id));
        if let Some(scheduler) = self.scheduler() {
            // Those that a lost worker left undone.
            self.knowledge().resume_vectors();
            scheduler.start_clock().await?;
            return self.resubmit(records.iter().filter_map(Record::due_pass).collect()).await;
        }
        let orphans = self.database().read(move |connection| {
            let mut orphans = Vec::new();
            for Record { run, .. } in records {
                orphans.extend(items::find(connection, &run.item_id)?.map(|item| (item, run.id)));
            }
            Ok::<_, crate::RuntimeError>(orphans)
        });
        let mut count = 0;
        for (item, run) in orphans.await? {
            if self.0.unrecorded.cause(&run).is_some() {
                self.try_storing_end(&item, &run).await;
            } else {
                self.enqueue(item.into(), run, None);
                count += 1;
            }
        }
        Ok(count)
    }

    /// Deletes the items that the settings no longer keep at `now`, and counts them. An item with an active run is kept,
    /// and so are one with an armed trigger and a user's own folder.
    pub async fn apply_retention(&self, now: Timestamp) -> Result<usize> {
        let (longest, most) = (self.settings().retain_for, self.settings().retain_last);
        if longest.is_none() && most.is_none() {
            return Ok(0);
        }
        let armed: HashSet<_> =
            self.database().read(triggers::armed).await?.into_iter().map(|armed| armed.item).collect();
        let (mut seen, mut deleted) = (HashMap::<String, usize>::new(), 0);
        for (id, app, updated) in self.database().read(items::hosted).await? {
            let rank = *seen.entry(app).and_modify(|count| *count += 1).or_insert(1);
            let idle = Duration::try_from(now.duration_since(updated)).unwrap_or_default();
            let is_surplus = most.is_some_and(|most| rank > most.get()) && idle > GRACE;
            if armed.contains(&id) || (!is_surplus && longest.is_none_or(|longest| idle <= longest)) {
                continue;
            }
            let deletion = async {
                let item = self.item(&Actor::first(), &id).await?;
                if item.item().updated == updated { item.delete().await.map(|()| 1) } else { Ok(0) }
            };
            deleted += match deletion.await {
                Err(error) if matches!(error.kind(), ErrorKind::Conflict | ErrorKind::NotFound) => 0,
                count => count?,
            };
        }
        Ok(deleted)
    }
}
