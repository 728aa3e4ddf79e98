//! Moving a trigger on, together with the run that it starts.

use cairn_store::triggers::{self, Record};
use cairn_store::{RunId, Transaction, items, runs};
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Cause;
use super::standing::{Ready, Standing};
use super::state::{State, subject};
use crate::{ItemHandle, Result, RuntimeError};

/// One time that a trigger started a run, or would have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Firing {
    /// When.
    pub time: Timestamp,
    /// What it answered, in words: a tick, some files or a change.
    pub cause: String,
    /// The run that it started.
    pub run_id: Option<RunId>,
    /// Why it started none.
    pub skipped: Option<String>,
}

impl Firing {
    pub(super) fn new(time: Timestamp, cause: String) -> Self {
        Self { time, cause, run_id: None, skipped: None }
    }

    pub(super) fn skipped(self, reason: impl ToString) -> Self {
        Self { skipped: Some(reason.to_string()), ..self }
    }
}

/// All that is stored when a trigger moves on.
#[derive(Clone)]
pub(super) struct Advance {
    pub record: Record,
    pub state: State,
    /// The changes to entities that it is done with.
    pub answered: Vec<String>,
    pub firing: Option<Firing>,
}

/// What became of an attempt to start a run.
pub(super) enum Attempt {
    Started(Firing),
    /// The item is in use, as this says.
    Busy(RuntimeError),
    /// The trigger is no longer what it was taken for.
    Overtaken,
}

impl Advance {
    /// False, with nothing stored, if another process has moved the trigger on.
    pub fn store(&self, transaction: &Transaction<'_>) -> Result<bool> {
        if !triggers::advance(transaction, &self.record, &self.state)? {
            return Ok(false);
        }
        triggers::answer(transaction, &self.answered)?;
        self.firing.iter().try_for_each(|firing| triggers::record_firing(transaction, &self.record.id, firing))?;
        Ok(true)
    }

    /// Stores this with a new run, which falls on `date` if that is not today here.
    pub async fn start(self, item: &ItemHandle, firing: Firing, cause: Cause, date: Option<Date>) -> Result<Attempt> {
        let holder = item.clone();
        item.runtime.uninterrupted(async move { self.start_held(&holder, firing, cause, date).await }).await
    }

    async fn start_held(
        mut self,
        holder: &ItemHandle,
        firing: Firing,
        cause: Cause,
        date: Option<Date>,
    ) -> Result<Attempt> {
        let runtime = &holder.runtime;
        let hold = match holder.hold().await {
            Ok((hold, None)) => hold,
            Ok((_, Some(active))) => return Ok(Attempt::Busy(active.is_in_the_way())),
            Err(busy @ RuntimeError::RunActive { .. }) => return Ok(Attempt::Busy(busy)),
            // A brief holder, or an item that has just been closed. What is due stays due.
            Err(RuntimeError::Conflict(_)) => return Ok(Attempt::Overtaken),
            Err(error) => return Err(error),
        };
        // Under the hold, so that the definition that is checked is the one that runs.
        let Standing::Ready(ready) = runtime.standing(&self.record, &self.state).await? else {
            return Ok(Attempt::Overtaken);
        };
        let Ready { item, loaded, trigger } = *ready;
        if subject(&trigger, &loaded.profile)? != self.state.subject {
            return Ok(Attempt::Overtaken);
        }
        let mut run = item.new_record(&loaded, cause);
        run.facts.date = date.unwrap_or(run.facts.date);
        let firing = Firing { run_id: Some(run.run.id.clone()), ..firing };
        (self.firing, self.state.last_run) = (Some(firing.clone()), firing.run_id.clone());
        let claim = hold.database().write_durably(move |transaction| {
            if !self.store(transaction)? {
                return Ok(None);
            }
            runs::create(transaction, &run, None)?;
            items::touch(transaction, &run.run.item_id)?;
            Ok::<_, RuntimeError>(Some(run))
        });
        let Some(run) = claim.await? else { return Ok(Attempt::Overtaken) };
        drop(hold);
        item.queued(run, Some(loaded));
        Ok(Attempt::Started(firing))
    }
}
