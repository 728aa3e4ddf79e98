//! What starts an item's workflows unattended.

use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use cairn_runtime::{TriggerStatus, WorkflowName};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::items::{InItem, ItemPath};
use crate::problem::Result;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_triggers)).routes(routes!(arm_triggers)).routes(routes!(disarm_triggers))
}

#[derive(Serialize, ToSchema)]
struct Triggers {
    triggers: Vec<TriggerStatus>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct WorkflowPath {
    /// The workflow's id.
    workflow: String,
}

/// The triggers of the item's workflows, armed or not, with their next times and what they did lately.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/triggers", tag = "triggers", params(ItemPath),
    responses((status = OK, body = Triggers)))]
async fn list_triggers(InItem(item): InItem) -> Result<Json<Triggers>> {
    Ok(Json(Triggers { triggers: item.triggers(None, Timestamp::now()).await? }))
}

/// Arms a workflow's triggers. From now on they start runs as the caller.
///
/// It is 422 if the workflow declares none.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/triggers/{workflow}/arm", tag = "triggers",
    params(ItemPath, WorkflowPath), responses((status = OK, body = Triggers)))]
async fn arm_triggers(InItem(item): InItem, Path(path): Path<WorkflowPath>) -> Result<Json<Triggers>> {
    Ok(Json(Triggers { triggers: item.arm(WorkflowName::Id(path.workflow), Timestamp::now()).await? }))
}

/// Disarms a workflow's triggers, whoever armed them. A run under way goes on.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/triggers/{workflow}/disarm", tag = "triggers",
    params(ItemPath, WorkflowPath), responses((status = NO_CONTENT)))]
async fn disarm_triggers(InItem(item): InItem, Path(path): Path<WorkflowPath>) -> Result<StatusCode> {
    item.disarm(&path.workflow).await?;
    Ok(StatusCode::NO_CONTENT)
}
