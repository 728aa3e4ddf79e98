//! Ollama's own API, the only one on which a request can set the size of the context.
//!
//! Left alone, Ollama gives a model a small context and drops whatever does not fit. So each
//! request asks for enough and forbids cutting, and since older versions cut regardless, the
//! counts in the answer are checked too.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::OnceCell;

use super::document::Document;
use super::draft::{Draft, prompt_bytes};
use super::remote::Remote;
use super::tools;
use crate::transport::{Decoder, Endpoint, Exchange, Fault, Framing};
use crate::{ChatModel, Image, Listener, Message, ModelError, Reply, Request, ToolCall, Usage};

const SMALLEST_CONTEXT: usize = 8192;
const ROOM_FOR_REPLY: usize = 4096;

pub(crate) struct Ollama {
    remote: Remote,
    facts: OnceCell<Facts>,
    /// The context to ask for. It only grows, because each change makes Ollama reload the model.
    context: AtomicUsize,
}

/// What `/api/show` says of a model.
#[derive(Deserialize)]
struct Facts {
    model_info: Option<Map<String, Value>>,
    capabilities: Option<Vec<String>>,
}

impl Facts {
    fn window(&self) -> Option<usize> {
        let info = self.model_info.as_ref()?;
        let architecture = info.get("general.architecture")?.as_str()?;
        usize::try_from(info.get(&format!("{architecture}.context_length"))?.as_u64()?).ok()
    }
}

impl Ollama {
    pub fn new(endpoint: Arc<Endpoint>, full_name: &str, name: &str) -> Self {
        Self {
            remote: Remote::new(endpoint, full_name, name, "api/chat"),
            facts: OnceCell::new(),
            context: AtomicUsize::new(SMALLEST_CONTEXT),
        }
    }

    async fn ask_facts(&self, listener: &dyn Listener) -> Result<Facts, ModelError> {
        let Remote { endpoint, full_name, served_name: name, .. } = &self.remote;
        let (url, body) = (&endpoint.url("api/show"), &json!({"model": name}));
        let facts = endpoint.exchange(Exchange { model: full_name, url, body, listener }, Document::new).await;
        facts.map_err(|error| match error {
            ModelError::UnknownModel { model, detail } => {
                ModelError::UnknownModel { model, detail: format!("{detail}, or fetch it with `ollama pull {name}`") }
            }
            error => error,
        })
    }

    fn body(&self, request: &Request) -> Value {
        let system = (!request.system.is_empty()).then(|| json!({"role": "system", "content": request.system}));
        let messages = request.messages.iter().map(|message| self.message(message, request));
        let mut body = json!({
            "model": self.remote.served_name,
            "messages": system.into_iter().chain(messages).collect::<Value>(),
            "tools": tools::declare(&request.tools),
            "stream": true,
            "truncate": false,
            "shift": false,
        });
        if let Some(limit) = request.max_output_tokens {
            body["options"]["num_predict"] = limit.into();
        }
        if let Some(schema) = request.schema.as_ref().filter(|_| request.tools.is_empty()) {
            body["format"] = schema.clone();
        }
        body
    }

    fn message(&self, message: &Message, request: &Request) -> Value {
        let encode =
            |images: &[Image]| -> Value { images.iter().map(|image| BASE64_STANDARD.encode(&image.bytes)).collect() };
        match message {
            Message::User { text, images } => json!({"role": "user", "content": text, "images": encode(images)}),
            Message::Tool(result) => {
                let name = called_tool(request, &result.call_id).map(tools::wire_name);
                json!({"role": "tool", "content": result.text, "tool_name": name, "images": encode(&result.images)})
            }
            Message::Assistant(reply) => {
                let calls = reply.tool_calls.iter().map(|call| {
                    json!({"function": {"name": tools::wire_name(&call.name), "arguments": tools::arguments(call)}})
                });
                let thinking = self.remote.own_payload(reply).map(|payload| &payload["thinking"]);
                json!({"role": "assistant", "content": reply.text, "thinking": thinking, "tool_calls": calls.collect::<Value>()})
            }
        }
    }
}

fn called_tool<'a>(request: &'a Request, call_id: &str) -> Option<&'a str> {
    request.messages.iter().rev().find_map(|message| match message {
        Message::Assistant(reply) => Some(reply.tool_calls.iter().find(|call| call.id == call_id)?.name.as_str()),
        _ => None,
    })
}

/// Whether the counts betray that part of a prompt of `bytes` was dropped to fit `context`.
fn was_cut(usage: Usage, bytes: usize, context: usize) -> bool {
    const SLACK: u64 = 8;
    const MOST_BYTES_IN_A_TOKEN: u64 = 10;
    let (read, bytes, context) = (usage.input_tokens, bytes as u64, context as u64);
    let overflowed = read.saturating_add(usage.output_tokens) >= context;
    let halved = read.abs_diff(context / 2) <= SLACK;
    let lost_messages = read < bytes / MOST_BYTES_IN_A_TOKEN;
    overflowed || (bytes > context && (halved || lost_messages))
}

#[async_trait]
impl ChatModel for Ollama {
    fn name(&self) -> &str {
        &self.remote.full_name
    }

    async fn complete(&self, request: &Request, listener: &dyn Listener) -> Result<Reply, ModelError> {
        let window = self.facts.get_or_try_init(|| self.ask_facts(listener)).await?.window();
        let model = || self.name().to_owned();
        if request.images().next().is_some() && !self.may_see_images() {
            return Err(ModelError::NoVision { model: model() });
        }
        let bytes = prompt_bytes(request);
        let too_long = || ModelError::TooLong { model: model(), tokens: None, window };
        let wanted = (bytes / 3 + ROOM_FOR_REPLY).next_power_of_two();
        // Beyond this the prompt surely fits, so a larger context would only feed a runaway reply.
        let largest = (bytes + ROOM_FOR_REPLY).next_power_of_two().max(2 * SMALLEST_CONTEXT);
        let largest = largest.min(window.unwrap_or(usize::MAX));
        let mut context = wanted.max(self.context.load(Relaxed)).min(window.unwrap_or(usize::MAX));
        let mut body = self.body(request);
        loop {
            body["options"]["num_ctx"] = context.into();
            let decoder = || Stream { draft: Draft::new(self.name(), request, listener), thinking: String::new() };
            let error = match self.remote.post(&body, listener, decoder).await {
                Ok(reply) if reply.usage.is_some_and(|usage| was_cut(usage, bytes, context)) => too_long(),
                Ok(reply) => {
                    self.context.fetch_max(context, Relaxed);
                    return Ok(reply);
                }
                Err(ModelError::TooLong { .. }) => too_long(),
                Err(error @ ModelError::CutOff { .. }) if request.max_output_tokens.is_none() => error,
                Err(error) => return Err(error),
            };
            if context >= largest {
                return Err(error);
            }
            context = largest.min(2 * context);
            listener.retrying(&error, Duration::ZERO);
        }
    }

    fn context_window(&self) -> Option<usize> {
        self.facts.get()?.window()
    }

    fn may_see_images(&self) -> bool {
        let capabilities = self.facts.get().and_then(|facts| facts.capabilities.as_ref());
        capabilities.is_none_or(|capabilities| capabilities.iter().any(|name| name == "vision"))
    }
}

#[derive(Deserialize)]
struct Line {
    #[serde(default)]
    message: Value,
    #[serde(default)]
    done: bool,
    done_reason: Option<String>,
    prompt_eval_count: Option<u64>,
    eval_count: Option<u64>,
    error: Option<Value>,
}

struct Stream<'a> {
    draft: Draft<'a>,
    thinking: String,
}

impl Decoder for Stream<'_> {
    type Event = Line;
    type Output = Reply;
    const FRAMING: Framing = Framing::Lines;

    fn event(&mut self, line: Line) -> Result<(), Fault> {
        if let Some(error) = line.error {
            return Err(Fault::in_stream(error));
        }
        self.draft.push_text(line.message["content"].as_str().unwrap_or_default());
        self.thinking.extend(line.message["thinking"].as_str());
        for call in line.message["tool_calls"].as_array().into_iter().flatten() {
            let function = &call["function"];
            self.draft.calls.push(ToolCall {
                id: String::new(),
                name: function["name"].as_str().unwrap_or_default().to_owned(),
                arguments: function
                    .get("arguments")
                    .filter(|given| !given.is_null())
                    .map(Value::to_string)
                    .unwrap_or_default(),
            });
        }
        if line.done {
            self.draft.reason = line.done_reason.or_else(|| Some("stop".into()));
            let output_tokens = line.eval_count.unwrap_or(0);
            self.draft.usage = line.prompt_eval_count.map(|input_tokens| Usage { input_tokens, output_tokens });
        }
        Ok(())
    }

    fn finish(self, _done: bool) -> Result<Reply, Fault> {
        if self.draft.reason.is_none() {
            return Err(Fault::ended_early());
        }
        let payload =
            (!self.thinking.is_empty()).then(|| json!({"model": self.draft.model, "thinking": self.thinking}));
        self.draft.finish(payload)
    }
}
