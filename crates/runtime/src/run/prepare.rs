//! Putting together all that the engine needs for a pass, to execute it or to preview it.

use std::sync::Arc;

use cairn_engine::{Action, Journal, Pass, PlannedStep};
use cairn_store::items::{self, Item};
use cairn_store::{Actor, Connection, ItemId, UserId, reviews, users};
use cairn_workspace::Workspace;
use tokio_util::sync::CancellationToken;

use super::Record;
use crate::runtime::blocking;
use crate::services::Principal;
use crate::triggers::Cause;
use crate::workflows::Loaded;
use crate::{ItemHandle, Result, Runtime, RuntimeError, WorkflowName};

/// A user's rights as they are now, not as they were when the run began.
fn rights(connection: &Connection<'_>, item: &ItemId, user: &UserId, who: &str) -> Result<Actor> {
    match users::actor(connection, user)? {
        Some(actor) if items::find_for(connection, &actor, item)?.is_some() => Ok(actor),
        _ => Err(RuntimeError::Forbidden(format!("`{user}` may no longer use this item, and {who}"))),
    }
}

impl Runtime {
    /// Reads a run's workflow again, so that each pass follows it as it is now.
    pub(crate) async fn reload(&self, item: &Arc<Item>, record: &Record, workspace: &Arc<Workspace>) -> Result<Loaded> {
        let (apps, item, workspace) = (self.apps().clone(), item.clone(), workspace.clone());
        let (source, models) = (record.source.clone(), record.models.names());
        blocking(move || Loaded::from_source(&source, &workspace, &apps.profile(&item.app, &item.profile)?, &models))
            .await
    }

    /// A pass whose events go nowhere and which nothing stops.
    pub(crate) async fn prepare(
        &self,
        item: &Item,
        record: &Record,
        workspace: &Arc<Workspace>,
        loaded: &Loaded,
    ) -> Result<Pass> {
        let run = &record.run;
        let (item, id, user, workflow) =
            (item.id.clone(), run.id.clone(), run.captured_user.clone(), run.workflow_id.clone());
        let (trusted, date) = (loaded.trusted, Some(record.facts.date));
        let known = self.database().read(move |connection| {
            let actor = rights(connection, &item, &user, "this is their run; start another")?;
            let editor = items::editor(connection, &item, &workflow)?.filter(|editor| !trusted && *editor != user);
            let editor =
                editor.map(|editor| rights(connection, &item, &editor, "last edited this workflow; save it again"));
            let reviews = reviews::load(connection, &item, &workflow)?;
            Ok::<_, RuntimeError>((
                Principal { actor, editor: editor.transpose()?, item, run: Some(id), date },
                reviews,
            ))
        });
        let (principal, reviews) = known.await?;
        let mut boundary = self.boundary(workspace);
        boundary.protected.extend(loaded.file.clone());
        Ok(Pass {
            workspace: workspace.clone(),
            journal: run.workflow_id.clone(),
            run: record.facts.clone(),
            input_file: loaded.profile.input_file.clone(),
            boundary,
            profile: loaded.profile.files()?.map(Arc::new),
            reviews,
            services: self.services(principal, &loaded.profile, self.0.models.of(&record.models), trusted),
            limits: self.0.limits.clone(),
            spent: record.spent,
            events: Arc::new(|_| {}),
            stop: CancellationToken::new(),
        })
    }
}

impl ItemHandle {
    /// What a run would do now, and why. If a run of this workflow is paused, it is that run's next pass.
    pub async fn preview(&self, workflow: WorkflowName) -> Result<Vec<PlannedStep>> {
        let hold = self.runtime.hold(&self.item).await?;
        let active = self.runtime.active_record(&self.item).await?;
        Ok(self.preview_in(&hold.workspace, active, workflow).await?.1)
    }

    /// Deletes the entries that the workflow no longer uses, and counts them.
    pub async fn prune_journal(&self, workflow: WorkflowName) -> Result<usize> {
        let (hold, active) = self.hold_at_rest().await?;
        let is_code = self.plan(workflow.clone()).await?.is_none();
        let (journal, planned) = self.preview_in(&hold.workspace, active, workflow).await?;
        if is_code && planned.iter().any(|step| step.action != Action::Skip) {
            let cause =
                "which entries a workflow written as code uses is known only when it is up to date; run it first";
            return Err(RuntimeError::Invalid(cause.to_owned()));
        }
        blocking(move || Ok(journal.prune(&planned)?)).await
    }

    /// Deletes a workflow's whole journal, and says whether there was one. Saved files are spared.
    pub async fn reset_journal(&self, workflow: WorkflowName) -> Result<bool> {
        let (hold, _) = self.hold_at_rest().await?;
        let journal = Journal::open(hold.workspace.clone(), self.journal(workflow).await?.workflow())?;
        blocking(move || Ok(journal.reset()?)).await
    }

    async fn preview_in(
        &self,
        workspace: &Arc<Workspace>,
        active: Option<Record>,
        workflow: WorkflowName,
    ) -> Result<(Journal, Vec<PlannedStep>)> {
        let (this, held) = (self.clone(), workspace.clone());
        let loaded = blocking(move || this.load(&held, &workflow)).await?;
        let active = active.filter(|active| active.source == loaded.source);
        let mut record = active.unwrap_or_else(|| self.new_record(&loaded, Cause::manual()));
        // Whoever looks sees only what they themselves may.
        record.run.captured_user = self.actor.id.clone();
        let pass = self.runtime.prepare(&self.item, &record, workspace, &loaded).await?;
        let planned = pass.preview(&*loaded.workflow, &[]).await.map_err(RuntimeError::Invalid)?;
        Ok((Journal::open(workspace.clone(), &loaded.id)?, planned))
    }
}
