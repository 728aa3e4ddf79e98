//! Asking Temporal for things.

use std::error::Error;
use std::time::Duration;

use async_trait::async_trait;
use cairn_runtime::{PassId, Result, RuntimeError, Scheduler, Settings};
use temporalio_client::errors::{WorkflowInteractionError, WorkflowStartError};
use temporalio_client::schedules::{
    CreateScheduleOptions, ScheduleAction, ScheduleError, ScheduleOverlapPolicy, ScheduleSpec,
};
use temporalio_client::tonic::{Code, Status};
use temporalio_client::{
    Client, ClientOptions, ConnectionOptions, TlsOptions, UntypedWorkflow, Url, WorkflowCancelOptions,
    WorkflowStartOptions,
};
use tokio::sync::OnceCell;

use crate::workflows::{LONGEST_SILENCE, Pass, Tick};

/// The finest step of a schedule.
const TICK: Duration = Duration::from_mins(1);

/// One task queue on a Temporal server, which is connected to when it is first needed.
pub(crate) struct Temporal {
    address: Url,
    namespace: String,
    key: Option<String>,
    pub queue: String,
    client: OnceCell<Client>,
}

impl Temporal {
    pub fn new(settings: &Settings) -> Result<Self> {
        let address = settings.temporal.as_deref().and_then(|text| Url::parse(text).ok());
        let address = address.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            RuntimeError::Invalid("set CAIRN_TEMPORAL to Temporal's address, such as `http://temporal:7233`".into())
        })?;
        Ok(Self {
            address,
            namespace: settings.temporal_namespace.clone(),
            key: settings.temporal_key.clone(),
            queue: settings.temporal_queue.clone(),
            client: OnceCell::new(),
        })
    }

    pub async fn client(&self) -> Result<&Client> {
        let connect = || {
            let connection = ConnectionOptions::new(self.address.clone())
                .maybe_tls_options((self.address.scheme() == "https").then(TlsOptions::default))
                .maybe_api_key(self.key.clone());
            Client::connect(connection.build(), ClientOptions::new(&self.namespace).build())
        };
        self.client.get_or_try_init(connect).await.map_err(|error| self.fault(&error))
    }

    pub fn fault(&self, error: &(dyn Error + 'static)) -> RuntimeError {
        let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
        let cause = root.downcast_ref::<Status>().map_or_else(|| root.to_string(), |status| status.message().into());
        RuntimeError::Unavailable(format!(
            "cannot use Temporal at {}: {cause}. Check CAIRN_TEMPORAL, and that the server is up",
            self.address.origin().ascii_serialization()
        ))
    }
}

fn workflow_id(pass: &PassId) -> String {
    format!("{}-{}", pass.run, pass.number)
}

#[async_trait]
impl Scheduler for Temporal {
    async fn submit(&self, pass: &PassId) -> Result<()> {
        let options = WorkflowStartOptions::new(&self.queue, workflow_id(pass)).task_timeout(LONGEST_SILENCE).build();
        match self.client().await?.start_workflow(Pass::run, pass.clone(), options).await {
            Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
            Err(error) => Err(self.fault(&error)),
        }
    }

    async fn cancel(&self, pass: &PassId) -> Result<()> {
        let workflow = self.client().await?.get_workflow_handle::<UntypedWorkflow>(workflow_id(pass));
        match workflow.cancel(WorkflowCancelOptions::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(error) => Err(self.fault(&error)),
        }
    }

    /// Makes the installation's one Temporal schedule. Which triggers are due at a tick is for the runtime to say, so that
    /// a schedule means the same on many machines as on one.
    async fn start_clock(&self) -> Result<()> {
        let id = format!("{}-clock", self.queue);
        let options = CreateScheduleOptions::builder()
            .action(ScheduleAction::start_workflow(Tick::run, (), &self.queue, &id))
            .spec(ScheduleSpec::from_interval(TICK))
            .overlap_policy(ScheduleOverlapPolicy::BufferOne)
            .trigger_immediately(true);
        match self.client().await?.create_schedule(id, options.build()).await {
            Err(ScheduleError::Rpc(status)) if status.code() == Code::AlreadyExists => Ok(()),
            created => created.map(drop).map_err(|error| self.fault(&error)),
        }
    }
}
