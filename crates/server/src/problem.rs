//! Failures as RFC 9457 problem documents.

use std::fmt::Display;

use axum::Json;
use axum::body::to_bytes;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

/// More than any message of the framework's.
const LONGEST_REJECTION: usize = 64 * 1024;

/// What a handler gives.
pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// Why a request was not carried out.
#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: the status says what kind of problem it is.
    #[serde(rename = "type")]
    kind: &'static str,
    /// The name of the status.
    title: &'static str,
    /// The status of the response.
    #[serde(serialize_with = "as_number")]
    #[schema(value_type = u16)]
    status: StatusCode,
    /// What happened, and what to do.
    detail: String,
    /// For a definition that is not valid, each fault with its line and column.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>, required = false)]
    problems: Vec<Value>,
}

fn as_number<S: serde::Serializer>(status: &StatusCode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u16(status.as_u16())
}

impl Problem {
    /// A problem of any status.
    pub fn new(status: StatusCode, detail: impl Display) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self { kind: "about:blank", title, status, detail: detail.to_string(), problems: Vec::new() }
    }

    /// The request cannot be understood.
    pub fn bad_request(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    /// The fault is the server's.
    pub fn internal(detail: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail)
    }

    /// The status of the response.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// What happened, and what to do.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    pub(crate) fn listing(self, problems: Vec<Value>) -> Self {
        Self { problems, ..self }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        // The detail of a client's mistake may quote what it sent, so only the server's own faults are logged.
        if self.status.is_server_error() {
            tracing::error!(detail = self.detail, "a request failed");
        }
        (self.status, [(CONTENT_TYPE, HeaderValue::from_static(MEDIA_TYPE))], Json(self)).into_response()
    }
}

/// Rewrites the refusals that the framework makes itself, which are plain text or empty, as problem documents.
pub(crate) async fn from_rejection(response: Response) -> Response {
    let is_plain = response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"));
    if response.status().as_u16() < 400 || !is_plain {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let text = to_bytes(body, LONGEST_REJECTION).await.unwrap_or_default();
    let detail = match head.status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            format!("the body is larger than the limit of {} MiB for JSON", crate::wire::body::LARGEST_JSON >> 20)
        }
        StatusCode::METHOD_NOT_ALLOWED => "this route does not take that method; `Allow` lists those it does".into(),
        StatusCode::NOT_FOUND if text.is_empty() => "there is no such route; /openapi.json lists them all".into(),
        _ => String::from_utf8_lossy(&text).into_owned(),
    };
    head.headers.remove(CONTENT_TYPE);
    head.headers.remove(CONTENT_LENGTH);
    let problem = Problem::new(head.status, detail);
    (head, problem).into_response()
}
