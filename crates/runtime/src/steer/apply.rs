//! Applying an approved plan, all of it or none, and the journal's account of plans and answers.
//!
//! The plan is first written to the workspace. One transaction then approves it, which is the point of no return.
//! Whoever next holds the workspace, after a crash or not, carries out a written plan that the records approve and
//! discards any other.

use std::sync::Arc;

use cairn_engine::Journal;
use cairn_store::{RunId, UserId, runs};
use cairn_workspace::{Vault, Workspace, WorkspacePath, fault_point};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::SteerPlan;
use crate::files::require_room;
use crate::run::Record;
use crate::runtime::blocking;
use crate::{Result, Run, Runtime, RuntimeError};

const FORMAT: u32 = 1;

fn intent_file() -> WorkspacePath {
    WorkspacePath::in_journals(&[".approved-steer.json"])
}

/// What became of a plan.
#[derive(Serialize, Deserialize)]
pub(super) struct Answer {
    answer: String,
    by: UserId,
    at: Timestamp,
}

impl Answer {
    pub fn new(answer: &str, by: &UserId) -> Self {
        Self { answer: answer.to_owned(), by: by.clone(), at: Timestamp::now() }
    }

    pub fn note(&self, workspace: &Workspace, workflow: &str, plan: &str) -> Result<()> {
        note(workspace, workflow, &format!("{plan}.answer.json"), json!(self))
    }
}

pub(super) fn note_plan(workspace: &Workspace, run: &Run, plan: &SteerPlan) -> Result<()> {
    note(workspace, &run.workflow_id, &format!("{}.plan.json", plan.id), json!({"run": run.id, "plan": plan}))
}

fn note(workspace: &Workspace, workflow: &str, name: &str, mut content: Value) -> Result<()> {
    content["format"] = FORMAT.into();
    let path = WorkspacePath::in_journals(&[workflow, "steer", name]);
    Ok(workspace.write_record(&path, format!("{content:#}\n").as_bytes())?)
}

/// A plan on its way into the workspace.
#[derive(Serialize, Deserialize)]
pub(super) struct Approved {
    format: u32,
    run: RunId,
    workflow: String,
    plan: SteerPlan,
    answer: Answer,
}

impl Approved {
    pub fn new(run: &Run, plan: &SteerPlan, by: &UserId) -> Self {
        let (workflow, answer) = (run.workflow_id.clone(), Answer::new("approved", by));
        Self { format: FORMAT, run: run.id.clone(), workflow, plan: plan.clone(), answer }
    }

    /// Makes sure that the diffs still hold, and writes the plan down durably.
    pub fn prepare(&self, workspace: &Workspace) -> Result<()> {
        for edit in &self.plan.input_edits {
            let path = &edit.path;
            let is_same_place =
                require_room(workspace, path).is_ok() && workspace.resolve(path).is_ok_and(|real| real == *path);
            if !is_same_place || workspace.state(path)? != edit.before {
                return Err(RuntimeError::Conflict(format!(
                    "`{path}` has changed since the plan was made; steer again, or reject the plan"
                )));
            }
        }
        workspace.write_record(&intent_file(), json!(self).to_string().as_bytes())?;
        Ok(workspace.sync()?)
    }

    /// It is safe to repeat.
    fn carry_out(&self, workspace: &Arc<Workspace>) -> Result<()> {
        for edit in &self.plan.input_edits {
            Vault(workspace).save(&edit.path, workspace.state(&edit.path)?)?;
            workspace.write(&edit.path, edit.content.as_bytes())?;
        }
        fault_point("within-steer");
        let journal = Journal::open(workspace.clone(), &self.workflow)?;
        for (step, key) in self.plan.invalidate.iter().map(|name| super::reach::split(name)) {
            journal.invalidate(step, key)?;
        }
        self.answer.note(workspace, &self.workflow, &self.plan.id)?;
        Ok(workspace.sync()?)
    }
}

/// Carries out or discards a plan that was written down. The caller holds the workspace.
pub(crate) async fn finish_approved_steer(runtime: &Runtime, workspace: &Arc<Workspace>) -> Result<()> {
    let mut approved = match workspace.read(&intent_file()) {
        Err(error) if error.is_missing() => return Ok(()),
        // One that is torn never reached the disk whole, so it was never approved.
        bytes => serde_json::from_slice::<Approved>(&bytes?).ok(),
    };
    if let Some(run) = approved.as_ref().map(|approved| approved.run.clone()) {
        let record = runtime.database().read(move |connection| runs::find::<Record>(connection, &run)).await?;
        let committed = record.and_then(|record| record.approved_steer);
        approved.take_if(|approved| committed.as_ref() != Some(&approved.plan.id));
    }
    let workspace = workspace.clone();
    blocking(move || {
        approved.map_or(Ok(()), |approved| approved.carry_out(&workspace))?;
        workspace.remove(&intent_file())?;
        // Were it to come back after a power cut, it would delete entries made since.
        Ok(workspace.sync()?)
    })
    .await
}
