//! What was said: in an item's conversation, and for each element of a map.

use axum::Json;
use axum::extract::{Path, Query};
use cairn_runtime::Message;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::items::{InItem, ItemPath};
use super::runs::RunPath;
use crate::problem::Result;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_messages)).routes(routes!(read_element_log))
}

#[derive(Serialize, ToSchema)]
struct Messages {
    messages: Vec<Message>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Window {
    /// Only messages with a lower `number` than this.
    before: Option<u32>,
    /// How many at most: 100 if left out, and never more than 1,000.
    limit: Option<u32>,
}

/// The latest messages of the item's conversation, in the order said.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/messages", tag = "conversation", params(ItemPath, Window),
    responses((status = OK, body = Messages)))]
async fn list_messages(InItem(item): InItem, Query(Window { before, limit }): Query<Window>) -> Result<Json<Messages>> {
    Ok(Json(Messages { messages: item.messages(before.map(u64::from), limit).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Element {
    /// The element's key, as events and failures give it.
    key: String,
}

/// What was said for one element of a run's maps.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/runs/{run}/log", tag = "conversation",
    params(ItemPath, RunPath, Element), responses((status = OK, body = Messages)))]
async fn read_element_log(
    InItem(item): InItem,
    Path(RunPath { run }): Path<RunPath>,
    Query(Element { key }): Query<Element>,
) -> Result<Json<Messages>> {
    Ok(Json(Messages { messages: item.sub_log(&run, &key).await? }))
}
