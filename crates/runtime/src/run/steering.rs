//! A run that waits on a steering plan, and remembers how it stood before.

use cairn_engine::{Event, PendingDecision};
use cairn_store::Transaction;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::status::Change;
use super::{Record, Run, Status};
use crate::{Result, SteerPlan};

/// All that [`Record::change`] clears.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Rest {
    status: Status,
    ended: Option<Timestamp>,
    error: Option<String>,
    result: Value,
    pending_decision: Option<PendingDecision>,
}

impl Record {
    /// Makes a run that is at rest wait on `plan`, in place of its gate or of an earlier plan.
    pub fn await_steer(&mut self, transaction: &Transaction<'_>, plan: SteerPlan) -> Result<()> {
        self.drop_steer();
        let Run { status, ended, error, result, pending_decision, .. } = self.run.clone();
        self.change(Change::Steer)?;
        self.before_steer = Some(Rest { status, ended, error, result, pending_decision });
        let message = format!("`{}` asked for a change, and its plan awaits an answer: {}", plan.by, plan.instruction);
        self.run.pending_steer = Some(plan);
        self.log(transaction, &Event::Notice { message })
    }

    /// Forgets any plan, and puts the run back as it was.
    pub fn drop_steer(&mut self) {
        if let Some(Rest { status, ended, error, result, pending_decision }) = self.before_steer.take() {
            self.run = Run { status, ended, error, result, pending_decision, pending_steer: None, ..self.run.clone() };
        }
    }

    /// Tells the run's stream again how the run rests. Nobody is notified, since that is no news.
    pub fn log_rest(&self, transaction: &Transaction<'_>) -> Result<()> {
        self.run.resting_event().map_or(Ok(()), |event| self.log(transaction, &event))
    }
}
