//! Serving people's files so that a browser never runs one as a page of this origin.

use std::fs::File;

use axum::body::Body;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use crate::link::escaped;

/// How many bytes are read or sent at a time.
pub const CHUNK: usize = 256 * 1024;

/// Only types that cannot hold a script are shown; anything else, HTML and SVG included, is saved.
fn presentation(name: &str) -> (&'static str, &'static str) {
    match name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).as_deref() {
        Some("txt" | "md" | "log" | "yaml" | "yml" | "toml") => ("text/plain; charset=utf-8", "inline"),
        Some("json") => ("application/json", "inline"),
        Some("png") => ("image/png", "inline"),
        Some("jpg" | "jpeg") => ("image/jpeg", "inline"),
        Some("gif") => ("image/gif", "inline"),
        Some("webp") => ("image/webp", "inline"),
        Some("csv") => ("text/csv", "attachment"),
        Some("pdf") => ("application/pdf", "attachment"),
        Some("zip") => ("application/zip", "attachment"),
        _ => ("application/octet-stream", "attachment"),
    }
}

/// The bytes of a file called `name`.
pub fn named(name: &str, content: impl Into<Body>) -> Response {
    let (media_type, disposition) = presentation(name);
    let disposition = format!("{disposition}; filename*=UTF-8''{}", escaped(name));
    let headers = [
        (CONTENT_TYPE, media_type),
        (CONTENT_DISPOSITION, &disposition),
        (CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'; style-src 'unsafe-inline'"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "private, no-cache"),
    ];
    (headers, content.into()).into_response()
}

/// The first `size` bytes of an open file, streamed.
pub fn file(name: &str, file: File, size: u64) -> Response {
    let chunk = usize::try_from(size).unwrap_or(CHUNK).clamp(1, CHUNK);
    let content = ReaderStream::with_capacity(tokio::fs::File::from_std(file).take(size), chunk);
    ([(CONTENT_LENGTH, size)], named(name, Body::from_stream(content))).into_response()
}
