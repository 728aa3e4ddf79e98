//! What is stored about a run.

use cairn_engine::{Ending, Event, PendingDecision, Progress, RunFacts, Spent};
use cairn_store::{Connection, ItemId, RunId, Transaction, UserId, events, items, runs};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::recorder::write_line;
use super::status::{Change, Status};
use super::steering::Rest;
use crate::models::ModelChoice;
use crate::workflows::Source;
use crate::{PassId, Result, RuntimeError, SteerPlan};

/// A run, as people and programs see it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Run {
    /// Later runs sort later.
    pub id: RunId,
    /// Its item.
    pub item_id: ItemId,
    /// Its workflow, and so its journal.
    pub workflow_id: String,
    /// The user with whose rights it acts.
    pub captured_user: UserId,
    /// What started it: `manual`, `schedule`, `files` or `entity`.
    pub trigger: String,
    /// When it was asked for.
    pub started: Timestamp,
    /// When it ended.
    pub ended: Option<Timestamp>,
    /// Where it stands.
    pub status: Status,
    /// Its phases, failures and usage.
    #[serde(flatten)]
    pub progress: Progress,
    /// What its priced models have cost.
    pub cost: Option<f64>,
    /// Why it failed.
    pub error: Option<String>,
    /// What its workflow gave.
    pub result: Value,
    /// The question that it waits on.
    pub pending_decision: Option<PendingDecision>,
    /// The steering plan that it waits on.
    pub pending_steer: Option<SteerPlan>,
    /// The answers given to it, in order.
    pub decisions: Vec<Decided>,
}

/// Who answered a gate, and how.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Decided {
    /// The gate's name.
    pub gate: String,
    /// The answer.
    #[serde(flatten)]
    pub decision: cairn_engine::Decision,
}

/// A run, with what another process needs in order to continue it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub run: Run,
    pub facts: RunFacts,
    pub source: Source,
    pub models: ModelChoice,
    /// Names the addresses that hear of it, wherever it is resumed.
    pub webhooks: Vec<String>,
    pub spent: Spent,
    /// How often it has gone on from rest.
    #[serde(default)]
    pub resumptions: u32,
    /// Passes in a row that were killed.
    pub crashes: u32,
    /// Whether a server continues it after a kill.
    pub unattended: bool,
    /// How a cancellation reaches the process that is executing it.
    pub stop_requested: bool,
    /// How it stood before it began to wait on a steering plan.
    pub before_steer: Option<Rest>,
    /// The id of the last steering plan that was approved.
    pub approved_steer: Option<String>,
}

impl runs::Record for Record {
    fn id(&self) -> &RunId {
        &self.run.id
    }

    fn item(&self) -> &ItemId {
        &self.run.item_id
    }

    fn status(&self) -> &'static str {
        self.run.status.as_str()
    }

    fn is_active(&self) -> bool {
        !self.run.status.has_ended()
    }
}

pub(super) fn no_such_run(id: &RunId) -> RuntimeError {
    RuntimeError::NotFound(format!("there is no run `{id}`"))
}

impl Record {
    /// A run of this item.
    pub fn find(connection: &Connection<'_>, item: &ItemId, id: &RunId) -> Result<Self> {
        runs::find::<Self>(connection, id)?.filter(|record| record.run.item_id == *item).ok_or_else(|| no_such_run(id))
    }

    /// Reads a run, lets `edit` change it, and stores it.
    pub fn update(
        transaction: &Transaction<'_>,
        id: &RunId,
        edit: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let mut record: Self = runs::find_for_update(transaction, id)?.ok_or_else(|| no_such_run(id))?;
        edit(&mut record)?;
        runs::update(transaction, &record)?;
        Ok(record)
    }

    /// The pass that it waits for or is in.
    pub fn due_pass(&self) -> Option<PassId> {
        self.run.status.is_executing().then(|| PassId { run: self.run.id.clone(), number: self.resumptions })
    }

    pub fn is_in_the_way(&self) -> RuntimeError {
        let Run { id, workflow_id, status, .. } = &self.run;
        RuntimeError::RunActive { run: id.clone(), workflow: workflow_id.clone(), status: *status }
    }

    /// Moves to the next status, and clears what belonged to the last.
    pub(super) fn change(&mut self, change: Change) -> Result<()> {
        let run = &mut self.run;
        let refused = || RuntimeError::Conflict(format!("run {} is {} now; look at it again", run.id, run.status));
        run.status = run.status.after(change).ok_or_else(refused)?;
        run.ended = run.status.has_ended().then(Timestamp::now);
        (run.error, run.result, run.pending_decision, run.pending_steer) = (None, Value::Null, None, None);
        self.before_steer = None;
        self.resumptions += u32::from(matches!(change, Change::Decide | Change::Reopen));
        self.stop_requested &= run.status.is_executing();
        Ok(())
    }

    /// Pauses at a gate. The event is stored with the pause, so nobody can hear of one that is not there.
    pub(super) fn pause(&mut self, transaction: &Transaction<'_>, pending: PendingDecision) -> Result<()> {
        self.change(Change::Pause)?;
        self.run.pending_decision = Some(pending);
        self.announce(transaction)
    }

    pub(super) fn end(&mut self, transaction: &Transaction<'_>, ending: Ending, error: Option<String>) -> Result<()> {
        self.change(Change::End(ending))?;
        self.run.error = error;
        self.announce(transaction)
    }

    fn announce(&mut self, transaction: &Transaction<'_>) -> Result<()> {
        let Some(event) = self.run.resting_event() else { return Ok(()) };
        self.run.progress.apply(&event);
        self.log(transaction, &event)?;
        crate::webhook::report(transaction, self)?;
        super::notify::about(transaction, self)
    }

    pub(super) fn log(&self, transaction: &Transaction<'_>, event: &Event) -> Result<()> {
        let mut line = Vec::new();
        write_line(&mut line, event);
        events::append(transaction, &self.run.id, &line)?;
        Ok(items::touch(transaction, &self.run.item_id)?)
    }
}

impl Run {
    /// The event that tells of its pause or its end.
    pub(super) fn resting_event(&self) -> Option<Event> {
        let status = match self.status {
            Status::Pending | Status::Running => return None,
            Status::AwaitingHuman => {
                let PendingDecision { gate, phase, title, .. } = self.pending_decision.as_ref()?;
                return Some(Event::AwaitingHuman { gate: gate.clone(), phase: phase.clone(), title: title.clone() });
            }
            Status::Done => Ending::Done,
            Status::Error => Ending::Error,
            Status::Cancelled => Ending::Cancelled,
        };
        Some(Event::RunEnded { status, error: self.error.clone() })
    }
}
