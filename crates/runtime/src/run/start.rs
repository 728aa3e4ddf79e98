//! Starting a run.

use cairn_engine::{Progress, RunFacts, Spent};
use cairn_store::{RunId, items, new_id, runs};
use jiff::ZonedDateTime;
use serde_json::{Value, json};

use super::status::Change;
use super::{Record, Run, Status};
use crate::models::ModelChoice;
use crate::runtime::blocking;
use crate::triggers::Cause;
use crate::workflows::Loaded;
use crate::{ItemHandle, Result, Role, RuntimeError, Upload, WebhookAddress, WorkflowName};

const LONGEST_KEY: usize = 255;

/// What to start.
#[derive(Default)]
pub struct StartRequest {
    /// The workflow.
    pub workflow: WorkflowName,
    /// Files to write first. If the run is refused, none is written.
    pub upload: Option<Upload>,
    /// If the item has had a run with this key, that run is the answer and nothing else happens.
    pub idempotency_key: Option<String>,
    /// Whether a paused or killed run of the same workflow is continued, where otherwise it would be in the way.
    pub continue_active: bool,
}

impl ItemHandle {
    /// Stores a run and queues it.
    pub async fn start(&self, request: StartRequest) -> Result<Run> {
        if request.idempotency_key.as_ref().is_some_and(|key| key.is_empty() || key.len() > LONGEST_KEY) {
            return Err(RuntimeError::BadRequest(format!("an idempotency key has 1 to {LONGEST_KEY} bytes")));
        }
        let this = self.clone();
        self.runtime.uninterrupted(async move { this.start_once(request).await }).await
    }

    async fn start_once(&self, request: StartRequest) -> Result<Run> {
        let StartRequest { workflow, upload, idempotency_key, continue_active } = request;
        let held = self.hold().await;
        if let Some(key) = idempotency_key.clone() {
            let item = self.item.id.clone();
            let earlier = self.runtime.database().read(move |connection| runs::find_by_key(connection, &item, &key));
            if let Some(Record { run, .. }) = earlier.await? {
                return Ok(run);
            }
        }
        let (hold, active) = held?;
        if let Some(active) = active.as_ref().filter(|_| !continue_active || upload.is_some()) {
            return Err(active.is_in_the_way());
        }
        let (this, workspace) = (self.clone(), hold.workspace.clone());
        let loaded = match upload {
            Some(upload) => upload.apply(&hold, move || this.load(&workspace, &workflow)).await?,
            None => blocking(move || this.load(&workspace, &workflow)).await?,
        };
        let record = match active {
            None => self.under(&hold).create(self.new_record(&loaded, Cause::manual()), idempotency_key).await?,
            Some(active) if active.source != loaded.source => return Err(active.is_in_the_way()),
            Some(active) if active.run.pending_steer.is_some() => return Ok(active.run),
            Some(active) => self.under(&hold).continue_run(active.run.id).await?,
        };
        drop(hold);
        let has_own_models = record.models == ModelChoice::of(self.runtime.settings());
        Ok(self.queued(record, Some(loaded).filter(|_| has_own_models)))
    }

    pub(crate) fn new_record(&self, loaded: &Loaded, cause: Cause) -> Record {
        let (id, now) = (new_id(), ZonedDateTime::now());
        Record {
            facts: RunFacts { id: id.as_str().into(), date: now.date(), trigger: json!(cause) },
            run: Run {
                id: id.into(),
                item_id: self.item.id.clone(),
                workflow_id: loaded.id.clone(),
                captured_user: self.actor.id.clone(),
                trigger: cause.kind,
                started: now.timestamp(),
                ended: None,
                status: Status::Pending,
                progress: Progress::default(),
                cost: None,
                error: None,
                result: Value::Null,
                pending_decision: None,
                pending_steer: None,
                decisions: Vec::new(),
            },
            source: loaded.source.clone(),
            models: ModelChoice::of(self.runtime.settings()),
            webhooks: self.runtime.settings().webhooks.iter().map(WebhookAddress::name).collect(),
            spent: Spent::default(),
            resumptions: 0,
            crashes: 0,
            unattended: self.is_unattended(),
            stop_requested: false,
            before_steer: None,
            approved_steer: None,
        }
    }

    async fn create(&self, record: Record, key: Option<String>) -> Result<Record> {
        let is_promised = record.unattended;
        let create = move |transaction: &cairn_store::Transaction<'_>| {
            runs::create(transaction, &record, key.as_deref())?;
            items::touch(transaction, &record.run.item_id)?;
            Ok(record)
        };
        // A server's answer is a promise to run it. A terminal reports nothing until the run comes to rest.
        let database = self.runtime.database();
        if is_promised { database.write_durably(create).await } else { database.write(create).await }
    }

    async fn continue_run(&self, id: RunId) -> Result<Record> {
        let unattended = self.is_unattended();
        let continued = self.runtime.database().write(move |transaction| {
            Record::update(transaction, &id, |record| {
                (record.unattended, record.stop_requested) = (unattended, false);
                record.change(if record.run.status.is_executing() { Change::Requeue } else { Change::Reopen })
            })
        });
        continued.await
    }

    pub(super) fn is_unattended(&self) -> bool {
        self.runtime.0.options.role == Role::Server
    }

    /// Queues a run that has just been stored as pending.
    pub(crate) fn queued(&self, record: Record, loaded: Option<Loaded>) -> Run {
        self.runtime.publish(&record);
        match self.runtime.scheduler().and(record.due_pass()) {
            Some(pass) => self.runtime.tell_scheduler(self.runtime.clone().submit(pass)),
            None => self.runtime.enqueue(self.item.clone(), record.run.id.clone(), loaded),
        }
        record.run
    }
}
