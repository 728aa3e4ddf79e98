//! A step's signature says which step it is, and its fingerprint what it does.

use serde_json::{Value, json};

use crate::support::{agent, plan};

fn signatures(steps: Value) -> Vec<String> {
    plan(steps).walk().map(|step| step.signature.clone()).collect()
}

fn same_fingerprint(left: Value, right: Value) -> bool {
    plan(json!([left])).steps[0].fingerprint == plan(json!([right])).steps[0].fingerprint
}

fn each(inner: Value) -> Value {
    json!({"type": "map", "over": "*", "do": [{"type": "switch", "on": "{item}", "cases": {"a": [inner]}}]})
}

#[test]
fn the_fingerprint_ignores_how_a_step_is_run_and_written() {
    let reordered = json!({"outputs": {"text": "str"}, "phase": "p", "retries": 5, "timeout": 9, "fit": false, "prompt": "x", "type": "agent"});
    assert!(same_fingerprint(each(agent(json!({}))), each(reordered)));
}

#[test]
fn the_fingerprint_covers_what_inner_steps_do() {
    for change in
        [json!({"prompt": "y"}), json!({"tools": []}), json!({"out": "a"}), json!({"outputs": {"phase": "str"}})]
    {
        assert!(!same_fingerprint(each(agent(json!({}))), each(agent(change))));
    }
}

#[test]
fn a_signature_does_not_depend_on_position() {
    let (first, second) = (agent(json!({"prompt": "1"})), agent(json!({"prompt": "2"})));
    let mut swapped = signatures(json!([second, first]));
    swapped.reverse();
    assert_eq!(signatures(json!([first, second])), swapped);
}

#[test]
fn editing_a_step_keeps_the_signatures_of_the_map_and_switch_around_it() {
    let with = |prompt: &str| signatures(json!([each(agent(json!({"name": "one", "prompt": prompt})))]));
    assert_eq!(with("before"), with("after"));
}

#[test]
fn exact_twins_and_the_steps_inside_them_are_told_apart() {
    let twin = json!({"type": "map", "over": "*", "do": [agent(json!({"name": "one"}))]});
    let found = signatures(json!([twin, twin]));
    let map = &found[0];
    assert_eq!(found[1..], [format!("{map}/one"), format!("{map}~2"), format!("{map}~2/one")]);
}
