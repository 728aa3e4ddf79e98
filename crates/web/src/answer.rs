//! What a handler gives back.

use axum::Extension;
use axum::extract::multipart::MultipartError;
use axum::http::StatusCode;
use axum::http::header::ETAG;
use axum::response::{Html, IntoResponse, Response};
use cairn_knowledge::KnowledgeError;
use cairn_runtime::{ErrorKind, RuntimeError};
use cairn_workspace::{Fingerprint, PathError};
use maud::Markup;

use crate::link::Link;

pub(crate) type Result<T, E = Refusal> = std::result::Result<T, E>;

/// A whole page.
pub(crate) struct Page(pub Markup);

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let markup = self.0.into_string();
        ([(ETAG, format!("\"{}\"", Fingerprint::of(&markup).short(16)))], Html(markup)).into_response()
    }
}

/// What the script does once a change is made.
pub(crate) enum Then {
    /// Brings the page up to date.
    Refresh,
    /// Loads the page afresh.
    Reload,
    Open(Link),
    /// Puts each of these elements in place of the one with its id.
    Show(Markup),
}

impl IntoResponse for Then {
    fn into_response(self) -> Response {
        match self {
            Self::Refresh => StatusCode::NO_CONTENT.into_response(),
            Self::Reload => [("cairn-reload", "1")].into_response(),
            Self::Open(link) => [("cairn-location", link.as_str())].into_response(),
            Self::Show(markup) => Html(markup.into_string()).into_response(),
        }
    }
}

/// Why a request was not met. The guard, which knows the visitor's language, makes a page of it.
#[derive(Debug, Clone)]
pub(crate) struct Refusal {
    pub status: StatusCode,
    pub reason: String,
}

impl Refusal {
    pub fn new(status: StatusCode, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into() }
    }

    fn of_kind(kind: ErrorKind, reason: String) -> Self {
        let status = StatusCode::from_u16(kind.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        if status.is_server_error() {
            tracing::error!(reason, "a page failed");
        }
        Self::new(status, reason)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}

impl From<RuntimeError> for Refusal {
    fn from(error: RuntimeError) -> Self {
        Self::of_kind(error.kind(), error.to_string())
    }
}

impl From<KnowledgeError> for Refusal {
    fn from(error: KnowledgeError) -> Self {
        Self::of_kind(error.kind().into(), error.to_string())
    }
}

impl From<PathError> for Refusal {
    fn from(error: PathError) -> Self {
        RuntimeError::from(error).into()
    }
}

impl From<MultipartError> for Refusal {
    fn from(error: MultipartError) -> Self {
        Self::new(error.status(), error.body_text())
    }
}
