//! The engine's end of the socket: invoking the author's functions, and answering their requests.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use cairn_engine::Failure;
use cairn_engine::authoring::{Error, Flow, Result};
use futures_util::StreamExt;
use futures_util::future::{AbortHandle, abortable};
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use crate::requests::Request;

/// A line from the interpreter: a `request`, an `answer` to an invocation, or the `cancel` of a request.
#[derive(Deserialize)]
struct Message {
    request: Option<u64>,
    #[serde(default)]
    within: u64,
    answer: Option<u64>,
    cancel: Option<u64>,
    /// Parsed later, so that a fault in it is the author's to see and does not break the link.
    value: Option<Box<RawValue>>,
    fault: Option<Fault>,
}

/// An [`Error`] on the wire.
#[derive(Serialize, Deserialize)]
struct Fault {
    kind: FaultKind,
    message: String,
    failure: Option<Box<Failure>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FaultKind {
    Failed,
    File,
    Missing,
    Mistake,
    Unknown,
}

impl Fault {
    /// None for a halt. The interpreter is about to be killed, and gets no chance to carry on.
    fn of(error: Error) -> Option<Self> {
        let message = error.to_string();
        let (kind, failure) = match error {
            Error::Halted => return None,
            Error::Step(failure) => (FaultKind::Failed, Some(failure)),
            Error::Failed(_) => (FaultKind::Failed, None),
            Error::File(error) => (if error.is_missing() { FaultKind::Missing } else { FaultKind::File }, None),
            Error::Mistake(_) => (FaultKind::Mistake, None),
            Error::Unknown => (FaultKind::Unknown, None),
        };
        Some(Self { kind, message, failure })
    }

    fn into_error(self) -> Error {
        match (self.kind, self.failure) {
            (FaultKind::Unknown, _) => Error::Unknown,
            (FaultKind::Mistake, _) => Error::Mistake(self.message),
            (_, Some(failure)) => Error::Step(failure),
            (_, None) => Error::Failed(self.message),
        }
    }
}

pub(crate) struct Link {
    state: Mutex<State>,
    has_mail: Notify,
}

struct State {
    outbox: Vec<u8>,
    invoked: u64,
    invocations: FxHashMap<u64, (Flow, oneshot::Sender<Result<Value>>)>,
    /// How many steps the interpreter is waiting for. Each has a timeout of its own.
    working: usize,
    last_active: Instant,
}

impl Link {
    pub fn new() -> Arc<Self> {
        let (outbox, invocations) = Default::default();
        let state = State { outbox, invoked: 0, invocations, working: 0, last_active: Instant::now() };
        Arc::new(Self { state: state.into(), has_mail: Notify::new() })
    }

    /// Calls the author's function number `function`, whose requests then act on `flow`.
    pub async fn invoke(&self, function: u64, flow: Flow, argument: Value) -> Result<Value> {
        let (sender, answer) = oneshot::channel();
        let invocation = {
            let mut state = self.state.lock();
            let number = state.invoked;
            state.invoked += 1;
            state.invocations.insert(number, (flow, sender));
            Invocation { link: self, number }
        };
        self.send(&json!({"invoke": invocation.number, "function": function, "argument": argument}));
        answer.await.unwrap_or(Err(Error::Halted))
    }

    fn send(&self, message: &Value) {
        let mut state = self.state.lock();
        serde_json::to_writer(&mut state.outbox, message).expect("a value can be written to memory");
        state.outbox.push(b'\n');
        state.last_active = Instant::now();
        self.has_mail.notify_one();
    }

    /// Sends all that has gathered since the last write in one.
    pub async fn write(&self, mut socket: impl AsyncWrite + Unpin) -> Infallible {
        loop {
            self.has_mail.notified().await;
            let mail = std::mem::take(&mut self.state.lock().outbox);
            // The reader notices a closed socket, once it has read the last words.
            let _ = socket.write_all(&mail).await;
        }
    }

    /// Serves requests, many at a time, until the interpreter closes the socket or breaks the protocol.
    pub async fn read(self: &Arc<Self>, socket: impl AsyncRead + Unpin) -> serde_json::Result<()> {
        let mut lines = BufReader::with_capacity(64 << 10, socket).lines();
        let mut serving = FuturesUnordered::new();
        let mut handles: FxHashMap<u64, AbortHandle> = FxHashMap::default();
        loop {
            let line = tokio::select! {
                biased;
                Some(served) = serving.next() => {
                    if let Ok(number) = served {
                        handles.remove(&number);
                    }
                    continue;
                }
                line = lines.next_line() => line,
            };
            let Ok(Some(line)) = line else { return Ok(()) };
            let Message { request, within, answer, cancel, value, fault } = serde_json::from_str(&line)?;
            if let Some(number) = request {
                let (future, handle) = abortable(self.serve(number, within, value));
                serving.push(future);
                handles.insert(number, handle);
            } else if let Some(handle) = cancel.and_then(|number| handles.remove(&number)) {
                handle.abort();
            } else if let Some((_, sender)) = answer.and_then(|number| self.state.lock().invocations.remove(&number)) {
                let _ = sender.send(fault.map_or_else(|| parse(value), |fault| Err(fault.into_error())));
            }
        }
    }

    async fn serve(self: &Arc<Self>, number: u64, within: u64, request: Option<Box<RawValue>>) -> u64 {
        let outcome = async {
            let flow = self.state.lock().invocations.get(&within).map(|(flow, _)| flow.clone());
            let late = "the element or step that started this task has ended; await the task there";
            let (flow, request) = (flow.ok_or_else(|| Error::Mistake(late.to_owned()))?, parse::<Request>(request)?);
            let _working = (!matches!(request, Request::Map(..))).then(|| Working::begin(self));
            request.perform(flow, self).await
        };
        match outcome.await.map_err(Fault::of) {
            Ok(value) => self.send(&json!({"answer": number, "value": value})),
            Err(Some(fault)) => self.send(&json!({"answer": number, "fault": fault})),
            Err(None) => {}
        }
        number
    }

    /// Waits until the interpreter has had the turn for `limit` and asked for nothing.
    pub async fn hangs(&self, limit: Duration) {
        loop {
            let idle =
                Some(self.state.lock()).filter(|state| state.working == 0).map(|state| state.last_active.elapsed());
            match limit.checked_sub(idle.unwrap_or_default()) {
                Some(left) => tokio::time::sleep(left).await,
                None => return,
            }
        }
    }
}

/// The position in a line that the author never saw would only mislead.
fn parse<T: serde::de::DeserializeOwned>(value: Option<Box<RawValue>>) -> Result<T> {
    serde_json::from_str(value.as_deref().map_or("null", RawValue::get)).map_err(|error| {
        let position = format!(" at line {} column {}", error.line(), error.column());
        Error::Mistake(error.to_string().trim_end_matches(&position).to_owned())
    })
}

/// Cancels the author's task if the engine stops waiting for it.
struct Invocation<'a> {
    link: &'a Link,
    number: u64,
}

impl Drop for Invocation<'_> {
    fn drop(&mut self) {
        let unanswered = self.link.state.lock().invocations.remove(&self.number);
        if unanswered.is_some() {
            self.link.send(&json!({"cancel": self.number}));
        }
    }
}

struct Working<'a>(&'a Link);

impl<'a> Working<'a> {
    fn begin(link: &'a Link) -> Self {
        link.state.lock().working += 1;
        Self(link)
    }
}

impl Drop for Working<'_> {
    fn drop(&mut self) {
        self.0.state.lock().working -= 1;
    }
}
