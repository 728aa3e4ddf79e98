//! Collections, and the people who share them.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::NoContent;
use axum::{Extension, Json};
use cairn_knowledge::{Collection, Member, Role};
use cairn_runtime::Actor;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::accounts::UserPath;
use crate::problem::Result;
use crate::server::App;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_collections, create_collection))
        .routes(routes!(get_collection, rename_collection, delete_collection))
        .routes(routes!(list_collection_members))
        .routes(routes!(share_collection, unshare_collection))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct CollectionPath {
    /// The collection's name.
    pub collection: String,
}

#[derive(Serialize, ToSchema)]
struct Collections {
    collections: Vec<Collection>,
}

/// The collections that the caller may read.
#[utoipa::path(get, path = "/kb/collections", tag = "collections", responses((status = OK, body = Collections)))]
async fn list_collections(State(app): State<App>, Extension(actor): Extension<Actor>) -> Result<Json<Collections>> {
    Ok(Json(Collections { collections: app.runtime.knowledge().collections(&actor).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CollectionName {
    /// Unique, whatever its case.
    name: String,
}

/// Makes a collection, which the caller owns.
#[utoipa::path(post, path = "/kb/collections", tag = "collections", responses((status = CREATED, body = Collection)))]
async fn create_collection(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Json(new): Json<CollectionName>,
) -> Result<(StatusCode, Json<Collection>)> {
    Ok((StatusCode::CREATED, Json(app.runtime.knowledge().create_collection(&actor, &new.name).await?)))
}

/// One collection.
#[utoipa::path(get, path = "/kb/collections/{collection}", tag = "collections", params(CollectionPath),
    responses((status = OK, body = Collection)))]
async fn get_collection(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(CollectionPath { collection }): Path<CollectionPath>,
) -> Result<Json<Collection>> {
    Ok(Json(app.runtime.knowledge().collection(&actor, &collection).await?))
}

/// Renames a collection. For its owner.
#[utoipa::path(patch, path = "/kb/collections/{collection}", tag = "collections", params(CollectionPath),
    responses((status = OK, body = Collection)))]
async fn rename_collection(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(CollectionPath { collection }): Path<CollectionPath>,
    Json(new): Json<CollectionName>,
) -> Result<Json<Collection>> {
    Ok(Json(app.runtime.knowledge().rename_collection(&actor, &collection, &new.name).await?))
}

/// Deletes a collection with its documents and cards. For its owner.
#[utoipa::path(delete, path = "/kb/collections/{collection}", tag = "collections", params(CollectionPath),
    responses((status = NO_CONTENT)))]
async fn delete_collection(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(CollectionPath { collection }): Path<CollectionPath>,
) -> Result<NoContent> {
    app.runtime.knowledge().delete_collection(&actor, &collection).await?;
    Ok(NoContent)
}

#[derive(Serialize, ToSchema)]
struct Members {
    members: Vec<Member>,
}

/// Who shares a collection.
#[utoipa::path(get, path = "/kb/collections/{collection}/members", tag = "collections", params(CollectionPath),
    responses((status = OK, body = Members)))]
async fn list_collection_members(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(CollectionPath { collection }): Path<CollectionPath>,
) -> Result<Json<Members>> {
    Ok(Json(Members { members: app.runtime.knowledge().members(&actor, &collection).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Membership {
    role: Role,
}

/// Gives a user a role in a collection. For its owner.
#[utoipa::path(put, path = "/kb/collections/{collection}/members/{user}", tag = "collections",
    params(CollectionPath, UserPath), responses((status = NO_CONTENT)))]
async fn share_collection(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(CollectionPath { collection }): Path<CollectionPath>,
    Path(UserPath { user }): Path<UserPath>,
    Json(membership): Json<Membership>,
) -> Result<NoContent> {
    app.runtime.knowledge().share(&actor, &collection, &user, Some(membership.role)).await?;
    Ok(NoContent)
}

/// Takes a user's role away. For the collection's owner.
#[utoipa::path(delete, path = "/kb/collections/{collection}/members/{user}", tag = "collections",
    params(CollectionPath, UserPath), responses((status = NO_CONTENT)))]
async fn unshare_collection(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(CollectionPath { collection }): Path<CollectionPath>,
    Path(UserPath { user }): Path<UserPath>,
) -> Result<NoContent> {
    app.runtime.knowledge().share(&actor, &collection, &user, None).await?;
    Ok(NoContent)
}
