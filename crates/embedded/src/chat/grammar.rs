//! The grammars of the replies that a request allows.

use cairn_model::ToolDefinition;
use llguidance::api::TopLevelGrammar;
use serde_json::{Map, Value, json};

use super::tools::{CLOSE, OPEN};

/// After this many characters, a string of the answer must end with its sentence.
const STRING_LENGTH: usize = 600;

/// How many more characters that sentence may take.
const LAST_SENTENCE: usize = 300;

/// The longest list in an answer, unless the schema says otherwise.
const LIST_LENGTH: u64 = 32;

/// The most tools called in one reply.
const CALLS: usize = 4;

/// An answer that fits `schema`, or any text.
pub fn answer(schema: Option<&Value>) -> TopLevelGrammar {
    let rule = schema.map_or_else(|| "/(?s:.+)/".to_owned(), |schema| json_rule(schema, bound_length));
    TopLevelGrammar::from_lark(format!("start: {rule}"))
}

/// A list of calls that fit `tools`, or the first token of anything else.
pub fn calls(tools: &[ToolDefinition]) -> TopLevelGrammar {
    let mut rules = vec![
        format!(r#"start: other | "{OPEN}[" (call (", " call){{0,{}}})? "]{CLOSE}""#, CALLS - 1),
        "other[max_tokens=1]: /[^<](?s:.*)/".to_owned(),
    ];
    let mut calls = Vec::new();
    for (index, tool) in tools.iter().enumerate() {
        let opening = format!(r#"{{"name": {}, "arguments": "#, json!(tool.name));
        calls.push(format!(r#"{} arguments_{index} "}}""#, json!(opening)));
        // An argument may be a whole file, so its length is left alone.
        rules.push(format!("arguments_{index}: {}", json_rule(&tool.parameters, |_| {})));
    }
    rules.push(format!("call: {}", calls.join(" | ")));
    TopLevelGrammar::from_lark(rules.join("\n"))
}

type Schema = Map<String, Value>;

/// JSON on one line, spaced as models are used to, with fields in the order of `schema`.
fn json_rule(schema: &Value, adjust: fn(&mut Schema)) -> String {
    let mut schema = Value::Object(schema.as_object().cloned().unwrap_or_default());
    tighten(&mut schema, adjust);
    schema["x-guidance"] = json!({
        "item_separator": ", ",
        "key_separator": ": ",
        "whitespace_flexible": false,
        // The caller verifies the reply, so a keyword that cannot be enforced is passed over.
        "lenient": true,
        "coerce_one_of": true,
    });
    format!("%json {schema}")
}

/// Forbids invented fields, and applies `adjust` to `schema` and to every schema within it.
fn tighten(schema: &mut Value, adjust: fn(&mut Schema)) {
    let Some(schema) = schema.as_object_mut() else { return };
    adjust(schema);
    if schema.contains_key("properties") && !schema.contains_key("allOf") {
        schema.entry("additionalProperties").or_insert(false.into());
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(schemas)) => {
                schemas.values_mut().for_each(|schema| tighten(schema, adjust));
            }
            ("anyOf" | "oneOf" | "prefixItems", Value::Array(schemas)) => {
                schemas.iter_mut().for_each(|schema| tighten(schema, adjust));
            }
            ("items" | "additionalProperties", schema) => tighten(schema, adjust),
            _ => {}
        }
    }
}

/// Keeps a small model from rambling, wherever the schema has no limit of its own.
fn bound_length(schema: &mut Schema) {
    let lacks = |keywords: &[&str]| !keywords.iter().any(|keyword| schema.contains_key(*keyword));
    match schema.get("type").and_then(Value::as_str) {
        Some("string") if lacks(&["enum", "const", "pattern", "format", "minLength", "maxLength"]) => {
            let (any, ends) = (r"[\s\S]", ".!?。！？");
            let long = format!("{any}{{{STRING_LENGTH}}}[^{ends}]{{0,{LAST_SENTENCE}}}[{ends}]?");
            schema.insert("pattern".into(), format!("^({any}{{0,{STRING_LENGTH}}}|{long})$").into());
        }
        Some("array") => {
            let least = schema.get("minItems").and_then(Value::as_u64).unwrap_or(0);
            schema.entry("maxItems").or_insert(least.max(LIST_LENGTH).into());
            schema.entry("items").or_insert_with(
                || json!({"anyOf": [{"type": "string"}, {"type": ["number", "boolean", "null", "object", "array"]}]}),
            );
        }
        _ => {}
    }
}
