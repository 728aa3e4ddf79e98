//! The workflows that an item can run, and what a run would do.

use axum::Json;
use axum::extract::Query;
use cairn_engine::PlannedStep;
use cairn_runtime::{Manifest, WorkflowName};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::items::{InItem, ItemPath};
use crate::problem::Result;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_workflows)).routes(routes!(preview_run))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct WhichWorkflow {
    /// It may be left out if the item has only one workflow.
    workflow_id: Option<String>,
}

impl WhichWorkflow {
    /// The workflow that the query names, or else the one that `fallback` does. An empty id names none.
    pub(super) fn or(self, fallback: Option<String>) -> WorkflowName {
        let mut ids = self.workflow_id.into_iter().chain(fallback);
        ids.find(|id| !id.is_empty()).map_or(WorkflowName::Only, WorkflowName::Id)
    }
}

#[derive(Serialize, ToSchema)]
struct Workflows {
    workflows: Vec<Manifest>,
}

/// The item's own workflows, and those of its profile that they do not shadow.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/workflows", tag = "workflows", params(ItemPath),
    responses((status = OK, body = Workflows)))]
async fn list_workflows(InItem(item): InItem) -> Result<Json<Workflows>> {
    Ok(Json(Workflows { workflows: item.workflows().await? }))
}

#[derive(Serialize, ToSchema)]
struct Preview {
    steps: Vec<PlannedStep>,
}

/// What a run would execute now, and why. Nothing is executed.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/plan", tag = "workflows", params(ItemPath, WhichWorkflow),
    responses((status = OK, body = Preview)))]
async fn preview_run(InItem(item): InItem, Query(which): Query<WhichWorkflow>) -> Result<Json<Preview>> {
    Ok(Json(Preview { steps: item.preview(which.or(None)).await? }))
}
