use serde_json::json;

use crate::support::{Folder, assert_holds, echo};

#[test]
fn a_run_says_why_each_step_ran_and_what_it_cost() {
    let folder = Folder::new();
    folder.write("a.md", "one");
    let mut reader = echo("reader", "x");
    reader["attach"] = json!(["a.md"]);
    folder.define(json!([echo("first", "y"), reader]));
    assert_holds(&folder.exits(0, &["run", "w"]).out, &["2/2", "2 steps run, 0 reused", "tokens"]);
    folder.write("a.md", "two");
    let again = folder.exits(0, &["run", "w"]);
    assert_holds(&again.err, &["reader: `a.md` changed"]);
    assert_holds(&again.out, &["1 step run, 1 reused"]);
}

#[test]
fn failed_elements_are_counted_and_named() {
    let folder = Folder::new();
    folder.model.on_call("ECHO", |call| if call.argument() == "b" { json!("nonsense") } else { json!({"text": "x"}) });
    folder.define(json!([{"type": "map", "over": ["a", "b", "c"], "do": [echo("one", "{item}")]}]));
    assert_holds(&folder.exits(4, &["run", "w"]).out, &["2/3 · 1 failed", "one 1: "]);
}

#[test]
fn a_huge_map_does_not_flood_the_terminal_unless_asked_to() {
    let folder = Folder::new();
    let map = json!({"type": "map", "name": "all", "over": {"range": 300}, "do": [echo("one", "{item}")]});
    folder.define(json!([map, {"type": "gate", "summary_from": "{steps.all.outputs}"}]));
    let paused = folder.exits(3, &["run", "w"]);
    assert!(paused.err.lines().count() + paused.out.lines().count() < 100, "{paused:?}");
    assert_holds(&paused.out, &["300/300", "250 more rows"]);
    assert!(folder.exits(0, &["status", "--verbose"]).out.lines().count() > 300);
}

#[test]
fn no_control_sequence_from_a_file_a_model_or_a_command_reaches_the_terminal() {
    let folder = Folder::new();
    let hostile = "a\u{1b}[2Jb\u{9b}c\u{202e}d\re";
    folder.model.on("HOSTILE", [json!({"text": hostile})]);
    let agent = json!({"type": "agent", "prompt": "HOSTILE", "outputs": {"text": "str"}});
    folder.define(json!([
        {"type": "sandbox", "run": r"printf 'one\033]0;title\007\033[31mtwo'"},
        {"type": "map", "name": "all", "over": [{"id": hostile}], "key_by": "id", "do": [agent]},
        {"type": "gate", "title": hostile, "summary_from": "{steps.all.outputs}"},
    ]));
    let paused = folder.exits(3, &["run", "w"]);
    assert_holds(&paused.out, &[r"a\u{1b}[2Jb"]);
    assert_holds(&paused.err, &["one", "two"]);
    let others = [&["status", "--json"][..], &["plan", "w", "--verbose"]].map(|command| folder.exits(0, command));
    for ended in others.iter().chain([&paused]) {
        assert!(
            ![&ended.out, &ended.err].iter().any(|text| text.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r', '\u{7}']))
        );
    }
    assert_eq!(folder.json(0, &["status"])["pending_decision"]["summary"][0]["text"], hostile);
}

#[test]
fn a_closed_pipe_neither_panics_nor_stops_the_run() {
    let folder = Folder::new();
    folder.define(json!([echo("a", "x")]));
    for command in [&["run", "w"][..], &["schema"], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = folder.command(command).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{command:?}");
    }
    assert_eq!(folder.json(0, &["status"])["status"], "done");
}

#[test]
fn with_json_an_error_is_a_json_value_too() {
    let folder = Folder::new();
    assert_holds(folder.json(2, &["run", "ghost"])["error"].as_str().unwrap(), &["ghost"]);
    folder.define(json!([echo("a", "{steps.ghost.text}")]));
    assert_holds(folder.json(2, &["run", "w"])["problems"][0]["message"].as_str().unwrap(), &["ghost"]);
}
