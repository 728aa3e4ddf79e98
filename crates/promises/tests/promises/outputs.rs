//! What becomes of the files that steps make, and of those that people make.

use serde_json::json;

use crate::folder::Folder;
use crate::steps::*;

#[test]
fn a_deleted_output_is_made_again_and_an_edited_one_is_kept() {
    let mut folder = Folder::new();
    folder.write("in.txt", "data");
    folder.define([shell("copy", "cp in.txt out.txt"), reader("use", "out.txt")]).finish();
    folder.delete("out.txt");
    assert_eq!(folder.finish(), ["copy"]);
    folder.write("out.txt", "mine");
    assert_eq!(folder.finish(), ["use"]);
    assert_eq!(folder.read("out.txt").unwrap(), "mine");
}

#[test]
fn a_persons_file_is_saved_before_it_is_replaced_and_survives_a_reset() {
    let mut folder = Folder::new();
    folder.write("report.md", "an hour of work");
    folder.write("notes.md", "another hour");
    folder.define([say("a", "draft", "report.md"), shell("b", "rm notes.md")]).finish();
    assert_eq!(folder.notices().matches(".workflow/.saved/").count(), 2);
    assert!(folder.journal().reset().unwrap());
    let saved = folder.files(true).into_iter().filter(|(name, _)| name.contains(".saved")).map(|(_, text)| text);
    assert_eq!(std::collections::BTreeSet::from_iter(saved), ["an hour of work".into(), "another hour".into()].into());
}

#[test]
fn a_second_writer_starts_from_the_first_writers_file() {
    let mut folder = Folder::new();
    let steps = |suffix| [say("a", "draft", "report.md"), shell("b", &format!("printf +{suffix} >> report.md"))];
    folder.define(steps(1)).finish();
    assert_eq!(folder.define(steps(2)).finish(), ["b"]);
    assert_eq!(folder.read("report.md").unwrap(), "draft+2");
    assert_eq!(folder.notices(), "");
}

#[test]
fn a_later_write_that_was_put_back_is_made_again_without_executing() {
    let mut folder = Folder::new();
    let steps = |wording| {
        [say("a", "draft", "x.md"), ask("b", &format!("{wording} READ <<x.md>>")), shell("c", "mv x.md y.md")]
    };
    folder.define(steps("Please")).finish();
    assert_eq!(folder.define(steps("Now")).finish(), ["b"]);
    assert_eq!(folder.fields("b")["text"], "draft");
    assert_eq!(folder.files(false), [("y.md".into(), "draft".into())].into());
}

#[test]
fn a_failed_step_leaves_the_last_good_output_and_its_own_on_view() {
    let mut folder = Folder::new();
    folder.define([shell("a", "printf good > out.txt")]).finish();
    folder.define([shell("a", "printf half > out.txt; mkdir new; touch new/x; exit 1")]).fail();
    assert_eq!(folder.files(false), [("out.txt".into(), "good".into())].into());
    assert!(!folder.path("new").exists());
    assert_eq!(folder.read(".workflow/w/failed/step_a/main.files/out.txt").unwrap(), "half");
}

#[test]
fn what_a_withdrawn_upload_led_to_is_retired_and_can_be_recovered() {
    let mut folder = Folder::new();
    ["in/a", "in/b"].iter().for_each(|name| folder.write(name, ""));
    folder.define([
        each("all", "in/*", [say("plan", "{item}", "plan/{item}")]),
        each("rest", "plan/in/*", [echo("use", "{item}")]),
    ]);
    folder.finish();
    folder.delete("in/a");
    assert_eq!(folder.finish(), NOTHING);
    assert_eq!(folder.fields("rest")["outputs"], json!([{"text": "plan/in/b"}]));
    assert_eq!(folder.read(".workflow/.retired/plan/in/a").unwrap(), "in/a");
}

#[test]
fn uploads_that_the_workflow_moved_stay_where_it_put_them() {
    let mut folder = Folder::new();
    let archive = shell("archive", "mkdir -p done; mv {item} done/");
    folder.define([each("all", "in/*", [say("note", "{item}", "notes/{item}")]), each("rest", "in/*", [archive])]);
    for name in ["in/a", "in/b"] {
        folder.write(name, name);
        folder.finish();
    }
    assert_eq!(folder.finish(), NOTHING);
    assert_eq!(Vec::from_iter(folder.files(false).into_keys()), ["done/a", "done/b", "notes/in/a", "notes/in/b"]);
}

#[test]
fn last_weeks_files_stay() {
    let mut folder = Folder::new();
    folder.define([say("draft", "{run.week}", "report.md"), shell("publish", "cp report.md {run.week}.md")]).finish();
    folder.date = jiff::civil::date(2027, 3, 8);
    folder.finish();
    assert_eq!(Vec::from_iter(folder.files(false).into_keys()), ["2027-W09.md", "2027-W10.md", "report.md"]);
}

#[test]
fn an_uncached_step_builds_on_its_last_run() {
    let mut folder = Folder::new();
    folder.define([shell("tick", "printf x >> log").with(json!({"cache": false}))]).finish();
    folder.resume();
    folder.finish();
    assert_eq!(folder.read("log").unwrap(), "xx");
}

#[test]
fn elements_that_append_to_one_file_settle() {
    let mut folder = Folder::new();
    folder.define([each("all", json!({"range": 12}), [shell("add", "echo {item} >> all.txt")])]).finish();
    assert_eq!(folder.notices(), "");
    assert_eq!(folder.finish(), NOTHING);
    assert_eq!(folder.read("all.txt").unwrap().lines().count(), 12);
}

#[test]
fn a_glob_does_not_feed_on_its_outputs_even_after_an_edit() {
    let mut folder = Folder::new();
    folder.write("a.md", "x");
    folder.define([each("all", "*.md", [say("translate", "{item}", "{item}.zh.md")])]).finish();
    folder.write("a.md.zh.md", "corrected");
    assert_eq!(folder.finish(), NOTHING);
}

#[test]
fn a_step_does_not_find_what_later_steps_made_and_that_is_back_while_a_gate_waits() {
    let mut folder = Folder::new();
    folder.write("a.md", "1");
    folder
        .define([
            shell("join", "cat *.md > all"),
            reader("peek", "summary.md"),
            gate("review"),
            shell("publish", "cp all summary.md"),
        ])
        .pause();
    folder.approve();
    folder.write("a.md", "2");
    folder.delete(".workflow/w/step_peek/main.json");
    folder.pause();
    assert!(folder.fields("peek")["text"].as_str().unwrap().contains("does not exist"));
    assert_eq!((folder.read("all").unwrap(), folder.read("summary.md").unwrap()), ("2".into(), "1".into()));
    folder.approve();
    assert_eq!(folder.read("summary.md").unwrap(), "2");
}

#[test]
fn steps_that_append_to_one_file_can_be_inserted_and_reordered() {
    let mut folder = Folder::new();
    for order in ["b", "ab", "bca", "c"] {
        folder.define(order.chars().map(|name| shell(&name.to_string(), &format!("printf {name} >> log")))).finish();
        assert_eq!(folder.read("log").unwrap(), order);
        assert_eq!(folder.finish(), NOTHING);
    }
}

#[test]
fn losing_the_history_costs_at_most_a_rerun() {
    let mut folder = Folder::new();
    folder.define([say("a", "draft", "x.md"), shell("b", "cat x.md > y.md")]).finish();
    folder.delete(".workflow/.history.jsonl");
    assert_eq!(folder.finish(), NOTHING);
    folder.define([say("a", "redraft", "x.md"), shell("b", "cat x.md > y.md")]).finish();
    assert_eq!(folder.read("y.md").unwrap(), "redraft");
}
