//! Reading one response to its end.

use std::error::Error;
use std::time::Duration;

use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use serde::de::DeserializeOwned;

use super::framing::{Frame, Framer};
use super::limiter::Permit;
use super::{Fault, Framing};
use crate::ModelError;

/// Some servers ignore a limit on tokens, and a model can repeat itself for ever.
const LARGEST_RESPONSE: usize = 128 << 20;
const LARGEST_ERROR: usize = 64 << 10;
/// Reading a response to its end lets its connection be used again, but is not worth a long wait.
const LINGER: Duration = Duration::from_millis(100);

/// Assembles the events of one response.
pub(crate) trait Decoder: Send {
    type Event: DeserializeOwned;
    type Output: Send;
    const FRAMING: Framing;

    fn event(&mut self, event: Self::Event) -> Result<(), Fault>;

    /// `done` says whether the stream closed with `[DONE]`.
    fn finish(self, done: bool) -> Result<Self::Output, Fault>;
}

pub(super) async fn receive<D: Decoder>(
    model: &str,
    sent: reqwest::Result<Response>,
    permit: &mut Permit<'_>,
    mut decoder: D,
) -> Result<D::Output, Fault> {
    let mut response = sent?;
    if !response.status().is_success() {
        let mut body = Vec::new();
        while body.len() < LARGEST_ERROR
            && let Ok(Some(bytes)) = response.chunk().await
        {
            body.extend_from_slice(&bytes);
        }
        return Err(Fault::from_response(response.status().as_u16(), response.headers(), &body));
    }
    if (response.headers().get(CONTENT_TYPE)).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
        let detail = "its URL gives a web page; set CAIRN_MODEL_URL to the API, which often ends in /v1".into();
        return Err(Fault::Final(ModelError::Unavailable { model: model.to_owned(), detail }));
    }
    permit.accepted();

    let mut framer = Framer::new(D::FRAMING);
    let (mut done, mut size) = (false, 0);
    while !done {
        let bytes = response.chunk().await?;
        let mut emit = |frame: Frame<'_>| decode(&mut decoder, frame, &mut done);
        let Some(bytes) = bytes else {
            framer.finish(&mut emit)?;
            return decoder.finish(done);
        };
        size += bytes.len();
        if size > LARGEST_RESPONSE {
            return Err(Fault::Final(ModelError::CutOff { model: model.to_owned(), usage: None }));
        }
        framer.push(&bytes, &mut emit)?;
    }
    drop(tokio::time::timeout(LINGER, response.chunk()).await);
    decoder.finish(done)
}

fn decode<D: Decoder>(decoder: &mut D, frame: Frame<'_>, done: &mut bool) -> Result<(), Fault> {
    match frame {
        Frame::Done => *done = true,
        Frame::Error(body) => return Err(Fault::from_response(200, &HeaderMap::new(), body)),
        Frame::Json(json) if json.starts_with(b"[") => return Err(Fault::from_response(200, &HeaderMap::new(), json)),
        Frame::Json(json) => {
            for event in serde_json::Deserializer::from_slice(json).into_iter() {
                decoder.event(event?)?;
            }
        }
    }
    Ok(())
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::Broken(format!("its answer could not be read: {error}"))
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        match (error.is_connect(), error.is_timeout()) {
            (true, timed_out) => Self::Unreachable { detail: cause(error), timed_out },
            (false, true) => Self::Broken("the server took too long to answer".into()),
            (false, false) => Self::Broken(cause(error)),
        }
    }
}

/// The innermost cause, which is the one that a person can act on.
pub(super) fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut innermost: &dyn Error = &error;
    while let Some(source) = innermost.source() {
        innermost = source;
    }
    innermost.to_string()
}
