//! Checks, and retries with feedback.

use cairn_testkit::Answer;
use serde_json::json;

use crate::folder::Folder;
use crate::steps::*;

#[test]
fn feedback_names_the_fault_and_wrapping_is_forgiven() {
    let mut folder = Folder::new();
    folder.model.on("ASK", ["{\"text\": 3}", "Here it is:\n```json\n{\"text\": \"ok\"}\n```"]);
    folder.define([ask("a", "ASK").with(json!({"retries": 1}))]).finish();
    assert!(folder.model.calls()[1].last_text().contains("`text` must be a string"));
    assert_eq!(folder.fields("a"), json!({"text": "ok"}));
}

#[test]
fn a_document_must_be_of_its_kind_and_hold_what_is_required() {
    let cases = [
        (json!({"kind": "json"}), "Sure: {}", "```json\n{}\n```", "{}\n"),
        (json!({"kind": "yaml"}), "a: [1", "a: [1]", "a: [1]"),
        (json!({"kind": "csv"}), "a,b\n1", "a,b\n1,2", "a,b\n1,2"),
        (json!({"requires": {"contains": ["Risks"]}}), "# Plan", "# Risks", "# Risks"),
    ];
    for (rule, bad, good, kept) in cases {
        let mut folder = Folder::new();
        folder.model.on("WRITE", [bad, good]);
        folder.define([json!({"type": "agent", "prompt": "WRITE", "out": "x", "retries": 1}).with(rule)]).finish();
        assert_eq!(folder.read("x").unwrap(), kept);
    }
}

#[test]
fn out_beside_outputs_holds_the_fields_or_takes_a_second_turn() {
    let mut folder = Folder::new();
    folder.model.on("WRITE", ["# Report", "{\"text\": \"a report\"}"]);
    folder
        .define([echo("a", "x").with(json!({"out": "a.json"})), ask("b", "WRITE").with(json!({"out": "b.md"}))])
        .finish();
    assert_eq!(folder.read("a.json").unwrap(), "{\n  \"text\": \"x\"\n}\n");
    assert_eq!((folder.read("b.md").unwrap(), folder.fields("b")), ("# Report".into(), json!({"text": "a report"})));
}

#[test]
fn a_file_check_needs_a_write_in_this_execution() {
    let mut folder = Folder::new();
    folder.write("plan.json", json!([{"to": "notes"}]));
    let write =
        |to: &str| Answer::tool("write_file", json!({"path": "plan.json", "content": json!([{"to": to}]).to_string()}));
    folder.model.on("PLAN", ["done".into(), write("secrets"), "done".into(), write("notes"), "done".into()]);
    let check = json!({"choice_in": {"path": "plan.json", "key": "to", "allowed": ["notes"]}});
    folder.define([json!({"type": "agent", "prompt": "PLAN", "tools": ["write_file"], "check": check})]).finish();
    let calls = folder.model.calls();
    assert!(calls[1].last_text().contains("was not written"));
    assert!(calls[3].last_text().contains("\"secrets\""));
}

#[test]
fn a_judge_and_a_command_give_feedback() {
    let mut folder = Folder::new();
    folder.model.on("WRITE", ["first", "second", "third", "fourth"]);
    folder.model.on("JUDGE", [json!({"reason": "too vague", "pass": false}), json!({"reason": "fine", "pass": true})]);
    let step = |out: &str, check| json!({"type": "agent", "prompt": "WRITE", "out": out, "check": check});
    let command = json!({"exec": {"run": "grep -q fourth b || (echo wrong word >&2; exit 1)"}});
    folder.define([step("a", json!({"llm_judge": {"criteria": "JUDGE it"}})), step("b", command)]).finish();
    assert_eq!(Vec::from_iter(folder.files(false).into_values()), ["second", "fourth"]);
    let sent: String = folder.model.calls().iter().map(|call| call.last_text()).collect();
    assert!(sent.contains("too vague") && sent.contains("wrong word"));
}

#[test]
fn the_token_budget_ends_a_step_that_keeps_trying() {
    let mut folder = Folder::new();
    folder.limits.max_tokens = Some(200);
    folder.model.on("ASK", ["nonsense"]);
    assert!(folder.define([ask("a", "ASK").with(json!({"retries": 9}))]).fail().contains("CAIRN_MAX_TOKENS"));
    assert_eq!(folder.model.calls().len(), 2);
}

#[test]
fn a_draft_that_failed_stays_on_view_in_the_journal() {
    let mut folder = Folder::new();
    folder.define([say("a", "not JSON", "data.json").with(json!({"kind": "json"}))]).fail();
    assert_eq!(folder.read("data.json"), None);
    assert_eq!(folder.read(".workflow/w/failed/step_a/main.files/data.json").unwrap(), "not JSON");
}

#[test]
fn a_command_is_retried_from_a_clean_start() {
    let mut folder = Folder::new();
    let error = folder.define([shell("a", "printf x >> n; cat n >&2; exit 3").with(json!({"retries": 2}))]).fail();
    assert!(error.ends_with("exit code 3: x"), "{error}");
}
