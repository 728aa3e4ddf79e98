//! Steering: a person says what should be different, a read-only turn proposes a [`SteerPlan`], the engine works out
//! its reach, and nothing changes until the person approves.

mod apply;
mod edits;
mod reach;
mod steerer;

use cairn_engine::StepError;
use cairn_store::{RunId, UserId, new_id};
use cairn_workspace::{State, WorkspacePath, fault_point};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::apply::finish_approved_steer;
use self::apply::{Answer, Approved};
use self::steerer::Proposal;
use crate::conversation::checked_words;
use crate::hold::Hold;
use crate::run::Record;
use crate::runtime::blocking;
use crate::{ItemHandle, Result, Run, RuntimeError};

/// What a steer would do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SteerPlan {
    /// Tells it from a plan that replaces it. Later plans sort later.
    pub id: String,
    /// Who asked.
    pub by: UserId,
    /// When it was made.
    pub at: Timestamp,
    /// What they asked for.
    pub instruction: String,
    /// The model's reasons.
    pub rationale: String,
    /// The files that it would write.
    pub input_edits: Vec<InputEdit>,
    /// The entries that it would delete, each as `step` or `step/key`.
    pub invalidate: Vec<String>,
    /// What would follow from these.
    #[serde(flatten)]
    pub reach: Reach,
}

/// One file that a steer would write.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct InputEdit {
    /// The file, with links resolved.
    #[schema(value_type = String)]
    pub path: WorkspacePath,
    /// All that it would hold.
    pub content: String,
    /// The change, as a unified diff.
    pub diff: String,
    /// What was there when the diff was made.
    #[schema(value_type = Value)]
    pub before: State,
}

/// What the resumed run would do, as the engine sees it. Each step is named in one of the three lists, in order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reach {
    /// The steps that would execute, for one key at least, and the gates that would ask.
    pub rerun: Vec<String>,
    /// Those that would be reused.
    pub kept: Vec<String>,
    /// Those that depend on a result that is not known yet.
    pub unknown: Vec<String>,
    /// Every step, with its keys counted.
    pub steps: Vec<StepReach>,
}

/// What would become of the keys of one step.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct StepReach {
    /// The step's name.
    pub step: String,
    /// How many would execute.
    pub rerun: u64,
    /// How many would be reused.
    pub kept: u64,
    /// How many are not known.
    pub unknown: u64,
    /// Why the first of those that would execute would.
    pub reason: Option<String>,
}

impl ItemHandle {
    /// Stops the run if it is executing, has a model turn `instruction` into a plan, and answers with the run waiting on
    /// that plan. It replaces any earlier plan; if no sound one comes, the run stays as it is.
    pub async fn steer(&self, id: &RunId, instruction: &str) -> Result<Run> {
        let (this, id, instruction) = (self.clone(), id.clone(), checked_words(instruction, "an instruction")?);
        let steering = async move {
            if this.record(&id).await?.run.status.is_executing() {
                this.cancel(&id).await?;
            }
            let record = this.hold_run(&id).await?.1;
            let proposing = this.ask_steerer(&record, &instruction);
            this.runtime.0.draining.run_until_cancelled(proposing).await.ok_or(RuntimeError::ShuttingDown)??;
            this.run(&id).await
        };
        self.runtime.uninterrupted(steering).await
    }

    /// Takes the workspace, if this run is at rest and no other is active.
    async fn hold_run(&self, id: &RunId) -> Result<(Hold, Record)> {
        match self.hold_at_rest().await? {
            (_, Some(other)) if other.run.id != *id => Err(other.is_in_the_way()),
            (hold, _) => Ok((hold, self.record(id).await?)),
        }
    }

    /// Makes the run wait on a proposal, or gives what the model must put right. The workspace is held only from here,
    /// since a model is slow, so all is checked against the files as they are now.
    async fn offer(&self, id: &RunId, instruction: &str, proposal: Proposal) -> Result<Result<(), StepError>> {
        let (hold, record) = self.hold_run(id).await?;
        let (input_edits, invalidate, reach) = match self.assess(&hold, &record, &proposal).await? {
            Ok(assessed) => assessed,
            Err(feedback) => return Ok(Err(StepError::Rejected(feedback))),
        };
        let (by, instruction, rationale) = (self.actor.id.clone(), instruction.to_owned(), proposal.rationale);
        let plan = SteerPlan {
            id: new_id(),
            by,
            at: Timestamp::now(),
            instruction,
            rationale,
            input_edits,
            invalidate,
            reach,
        };
        let run = &record.run;
        apply::note_plan(&hold.workspace, run, &plan)?;
        let id = id.clone();
        let stored = hold.database().write_durably(move |transaction| {
            Record::update(transaction, &id, |record| record.await_steer(transaction, plan))
        });
        let stored = stored.await?;
        if let Some(replaced) = &run.pending_steer {
            Answer::new("replaced", &self.actor.id).note(&hold.workspace, &run.workflow_id, &replaced.id)?;
        }
        self.runtime.0.changes.announce(&stored.run.id);
        Ok(Ok(()))
    }

    /// Applies the plan that a run waits on and queues the run, or drops the plan and puts the run back as it was. With
    /// `shown`, it is refused if the plan of that id has been replaced.
    pub async fn confirm_steer(&self, id: &RunId, approve: bool, shown: Option<&str>) -> Result<Run> {
        let (this, id, shown) = (self.clone(), id.clone(), shown.map(str::to_owned));
        let confirming = async move {
            let (hold, Record { run, .. }) = this.hold_run(&id).await?;
            let Some(plan) = run.pending_steer.as_ref() else {
                return Err(RuntimeError::Conflict(format!("run {id} has no steering plan; it is {}", run.status)));
            };
            if shown.is_some_and(|shown| shown != plan.id) {
                return Err(RuntimeError::Conflict("another plan has replaced that one; look at it first".into()));
            }
            if approve { this.approve(hold, &run, plan).await } else { this.reject(hold, &run, plan).await }
        };
        self.runtime.uninterrupted(confirming).await
    }

    async fn approve(&self, hold: Hold, run: &Run, plan: &SteerPlan) -> Result<Run> {
        let (approved, workspace) = (Approved::new(run, plan, &self.actor.id), hold.workspace.clone());
        blocking(move || approved.prepare(&workspace)).await?;
        fault_point("before-steer");
        let (this, id, plan) = (self.clone(), run.id.clone(), plan.id.clone());
        let committed = hold.database().write_durably(move |transaction| {
            Record::update(transaction, &id, |record| {
                record.approved_steer = Some(plan);
                this.reopen(transaction, record)
            })
        });
        let record = committed.await?;
        fault_point("after-steer");
        let finished = finish_approved_steer(&self.runtime, &hold.workspace).await;
        drop(hold);
        // Queued even after a fault: its pass tries to finish again, and ends the run with the cause if it cannot.
        let run = self.queued(record, None);
        finished.map(|()| run)
    }

    async fn reject(&self, hold: Hold, run: &Run, plan: &SteerPlan) -> Result<Run> {
        let id = run.id.clone();
        let restored = hold.database().write_durably(move |transaction| {
            Record::update(transaction, &id, |record| {
                record.drop_steer();
                record.log_rest(transaction)
            })
        });
        let restored = restored.await?.run;
        Answer::new("rejected", &self.actor.id).note(&hold.workspace, &run.workflow_id, &plan.id)?;
        self.runtime.0.changes.announce(&run.id);
        Ok(restored)
    }
}
