//! Looking after many triggers. Its work grows with their number, and not with that of items.

use std::collections::HashMap;
use std::time::Duration;

use cairn_store::triggers::{self, Record};
use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use tokio::time::Instant;

use super::Firing;
use super::tracked::Tracked;
use crate::{Result, Runtime};

const PERIOD: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(10);
/// Where many files are watched, it rests this many times as long as it looks.
const REST: u32 = 10;
/// One item that is slow to answer must not hold up the others.
const AT_ONCE: usize = 16;

/// Fires triggers. Any number may work on one database, in one process or several.
pub struct Dispatcher {
    runtime: Runtime,
    /// By id. It spares reading each workflow at each poll, and can be lost at any time.
    tracked: HashMap<String, Tracked>,
    rest: Duration,
}

impl Dispatcher {
    /// One that has looked at nothing yet.
    pub fn new(runtime: &Runtime) -> Self {
        Self { runtime: runtime.clone(), tracked: HashMap::new(), rest: PERIOD }
    }

    /// Fires the armed triggers that are due at `now`, and says what they did.
    pub async fn poll(&mut self, now: Timestamp) -> Result<Vec<Firing>> {
        let has_other_clock = self.runtime.scheduler().is_some();
        self.poll_armed(now, |trigger| !(has_other_clock && is_schedule(trigger))).await
    }

    async fn poll_armed(&mut self, now: Timestamp, is_wanted: impl Fn(&Record) -> bool) -> Result<Vec<Firing>> {
        let mut armed = self.runtime.database().read(triggers::armed).await?;
        armed.retain(is_wanted);
        Ok(self.poll_these(armed, now).await)
    }

    pub(super) async fn poll_these(&mut self, records: Vec<Record>, now: Timestamp) -> Vec<Firing> {
        let (began, mut known) = (Instant::now(), std::mem::take(&mut self.tracked));
        let polls: Vec<_> = records
            .into_iter()
            .map(|record| poll(self.runtime.clone(), known.remove(&record.id), record, now))
            .collect();
        let (mut polls, mut firings) = (stream::iter(polls).buffer_unordered(AT_ONCE), Vec::new());
        while let Some(polled) = polls.next().await {
            if let Some((tracked, firing)) = polled {
                self.tracked.insert(tracked.record.id.clone(), tracked);
                firings.extend(firing);
            }
        }
        self.rest = (began.elapsed() * REST).clamp(PERIOD, LONGEST_REST);
        firings
    }

    /// Waits until it is time to poll again.
    pub(super) async fn rest(&self) {
        tokio::time::sleep(self.rest).await;
    }

    /// Polls by the real clock, for ever.
    pub(crate) async fn serve(mut self) {
        loop {
            if let Err(error) = self.poll(Timestamp::now()).await {
                tracing::error!(%error, "cannot read the triggers");
            }
            self.rest().await;
        }
    }
}

impl Runtime {
    /// Fires the schedules that are due at `now`. In a cluster the scheduler keeps the time, and dispatchers leave them.
    pub async fn keep_schedules(&self, now: Timestamp) -> Result<Vec<Firing>> {
        Dispatcher::new(self).poll_armed(now, is_schedule).await
    }
}

fn is_schedule(trigger: &Record) -> bool {
    trigger.kind == "schedule"
}

/// A fault in one trigger is logged, and leaves it to be tried again from what is stored.
async fn poll(
    runtime: Runtime,
    known: Option<Tracked>,
    record: Record,
    now: Timestamp,
) -> Option<(Tracked, Option<Firing>)> {
    let polling = async {
        let tracked = match known.filter(|known| known.record == record) {
            None => Tracked::read(&runtime, record.clone()).await?,
            known => known,
        };
        let Some(mut tracked) = tracked else { return Ok(None) };
        let firing = tracked.poll(now).await?;
        Ok(Some((tracked, firing)))
    };
    polling.await.unwrap_or_else(|error: crate::RuntimeError| {
        tracing::error!(item = %record.item, workflow = record.workflow, kind = record.kind, %error, "a trigger failed");
        None
    })
}
