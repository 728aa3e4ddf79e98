//! Taking passes from Temporal.

use cairn_runtime::{Result, Runtime, RuntimeError};
use temporalio_sdk::runtime::PollerBehavior;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Worker, WorkerOptions};
use tokio::runtime::{Builder, Handle};
use tokio_util::sync::CancellationToken;

use crate::activities::{Activities, HEARTBEAT};
use crate::temporal::Temporal;
use crate::workflows::{Pass, Tick};

/// For workflow tasks and for chores, which are all brief.
const BRIEF_TASKS: usize = 64;

/// Executes the cluster's runs, `max_runs` at a time, until `stop` completes. Those under way then go to other workers,
/// and the runtime is shut down.
pub async fn work(runtime: Runtime, stop: impl Future<Output = ()>) -> Result<()> {
    runtime.knowledge().resume_vectors();
    let (activities, stopping) =
        (Activities { runtime: runtime.clone(), threads: Handle::current() }, CancellationToken::new());
    let (stopped, stopping) = (stopping.clone(), stopping.drop_guard());
    // On a thread of its own, so that however busy the runs are, their heartbeats go out.
    let mut polling = tokio::task::spawn_blocking(move || {
        let thread = Builder::new_current_thread().enable_all().build().map_err(cannot_work)?;
        thread.block_on(poll(activities, stopped))
    });
    let failed = tokio::select! {
        polled = &mut polling => Some(polled),
        () = stop => None,
    };
    drop(stopping);
    runtime.shutdown().await;
    match failed {
        Some(polled) => polled,
        // If Temporal cannot be told now, it learns from the silence.
        None => tokio::time::timeout(crate::workflows::LONGEST_SILENCE, polling).await.unwrap_or(Ok(Ok(()))),
    }
    .map_err(cannot_work)?
}

fn cannot_work(cause: impl std::fmt::Display) -> RuntimeError {
    RuntimeError::Unavailable(format!("the worker cannot go on: {cause}"))
}

async fn poll(activities: Activities, stopped: CancellationToken) -> Result<()> {
    let settings = activities.runtime.settings();
    let temporal = Temporal::new(settings)?;
    let slots = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(settings.max_runs.get()))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(BRIEF_TASKS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(BRIEF_TASKS))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let options = WorkerOptions::new(&temporal.queue)
        .tuner(slots.build())
        // Temporal hands a task to each open poll of a frozen worker, and waits out the silence each time. So there is
        // one poll of each kind, and no workflow is tied to the worker that saw it last.
        .activity_task_poller_behavior(PollerBehavior::SimpleMaximum(1))
        .workflow_task_poller_behavior(PollerBehavior::SimpleMaximum(1))
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .register_activities(activities)
        .register_workflow::<Pass>()
        .and_then(|options| options.register_workflow::<Tick>())
        .map_err(cannot_work)?;
    let core = temporalio_sdk::Runtime::from_current_tokio(Default::default()).map_err(cannot_work)?;
    let mut worker = Worker::new(&core, temporal.client().await?.clone(), options.build()).map_err(cannot_work)?;
    let (shut_down, mut running) = (worker.shutdown_handle(), std::pin::pin!(worker.run()));
    let ran = match stopped.run_until_cancelled(&mut running).await {
        Some(ran) => ran,
        None => {
            shut_down();
            running.await
        }
    };
    ran.map_err(|error| temporal.fault(&error))
}
