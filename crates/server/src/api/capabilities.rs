//! Calling a capability directly, and the entities that such calls make.

use axum::Json;
use axum::extract::{Path, Query, State};
use cairn_engine::Fields;
use cairn_knowledge::Entity;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::items::{InItem, ItemPath};
use super::paging::Paging;
use crate::problem::Result;
use crate::server::App;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(call_capability)).routes(routes!(list_entities))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct CapabilityPath {
    /// The capability's name, as a step's `call` gives it.
    call: String,
}

/// Calls a capability as a step of this item would, with the caller's rights and within the profile's ceiling.
///
/// The body is its arguments and the answer its fields; `cairn reference` lists both. A call that fails is 422.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/capabilities/{call}", tag = "capabilities",
    params(ItemPath, CapabilityPath), request_body = Object, responses((status = OK, body = Object)))]
async fn call_capability(
    InItem(item): InItem,
    Path(CapabilityPath { call }): Path<CapabilityPath>,
    Json(arguments): Json<Value>,
) -> Result<Json<Fields>> {
    Ok(Json(item.call_capability(&call, &arguments).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct TypePath {
    /// The entities' type, such as `issue`.
    type_name: String,
}

#[derive(Serialize, ToSchema)]
struct Entities {
    entities: Vec<Entity>,
    /// The `before` of the next page, if there may be one.
    next: Option<String>,
}

/// The item's entities of one type, newest first.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/entities/{type_name}", tag = "capabilities",
    params(ItemPath, TypePath, Paging), responses((status = OK, body = Entities)))]
async fn list_entities(
    State(app): State<App>,
    InItem(item): InItem,
    Path(TypePath { type_name }): Path<TypePath>,
    Query(paging): Query<Paging>,
) -> Result<Json<Entities>> {
    let entities = app.runtime.knowledge().entities(item.actor(), &item.item().id, &type_name, &paging.page()).await?;
    Ok(Json(Entities { next: paging.next(&entities, |last| &last.number), entities }))
}
