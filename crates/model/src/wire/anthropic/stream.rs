//! Reading a Messages stream.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::transport::{Decoder, Fault, Framing};
use crate::wire::draft::Draft;
use crate::wire::tools;
use crate::{Reply, ToolCall, Usage};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Event {
    MessageStart {
        message: Start,
    },
    ContentBlockStart {
        index: u64,
        content_block: Map<String, Value>,
    },
    ContentBlockDelta {
        index: u64,
        delta: Map<String, Value>,
    },
    MessageDelta {
        delta: End,
        usage: Option<Counts>,
    },
    Error {
        error: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct Start {
    usage: Option<Counts>,
}

#[derive(Deserialize)]
pub(super) struct End {
    stop_reason: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Counts {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

pub(super) struct Stream<'a> {
    draft: Draft<'a>,
    /// The blocks as they came, since reasoning must go back whole and in order.
    blocks: BTreeMap<u64, Map<String, Value>>,
}

impl<'a> Stream<'a> {
    pub fn new(draft: Draft<'a>) -> Self {
        Self { draft, blocks: BTreeMap::new() }
    }

    /// Counts are cumulative, so a later one replaces an earlier one.
    fn count(&mut self, counts: Option<Counts>) {
        let Some(counts) = counts else { return };
        let usage = self.draft.usage.get_or_insert(Usage::default());
        let inputs = [counts.input_tokens, counts.cache_creation_input_tokens, counts.cache_read_input_tokens];
        usage.input_tokens = usage.input_tokens.max(inputs.into_iter().flatten().fold(0, u64::saturating_add));
        usage.output_tokens = counts.output_tokens.unwrap_or(usage.output_tokens);
    }

    /// Each kind of delta holds a piece of the block's field of the same name.
    fn extend(&mut self, index: u64, delta: &Map<String, Value>) {
        let block = self.blocks.entry(index).or_default();
        for field in ["text", "thinking", "signature", "partial_json"] {
            let Some(piece) = delta.get(field).and_then(Value::as_str) else { continue };
            if let Value::String(whole) = block.entry(field).or_insert_with(|| "".into()) {
                whole.push_str(piece);
            }
            if field == "text" {
                self.draft.push_text(piece);
            }
        }
    }
}

impl Decoder for Stream<'_> {
    type Event = Event;
    type Output = Reply;
    const FRAMING: Framing = Framing::Events;

    fn event(&mut self, event: Event) -> Result<(), Fault> {
        match event {
            Event::MessageStart { message } => self.count(message.usage),
            Event::ContentBlockStart { index, content_block } => {
                self.draft.push_text(text(&content_block, "text"));
                self.blocks.insert(index, content_block);
            }
            Event::ContentBlockDelta { index, delta } => self.extend(index, &delta),
            Event::MessageDelta { delta, usage } => {
                self.count(usage);
                self.draft.reason = delta.stop_reason.or(self.draft.reason.take());
            }
            Event::Error { error } => return Err(Fault::in_stream(error)),
            Event::Other => {}
        }
        Ok(())
    }

    fn finish(mut self, _done: bool) -> Result<Reply, Fault> {
        if self.draft.reason.is_none() {
            return Err(Fault::ended_early());
        }
        let mut blocks = Vec::new();
        for mut block in self.blocks.into_values() {
            if text(&block, "type") == "tool_use" {
                let arguments = match block.shift_remove("partial_json") {
                    Some(Value::String(streamed)) => streamed,
                    _ => block.get("input").map(Value::to_string).unwrap_or_default(),
                };
                let call = ToolCall { id: text(&block, "id").into(), name: text(&block, "name").into(), arguments };
                block.insert("input".into(), tools::arguments(&call));
                self.draft.calls.push(call);
            }
            if text(&block, "type") != "text" || !text(&block, "text").trim().is_empty() {
                blocks.push(block);
            }
        }
        let payload = json!({"model": self.draft.model, "blocks": blocks});
        self.draft.finish(Some(payload))
    }
}

fn text<'a>(block: &'a Map<String, Value>, field: &str) -> &'a str {
    block.get(field).and_then(Value::as_str).unwrap_or_default()
}
