//! An item's triggers, as people see them.

use cairn_language::Trigger;
use cairn_store::{UserId, triggers};
use jiff::{Timestamp, ZonedDateTime};
use serde::Serialize;
use utoipa::ToSchema;

use super::Firing;
use super::standing::Standing;
use super::state::{State, subject};
use crate::runtime::blocking;
use crate::{ItemHandle, Profile, Result, RuntimeError, WorkflowName};

const NEXT_TIMES: usize = 3;

/// One trigger of one workflow.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct TriggerStatus {
    /// The workflow that it starts.
    pub workflow_id: String,
    /// `schedule`, `files` or `entity`.
    pub kind: String,
    /// When it fires, in words.
    pub description: String,
    /// Whose runs it starts. With nobody's it is not armed, and starts nothing.
    pub armed_by: Option<UserId>,
    /// Why it starts nothing for now, although it is armed.
    pub suspended: Option<String>,
    /// A schedule's next times, in RFC 3339 with its time zone's offset.
    pub next: Vec<String>,
    /// What it did lately, newest first.
    pub firings: Vec<Firing>,
}

impl TriggerStatus {
    fn unarmed(workflow: &str, kind: &str, description: String) -> Self {
        let (workflow_id, kind) = (workflow.to_owned(), kind.to_owned());
        Self { workflow_id, kind, description, armed_by: None, suspended: None, next: Vec::new(), firings: Vec::new() }
    }

    pub(super) fn declared(workflow: &str, trigger: &Trigger, profile: &Profile, now: Timestamp) -> Result<Self> {
        let subject = subject(trigger, profile)?;
        let mut next = Vec::new();
        let description = match trigger {
            Trigger::Schedule(schedule) => {
                next.extend(schedule.after(now).take(NEXT_TIMES).map(|time| with_offset(&time)));
                format!("{} (`{subject}`)", schedule.in_words().trim_end_matches('.'))
            }
            Trigger::Files(files) => {
                format!(
                    "When files arrive in `{subject}` and stay unchanged for {}",
                    humantime::format_duration(files.settle)
                )
            }
            Trigger::Entity(entity) => {
                let changes: Vec<_> = entity.on.iter().map(|change| change.name()).collect();
                format!("When an entity of type `{subject}` is {}", changes.join(" or "))
            }
        };
        Ok(Self { next, ..Self::unarmed(workflow, trigger.kind(), description) })
    }
}

pub(super) fn with_offset(time: &ZonedDateTime) -> String {
    time.timestamp().display_with_offset(time.offset()).to_string()
}

impl ItemHandle {
    /// The triggers of one workflow, or of all that can be named here, whether they are armed or not.
    pub async fn triggers(&self, workflow: Option<WorkflowName>, now: Timestamp) -> Result<Vec<TriggerStatus>> {
        let lists_all = workflow.is_none();
        let names = match workflow {
            Some(name) => vec![name],
            None => {
                let valid = self.workflows().await?.into_iter().filter(|manifest| manifest.error.is_none());
                valid.map(|manifest| WorkflowName::Id(manifest.id)).collect()
            }
        };
        let this = self.clone();
        let declared = blocking(move || {
            let (workspace, mut declared) = (this.workspace()?, Vec::new());
            for name in names {
                let loaded = this.load(&workspace, &name)?;
                for trigger in loaded.triggers() {
                    declared.push(TriggerStatus::declared(&loaded.id, trigger, &loaded.profile, now)?);
                }
            }
            Ok(declared)
        });
        let mut statuses = declared.await?;

        let item = self.item.id.clone();
        let armed = self.runtime.database().read(move |connection| {
            let mut armed = Vec::new();
            for record in triggers::of_item(connection, &item)?.into_iter().filter(|record| record.armed) {
                let firings = triggers::firings(connection, &record.id)?;
                armed.extend(triggers::state::<State>(connection, &record)?.map(|state| (record, state, firings)));
            }
            Ok::<_, RuntimeError>(armed)
        });
        for (record, state, firings) in armed.await? {
            let suspended = match self.runtime.standing(&record, &state).await? {
                Standing::Ready(_) => None,
                Standing::Suspended(reason) => Some(reason),
                Standing::Withdrawn => continue,
            };
            let is_it = |status: &TriggerStatus| status.workflow_id == record.workflow && status.kind == record.kind;
            // A workflow that no longer compiles declares nothing, but its user must still be able to see why.
            if lists_all && !statuses.iter().any(is_it) {
                statuses.push(TriggerStatus::unarmed(&record.workflow, &record.kind, format!("`{}`", state.subject)));
            }
            if let Some(status) = statuses.iter_mut().find(|status| is_it(status)) {
                (status.armed_by, status.suspended, status.firings) = (Some(record.user), suspended, firings);
            }
        }
        statuses.sort_by(|one, other| one.workflow_id.cmp(&other.workflow_id));
        Ok(statuses)
    }
}
