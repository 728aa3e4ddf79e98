//! What every request and response passes through.

use axum::extract::Request;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, ETAG, IF_NONE_MATCH, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::answer::Refusal;
use crate::pages::refused;
use crate::visit::language_of;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// A browser lets another origin send this header only with our consent, which we never give. `SameSite` alone would
/// trust every other port of this host.
const OWN_REQUEST: &str = "cairn-request";

pub(crate) async fn guard(request: Request, next: Next) -> Response {
    let text = language_of(request.headers());
    let shown_version = request.headers().get(IF_NONE_MATCH).cloned();
    let mut response = if request.method().is_safe() || request.headers().contains_key(OWN_REQUEST) {
        next.run(request).await
    } else {
        Refusal::new(StatusCode::FORBIDDEN, text.cross_site).into_response()
    };
    if let Some(refusal) = response.extensions_mut().remove::<Refusal>() {
        response = (refusal.status, refused(text, &refusal)).into_response();
    } else if shown_version.is_some() && shown_version.as_ref() == response.headers().get(ETAG) {
        response = StatusCode::NOT_MODIFIED.into_response();
    }
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        (CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
