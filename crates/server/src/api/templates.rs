//! Workflows to start from.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use cairn_runtime::Template;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::items::{InItem, ItemPath};
use crate::problem::Result;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_templates)).routes(routes!(copy_template))
}

#[derive(Serialize, ToSchema)]
struct Templates {
    templates: Vec<Template>,
}

/// Every template. One that the item's profile cannot run is listed with the reasons.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/workflow-templates", tag = "workflows", params(ItemPath),
    responses((status = OK, body = Templates)))]
async fn list_templates(InItem(item): InItem) -> Result<Json<Templates>> {
    Ok(Json(Templates { templates: item.templates().await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct TemplatePath {
    /// The template's name.
    template: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Copying {
    /// Whether it may replace a workflow of that name, with whatever was changed in it.
    #[serde(default)]
    overwrite: bool,
}

#[derive(Serialize, ToSchema)]
struct Copied {
    /// What a trigger calls the copy.
    workflow_id: String,
    /// Its file in the workspace.
    path: String,
}

/// Copies a template into the item's `.workflows/`.
///
/// It is 409 if a workflow of that name is there, and 422 if the profile cannot run it.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/workflow-templates/{template}/copy", tag = "workflows",
    params(ItemPath, TemplatePath, Copying), responses((status = CREATED, body = Copied)))]
async fn copy_template(
    InItem(item): InItem,
    Path(TemplatePath { template }): Path<TemplatePath>,
    Query(Copying { overwrite }): Query<Copying>,
) -> Result<(StatusCode, Json<Copied>)> {
    let path = item.copy_template(&template, overwrite).await?.to_string();
    Ok((StatusCode::CREATED, Json(Copied { workflow_id: template, path })))
}
