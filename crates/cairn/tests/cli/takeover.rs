use cairn_testkit::Answer;
use serde_json::json;

use crate::support::{Folder, assert_holds, echo};

#[test]
fn a_steer_is_shown_waits_through_other_commands_and_is_approved_by_the_printed_one() {
    let folder = Folder::new();
    folder.exits(1, &["steer", "STEER"]);
    folder.write("uploads/input.json", r#"{"tone": "formal"}"#);
    folder.define(json!([echo("costly", "costly"), echo("cheap", "{inputs.tone}")]));
    let id = folder.json(0, &["run", "w"])["id"].clone();
    let edit = json!({"path": "uploads/input.json", "content": r#"{"tone": "casual"}"#});
    folder
        .model
        .on("STEER", [json!({"rationale": "A lighter \u{1b}[2Jtone.", "input_edits": [edit], "invalidate": []})]);
    folder.model.asked("ECHO");

    folder.exits(3, &["steer", "STEER"]);
    assert_eq!(folder.json(0, &["steer", "--reject"])["status"], "done");
    let shown = folder.exits(3, &["steer", "STEER"]);
    assert_holds(&shown.out, &[r"lighter \u{1b}[2Jtone", r#"+{"tone": "casual"}"#, "kept", "its prompt changed"]);
    assert_eq!(folder.json(3, &["run", "w"])["pending_steer"]["rerun"], json!(["cheap"]));
    assert_holds(&folder.exits(1, &["decide", "approve"]).err, &["steer --approve"]);

    assert_eq!(folder.paste(&shown, "--approve").code, 0);
    assert_eq!(folder.model.asked("ECHO"), ["casual"]);
    assert_eq!(folder.json(0, &["status"])["id"], id);
    folder.exits(1, &["steer", "--approve"]);
    folder.exits(2, &["steer", "STEER", "--approve"]);
}

#[test]
fn chat_remembers_across_commands_and_cannot_change_the_runs_own_definition() {
    let folder = Folder::new();
    let definition = json!({"steps": [echo("a", "yield fell")]}).to_string();
    folder.write("flow.json", &definition);
    folder.exits(0, &["run", "flow.json"]);
    let write = Answer::tool("write_file", json!({"path": "flow.json", "content": "{}"}));
    folder.model.on("WHY", [Answer::after_tools([write], "the pad")]);
    let said = folder.exits(0, &["chat", "WHY"]);
    assert_eq!((&*said.out, said.err.trim()), ("the pad\n", "· write_file flow.json"));
    assert_eq!(folder.read("flow.json"), definition);

    folder.model.on("MORE", ["no more"]);
    assert_eq!(folder.json(0, &["chat", "MORE"])["reply"], "no more");
    assert_holds(&folder.model.calls().pop().unwrap().text(), &["yield fell", "the pad"]);
}
