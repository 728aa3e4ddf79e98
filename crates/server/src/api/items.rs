//! Items, and the people who share them.

use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::http::request::Parts;
use axum::response::{IntoResponse, NoContent, Response};
use axum::{Extension, Json, RequestPartsExt};
use cairn_runtime::{Actor, Item, ItemChange, ItemHandle, ItemId, Sharing};
use percent_encoding::utf8_percent_encode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::accounts::UserPath;
use super::apps::AppPath;
use super::paging::Paging;
use crate::problem::Result;
use crate::server::App;
use crate::wire::ESCAPED;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_all_items))
        .routes(routes!(list_items, create_item))
        .routes(routes!(get_item, change_item, delete_item))
        .routes(routes!(list_item_members))
        .routes(routes!(add_item_member, remove_item_member))
        .routes(routes!(watch_item, unwatch_item))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct ItemPath {
    /// The item's app.
    slug: String,
    /// The item's id.
    #[param(value_type = String)]
    item: ItemId,
}

/// The item that the path names, in the hands of the caller, who is known to have the right to it.
pub(crate) struct InItem(pub ItemHandle);

impl FromRequestParts<App> for InItem {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, Response> {
        let Extension::<Actor>(actor) = request.extract().await.map_err(IntoResponse::into_response)?;
        let Path(ItemPath { slug, item }) = request.extract().await.map_err(IntoResponse::into_response)?;
        let handle = app.runtime.item_of_app(&actor, &slug, &item).await;
        let handle = handle.map_err(|error| crate::Problem::from(error).into_response())?;
        tracing::Span::current().record("item", item.as_str());
        Ok(Self(handle))
    }
}

/// The path of an item's URL.
pub(crate) fn location(item: &Item) -> String {
    format!("/a/{}/items/{}", utf8_percent_encode(&item.app, ESCAPED), item.id)
}

#[derive(Serialize, ToSchema)]
struct Items {
    items: Vec<Item>,
    /// The `before` of the next page, if there may be one.
    next: Option<String>,
}

async fn list(app: &App, actor: &Actor, slug: Option<&str>, paging: &Paging) -> Result<Json<Items>> {
    let items = app.runtime.items(actor, slug, paging.page()).await?;
    Ok(Json(Items { next: paging.next(&items, |last| &last.id), items }))
}

/// The caller's items in every app, newest first.
#[utoipa::path(get, path = "/items", tag = "items", params(Paging), responses((status = OK, body = Items)))]
async fn list_all_items(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Query(paging): Query<Paging>,
) -> Result<Json<Items>> {
    list(&app, &actor, None, &paging).await
}

/// The caller's items in one app, newest first.
#[utoipa::path(get, path = "/a/{slug}/items", tag = "items", params(AppPath, Paging),
    responses((status = OK, body = Items)))]
async fn list_items(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(AppPath { slug }): Path<AppPath>,
    Query(paging): Query<Paging>,
) -> Result<Json<Items>> {
    list(&app, &actor, Some(&slug), &paging).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewItem {
    /// What people call it.
    #[serde(default)]
    title: String,
    /// It may be left out if the app has only one, or one called `default`.
    profile: Option<String>,
}

/// Makes an item, with its profile's seed files.
#[utoipa::path(post, path = "/a/{slug}/items", tag = "items", params(AppPath),
    responses((status = CREATED, body = Item)))]
async fn create_item(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(AppPath { slug }): Path<AppPath>,
    Json(new): Json<NewItem>,
) -> Result<Response> {
    let made = app.runtime.create_item(&actor, &slug, new.profile.as_deref(), &new.title).await?;
    Ok((StatusCode::CREATED, [(LOCATION, location(made.item()))], Json(made.item())).into_response())
}

/// One item.
#[utoipa::path(get, path = "/a/{slug}/items/{item}", tag = "items", params(ItemPath),
    responses((status = OK, body = Item)))]
async fn get_item(InItem(item): InItem) -> Json<Item> {
    Json(item.item().clone())
}

/// Retitles, closes or reopens an item.
#[utoipa::path(patch, path = "/a/{slug}/items/{item}", tag = "items", params(ItemPath),
    responses((status = OK, body = Item)))]
async fn change_item(InItem(item): InItem, Json(change): Json<ItemChange>) -> Result<Json<Item>> {
    Ok(Json(item.change(change).await?))
}

/// Deletes an item with its files, runs and conversation. For its owner.
#[utoipa::path(delete, path = "/a/{slug}/items/{item}", tag = "items", params(ItemPath),
    responses((status = NO_CONTENT)))]
async fn delete_item(InItem(item): InItem) -> Result<NoContent> {
    item.delete().await?;
    Ok(NoContent)
}

/// An item's owner, members and watchers.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/members", tag = "items", params(ItemPath),
    responses((status = OK, body = Sharing)))]
async fn list_item_members(InItem(item): InItem) -> Result<Json<Sharing>> {
    Ok(Json(item.sharing().await?))
}

/// Lets a user read and change the item's files, and start and decide its runs. For its owner.
#[utoipa::path(put, path = "/a/{slug}/items/{item}/members/{user}", tag = "items", params(ItemPath, UserPath),
    responses((status = NO_CONTENT)))]
async fn add_item_member(InItem(item): InItem, Path(UserPath { user }): Path<UserPath>) -> Result<NoContent> {
    item.set_member(&user, true).await?;
    Ok(NoContent)
}

/// Removes a member. For the owner, and for a member who leaves.
#[utoipa::path(delete, path = "/a/{slug}/items/{item}/members/{user}", tag = "items", params(ItemPath, UserPath),
    responses((status = NO_CONTENT)))]
async fn remove_item_member(InItem(item): InItem, Path(UserPath { user }): Path<UserPath>) -> Result<NoContent> {
    item.set_member(&user, false).await?;
    Ok(NoContent)
}

/// Has the caller notified about the item's runs, as its owner always is.
#[utoipa::path(put, path = "/a/{slug}/items/{item}/watch", tag = "items", params(ItemPath),
    responses((status = NO_CONTENT)))]
async fn watch_item(InItem(item): InItem) -> Result<NoContent> {
    item.set_watching(true).await?;
    Ok(NoContent)
}

/// Ends those notifications.
#[utoipa::path(delete, path = "/a/{slug}/items/{item}/watch", tag = "items", params(ItemPath),
    responses((status = NO_CONTENT)))]
async fn unwatch_item(InItem(item): InItem) -> Result<NoContent> {
    item.set_watching(false).await?;
    Ok(NoContent)
}
