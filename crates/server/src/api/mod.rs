//! The routes, one module for each resource. Each module's `routes` gives both its handlers and their description.

mod accounts;
mod apps;
mod capabilities;
mod cards;
mod chat;
mod collections;
mod conversation;
mod description;
mod documents;
mod errors;
mod files;
mod items;
mod notifications;
mod paging;
mod runs;
mod search;
mod status;
mod steer;
mod stream;
mod templates;
mod trigger;
mod unattended;
mod workflows;

use axum::Router;
use axum::middleware::from_fn_with_state;
use utoipa_axum::router::OpenApiRouter;

pub use description::openapi;
pub(crate) use stream::EVENT_STREAM;

use crate::identity::require_user;
use crate::server::App;

type Routes = OpenApiRouter<App>;

/// What anyone may ask.
fn public() -> Routes {
    status::public_routes()
}

/// What only a known user may ask. Handlers here take `Extension<Actor>`.
fn guarded() -> Routes {
    [
        accounts::routes(),
        apps::routes(),
        capabilities::routes(),
        cards::routes(),
        chat::routes(),
        collections::routes(),
        conversation::routes(),
        documents::routes(),
        files::routes(),
        items::routes(),
        notifications::routes(),
        runs::routes(),
        search::routes(),
        status::routes(),
        steer::routes(),
        stream::routes(),
        templates::routes(),
        trigger::routes(),
        unattended::routes(),
        workflows::routes(),
    ]
    .into_iter()
    .fold(Routes::new(), Routes::merge)
}

pub(crate) fn router(app: &App) -> Router<App> {
    guarded().route_layer(from_fn_with_state(app.clone(), require_user)).merge(public()).into()
}
