//! Reading a chat completion. Every field is optional, because some server leaves each one out.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::transport::{Decoder, Fault, Framing};
use crate::wire::draft::Draft;
use crate::{ModelError, Reply, ToolCall, Usage};

#[derive(Deserialize)]
pub(super) struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    /// What a server that does not stream sends in place of `delta`.
    message: Option<Delta>,
    finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<Value>,
    refusal: Option<String>,
    tool_calls: Option<Vec<Fragment>>,
    reasoning_content: Option<String>,
    reasoning_details: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct Fragment {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Function>,
    /// Gemini's signature is among these, and must go back with the call.
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<Value>,
}

pub(super) struct Stream<'a> {
    draft: Draft<'a>,
    /// Where in the draft's calls each of the server's indices last pointed.
    positions: HashMap<i64, usize>,
    /// The unknown fields of each call.
    unknown: Vec<Map<String, Value>>,
    /// DeepSeek wants this back even when it is empty, so absent and empty differ.
    reasoning_content: Option<String>,
    reasoning_details: Vec<Value>,
}

impl<'a> Stream<'a> {
    pub fn new(draft: Draft<'a>) -> Self {
        Self {
            draft,
            positions: HashMap::new(),
            unknown: Vec::new(),
            reasoning_content: None,
            reasoning_details: Vec::new(),
        }
    }

    fn delta(&mut self, delta: Delta) {
        match delta.content {
            Some(Value::String(text)) => self.draft.push_text(&text),
            Some(Value::Array(parts)) => {
                let texts = parts.iter().filter(|part| part["type"] == "text");
                texts.filter_map(|part| part["text"].as_str()).for_each(|text| self.draft.push_text(text));
            }
            _ => {}
        }
        self.draft.refusal.extend(delta.refusal);
        if let Some(reasoning) = delta.reasoning_content {
            self.reasoning_content.get_or_insert_default().push_str(&reasoning);
        }
        self.reasoning_details.extend(delta.reasoning_details.into_iter().flatten());
        for fragment in delta.tool_calls.into_iter().flatten() {
            self.fragment(fragment);
        }
    }

    fn fragment(&mut self, fragment: Fragment) {
        let Fragment { index, id, function, mut unknown } = fragment;
        let Function { name, arguments } = function.unwrap_or_default();
        let (id, name) = (id.unwrap_or_default(), name.unwrap_or_default());
        let calls = &mut self.draft.calls;
        // An id is trusted before an index, which some servers leave at 0 for every call.
        let known = match index {
            _ if !id.is_empty() => calls.iter().rposition(|call| call.id == id),
            Some(index) => self.positions.get(&index).copied(),
            None => calls.len().checked_sub(1).filter(|_| name.is_empty()),
        };
        let position = known.unwrap_or_else(|| {
            calls.push(ToolCall { id, ..ToolCall::default() });
            self.unknown.push(Map::new());
            calls.len() - 1
        });
        self.positions.extend(index.map(|index| (index, position)));
        let call = &mut calls[position];
        if !name.is_empty() {
            call.name = name;
        }
        match arguments {
            Some(Value::String(text)) => call.arguments.push_str(&text),
            Some(object) => call.arguments.push_str(&object.to_string()),
            None => {}
        }
        unknown.retain(|name, value| name != "type" && !value.is_null());
        self.unknown[position].extend(unknown);
    }

    fn payload(&mut self) -> Option<Value> {
        let mut reasoning = Map::new();
        if let Some(content) = self.reasoning_content.take() {
            reasoning.insert("reasoning_content".into(), content.into());
        }
        if !self.reasoning_details.is_empty() {
            reasoning.insert("reasoning_details".into(), self.reasoning_details.drain(..).collect());
        }
        let needed = !reasoning.is_empty() || self.unknown.iter().any(|fields| !fields.is_empty());
        needed.then(|| json!({"model": self.draft.model, "reasoning": reasoning, "calls": self.unknown}))
    }
}

impl Decoder for Stream<'_> {
    type Event = Chunk;
    type Output = Reply;
    const FRAMING: Framing = Framing::Events;

    fn event(&mut self, chunk: Chunk) -> Result<(), Fault> {
        if let Some(error) = chunk.error {
            return Err(Fault::in_stream(error));
        }
        if let Some(Counts { prompt_tokens: Some(input_tokens), completion_tokens }) = chunk.usage {
            self.draft.usage = Some(Usage { input_tokens, output_tokens: completion_tokens.unwrap_or(0) });
        }
        for choice in chunk.choices.into_iter().flatten() {
            if let Some(error) = choice.error {
                return Err(Fault::in_stream(error));
            }
            if let Some(delta) = choice.delta {
                self.delta(delta);
            } else if let Some(message) = choice.message {
                self.delta(message);
                self.draft.reason.get_or_insert_with(|| "stop".into());
            }
            if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
                self.draft.reason = Some(reason);
            }
        }
        Ok(())
    }

    fn finish(mut self, done: bool) -> Result<Reply, Fault> {
        if self.draft.reason.is_none() && !done {
            return Err(Fault::ended_early());
        }
        if self.draft.reason.is_none() && self.draft.is_empty() {
            return Err(Fault::Final(ModelError::Rejected {
                model: self.draft.model.to_owned(),
                detail: "it answered with nothing, as some servers do when a prompt overflows their context".into(),
            }));
        }
        let payload = self.payload();
        self.draft.finish(payload)
    }
}
