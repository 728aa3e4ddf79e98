//! A step's `outputs`, from the type that they are to fill.

use cairn_language::{OutputField, Outputs, ValueType};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

pub(super) fn outputs_of<T: JsonSchema>() -> Result<Outputs, String> {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let (schema, name) = (settings.into_generator().into_root_schema_for::<T>(), T::schema_name());
    let properties = schema.get("properties").and_then(Value::as_object);
    let properties =
        properties.ok_or_else(|| format!("`{name}` cannot be a step's outputs; use a struct with fields"))?;
    let declare = |(key, schema): (&String, &Value)| match field(schema) {
        Some(field) => Ok((key.clone(), field)),
        None => Err(format!("`{key}` of `{name}` has no single JSON type; use text, a number, a list or a struct")),
    };
    properties.iter().map(declare).collect()
}

fn field(schema: &Value) -> Option<OutputField> {
    // An enum whose variants have comments is a choice of constants, and an `Option` adds `null` to a choice.
    let choices = schema.get("oneOf").or(schema.get("anyOf")).and_then(Value::as_array);
    let choices = choices.map_or(std::slice::from_ref(schema), Vec::as_slice);
    let choices: Vec<&Value> = choices.iter().filter(|choice| choice["type"] != "null").collect();
    let has_type = |choice: &Value, name: &str| one_or_many(&choice["type"]).iter().any(|stated| stated == name);
    let is_common = |candidate: &ValueType| choices.iter().all(|choice| has_type(choice, candidate.json_name()));
    let value_type = ValueType::ALL.into_iter().find(is_common)?;

    let constants = choices.iter().map(|choice| choice.get("enum").or(choice.get("const")).map(one_or_many));
    let allowed = constants.collect::<Option<Vec<_>>>().map(|lists| lists.concat());
    let allowed = allowed.map(|values| values.into_iter().filter(|value| !value.is_null()).collect());
    let inner = match value_type {
        ValueType::List => schema.get("items").map(|items| format!("each fits the JSON Schema {items}")),
        ValueType::Obj => schema.get("properties").map(|properties| format!("it has the properties {properties}")),
        _ => None,
    };
    let parts: Vec<String> = schema["description"].as_str().map(str::to_owned).into_iter().chain(inner).collect();
    Some(OutputField {
        value_type,
        allowed,
        description: (!parts.is_empty()).then(|| parts.join("; ")),
        elements: None,
    })
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
