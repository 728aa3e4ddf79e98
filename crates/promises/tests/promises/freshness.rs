//! A step executes again exactly when something that it used has changed, and says what.

use serde_json::json;

use crate::folder::Folder;
use crate::steps::*;

#[test]
fn each_kind_of_change_is_named() {
    let mut folder = Folder::new();
    folder.write("a.md", "one");
    folder.define([reader("a", "a.md"), reader("b", "b.md"), shell("c", "ls data; true"), echo("d", "one")]).finish();
    assert_eq!(folder.finish(), NOTHING);
    folder.write("a.md", "two");
    folder.write("b.md", "new");
    folder.write("data/x", "");
    folder.define([reader("a", "a.md"), reader("b", "b.md"), shell("c", "ls data; true"), echo("d", "two")]).finish();
    let reasons: Vec<_> = folder.reasons().into_values().collect();
    assert_eq!(reasons, ["`a.md` changed", "`b.md` appeared", "`data` appeared", "its prompt changed"]);
    folder.write("data/y", "");
    folder.delete("a.md");
    folder.finish();
    assert_eq!(Vec::from_iter(folder.reasons().into_values()), ["`a.md` was deleted", "the names in `data` changed"]);
}

#[test]
fn saving_the_same_bytes_or_changing_retries_changes_nothing() {
    let mut folder = Folder::new();
    folder.write("a.md", "one");
    folder.define([reader("a", "a.md")]).finish();
    folder.write("a.md", "one");
    assert_eq!(
        folder.define([reader("a", "a.md").with(json!({"retries": 5, "timeout": "1m", "phase": "other"}))]).finish(),
        NOTHING
    );
}

#[test]
fn the_same_result_stops_the_cascade() {
    let mut folder = Folder::new();
    let steps = |wording| [ask("a", &format!("{wording} ECHO <<same>>")), echo("b", "{steps.a.text}")];
    folder.define(steps("Please")).finish();
    assert_eq!(folder.define(steps("Now")).finish(), ["a"]);
}

#[test]
fn an_edited_result_is_honoured_only_if_it_fits() {
    let mut folder = Folder::new();
    folder.define([echo("a", "wrong"), echo("b", "{steps.a.text}")]).finish();
    let entry = ".workflow/w/step_a/main.json";
    folder.write(entry, format!("\u{feff}{}", folder.read(entry).unwrap().replace("wrong", "right")));
    assert_eq!(folder.finish(), ["b"]);
    assert_eq!(folder.fields("b")["text"], "right");
    folder.write(entry, folder.read(entry).unwrap().replace("\"right\"", "7"));
    assert_eq!(folder.finish(), ["a", "b"]);
}

#[test]
fn an_entry_from_a_newer_version_is_not_overwritten() {
    let mut folder = Folder::new();
    folder.write(".workflow/w/step_a/main.json", json!({"format": 99}));
    assert!(folder.define([echo("a", "x")]).fail().contains("newer version"));
}

#[test]
fn a_workflow_does_not_invalidate_itself() {
    let mut folder = Folder::new();
    let steps = |note| [reader("recall", "memory.md"), shell("look", "ls -R"), say("note", note, "memory.md")];
    folder.define(steps("one")).finish();
    assert_eq!(folder.finish(), NOTHING);
    assert_eq!(folder.define(steps("two")).finish(), ["note"]);
    assert_eq!(folder.finish(), NOTHING);
    folder.write("memory.md", "by hand");
    assert_eq!(folder.finish(), ["recall"]);
}

#[test]
fn a_reads_glob_covers_names_and_contents() {
    let mut folder = Folder::new();
    folder.write("rules/a.md", "one");
    folder.define([echo("a", "x").with(json!({"reads": ["rules/*.md"]}))]).finish();
    for (name, executed) in [("rules/a.md", 1), ("rules/b.md", 1), ("rules/c.txt", 0)] {
        folder.write(name, "two");
        assert_eq!(folder.finish().len(), executed, "{name}");
    }
}

#[test]
fn a_link_and_its_target_are_both_dependencies() {
    let mut folder = Folder::new();
    ["one", "two"].iter().for_each(|name| folder.write(name, name));
    std::os::unix::fs::symlink("one", folder.path("link")).unwrap();
    folder.define([reader("a", "link"), shell("b", "cat link")]).finish();
    folder.write("one", "changed");
    assert_eq!(folder.finish(), ["a", "b"]);
    folder.delete("link");
    std::os::unix::fs::symlink("two", folder.path("link")).unwrap();
    assert_eq!(folder.finish(), ["a", "b"]);
}

#[test]
fn a_name_in_another_unicode_form_reaches_tools_and_commands() {
    let mut folder = Folder::new();
    folder.write("in/cafe\u{301}.md", "menu");
    folder.define([each("all", "in/*", [reader("a", "{item}"), shell("b", "cat {item}")])]).finish();
    assert_eq!(folder.progress().failures, []);
    assert_eq!(folder.journal().read("b", "in/caf\u{e9}.md").unwrap().result["stdout"], "menu");
    assert_eq!(folder.finish(), NOTHING);
}

#[test]
fn unnamed_steps_keep_their_entries_when_others_come_and_go() {
    let mut folder = Folder::new();
    let unnamed =
        |text: &str| json!({"type": "agent", "prompt": format!("ECHO <<{text}>>"), "outputs": {"text": "str"}});
    for (texts, asked) in [("b", "b"), ("ab", "a"), ("cba", "c"), ("a", "")] {
        folder.define(texts.chars().map(|text| unnamed(&text.to_string()))).finish();
        assert_eq!(folder.model.asked("ECHO").concat(), asked);
    }
}

#[test]
fn budgets_and_timeouts_name_their_setting() {
    let mut folder = Folder::new();
    folder.define([echo("a", "1"), echo("b", "2"), shell("c", "sleep 60").with(json!({"timeout": "50ms"}))]);
    folder.limits.max_steps = 1;
    assert!(folder.fail().contains("CAIRN_MAX_STEPS"));
    (folder.limits.max_steps, folder.limits.max_tokens) = (9, Some(100));
    assert!(folder.fail().contains("CAIRN_MAX_TOKENS"));
    assert!(folder.fail().contains("CAIRN_STEP_TIMEOUT"));
    assert_eq!(folder.model.asked("ECHO"), ["1", "2"]);
}
