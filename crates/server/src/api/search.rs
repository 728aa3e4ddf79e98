//! Searching documents.

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use cairn_knowledge::{Found, Method, Search};
use cairn_runtime::Actor;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use super::collections::CollectionPath;
use crate::problem::Result;
use crate::server::App;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(search_collection)).routes(routes!(search_everything))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Question {
    /// Whatever was typed. None of it is syntax.
    q: String,
    /// The most hits to give.
    limit: Option<u16>,
    #[serde(default)]
    #[param(inline)]
    method: Method,
}

impl Question {
    async fn ask(self, app: &App, actor: &Actor, collection: Option<&str>) -> Result<Json<Found>> {
        let usual = Search::new(collection, &self.q);
        let search = Search { limit: self.limit.map_or(usual.limit, usize::from), method: self.method, ..usual };
        Ok(Json(app.runtime.knowledge().search(actor, &search).await?))
    }
}

/// The passages of one collection that match best.
#[utoipa::path(get, path = "/kb/collections/{collection}/search", tag = "documents", params(CollectionPath, Question),
    responses((status = OK, body = Found)))]
async fn search_collection(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(CollectionPath { collection }): Path<CollectionPath>,
    Query(question): Query<Question>,
) -> Result<Json<Found>> {
    question.ask(&app, &actor, Some(&collection)).await
}

/// The passages that match best, in all the collections that the caller may read.
#[utoipa::path(get, path = "/kb/search", tag = "documents", params(Question), responses((status = OK, body = Found)))]
async fn search_everything(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Query(question): Query<Question>,
) -> Result<Json<Found>> {
    question.ask(&app, &actor, None).await
}
