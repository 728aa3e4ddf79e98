//! Putting a workflow's triggers in force, and taking them out of it.

use cairn_language::Trigger;
use cairn_store::triggers::{self, Record};
use cairn_store::{Transaction, new_id};
use jiff::Timestamp;

use super::TriggerStatus;
use super::standing::triggers_of;
use super::state::State;
use crate::runtime::blocking;
use crate::workflows::{Loaded, Source};
use crate::{ItemHandle, Result, RuntimeError, WorkflowName};

/// A trigger that is about to be stored.
pub(super) struct Fresh {
    pub record: Record,
    pub state: State,
    listens: bool,
}

impl Fresh {
    pub fn store(&self, transaction: &Transaction<'_>) -> Result<()> {
        let entity_type = self.listens.then_some(self.state.subject.as_str());
        Ok(triggers::create(transaction, &self.record, entity_type, &self.state)?)
    }
}

impl ItemHandle {
    /// Arms every trigger that a workflow declares. From `now` on, a server starts its runs as this user.
    ///
    /// One that this user had armed already keeps its place, and accepts the workflow as it is now.
    pub async fn arm(&self, workflow: WorkflowName, now: Timestamp) -> Result<Vec<TriggerStatus>> {
        if self.item.closed {
            return Err(RuntimeError::Conflict("this item is closed; reopen it first".into()));
        }
        let (loaded, fresh) = self.fresh_triggers(workflow.clone(), true, now).await?;
        let id = &loaded.id;
        if fresh.is_empty() {
            return Err(RuntimeError::Invalid(format!("`{id}` has no `triggers`; add them to it first")));
        }
        if matches!(loaded.source, Source::File { .. }) {
            let remedy = format!("save it as `.workflows/{id}.json`, or use `cairn run --watch`");
            return Err(RuntimeError::BadRequest(format!("a server starts only an item's own workflows; {remedy}")));
        }
        let arming = self.runtime.database().write_durably(move |transaction| {
            for fresh in fresh {
                let known = triggers::of_item(transaction, &fresh.record.item)?;
                if let Some(known) = known.iter().find(|known| is_same_trigger(known, &fresh.record)) {
                    if known.armed
                        && known.user == fresh.record.user
                        && let Some(state) = triggers::state::<State>(transaction, known)?
                        && state.subject == fresh.state.subject
                    {
                        triggers::advance(transaction, known, &State { accepted: fresh.state.accepted, ..state })?;
                        continue;
                    }
                    triggers::delete(transaction, &known.id)?;
                }
                fresh.store(transaction)?;
            }
            Ok::<_, RuntimeError>(())
        });
        arming.await?;
        self.triggers(Some(workflow), now).await
    }

    /// Disarms a workflow's triggers, whoever armed them, and counts them. A run under way goes on.
    pub async fn disarm(&self, workflow: &str) -> Result<usize> {
        self.forget_triggers(workflow, true).await
    }

    pub(super) async fn forget_triggers(&self, workflow: &str, armed: bool) -> Result<usize> {
        let (item, workflow) = (self.item.id.clone(), workflow.to_owned());
        let forgetting = self.runtime.database().write_durably(move |transaction| {
            let mut known = triggers::of_item(transaction, &item)?;
            known.retain(|record| record.workflow == workflow && record.armed == armed);
            known.iter().try_for_each(|record| triggers::delete(transaction, &record.id))?;
            Ok(known.len())
        });
        forgetting.await
    }

    pub(super) async fn fresh_triggers(
        &self,
        workflow: WorkflowName,
        armed: bool,
        now: Timestamp,
    ) -> Result<(Loaded, Vec<Fresh>)> {
        let this = self.clone();
        blocking(move || {
            let workspace = this.workspace()?;
            let loaded = this.load(&workspace, &workflow)?;
            let fresh = |trigger: &Trigger| {
                let record = Record {
                    id: new_id(),
                    item: this.item.id.clone(),
                    workflow: loaded.id.clone(),
                    kind: trigger.kind().to_owned(),
                    user: this.actor.id.clone(),
                    armed,
                    revision: 0,
                };
                let state = State::new(trigger, &loaded, &workspace, now)?;
                Ok(Fresh { record, state, listens: matches!(trigger, Trigger::Entity(_)) })
            };
            let fresh = triggers_of(&loaded, !armed).iter().map(fresh).collect::<Result<_>>()?;
            Ok((loaded, fresh))
        })
        .await
    }
}

pub(super) fn is_same_trigger(one: &Record, other: &Record) -> bool {
    one.workflow == other.workflow && one.kind == other.kind
}
