use serde_json::{Value, json};

use crate::support::{Folder, assert_holds, echo};

/// A run that waits with one row for each of `a.md` and `b.md`, and then echoes each row's fields.
fn paused() -> Folder {
    let folder = Folder::new();
    folder.model.on("RATE", [json!({"label": "bug", "score": 1})]);
    folder.write("in/a.md", "a");
    folder.write("in/b.md", "b");
    let outputs = json!({"label": {"type": "str", "enum": ["bug", "idea"]}, "score": "int"});
    let rate = json!({"type": "agent", "prompt": "RATE", "attach": ["{item}"], "outputs": outputs});
    folder.define(json!([
        {"type": "map", "name": "rated", "over": "in/*", "do": [rate]},
        {"type": "gate", "title": "Go on?", "summary_from": "{steps.rated.outputs}"},
        {"type": "map", "over": "{steps.rated.outputs}", "do": [echo("use", "{key} {item.label} {item.score}")]},
    ]));
    folder.exits(3, &["run", "w"]);
    folder
}

#[test]
fn without_a_terminal_the_printed_command_continues_the_run() {
    let folder = Folder::new();
    folder.write("my work/.workflows/w.json", json!({"steps": [{"type": "gate"}, echo("a", "x")]}).to_string());
    let paused = folder.exits(3, &["run", "w", "-C", "my work", "--data", "it's data"]);
    let resumed = folder.paste(&paused, "decide approve");
    assert_eq!(resumed.code, 0, "{resumed:?}");
    assert_eq!(folder.model.asked("ECHO"), ["x"]);
}

#[test]
fn rows_are_corrected_excluded_and_taken_back() {
    let folder = paused();
    let edits = ["--edit", "in/a.md", "label=idea", "--edit", "in/a.md", "score=7"];
    folder.exits(0, &[&["decide", "approve", "--exclude", "in/b.md"][..], &edits].concat());
    assert_eq!(folder.model.asked("ECHO"), ["in/a.md idea 7"]);

    folder.write("in/c.md", "c");
    let table = folder.exits(3, &["run", "w"]).out;
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    let row = |number| rows.iter().find(|row| row.first() == Some(&number)).unwrap()[1..].join(" ");
    assert_eq!(["1", "2", "3"].map(row), ["new in/c.md bug 1", "edited in/a.md idea 7", "excluded in/b.md bug 1"]);
    folder.exits(0, &["decide", "approve", "--include", "in/b.md"]);
    assert_eq!(folder.model.asked("ECHO"), ["in/b.md bug 1", "in/c.md bug 1"]);
}

#[test]
fn a_decision_that_does_not_fit_leaves_the_run_waiting() {
    let folder = paused();
    for (arguments, named) in [
        (&["maybe"][..], "approve or reject"),
        (&["approve", "--exclude", "in/z.md"], "in/z.md"),
        (&["approve", "--edit", "in/a.md", "label=rant"], "rant"),
        (&["approve", "--edit", "in/a.md", "score"], "FIELD=VALUE"),
    ] {
        assert_holds(&folder.exits(2, &[&["decide"], arguments].concat()).err, &[named]);
    }
    assert_holds(&folder.exits(1, &["decide", "approve", "--digest", "old"]).err, &["changed"]);
    assert_eq!(folder.json(0, &["status"])["status"], "awaiting_human");
}

#[test]
fn another_workflow_is_refused_until_the_run_is_cancelled() {
    let folder = paused();
    folder.write(".workflows/other.json", json!({"steps": [echo("a", "x")]}).to_string());
    assert_holds(&folder.exits(1, &["run", "other"]).err, &["cancel"]);
    assert_eq!(folder.json(0, &["cancel"])["status"], "cancelled");
    folder.exits(0, &["run", "other"]);
}

#[test]
fn a_rejection_is_no_error() {
    let folder = paused();
    assert_holds(&folder.exits(0, &["decide", "reject"]).out, &["Rejected: 2 steps run"]);
}

#[test]
fn a_folder_without_a_run_says_so() {
    let folder = Folder::new();
    assert_eq!(folder.json(0, &["status"]), Value::Null);
    folder.exits(1, &["decide", "approve"]);
    folder.exits(1, &["cancel"]);
}
