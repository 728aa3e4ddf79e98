//! The JSON Schema that editors use to complete and check a definition.

use serde_json::{Value, json};

use crate::catalog::{CAPABILITIES, Parameter, ParameterKind, TOOLS};
use crate::grammar::{self, Field, Form, Presence, StepType};

/// The JSON Schema (draft 7) of a definition. It knows each field's form, but not what references refer to.
pub fn json_schema() -> Value {
    let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "Cairn workflow"});
    extend(&mut schema, record(grammar::DEFINITION));
    let checks = grammar::CHECKS.iter().map(|check| (check.name, false, check.doc, record(check.fields)));
    let mut check = object(checks);
    extend(&mut check, json!({"minProperties": 1, "maxProperties": 1}));
    let output_type = grammar::OUTPUT.iter().take(1).map(|field| form(field.form));
    let output = json!({"anyOf": output_type.chain([record(grammar::OUTPUT)]).collect::<Value>()});
    schema["definitions"] = json!({
        "steps": {"type": "array", "items": step()},
        "reference": {"type": "string", "pattern": r"^\{[^{}]+\}$"},
        "check": check,
        "outputs": {"type": "object", "minProperties": 1, "additionalProperties": output},
    });
    schema
}

/// A closed object from the name, requiredness, description and schema of each property.
pub(crate) fn object(properties: impl Iterator<Item = (&'static str, bool, &'static str, Value)>) -> Value {
    let mut required = Vec::new();
    let described = properties.map(|(name, is_required, doc, mut schema)| {
        required.extend(is_required.then_some(name));
        schema["description"] = doc.into();
        (name, schema)
    });
    let properties: serde_json::Map<String, Value> =
        described.map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn extend(schema: &mut Value, more: Value) {
    if let (Value::Object(schema), Value::Object(more)) = (schema, more) {
        schema.extend(more);
    }
}

fn property(field: &Field) -> (&'static str, bool, &'static str, Value) {
    let mut schema = form(field.form);
    if let Presence::Default(json) = field.presence {
        schema["default"] = serde_json::from_str(json).unwrap_or_default();
    }
    (field.name, field.presence == Presence::Required, field.doc, schema)
}

fn record(fields: &[Field]) -> Value {
    object(fields.iter().map(property))
}

/// Chooses by `type`, and then by `call`, so that an editor reports a fault of the one form that applies.
fn step() -> Value {
    let when = |key: &str, value: &str, then: Value| json!({"if": {"properties": {key: {"const": value}}, "required": [key]}, "then": then});
    let types = grammar::STEP_TYPES.iter().map(|variant| {
        let own = || grammar::STEP.iter().chain(variant.fields).map(property);
        let mut schema = object(own());
        if variant.tag == StepType::Capability {
            let calls = CAPABILITIES.iter().map(|capability| {
                let mut schema = object(own().chain(capability.arguments.iter().map(argument)));
                schema["description"] = capability.doc.into();
                when("call", capability.name, schema)
            });
            extend(&mut schema, json!({"additionalProperties": true, "allOf": calls.collect::<Value>()}));
        }
        schema["description"] = variant.doc.into();
        when("type", variant.name, schema)
    });
    let names: Value = grammar::STEP_TYPES.iter().map(|variant| variant.name).collect();
    json!({"type": "object", "properties": {"type": {"enum": names}}, "required": ["type"], "allOf": types.collect::<Value>()})
}

fn argument(parameter: &Parameter) -> (&'static str, bool, &'static str, Value) {
    let schema = match parameter.kind {
        ParameterKind::Text | ParameterKind::Path => parameter.kind.json_schema(),
        kind => or_reference(kind.json_schema()),
    };
    (parameter.name, parameter.required, parameter.doc, schema)
}

fn or_reference(schema: Value) -> Value {
    json!({"anyOf": [schema, {"$ref": "#/definitions/reference"}]})
}

fn form(form: Form) -> Value {
    // Draft 7 ignores whatever stands beside a `$ref`, a description included.
    let defined = |name: &str| json!({"allOf": [{"$ref": format!("#/definitions/{name}")}]});
    match form {
        Form::Literal | Form::Name | Form::Template | Form::Path => json!({"type": "string"}),
        Form::Templates | Form::Paths | Form::Globs => {
            json!({"type": ["array", "string"], "items": {"type": "string"}})
        }
        Form::Reference => defined("reference"),
        Form::AtLeast(least) => ParameterKind::AtLeast(least).json_schema(),
        Form::Count => or_reference(ParameterKind::AtLeast(0).json_schema()),
        Form::Flag => ParameterKind::Flag.json_schema(),
        Form::Fit => json!({"type": ["boolean", "integer"], "minimum": 100}),
        Form::Duration => json!({"type": ["string", "number"], "examples": ["90s", "2h"]}),
        Form::Version => json!({"const": grammar::VERSION}),
        Form::Choice(choices) => json!({"enum": choices}),
        Form::Choices(choices) => json!({"type": "array", "items": {"enum": choices}}),
        Form::Tools => {
            let names: Value = TOOLS.iter().map(|tool| tool.name).collect();
            json!({"type": ["array", "string"], "items": {"type": "string", "examples": names}})
        }
        Form::Capability => json!({"enum": CAPABILITIES.iter().map(|capability| capability.name).collect::<Value>()}),
        Form::List => or_reference(json!({"type": "array", "minItems": 1})),
        Form::Object => ParameterKind::Object.json_schema(),
        Form::Record(fields) => record(fields),
        Form::Records(fields) => json!({"type": "array", "items": record(fields)}),
        Form::Outputs => defined("outputs"),
        Form::Check => defined("check"),
        Form::Command => json!({"type": ["string", "array"], "items": {"type": ["string", "number"]}, "minItems": 1}),
        Form::Over => json!({"anyOf": [{"type": ["string", "array"]}, record(grammar::RANGE)]}),
        Form::Steps => defined("steps"),
        Form::Cases => json!({"type": "object", "minProperties": 1, "additionalProperties": defined("steps")}),
    }
}
