//! Arguments are validated by the one declaration, whoever calls.

use cairn_language::StepKind;
use cairn_language::catalog::{capability, tool};
use serde_json::{Value, json};

use crate::support::{from, only};

#[test]
fn valid_arguments_come_back_in_declared_order_without_nulls() {
    let ingest = capability("ingest_to_collection").unwrap();
    let arguments = ingest.validate(&json!({"digest": null, "path": "a.md", "collection": "notes"})).unwrap();
    assert_eq!(ingest.paths(&arguments).collect::<Vec<_>>(), ["a.md"]);
    assert_eq!(Value::from(arguments).to_string(), r#"{"collection":"notes","path":"a.md"}"#);
}

#[test]
fn every_fault_in_the_arguments_is_named() {
    let given = json!({"args": {"titel": "x", "title": "x", "body": 1}, "window": "hourly"});
    insta::assert_snapshot!(capability("send_notification").unwrap().validate(&given).unwrap_err());
    let error = tool("move_file").unwrap().validate(&json!({"path": "a"})).unwrap_err();
    assert_eq!(error.to_string(), "`move_file`: `to` is missing and must be a path");
}

#[test]
fn a_reference_in_a_text_argument_becomes_text() {
    let card = json!({
        "type": "capability", "call": "upsert_context_card", "collection": "c",
        "keys": ["{inputs.id}"], "title": "{inputs.id}", "body": "{inputs.rows}", "reference_doc_ids": "{inputs.none}",
    });
    let StepKind::Capability(call) = only(card) else { unreachable!() };
    let arguments = call.render(from(&json!({"id": 7, "rows": [1], "none": null}))).unwrap();
    assert_eq!(Value::from(arguments), json!({"collection": "c", "keys": ["7"], "title": "7", "body": "[1]"}));
}

#[test]
fn a_tool_describes_its_arguments_as_json_schema() {
    let schema = tool("write_file").unwrap().json_schema();
    assert_eq!(schema["required"], json!(["path", "content"]));
    assert_eq!(schema["properties"]["content"]["type"], "string");
}
