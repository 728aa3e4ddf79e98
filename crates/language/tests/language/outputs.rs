//! What a reply must be to satisfy `outputs`.

use cairn_language::Outputs;
use serde_json::{Value, json};

fn declaration() -> Value {
    json!({
        "label": {"type": "str", "enum": ["bug", "idea"]},
        "count": "int",
        "score": {"type": "float", "description": "from 0 to 1"},
        "tags": "list",
    })
}

fn outputs() -> Outputs {
    serde_json::from_value(declaration()).unwrap()
}

#[test]
fn only_declared_fields_are_kept_in_declared_order() {
    let fields = outputs().verify(&json!({"tags": [], "extra": 1, "score": 1, "count": 3.0, "label": "bug"})).unwrap();
    assert_eq!(Value::from(fields).to_string(), r#"{"label":"bug","count":3,"score":1,"tags":[]}"#);
}

#[test]
fn feedback_names_every_bad_field_and_value() {
    assert_eq!(
        outputs().verify(&json!({"label": "rant", "count": true, "score": null})).unwrap_err(),
        "`label` must be one of \"bug\", \"idea\", not \"rant\"; `count` must be a whole number, not true; \
         `score` must be a number, not null; `tags` is missing and must be a list"
    );
    assert!(outputs().verify(&json!([1])).unwrap_err().starts_with("expected a JSON object with the fields `label`"));
}

#[test]
fn an_int_is_exactly_a_whole_number() {
    let outputs: Outputs = serde_json::from_value(json!({"n": "int"})).unwrap();
    let passes = |n: Value| outputs.verify(&json!({"n": n})).is_ok();
    assert_eq!([json!(-2), json!(u64::MAX), json!(1e3)].map(passes), [true; 3]);
    assert_eq!([json!(2.5), json!("2"), json!(1e300)].map(passes), [false; 3]);
}

#[test]
fn the_model_is_told_the_fields_in_words_and_as_a_schema() {
    insta::assert_snapshot!(format!("{}\n{}", outputs().describe(), outputs().json_schema()));
}

#[test]
fn the_json_form_is_the_definitions() {
    assert_eq!(json!(outputs()).to_string(), declaration().to_string());
    let error = serde_json::from_value::<Outputs>(json!({"n": "integer"})).unwrap_err();
    assert_eq!(error.to_string(), "unknown type `integer`; did you mean `int`?");
}
