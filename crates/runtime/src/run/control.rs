//! What people do to a run: decide, redo and cancel.

use std::time::Duration;

use cairn_engine::{DecisionRequest, Ending, Journal, Reviews, Spent};
use cairn_store::{RunId, Transaction, reviews};
use cairn_workspace::fault_point;

use super::recorder::Stop;
use super::status::Change;
use super::{Decided, Record, Run};
use crate::hold::Hold;
use crate::runtime::blocking;
use crate::{ItemHandle, Result, RuntimeError};

/// How long to wait for a run to stop before answering with it as it is.
const STOP_PATIENCE: Duration = Duration::from_secs(10);

impl ItemHandle {
    /// Answers the gate that a run waits at, and queues it. Of simultaneous answers one wins.
    pub async fn decide(&self, id: &RunId, request: DecisionRequest) -> Result<Run> {
        let (this, id) = (self.clone(), id.clone());
        self.runtime.uninterrupted(async move { this.decide_once(id, request).await }).await
    }

    async fn decide_once(&self, id: RunId, request: DecisionRequest) -> Result<Run> {
        let asked = self.record(&id).await?.run;
        if asked.pending_steer.is_some() {
            return Err(RuntimeError::Conflict(format!(
                "run {id} waits on a steering plan; approve or reject that first"
            )));
        }
        let Some(pending) = asked.pending_decision else {
            return Err(RuntimeError::Conflict(format!(
                "run {id} is not waiting for a decision; it is {}",
                asked.status
            )));
        };
        let (hold, active) = self.hold().await?;
        // While this waited for the workspace, the run may have gone on to another question.
        let is_same = |run: &Run| {
            run.id == id && run.decisions == asked.decisions && run.pending_decision.as_ref() == Some(&pending)
        };
        if !active.is_some_and(|active| is_same(&active.run)) {
            return Err(RuntimeError::Conflict(format!("run {id} has just been answered; look at it again")));
        }
        let (item, workflow) = (self.item.id.clone(), asked.workflow_id.clone());
        let read = self.runtime.database().read(move |connection| reviews::load(connection, &item, &workflow));
        let mut reviewed: Reviews = read.await?;
        let (workspace, run, by) = (hold.workspace.clone(), id.clone(), self.actor.id.clone());
        let (reviewed, decided) = blocking(move || {
            let journal = Journal::open(workspace.clone(), &asked.workflow_id)?;
            let decision = reviewed.decide(&journal, run.as_str(), &pending, &request, by.as_str())?;
            workspace.sync()?;
            Ok((reviewed, Decided { gate: pending.gate, decision }))
        })
        .await?;
        fault_point("before-decision");
        let unattended = self.is_unattended();
        let stored = hold.database().write_durably(move |transaction| {
            Record::update(transaction, &id, |record| {
                record.change(Change::Decide)?;
                record.unattended = unattended;
                record.run.decisions.push(decided);
                Ok(reviews::save(transaction, &record.run.item_id, &record.run.workflow_id, &reviewed)?)
            })
        });
        let record = stored.await?;
        fault_point("after-decision");
        drop(hold);
        Ok(self.queued(record, None))
    }

    /// Deletes a step's entry, for one key or for all, and queues the same run again. A map stands for its steps.
    pub async fn redo(&self, id: &RunId, step: &str, key: Option<&str>) -> Result<Run> {
        let (this, id, step, key) = (self.clone(), id.clone(), step.to_owned(), key.map(str::to_owned));
        self.runtime.uninterrupted(async move { this.redo_once(id, step, key).await }).await
    }

    async fn redo_once(&self, id: RunId, step: String, key: Option<String>) -> Result<Run> {
        let record = self.record(&id).await?;
        let (hold, active) = self.hold_at_rest().await?;
        if let Some(other) = active.filter(|active| active.run.id != id) {
            return Err(other.is_in_the_way());
        }
        let workspace = hold.workspace.clone();
        let plan = self.runtime.reload(&self.item, &record, &workspace).await?.plan;
        let journal = Journal::open(workspace.clone(), &record.run.workflow_id)?;
        blocking(move || {
            let mut was_known = false;
            for meant in journal.steps_meant_by(&step, plan.as_deref()) {
                was_known |= journal.invalidate(&meant, key.as_deref())?;
            }
            if !was_known {
                let element = key.map(|key| format!(" for `{key}`")).unwrap_or_default();
                let hint = if plan.is_none() { "; to redo a map in code, name a step within it" } else { "" };
                return Err(RuntimeError::NotFound(format!("the journal has no step `{step}`{element}{hint}")));
            }
            Ok(workspace.sync()?)
        })
        .await?;
        let this = self.clone();
        let reopened = hold.database().write_durably(move |transaction| {
            Record::update(transaction, &id, |record| this.reopen(transaction, record))
        });
        let record = reopened.await?;
        drop(hold);
        Ok(self.queued(record, None))
    }

    /// Makes a run that is at rest pending again. The caller must hold the workspace, and then queue the run.
    pub(crate) fn reopen(&self, transaction: &Transaction<'_>, record: &mut Record) -> Result<()> {
        record.drop_steer();
        // Bringing back an ended run is like starting one: new budgets, and the rights of whoever asks.
        if record.run.status.has_ended() {
            (record.spent, record.run.cost, record.run.captured_user) = (Spent::default(), None, self.actor.id.clone());
        }
        record.change(Change::Reopen)?;
        record.unattended = self.is_unattended();
        let Run { id, item_id, workflow_id, .. } = &record.run;
        let mut reviewed: Reviews = reviews::load(transaction, item_id, workflow_id)?;
        reviewed.reopen(id.as_str());
        Ok(reviews::save(transaction, item_id, workflow_id, &reviewed)?)
    }

    /// Stops a run, in whatever state and process it is, and answers once it has. One that has ended stays as it is.
    pub async fn cancel(&self, id: &RunId) -> Result<Run> {
        let record = self.record(id).await?;
        let (pass, run) = (record.due_pass(), record.run);
        if run.status.has_ended() {
            return Ok(run);
        }
        // Kept while the run is ended, so that no pass can claim it meanwhile.
        let hold = match self.runtime.hold_if_present(&self.item).await {
            Err(RuntimeError::RunActive { .. }) => None,
            hold => Some(hold?),
        };
        if let Some(Some(hold)) = &hold
            && run.status.is_executing()
        {
            self.runtime.undo_killed_steps(hold, &run).await;
        }
        let (is_held_here, wanted) = (hold.is_some(), id.clone());
        let database = hold.iter().flatten().next().map_or(self.runtime.database(), Hold::database);
        let stored = database.write_durably(move |transaction| {
            Record::update(transaction, &wanted, |record| match record.run.status {
                status if status.has_ended() => Ok(()),
                super::Status::Running if !is_held_here => {
                    record.stop_requested = true;
                    Ok(())
                }
                _ => record.end(transaction, Ending::Cancelled, None),
            })
        });
        let record = stored.await?;
        drop(hold);
        if let Some((scheduler, pass)) = self.runtime.scheduler().cloned().zip(pass) {
            self.runtime.tell_scheduler(async move { scheduler.cancel(&pass).await });
        }
        if record.run.status.has_ended() {
            self.runtime.publish(&record);
            return Ok(record.run);
        }
        if let Some(recorder) = self.runtime.0.queue.recorder(id) {
            recorder.stop(Stop::Cancelled);
        }
        self.wait(id, Some(STOP_PATIENCE)).await
    }
}
