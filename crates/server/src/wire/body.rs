//! Request bodies: their limits, and what becomes of one that is refused before its end.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use futures_util::{Stream, StreamExt};
use http_body::{Frame, SizeHint};
use utoipa::ToSchema;

use crate::Problem;

/// Enough to correct or exclude every row of a very large review.
pub(crate) const LARGEST_JSON: usize = 16 << 20;

/// How long the rest of a refused body is read and thrown away.
const LINGER: Duration = Duration::from_secs(10);

/// The bytes of a file.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(crate) struct RawBytes(#[expect(dead_code, reason = "it only describes a body")] Vec<u8>);

/// Refuses a body whose declared length is past `limit`, before any of it is read.
pub(crate) fn check_length(body: &Body, limit: u64) -> Result<(), Problem> {
    within(body.size_hint().lower(), limit)
}

/// A body as it arrives, which fails once it has passed `limit`.
pub(crate) fn chunks(body: Body, limit: u64) -> Result<impl Stream<Item = Result<Bytes, Problem>>, Problem> {
    check_length(&body, limit)?;
    let mut received = 0;
    Ok(body.into_data_stream().map(move |chunk| {
        let chunk = chunk.map_err(|cause| Problem::bad_request(format_args!("the body was cut short: {cause}")))?;
        received += chunk.len() as u64;
        within(received, limit).map(|()| chunk)
    }))
}

fn within(length: u64, limit: u64) -> Result<(), Problem> {
    if length > limit { Err(too_large(limit)) } else { Ok(()) }
}

pub(crate) fn too_large(limit: u64) -> Problem {
    let detail = format_args!("the body is larger than the limit of {} MiB for an upload", limit >> 20);
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
}

/// Many clients send their whole body before they read. Closing the connection on them would turn a clear refusal
/// into a broken pipe, so a body that its handler drops is read on for a while.
pub(crate) async fn linger(request: Request) -> Request {
    if request.body().is_end_stream() {
        return request;
    }
    request.map(|body| Body::new(Lingering(body)))
}

struct Lingering(Body);

impl HttpBody for Lingering {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.0).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if let (false, Ok(tasks)) = (self.is_end_stream(), tokio::runtime::Handle::try_current()) {
            let mut unread = std::mem::take(&mut self.0).into_data_stream();
            tasks.spawn(async move {
                tokio::time::timeout(LINGER, async { while let Some(Ok(_)) = unread.next().await {} }).await
            });
        }
    }
}
