//! The caller's notifications.

use axum::extract::{Query, State};
use axum::response::NoContent;
use axum::{Extension, Json};
use cairn_runtime::{Actor, Notification};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::paging::Paging;
use crate::problem::Result;
use crate::server::App;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_notifications)).routes(routes!(mark_seen))
}

#[derive(Serialize, ToSchema)]
struct Notifications {
    notifications: Vec<Notification>,
    /// The `before` of the next page, if there may be one.
    next: Option<String>,
}

/// The caller's notifications, newest first.
#[utoipa::path(get, path = "/notifications", tag = "notifications", params(Paging),
    responses((status = OK, body = Notifications)))]
async fn list_notifications(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Query(paging): Query<Paging>,
) -> Result<Json<Notifications>> {
    let notifications = app.runtime.notifications(&actor, paging.page()).await?;
    Ok(Json(Notifications { next: paging.next(&notifications, |last| &last.id), notifications }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Seen {
    /// One notification; all of them if left out.
    id: Option<String>,
}

/// Marks notifications as read.
#[utoipa::path(post, path = "/notifications/seen", tag = "notifications", responses((status = NO_CONTENT)))]
async fn mark_seen(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Json(seen): Json<Seen>,
) -> Result<NoContent> {
    app.runtime.mark_seen(&actor, seen.id.as_deref()).await?;
    Ok(NoContent)
}
