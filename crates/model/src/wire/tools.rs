//! Tool names, definitions and arguments as providers want them.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{ToolCall, ToolDefinition};

const LONGEST_NAME: usize = 64;

/// `name` in the letters that every provider accepts. Distinct names stay distinct.
pub(super) fn wire_name(name: &str) -> Cow<'_, str> {
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
    if (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(allowed) {
        return name.into();
    }
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    let suffix = format!("_{:08x}", hasher.finish() >> 32);
    let letters = name.chars().map(|letter| if allowed(letter) { letter } else { '_' });
    letters.take(LONGEST_NAME - suffix.len()).chain(suffix.chars()).collect()
}

/// Gives a received call its tool's real name, an id and arguments, where the server did not.
pub(super) fn complete(call: &mut ToolCall, tools: &[ToolDefinition]) {
    if let Some(tool) = tools.iter().find(|tool| wire_name(&tool.name) == call.name) {
        call.name.clone_from(&tool.name);
    }
    if call.id.is_empty() {
        // Mistral accepts exactly nine letters or digits.
        call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
    }
    if call.arguments.trim().is_empty() {
        call.arguments = "{}".into();
    }
}

/// The arguments of a call to be sent back. Servers refuse a history that holds broken JSON.
pub(super) fn arguments(call: &ToolCall) -> Value {
    serde_json::from_str(&call.arguments).ok().filter(Value::is_object).unwrap_or_else(|| json!({}))
}

/// A definition in the chat-completions format, which Ollama shares.
#[derive(Serialize)]
#[serde(tag = "type", content = "function", rename_all = "lowercase")]
pub(super) enum Declared<'a> {
    Function { name: Cow<'a, str>, description: &'a str, parameters: &'a Value },
}

pub(super) fn declare(tools: &[ToolDefinition]) -> Vec<Declared<'_>> {
    let declared = tools.iter().map(|tool| Declared::Function {
        name: wire_name(&tool.name),
        description: &tool.description,
        parameters: &tool.parameters,
    });
    declared.collect()
}
