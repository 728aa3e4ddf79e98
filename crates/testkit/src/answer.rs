//! What the server can be told to answer.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use crate::Call;

/// One scripted answer. Text and JSON convert into it. Each reports 100 tokens in and 10 out.
#[derive(Clone)]
pub enum Answer {
    /// A whole reply.
    Text(String),
    /// Calls of tools, by name and arguments.
    Tools(Vec<(String, Value)>),
    /// Text that ran into the model's output limit.
    Cut(String),
    /// Exactly this response.
    Raw(Raw),
    /// Whatever a function makes of the request. It may block.
    With(Arc<dyn Fn(&Call) -> Answer + Send + Sync>),
}

impl Answer {
    /// One tool call.
    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::Tools(vec![(name.to_owned(), arguments)])
    }

    /// An answer made from the request.
    pub fn with<A: Into<Self>>(make: impl Fn(&Call) -> A + Send + Sync + 'static) -> Self {
        Self::With(Arc::new(move |call| make(call).into()))
    }

    /// Calls these tools one after another, then answers `last`.
    pub fn after_tools(tools: impl IntoIterator<Item = Self>, last: impl Into<Self>) -> Self {
        let (tools, last): (Vec<_>, _) = (tools.into_iter().collect(), last.into());
        Self::with(move |call| tools.get(call.results().len()).unwrap_or(&last).clone())
    }

    pub(crate) fn render(&self, call: &Call) -> Raw {
        let (delta, finish) = match self {
            Self::Raw(raw) => return raw.clone(),
            Self::With(make) => return make(call).render(call),
            Self::Text(text) => (json!({"content": text}), "stop"),
            Self::Cut(text) => (json!({"content": text}), "length"),
            Self::Tools(tools) => {
                let calls = tools.iter().enumerate().map(|(index, (name, arguments))| {
                    json!({
                        "index": index,
                        "id": format!("call_{}_{index}", call.messages().len()),
                        "type": "function",
                        "function": {"name": name, "arguments": arguments.to_string()},
                    })
                });
                (json!({"tool_calls": calls.collect::<Value>()}), "tool_calls")
            }
        };
        let usage = json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}});
        Raw::events([chunk(delta, None), chunk(json!({}), Some(finish)), usage]).done()
    }
}

impl From<&str> for Answer {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        Self::Text(value.to_string())
    }
}

impl From<Raw> for Answer {
    fn from(raw: Raw) -> Self {
        Self::Raw(raw)
    }
}

/// One chunk of a streamed chat completion.
pub fn chunk(delta: Value, finish: Option<&str>) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})
}

/// An HTTP response, byte for byte.
#[derive(Clone, Debug)]
pub struct Raw {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: String,
    pub(crate) delivery: Delivery,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Delivery {
    Whole,
    ByteByByte,
    Broken,
    Unfinished,
}

impl Raw {
    /// A response with this status and body.
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string(), delivery: Delivery::Whole }
    }

    /// An error in the usual envelope.
    pub fn error(status: u16, message: &str) -> Self {
        Self::new(status, json!({"error": {"message": message}}))
    }

    /// A stream of server-sent events, with no closing `[DONE]`.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let body: String = events.into_iter().map(|event| format!("data: {event}\n\n")).collect();
        Self::new(200, body).header("Content-Type", "text/event-stream")
    }

    /// Appends the event that closes a chat completion.
    pub fn done(mut self) -> Self {
        self.body.push_str("data: [DONE]\n\n");
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Sends each byte of the body as an HTTP chunk of its own.
    pub fn byte_by_byte(self) -> Self {
        Self { delivery: Delivery::ByteByByte, ..self }
    }

    /// Closes the connection after the body, having promised more.
    pub fn broken(self) -> Self {
        Self { delivery: Delivery::Broken, ..self }
    }

    /// Falls silent after the body, having promised more.
    pub fn unfinished(self) -> Self {
        Self { delivery: Delivery::Unfinished, ..self }
    }
}

/// Keeps answers back until the test releases them.
#[derive(Clone, Debug, Default)]
pub struct Hold(Arc<(Mutex<bool>, Condvar)>);

impl Hold {
    /// A hold that has not been released.
    pub fn new() -> Self {
        Self::default()
    }

    /// `answer`, given once this hold has been released.
    pub fn then(&self, answer: impl Into<Answer>) -> Answer {
        let (hold, answer) = (self.clone(), answer.into());
        Answer::with(move |_| {
            hold.wait();
            answer.clone()
        })
    }

    /// Blocks until this hold has been released.
    pub fn wait(&self) {
        let (released, changed) = &*self.0;
        changed.wait_while(&mut released.lock(), |released| !*released);
    }

    /// Lets every held answer go, now and from now on.
    pub fn release(&self) {
        let (released, changed) = &*self.0;
        *released.lock() = true;
        changed.notify_all();
    }
}
