//! Temporal's workflows. They are replayed from their histories, so the order of their calls must stay as it is.

use std::time::Duration;

use cairn_runtime::PassId;
use cairn_store::LEASE_TERM;
use temporalio_common::{Priority, RetryPolicy};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityExecutionError, ActivityOptions, LocalActivityOptions, WorkflowCancellationToken, WorkflowContext,
    WorkflowResult, WorkflowTermination,
};

use crate::activities::Activities;

/// How long a worker may be silent before its task goes to another. Giving up on it sooner would gain nothing, since its
/// lease lasts this long.
pub(crate) const LONGEST_SILENCE: Duration = LEASE_TERM;
/// Temporal wants a limit. The run's own is the one that counts.
const NO_LIMIT: Duration = Duration::from_hours(24 * 365);
/// Priorities. A pass that has been begun does not go to the back of the queue when its worker is lost.
const FIRST: u32 = 1;
const IN_TURN: u32 = 3;
const LONGEST_CHORE: Duration = Duration::from_mins(5);

/// Without end, since the runtime itself gives up on a run that keeps killing its workers.
fn every_second() -> RetryPolicy {
    RetryPolicy::builder().initial_interval(Duration::from_secs(1)).backoff_coefficient(1.0).build()
}

/// One pass of a run. It ends when the run comes to rest, so a paused run has nothing in Temporal.
#[workflow]
#[derive(Default)]
pub struct Pass;

#[workflow_methods]
impl Pass {
    #[run(name = "cairn-pass")]
    pub async fn run(context: &mut WorkflowContext<Self>, pass: PassId) -> WorkflowResult<()> {
        let attempts = |policy: RetryPolicy, priority: u32| {
            let options = ActivityOptions::with_start_to_close_timeout(NO_LIMIT)
                .heartbeat_timeout(LONGEST_SILENCE)
                .retry_policy(policy)
                .priority(Priority::builder().priority_key(priority).build());
            context.execute_activity(Activities::make_pass, pass.clone(), options.build())
        };
        let made = match attempts(RetryPolicy::builder().maximum_attempts(1).build(), IN_TURN).await {
            Err(error) if !matches!(error, ActivityExecutionError::Cancelled(_)) => {
                attempts(every_second(), FIRST).await
            }
            made => made,
        };
        match made {
            Err(ActivityExecutionError::Cancelled(_)) => {
                // Local, so that it does not queue behind passes.
                let options = LocalActivityOptions::builder()
                    .start_to_close_timeout(LONGEST_CHORE)
                    .retry_policy(every_second())
                    .cancellation_token(WorkflowCancellationToken::new());
                context.execute_local_activity(Activities::cancel_pass, pass, options.build()).await?;
                Err(WorkflowTermination::cancelled())
            }
            made => Ok(made?),
        }
    }
}

/// One minute of the clock that schedules go by.
#[workflow]
#[derive(Default)]
pub struct Tick;

#[workflow_methods]
impl Tick {
    #[run(name = "cairn-tick")]
    pub async fn run(context: &mut WorkflowContext<Self>, _input: ()) -> WorkflowResult<()> {
        let options =
            LocalActivityOptions::builder().start_to_close_timeout(LONGEST_CHORE).retry_policy(every_second());
        Ok(context.execute_local_activity(Activities::keep_schedules, context.workflow_time(), options.build()).await?)
    }
}
