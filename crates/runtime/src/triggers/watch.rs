//! One workflow's triggers, in force for as long as a terminal watches it.

use cairn_store::triggers::{self, Record};
use jiff::Timestamp;

use super::arming::is_same_trigger;
use super::standing::triggers_of;
use super::tracked::{Version, version};
use super::{Dispatcher, Firing, TriggerStatus};
use crate::workflows::Source;
use crate::{ItemHandle, Result, RuntimeError, WorkflowName};

/// Fires a workflow's triggers without arming them: no server takes them up, even if this process is killed.
/// One that is armed as well is shared, and still fires once.
pub struct Watch {
    item: ItemHandle,
    name: WorkflowName,
    workflow: String,
    source: Source,
    /// The version of the definition that the records were made for, and how many they are.
    enlisted: (Version, usize),
    triggers: Vec<TriggerStatus>,
    dispatcher: Dispatcher,
}

impl ItemHandle {
    /// Watches a workflow from `now` on. Its upload folder is watched even if it declares no trigger.
    pub async fn watch(&self, workflow: WorkflowName, now: Timestamp) -> Result<Watch> {
        let mut watch = Watch {
            item: self.clone(),
            name: workflow,
            workflow: String::new(),
            source: Source::Item(String::new()),
            enlisted: (None, 0),
            triggers: Vec::new(),
            dispatcher: Dispatcher::new(&self.runtime),
        };
        watch.enlist(now, true).await?;
        self.runtime.keep_delivering_webhooks();
        Ok(watch)
    }
}

impl Watch {
    /// What it waits for.
    pub fn triggers(&self) -> &[TriggerStatus] {
        &self.triggers
    }

    /// Fires what is due at `now`.
    pub async fn poll(&mut self, now: Timestamp) -> Result<Vec<Firing>> {
        let item = self.item.item.id.clone();
        let mut records =
            self.item.runtime.database().read(move |connection| triggers::of_item(connection, &item)).await?;
        records.retain(|record| record.workflow == self.workflow);
        let found = (version(&self.item.runtime, &self.item.item, &self.source), records.len());
        if found != self.enlisted {
            self.enlisted = found;
            // A definition that is being edited may not compile, which is no reason to stop watching.
            if let Err(error) = self.enlist(now, false).await {
                return Ok(vec![Firing::new(now, "every trigger, until this is put right".to_owned()).skipped(error)]);
            }
        }
        Ok(self.dispatcher.poll_these(records, now).await)
    }

    /// Waits, by the real clock, until a trigger has fired or skipped.
    pub async fn next(&mut self) -> Result<Vec<Firing>> {
        loop {
            let firings = self.poll(Timestamp::now()).await?;
            if !firings.is_empty() {
                return Ok(firings);
            }
            self.dispatcher.rest().await;
        }
    }

    /// Stops watching.
    pub async fn end(self) -> Result<()> {
        self.item.forget_triggers(&self.workflow, false).await.map(drop)
    }

    /// Makes the records that are missing. At first, it also replaces those that a killed terminal left.
    async fn enlist(&mut self, now: Timestamp, is_first: bool) -> Result<()> {
        let (loaded, fresh) = self.item.fresh_triggers(self.name.clone(), false, now).await?;
        let status = |trigger| TriggerStatus::declared(&loaded.id, trigger, &loaded.profile, now);
        self.triggers = triggers_of(&loaded, true).iter().map(status).collect::<Result<_>>()?;
        let (item, is_own) = (self.item.item.id.clone(), matches!(loaded.source, Source::Item(_)));
        let enlisting = self.item.runtime.database().write(move |transaction| {
            let known = triggers::of_item(transaction, &item)?;
            for fresh in fresh {
                match known.iter().find(|known| is_same_trigger(known, &fresh.record)) {
                    Some(Record { armed: true, workflow, .. }) if !is_own => {
                        let conflict =
                            format!("another workflow with the id `{workflow}` is armed here; disarm it first");
                        return Err(RuntimeError::Conflict(conflict));
                    }
                    Some(known) if known.armed || !is_first => continue,
                    Some(left) => triggers::delete(transaction, &left.id)?,
                    None => {}
                }
                fresh.store(transaction)?;
            }
            Ok(())
        });
        enlisting.await?;
        (self.workflow, self.source) = (loaded.id, loaded.source);
        Ok(())
    }
}
