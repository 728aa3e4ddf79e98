//! Maps, fan-in and switches.

use serde_json::json;

use crate::folder::Folder;
use crate::steps::*;

#[test]
fn a_failed_element_is_collected_and_shows_no_old_result_or_file() {
    let mut folder = Folder::new();
    let steps = |test: &str| {
        let make = shell("make", &format!("{test}; echo {{item}} > {{item}}.txt"));
        [
            each("all", json!(["a", "b"]), [make, echo("tell", "{item}")]),
            each("rest", "{steps.all.outputs}", [echo("use", "{item.text}")]),
        ]
    };
    folder.define(steps("true")).finish();
    folder.define(steps("test {item} = a || exit 1")).finish();
    assert_eq!(folder.fields("all")["outputs"], json!([{"text": "a"}, null]));
    assert_eq!(Vec::from_iter(folder.files(false).into_keys()), ["a.txt"]);
    let progress = folder.progress();
    let phase = &progress.phases[0];
    assert_eq!((phase.done, phase.reused, phase.failed, phase.skipped, phase.total), (2, 1, 1, 1, 4));
    assert_eq!(progress.failures[0].key, "1");

    folder.resume();
    assert_eq!((folder.executed().len(), folder.progress().failures.len()), (0, 1));
    assert_eq!(folder.finish(), ["make/1"]);
}

#[test]
fn a_large_map_finds_the_few_entries_that_are_missing_or_edited() {
    let mut folder = Folder::new();
    folder.define([each("all", json!({"range": 300}), [echo("one", "{item}")])]).finish();
    folder.delete(".workflow/w/step_one/7.json");
    let entry = ".workflow/w/step_one/299.json";
    folder.write(
        entry,
        folder.read(entry).unwrap().replace("\"text\": \"299\"", &format!("\"text\": \"{}\"", "x".repeat(5000))),
    );
    assert_eq!(folder.finish(), ["one/7"]);
    let outputs = &folder.fields("all")["outputs"];
    assert!((0..299).all(|index| outputs[index]["text"] == *index.to_string()));
    assert_eq!(outputs[299]["text"], "x".repeat(5000));
}

#[test]
fn keys_follow_key_by_and_pass_downstream() {
    let mut folder = Folder::new();
    let first = each("all", "{inputs.rows}", [echo("one", "{item.id}")]).with(json!({"key_by": "id"}));
    folder.define([first, each("rest", "{steps.all.outputs}", [echo("two", "{item.text}")])]);
    folder.write("input.json", json!({"rows": [{"id": "../b"}]}));
    folder.finish();
    folder.write("input.json", json!({"rows": [{"id": "a"}, null, {"id": "../b"}]}));
    assert_eq!(folder.finish(), ["one/a", "two/a"]);
    folder.write("input.json", json!({"rows": [{"id": "twin"}, {"id": "twin"}]}));
    assert!(folder.fail().contains("twin"));
}

#[test]
fn a_case_that_is_no_longer_taken_leaves_nothing_behind() {
    let mut folder = Folder::new();
    folder.write("kind", "red");
    let switch = json!({"type": "switch", "on": "{steps.kind.text}", "cases": {"red": [say("r", "r", "red.md")], "blue": [say("b", "b", "blue.md")]}});
    folder.define([reader("kind", "kind"), switch]).finish();
    folder.write("kind", "blue");
    folder.finish();
    assert_eq!(Vec::from_iter(folder.files(false).into_keys()), ["blue.md", "kind"]);
    folder.write("kind", "green");
    assert!(folder.fail().contains("green"));
}

#[test]
fn bad_input_names_its_cause() {
    let mut folder = Folder::new();
    folder.define([each("all", json!({"range": "{inputs.n}"}), [echo("one", "{item}")])]);
    for (input, named) in [
        ("{}", "add `n` to `input.json`"),
        ("{\n\"n\": }", "line 2"),
        ("{\"n\": -1}", "whole number"),
        ("{\"n\": 1000001}", "limit"),
    ] {
        folder.write("input.json", input);
        let error = folder.fail();
        assert!(error.contains(named), "{error}");
    }
}
