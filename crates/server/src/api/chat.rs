//! Talking to an item's agent.

use axum::Json;
use axum::http::header::ACCEPT;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::stream;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::items::{InItem, ItemPath};
use super::stream::{EVENT_STREAM, UNBUFFERED};
use crate::problem::Result;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(send_message)).routes(routes!(stop_chat))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Words {
    /// What to say.
    content: String,
}

#[derive(Serialize, ToSchema)]
struct Queued {
    /// How many turns will be answered before this one.
    ahead: usize,
}

/// Says something to the item's agent. Turns are answered in order, and go on if the caller leaves.
///
/// It is 409 while a run is executing.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/messages", tag = "conversation", params(ItemPath),
    responses(
        (status = ACCEPTED, body = Queued, description = "The answer will appear in the conversation."),
        (status = OK, body = String, content_type = "text/event-stream",
            description = "If `Accept` asks for it: the turn's events, the last of type `ended`.")))]
async fn send_message(
    InItem(item): InItem,
    headers: HeaderMap,
    Json(Words { content }): Json<Words>,
) -> Result<Response> {
    let turn = item.chat(&content).await?;
    if !headers.get_all(ACCEPT).iter().any(|accept| accept.to_str().is_ok_and(|types| types.contains(EVENT_STREAM))) {
        return Ok((StatusCode::ACCEPTED, Json(Queued { ahead: turn.ahead })).into_response());
    }
    let events =
        stream::unfold(turn, |mut turn| async { Some((Event::default().json_data(turn.next().await?), turn)) });
    Ok(([UNBUFFERED], Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}

#[derive(Serialize, ToSchema)]
struct Stopped {
    /// How many turns were under way or queued.
    stopped: usize,
}

/// Stops the turn under way and those queued behind it. What was said and written so far stays.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/messages/stop", tag = "conversation", params(ItemPath),
    responses((status = OK, body = Stopped)))]
async fn stop_chat(InItem(item): InItem) -> Json<Stopped> {
    Json(Stopped { stopped: item.stop_chat().await })
}
