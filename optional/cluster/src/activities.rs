//! Temporal's activities, each one call to the runtime.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cairn_runtime::{PassId, Runtime};
use jiff::Timestamp;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

pub(crate) const HEARTBEAT: Duration = Duration::from_millis(500);

pub struct Activities {
    pub runtime: Runtime,
    /// Where the runtime's work is done, which is not where the heartbeats are sent from.
    pub threads: Handle,
}

#[activities]
impl Activities {
    #[activity(name = "make-pass")]
    pub async fn make_pass(self: Arc<Self>, context: ActivityContext, pass: PassId) -> Result<(), ActivityError> {
        let (runtime, abandon) = (self.runtime.clone(), CancellationToken::new());
        let (run, abandoned) = (pass.run.clone(), abandon.clone());
        let mut making = self.threads.spawn(async move { runtime.make_pass(pass, abandoned).await });
        let made = loop {
            tokio::select! {
                made = &mut making => break made?,
                () = tokio::time::sleep(HEARTBEAT) => context.record_heartbeat(()).await?,
                // It was cancelled, or given to another worker. If the former, the workflow ends the run.
                () = context.cancelled(), if !abandon.is_cancelled() => abandon.cancel(),
            }
        };
        made.map_err(|error| {
            tracing::warn!(%run, attempt = context.info().attempt, %error, "a pass is left to the next attempt");
            unfinished()
        })
    }

    #[activity(name = "cancel-pass")]
    pub async fn cancel_pass(self: Arc<Self>, _context: ActivityContext, pass: PassId) -> Result<(), ActivityError> {
        let runtime = self.runtime.clone();
        self.chore(async move { runtime.cancel_pass(pass).await }).await
    }

    #[activity(name = "keep-schedules")]
    pub async fn keep_schedules(
        self: Arc<Self>,
        _context: ActivityContext,
        tick: Option<SystemTime>,
    ) -> Result<(), ActivityError> {
        // By a clock that is a moment behind Temporal's, what is due at this tick would wait for the next.
        let now = Timestamp::try_from(tick.unwrap_or(SystemTime::UNIX_EPOCH).max(SystemTime::now()))?;
        let runtime = self.runtime.clone();
        self.chore(async move { runtime.keep_schedules(now).await.map(drop) }).await
    }
}

impl Activities {
    async fn chore(
        &self,
        work: impl Future<Output = cairn_runtime::Result<()>> + Send + 'static,
    ) -> Result<(), ActivityError> {
        self.threads.spawn(work).await?.map_err(|error| {
            tracing::warn!(%error, "a chore is left to the next attempt");
            unfinished()
        })
    }
}

/// The cause stays in the worker's log, since it may name a user's files.
fn unfinished() -> ActivityError {
    std::io::Error::other("not finished; the worker's log says why").into()
}
