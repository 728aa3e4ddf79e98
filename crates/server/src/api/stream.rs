//! A run's events as server-sent events.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, Query};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName};
use axum::response::{IntoResponse, NoContent, Response};
use cairn_runtime::{EventStream, RuntimeError, StoredEvent};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use super::items::{InItem, ItemPath};
use super::runs::RunPath;
use crate::Problem;
use crate::problem::Result;

/// Shorter than the time for which proxies keep an idle connection.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
pub(crate) const EVENT_STREAM: &str = "text/event-stream";
/// Asks nginx to pass each chunk on at once.
pub(super) const UNBUFFERED: (HeaderName, &str) = (HeaderName::from_static("x-accel-buffering"), "no");
const COMMENT: &str = ":\n\n";
/// What a frame adds to its event, with an id of eight digits.
const FRAMING: usize = 21;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(stream_events))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Resumption {
    /// For a client that cannot send `Last-Event-ID`, which wins over this.
    #[serde(default)]
    after: u64,
}

/// A run's events from its start, and then as they happen. The stream stays open at a gate and ends with the run.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/runs/{run}/stream", tag = "runs",
    params(ItemPath, RunPath, Resumption,
        ("Last-Event-ID" = Option<u64>, Header, nullable = false, description = "The id of the last event received.")),
    responses(
        (status = OK, body = String, content_type = "text/event-stream"),
        (status = NO_CONTENT, description = "The run has ended, and no event is left. A browser stops reconnecting.")))]
async fn stream_events(
    InItem(item): InItem,
    Path(RunPath { run }): Path<RunPath>,
    Query(Resumption { after }): Query<Resumption>,
    headers: HeaderMap,
) -> Result<Response> {
    let mut events = item.events(&run, last_event_id(&headers)?.unwrap_or(after)).await?;
    let mut first = COMMENT.to_owned();
    if item.run(&run).await?.status.has_ended() {
        let Some(batch) = events.next().await? else { return Ok(NoContent.into_response()) };
        first = frames(&batch);
    }
    let chunks = stream::once(async { Ok(first) }).chain(stream::try_unfold(events, next_chunk));
    let head = [(CONTENT_TYPE, EVENT_STREAM), (CACHE_CONTROL, "no-cache"), UNBUFFERED];
    Ok((head, Body::from_stream(chunks)).into_response())
}

fn last_event_id(headers: &HeaderMap) -> Result<Option<u64>> {
    let Some(id) = headers.get("last-event-id").filter(|id| !id.is_empty()) else { return Ok(None) };
    let id = id.to_str().ok().and_then(|id| id.parse().ok());
    id.map(Some).ok_or_else(|| Problem::bad_request("`Last-Event-ID` is not the id of an event, which is a number"))
}

/// All the events that are ready go out in one write.
async fn next_chunk(mut events: EventStream) -> Result<Option<(String, EventStream)>, RuntimeError> {
    let chunk = match tokio::time::timeout(KEEP_ALIVE, events.next()).await {
        Ok(batch) => batch?.as_deref().map(frames),
        Err(_idle) => Some(COMMENT.to_owned()),
    };
    Ok(chunk.map(|chunk| (chunk, events)))
}

fn frames(batch: &[StoredEvent]) -> String {
    // No more than enough, since each of many clients holds one while it waits for its turn to be written.
    let mut text = String::with_capacity(batch.iter().map(|event| event.json.len() + FRAMING).sum());
    for StoredEvent { id, json } in batch {
        text.extend(["id: ", &id.to_string(), "\ndata: ", json, "\n\n"]);
    }
    text
}
