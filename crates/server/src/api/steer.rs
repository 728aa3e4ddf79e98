//! Steering a run.

use axum::Json;
use axum::extract::{Path, Query};
use cairn_runtime::Run;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::items::{InItem, ItemPath};
use super::runs::{RunPath, Waiting};
use crate::problem::Result;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(steer_run)).routes(routes!(confirm_steer))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Instruction {
    /// What should be different.
    instruction: String,
}

/// Stops the run if it is executing, and answers once a plan is in its `pending_steer`. Nothing else changes yet.
///
/// It is 409 if another run is active, and 422 if the model gave no sound plan.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/runs/{run}/steer", tag = "runs", params(ItemPath, RunPath),
    responses((status = OK, body = Run)))]
async fn steer_run(
    InItem(item): InItem,
    Path(RunPath { run }): Path<RunPath>,
    Json(Instruction { instruction }): Json<Instruction>,
) -> Result<Json<Run>> {
    Ok(Json(item.steer(&run, &instruction).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Confirmation {
    /// Whether to apply the plan and continue the run, or to put the run back as it was.
    approve: bool,
    /// The `id` of the plan that was shown.
    plan: Option<String>,
}

/// Answers the steering plan that a run waits on.
///
/// It is 409 if there is none, if it is not `plan`, or if a file that it edits has changed since it was made.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/runs/{run}/steer/confirm", tag = "runs",
    params(ItemPath, RunPath, Waiting), responses((status = OK, body = Run)))]
async fn confirm_steer(
    InItem(item): InItem,
    Path(RunPath { run }): Path<RunPath>,
    Query(waiting): Query<Waiting>,
    Json(Confirmation { approve, plan }): Json<Confirmation>,
) -> Result<Json<Run>> {
    waiting.answer(&item, item.confirm_steer(&run, approve, plan.as_deref()).await?).await
}
