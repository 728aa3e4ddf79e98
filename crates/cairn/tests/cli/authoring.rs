use serde_json::json;

use crate::support::{Folder, assert_holds, echo, texts};

#[test]
fn run_refuses_a_definition_in_the_words_of_check() {
    let folder = Folder::new();
    folder.define(json!([echo("first", "x"), echo("second", "{steps.frist.text}")]));
    let checked = folder.exits(2, &["check", "w"]).err;
    assert_holds(&checked, &[".workflows/w.json:", "^^^", "did you mean `first`?"]);
    assert_eq!(folder.exits(2, &["run", "w"]).err, checked);
}

#[test]
fn check_alone_finds_every_workflow_and_holds_each_to_its_own_ceiling() {
    let folder = Folder::new();
    let with_network = json!({"steps": [{"type": "sandbox", "run": "true", "network": true}]}).to_string();
    folder.write(".workflows/untrusted.json", &with_network);
    folder.write("workflow.json", &with_network);
    folder.write("apps/a/app.json", r#"{"title": "A"}"#);
    folder.write("apps/a/profiles/p/_profile.json", r#"{"tools": ["read_file"]}"#);
    let writer = json!({"steps": [{"type": "agent", "prompt": "x", "out": "a", "tools": ["write_file"]}]});
    folder.write("apps/a/profiles/p/workflows/writer/workflow.json", writer.to_string());
    let files = texts(&folder.json(2, &["check", "--apps", "apps"])["problems"], "file");
    assert_eq!(files.len(), 2, "{files:?}");
    assert!(files[0].ends_with("untrusted.json") && files[1].ends_with("writer/workflow.json"), "{files:?}");
}

#[test]
fn a_definition_is_read_as_windows_saves_it_or_refused_with_the_cause() {
    let folder = Folder::new();
    let text = format!("\u{feff}{}\r\n", json!({"steps": [echo("a", "週報")]}));
    folder.write("w.json", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    folder.exits(0, &["check", "w.json"]);
    folder.write("w.json", b"{\"title\": \"caf\xe9\"}");
    assert_holds(&folder.exits(2, &["check", "w.json"]).err, &["w.json", "UTF-8"]);
}

#[test]
fn plan_and_graph_execute_nothing() {
    let folder = Folder::new();
    folder.define(json!([echo("first", "x"), echo("second", "{steps.first.text}")]));
    assert_eq!(texts(&folder.json(0, &["plan", "w"])["steps"], "action"), ["run", "unknown"]);
    assert_holds(&folder.exits(0, &["plan"]).out, &["1 step would run"]);
    assert_holds(&folder.exits(0, &["graph", "w"]).out, &["flowchart", "second"]);
    assert!(folder.model.calls().is_empty());
}

#[test]
fn clean_removes_unused_entries_or_the_whole_journal() {
    let folder = Folder::new();
    folder.define(json!([echo("old", "old"), echo("kept", "kept")]));
    folder.exits(0, &["run", "w"]);
    folder.model.asked("ECHO");
    folder.define(json!([echo("kept", "kept")]));
    assert_eq!(folder.json(0, &["clean", "w", "--unused"])["removed"], 1);
    folder.exits(0, &["run", "w"]);
    assert!(folder.model.asked("ECHO").is_empty());
    folder.exits(0, &["clean", "w"]);
    folder.exits(0, &["run", "w"]);
    assert_eq!(folder.model.asked("ECHO"), ["kept"]);
}

#[test]
fn editors_and_shells_get_their_files() {
    let folder = Folder::new();
    assert!(folder.json(0, &["schema"])["properties"]["steps"].is_object());
    assert_holds(&folder.exits(0, &["completions", "zsh"]).out, &["#compdef cairn", "decide"]);
    assert_holds(&folder.exits(0, &["reference"]).out, &["# The workflow language"]);
}
