//! A reviewer's correction of one field, as it is typed.

use cairn_engine::PendingDecision;
use cairn_language::{Outputs, ValueType};
use serde_json::{Value, json};

/// Reads `FIELD=VALUE`. The value is text if the field is a string, and JSON otherwise.
pub fn correction(pending: &PendingDecision, assignment: &str) -> Result<(String, Value), String> {
    let declared = pending.fields.as_ref().ok_or("this gate shows no fields that could be corrected")?;
    let names = || declared.names().collect::<Vec<_>>().join(", ");
    let (name, text) = assignment
        .split_once('=')
        .map(|(name, text)| (name.trim(), text.trim()))
        .ok_or_else(|| format!("write a correction as FIELD=VALUE; the fields are {}", names()))?;
    let field = declared.get(name).ok_or_else(|| format!("there is no field `{name}`; choose from {}", names()))?;
    let value = match field.value_type {
        ValueType::Str => text.into(),
        _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    };
    Outputs::from_iter([(name, field.clone())]).verify(&json!({name: value}))?;
    Ok((name.to_owned(), value))
}
