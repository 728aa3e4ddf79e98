//! Writing a Messages request.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::wire::remote::{Feature, Refused, Remote, is_strict};
use crate::wire::tools;
use crate::{Image, Message, Reply, Request};

/// The API requires a limit. Current models accept the first, and every model the second.
const OUTPUT_LIMIT: u32 = 32_000;
const SMALL_OUTPUT_LIMIT: u32 = 4096;

pub(super) fn body(remote: &Remote, request: &Request, refused: Refused) -> Value {
    let limit = if refused.allows(Feature::MaxTokens) { OUTPUT_LIMIT } else { SMALL_OUTPUT_LIMIT };
    let mut body = json!({
        "model": remote.served_name,
        "max_tokens": request.max_output_tokens.unwrap_or(limit),
        "stream": true,
    });
    if !request.system.is_empty() {
        body["system"] = request.system.as_str().into();
    }
    body["messages"] = messages(remote, request);
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            json!({"name": tools::wire_name(&tool.name), "description": tool.description, "input_schema": tool.parameters})
        });
        body["tools"] = tools.collect();
    }
    if let Some(schema) = &request.schema
        && is_strict(schema)
        && refused.allows(Feature::Schema)
    {
        body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
    }
    body
}

/// Neighbours of one role are joined: all results for one reply must share a user message.
fn messages(remote: &Remote, request: &Request) -> Value {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in &request.messages {
        let (role, blocks) = match message {
            Message::User { text, images } => ("user", content(text, images)),
            Message::Assistant(reply) => ("assistant", assistant(remote, reply)),
            Message::Tool(result) => {
                let block = json!({
                    "type": "tool_result",
                    "tool_use_id": result.call_id,
                    "is_error": result.is_error,
                    "content": content(&result.text, &result.images),
                });
                ("user", vec![block])
            }
        };
        match turns.last_mut() {
            _ if blocks.is_empty() => {}
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    turns.into_iter().map(|(role, blocks)| json!({"role": role, "content": blocks})).collect()
}

fn content(text: &str, images: &[Image]) -> Vec<Value> {
    let images = images.iter().map(|image| {
        let data = BASE64_STANDARD.encode(&image.bytes);
        json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": data}})
    });
    // A blank text block is refused.
    let text = (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
    images.chain(text).collect()
}

fn assistant(remote: &Remote, reply: &Reply) -> Vec<Value> {
    if let Some(blocks) = remote.own_payload(reply).and_then(|payload| payload["blocks"].as_array()) {
        return blocks.clone();
    }
    let calls = reply.tool_calls.iter().map(|call| {
        json!({"type": "tool_use", "id": call.id, "name": tools::wire_name(&call.name), "input": tools::arguments(call)})
    });
    content(&reply.text, &[]).into_iter().chain(calls).collect()
}
