//! The routes. A `GET` gives a page and changes nothing in the runtime; a `POST` answers with what to show next.

mod chat;
mod detail;
mod documents;
mod file;
mod home;
mod item;
mod knowledge;
mod preview;
mod run;
mod runs;
mod session;
mod settings;
mod steer;
mod tree;
mod triggers;
mod workflows;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::response::Redirect;
use axum::routing::{get, post};
use cairn_runtime::Page;
use serde::Deserialize;

pub(crate) use self::chat::Turns;
pub(crate) use self::session::refused;
use crate::Site;

/// Room for the largest file that can be edited, once a form has escaped it.
const LARGEST_FORM: usize = 8 * file::LARGEST_SHOWN as usize;

pub(crate) fn routes() -> Router<Site> {
    let run = Router::new()
        .route("/", get(run::show))
        .route("/decide", post(run::decide))
        .route("/stop", post(run::stop))
        .route("/redo", post(run::redo))
        .route("/steer", post(steer::instruct))
        .route("/steer/confirm", post(steer::confirm));
    let item = Router::new()
        .route("/", get(item::show))
        .route("/settings", get(item::settings).post(item::change))
        .route("/members", post(item::share))
        .route("/delete", post(item::delete))
        .route("/upload", post(file::upload).layer(DefaultBodyLimit::disable()))
        .route("/download", get(file::download))
        .route("/edit", get(file::edit).post(file::save))
        .route("/move", post(file::rename))
        .route("/remove", post(file::remove))
        .route("/chat", post(chat::send))
        .route("/chat/stop", post(chat::stop))
        .route("/preview", get(preview::show))
        .route("/runs", get(runs::list).post(preview::start))
        .nest("/runs/{run}", run)
        .route("/triggers", post(triggers::change))
        .route("/workflows", get(workflows::list))
        .route("/workflows/edit", get(workflows::edit).post(workflows::save))
        .route("/workflows/check", post(workflows::check))
        .route("/workflows/copy", post(workflows::copy));
    let collection = Router::new()
        .route("/", get(knowledge::collection).post(knowledge::change))
        .route("/cards", get(knowledge::cards).post(knowledge::save_card))
        .route("/cards/delete", post(knowledge::delete_card))
        .route("/members", get(knowledge::members).post(knowledge::share))
        .route("/upload", post(documents::upload).layer(DefaultBodyLimit::max(documents::LARGEST_UPLOAD)))
        .route("/documents/{document}", get(documents::show).post(documents::change))
        .route("/documents/{document}/download", get(documents::download));
    Router::new()
        .route("/", get(Redirect::to("/ui/")))
        .route("/ui", get(Redirect::to("/ui/")))
        .route("/ui/", get(home::show))
        .route("/ui/{*unknown}", get(session::not_found))
        .route("/ui/sign-in", get(session::follow_link).post(session::sign_in))
        .route("/ui/sign-out", post(session::sign_out))
        .route("/ui/language", post(session::choose_language))
        .route("/ui/notifications", post(home::mark_seen))
        .route("/ui/items", get(home::items).post(home::create_item))
        .nest("/ui/items/{item}", item)
        .route("/ui/knowledge", get(knowledge::list).post(knowledge::create))
        .nest("/ui/knowledge/{collection}", collection)
        .route("/ui/settings", get(settings::show))
        .route("/ui/settings/tokens", post(settings::change_tokens))
        .route("/ui/settings/users", post(settings::change_users))
        .layer(DefaultBodyLimit::max(LARGEST_FORM))
}

/// Where a list of records continues.
#[derive(Deserialize)]
struct Before {
    before: Option<String>,
}

impl Before {
    fn page(self) -> Page {
        Page { before: self.before, limit: Some(50) }
    }
}

fn newest(count: u32) -> Page {
    Page { before: None, limit: Some(count) }
}
