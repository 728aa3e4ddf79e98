//! One log line and one count for each request.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header::IF_NONE_MATCH;
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;
use tracing::field::Empty;

use super::metrics::{Metrics, Operation};

const METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];

/// The route's pattern stands in for the URL, which may hold a secret, a file's name or what someone searched for.
/// `user` and `item` are filled in once they are known to exist.
pub(crate) async fn observe(State(metrics): State<Arc<Metrics>>, request: Request, next: Next) -> Response {
    let began = Instant::now();
    let method = METHODS.into_iter().find(|known| *known == request.method().as_str()).unwrap_or("other");
    let route = request.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str).to_owned();
    let span = tracing::info_span!("request", method, route, user = Empty, item = Empty);
    // An open page asks for itself several times a second, which would bury every other line.
    let is_refresh = route.starts_with("/ui/") && request.headers().contains_key(IF_NONE_MATCH);
    let response = next.run(request).instrument(span.clone()).await;
    let (status, took) = (response.status().as_u16(), began.elapsed());
    if !is_refresh {
        span.in_scope(|| tracing::info!(status, microseconds = took.as_micros(), "answered"));
    }
    metrics.count(Operation { method, route }, status, took);
    response
}
