//! Writing a chat-completions request.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::{Value, json};

use crate::wire::remote::{Feature, Refused, Remote, is_strict};
use crate::wire::tools::{self, Declared};
use crate::{Image, Message, Reply, Request};

#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    messages: Vec<Value>,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<StreamOptions>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Declared<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<Format<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", content = "json_schema", rename_all = "snake_case")]
enum Format<'a> {
    JsonSchema { name: &'static str, strict: bool, schema: &'a Value },
}

pub(super) fn body<'a>(remote: &'a Remote, request: &'a Request, refused: Refused) -> Body<'a> {
    // With tools on offer, a schema makes some servers refuse and others never call one.
    let schema = request.schema.as_ref().filter(|_| request.tools.is_empty() && refused.allows(Feature::Schema));
    let old_limit = refused.allows(Feature::MaxTokens);
    Body {
        model: &remote.served_name,
        messages: messages(remote, request, refused),
        stream: true,
        stream_options: refused.allows(Feature::StreamOptions).then_some(StreamOptions { include_usage: true }),
        tools: tools::declare(&request.tools),
        response_format: schema.map(|schema| Format::JsonSchema { name: "reply", strict: is_strict(schema), schema }),
        max_tokens: request.max_output_tokens.filter(|_| old_limit),
        max_completion_tokens: request.max_output_tokens.filter(|_| !old_limit),
    }
}

fn messages(remote: &Remote, request: &Request, refused: Refused) -> Vec<Value> {
    let mut messages = Vec::with_capacity(request.messages.len() + 1);
    if !request.system.is_empty() {
        messages.push(json!({"role": "system", "content": request.system}));
    }
    // Only a user message may hold images, and it may not stand between the results of one reply.
    let mut from_tools = Vec::new();
    let mut rest = request.messages.iter().peekable();
    while let Some(message) = rest.next() {
        messages.push(match message {
            Message::User { text, images } => user(text, images),
            Message::Assistant(reply) => {
                assistant(reply, remote.own_payload(reply), refused.allows(Feature::ReasoningEcho))
            }
            Message::Tool(result) => {
                from_tools.extend_from_slice(&result.images);
                json!({"role": "tool", "tool_call_id": result.call_id, "content": result.text})
            }
        });
        if !from_tools.is_empty() && !matches!(rest.peek(), Some(Message::Tool(_))) {
            messages.push(user("These are the images that the tools returned.", &from_tools));
            from_tools.clear();
        }
    }
    messages
}

fn user(text: &str, images: &[Image]) -> Value {
    if images.is_empty() {
        return json!({"role": "user", "content": text});
    }
    let images = images.iter().map(|image| {
        let url = format!("data:{};base64,{}", image.media_type, BASE64_STANDARD.encode(&image.bytes));
        json!({"type": "image_url", "image_url": {"url": url}})
    });
    let parts: Value = [json!({"type": "text", "text": text})].into_iter().chain(images).collect();
    json!({"role": "user", "content": parts})
}

fn assistant(reply: &Reply, payload: Option<&Value>, echo_reasoning: bool) -> Value {
    let payload = payload.unwrap_or(&Value::Null);
    let mut message = json!({"role": "assistant", "content": reply.text});
    if !reply.tool_calls.is_empty() {
        let calls = reply.tool_calls.iter().enumerate().map(|(index, call)| {
            let function =
                json!({"name": tools::wire_name(&call.name), "arguments": tools::arguments(call).to_string()});
            let mut echo = json!({"id": call.id, "type": "function", "function": function});
            add_fields(&mut echo, &payload["calls"][index]);
            echo
        });
        message["tool_calls"] = calls.collect();
    }
    if echo_reasoning {
        add_fields(&mut message, &payload["reasoning"]);
    }
    message
}

fn add_fields(target: &mut Value, fields: &Value) {
    for (name, value) in fields.as_object().into_iter().flatten() {
        target[name] = value.clone();
    }
}
