//! The web app: pages rendered on the server, with one stylesheet and one script, all inside the binary.
//!
//! A page asks the runtime, as the API does, and shows its answer. This crate must hold no rule about runs, rights or
//! files, and must not know the API or how the server listens.

mod answer;
mod assets;
mod board;
pub mod download;
mod guard;
mod link;
mod pages;
mod text;
mod view;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn;
use cairn_runtime::Runtime;

pub use crate::link::sign_in_link;

/// What every page shares.
#[derive(Clone)]
struct Site {
    runtime: Runtime,
    boards: Arc<board::Boards>,
    turns: Arc<pages::Turns>,
}

/// The pages, at `/` and beneath `/ui/`. They know a user by their sign-in cookie, unless a layer around them has
/// put an [`Actor`](cairn_runtime::Actor) in the request's extensions.
pub fn router(runtime: Runtime) -> Router {
    pages::routes().merge(assets::routes()).layer(from_fn(guard::guard)).with_state(Site {
        runtime,
        boards: Arc::default(),
        turns: Arc::default(),
    })
}
