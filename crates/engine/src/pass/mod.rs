//! One walk of a workflow from the top.

mod shared;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use cairn_language::Phase;
use cairn_workspace::{Workspace, WorkspacePath, decode_text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub(crate) use self::shared::{Halt, Shared};
use crate::preview::Preview;
use crate::{
    Boundary, Event, EventSink, Interrupt, PendingDecision, PlannedStep, Reviews, Scope, Services, StepError, Usage,
};

/// A workflow's control flow. A compiled [`Plan`](cairn_language::Plan) is one.
#[async_trait]
pub trait Workflow: Send + Sync {
    /// The phases that it declares.
    fn phases(&self) -> Vec<Phase>;

    /// Tells one job from the next, such as this week's report from last week's. Files that a step made on another
    /// occasion are left alone when it executes again. By default each run is an occasion of its own.
    fn occasion(&self, run: &RunFacts, _inputs: &Value) -> Value {
        json!(run.id)
    }

    /// Whether a rejection ends it without a further walk. Code gets to see the decision.
    fn ends_on_rejection(&self) -> bool {
        false
    }

    /// Whether it may come to a gate. If not, no evidence is gathered for one.
    fn has_gates(&self) -> bool {
        true
    }

    /// Walks it, and gives the run's result. The future is dropped when the pass halts.
    async fn walk(&self, scope: Scope) -> Result<Value, Interrupt>;
}

/// What is fixed for a run, whichever pass asks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunFacts {
    /// Its id.
    pub id: Arc<str>,
    /// The day on which it started, where its user lives.
    pub date: jiff::civil::Date,
    /// What started it: the object that `{trigger.*}` addresses.
    pub trigger: Value,
}

impl RunFacts {
    /// The object that `{run.*}` addresses.
    pub fn fields(&self) -> Value {
        let week = self.date.iso_week_date();
        json!({"id": self.id, "date": self.date, "week": format!("{}-W{:02}", week.year(), week.week())})
    }
}

/// The bounds on a run.
#[derive(Debug, Clone)]
pub struct Limits {
    /// The slots for model turns and commands, shared by all runs and granted in order of asking.
    pub slots: Arc<Semaphore>,
    /// How many slots there are. No map has more elements under way, so none can crowd out other runs.
    pub concurrency: usize,
    /// The time for a step that names none.
    pub step_timeout: Duration,
    /// The time for the run.
    pub run_timeout: Duration,
    /// How many steps may execute.
    pub max_steps: u64,
    /// How many tokens may be used.
    pub max_tokens: Option<u64>,
}

impl Limits {
    /// The default bounds, with slots of their own.
    pub fn with_concurrency(concurrency: usize) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(concurrency)),
            concurrency,
            step_timeout: Duration::from_mins(15),
            run_timeout: Duration::from_hours(24),
            max_steps: 1_000_000,
            max_tokens: None,
        }
    }
}

/// How much of its budgets a run has used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spent {
    /// Steps that began to execute.
    pub steps: u64,
    /// Tokens.
    pub usage: Usage,
    /// Working time, without waits.
    pub time: Duration,
}

/// All that a pass needs. The caller must hold the workspace, so that no other pass runs in it, and
/// [`sync`](Workspace::sync) it every second and before it reports the outcome, and then
/// [save its hashes](Workspace::save_stat_cache).
#[derive(Clone)]
pub struct Pass {
    /// Where it works.
    pub workspace: Arc<Workspace>,
    /// The name of the workflow's journal: its id, or `_default`.
    pub journal: String,
    /// The run that it belongs to.
    pub run: RunFacts,
    /// The file that holds the inputs. It need not exist. Steps cannot change it, and globs leave it out.
    pub input_file: WorkspacePath,
    /// What else steps must keep away from.
    pub boundary: Boundary,
    /// The profile's folder, whose node scripts and skills steps may depend on.
    pub profile: Option<Arc<Workspace>>,
    /// The decisions made so far on this workflow in this workspace.
    pub reviews: Reviews,
    /// Models, sandbox and capabilities.
    pub services: Services,
    /// The bounds.
    pub limits: Limits,
    /// What earlier passes of the run used.
    pub spent: Spent,
    /// Where events go.
    pub events: Arc<dyn EventSink>,
    /// Stops the pass at once. Steps under way have their writes undone.
    pub stop: CancellationToken,
}

/// How a pass ended.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// The workflow reached its end, with this result.
    Done(Value),
    /// A gate asks.
    Paused(Box<PendingDecision>),
    /// The run fails, with this cause.
    Failed(String),
    /// It was told to stop.
    Stopped,
}

/// What a pass leaves for the run's record.
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// What the run has used, this pass included.
    pub spent: Spent,
}

impl Pass {
    /// Walks the workflow until it ends, pauses or is stopped.
    pub async fn execute(mut self, workflow: &dyn Workflow) -> Report {
        if workflow.ends_on_rejection()
            && let Some(gate) = self.reviews.rejected_in(&self.run.id)
        {
            return Report { outcome: Outcome::Done(json!({"status": "rejected", "gate": gate})), spent: self.spent };
        }
        loop {
            self.events.emit(Event::PassStarted { phases: workflow.phases() });
            let outcome = match self.begin(workflow).await {
                Ok(shared) => {
                    let outcome = self.walk(&shared, workflow).await;
                    self.spent = Spent { time: shared.stopwatch.elapsed(), ..*shared.spent.lock() };
                    let closed = shared.close();
                    shared.journal.keep_names(&*self.services.capabilities).await;
                    match (closed, outcome) {
                        (Err(error), Some(Outcome::Done(_) | Outcome::Paused(_))) => {
                            Some(Outcome::Failed(error.to_string()))
                        }
                        (_, outcome) => outcome,
                    }
                }
                Err(error) => Some(Outcome::Failed(error.to_string())),
            };
            if let Some(outcome) = outcome {
                return Report { outcome, spent: self.spent };
            }
        }
    }

    /// The same walk with execution turned off: what would run and why, with nothing changed. Each of `invalidated`
    /// (`step` or `step/key`) is taken as deleted from the journal.
    pub async fn preview(
        mut self,
        workflow: &dyn Workflow,
        invalidated: &[String],
    ) -> Result<Vec<PlannedStep>, String> {
        self.events = Arc::new(|_| {});
        let shared =
            Shared::open(&self, workflow, Some(Preview::new(invalidated))).map_err(|error| error.to_string())?;
        match self.walk(&shared, workflow).await {
            Some(Outcome::Failed(error)) => Err(error),
            _ => Ok(shared.preview.as_ref().map(Preview::take).unwrap_or_default()),
        }
    }

    async fn begin(&self, workflow: &dyn Workflow) -> Result<Arc<Shared>, StepError> {
        let shared = Shared::open(self, workflow, None)?;
        shared.journal.recover_names(&*self.services.capabilities).await?;
        Ok(shared)
    }

    /// Gives nothing if the walk must start again.
    async fn walk(&self, shared: &Arc<Shared>, workflow: &dyn Workflow) -> Option<Outcome> {
        let limit = self.limits.run_timeout;
        let walked = tokio::select! {
            biased;
            () = self.stop.cancelled() => return Some(Outcome::Stopped),
            () = shared.halted.cancelled() => Err(Interrupt::Halted),
            () = shared.stopwatch.reaches(limit) => Err(shared.halt(Halt::Fatal(format!(
                "the run took longer than its timeout of {}; raise CAIRN_RUN_TIMEOUT, or run again to continue",
                humantime::format_duration(limit)
            )))),
            walked = workflow.walk(Scope::top(shared.clone())) => walked,
        };
        match (shared.take_halt(), walked) {
            (Some(Halt::Restart), _) => None,
            (Some(Halt::Paused(pending)), _) => Some(Outcome::Paused(pending)),
            (Some(Halt::Fatal(error)), _) => Some(Outcome::Failed(error)),
            (None, Ok(result)) => Some(Outcome::Done(result)),
            (None, Err(Interrupt::Unknown)) => Some(Outcome::Stopped),
            (None, Err(interrupt)) => Some(Outcome::Failed(interrupt.to_string())),
        }
    }

    fn read_inputs(&self) -> Result<Value, StepError> {
        match self.workspace.read(&self.input_file) {
            Err(error) if error.is_missing() => Ok(json!({})),
            bytes => parse_json_file(&self.input_file, &bytes?),
        }
    }
}

/// Parses a JSON file that a person may have saved.
pub(crate) fn parse_json_file(path: &WorkspacePath, bytes: &[u8]) -> Result<Value, StepError> {
    let text = decode_text(bytes).map_err(|error| StepError::Failed(format!("`{path}` cannot be read: {error}")))?;
    serde_json::from_str(&text)
        .map_err(|error| StepError::Failed(format!("`{path}` is not valid JSON: {error}; correct it and run again")))
}
