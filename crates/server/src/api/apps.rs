//! What can be run: apps, their profiles and the workflows of those.

use axum::Json;
use axum::extract::{Path, State};
use cairn_runtime::{AppListing, ProfileListing};
use serde::Deserialize;
use tokio::task::spawn_blocking;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use crate::Problem;
use crate::problem::Result;
use crate::server::App;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_apps)).routes(routes!(list_profiles))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct AppPath {
    /// The app.
    pub slug: String,
}

/// Every app, and why any that is broken cannot be used.
#[utoipa::path(get, path = "/apps", tag = "apps", responses((status = OK, body = AppListing)))]
async fn list_apps(State(app): State<App>) -> Result<Json<AppListing>> {
    Ok(Json(spawn_blocking(move || app.runtime.apps().list()).await.map_err(Problem::internal)??))
}

/// An app's profiles, each with its workflows.
#[utoipa::path(get, path = "/a/{slug}/profiles", tag = "apps", params(AppPath),
    responses((status = OK, body = ProfileListing)))]
async fn list_profiles(State(app): State<App>, Path(AppPath { slug }): Path<AppPath>) -> Result<Json<ProfileListing>> {
    Ok(Json(spawn_blocking(move || app.runtime.apps().profiles(&slug)).await.map_err(Problem::internal)??))
}
