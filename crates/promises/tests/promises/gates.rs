//! Nothing behind a gate executes unless a person approved what is there now.

use cairn_engine::{DecisionError, Outcome, RowStatus};
use serde_json::{Value, json};

use crate::folder::Folder;
use crate::steps::*;

/// Reads each upload, shows the results, and publishes each.
fn intake(names: &[&str]) -> Folder {
    let mut folder = Folder::new();
    names.iter().for_each(|name| folder.write(&format!("in/{name}"), name));
    folder.define([
        each("all", "in/*", [reader("read", "{item}")]),
        gate("review").with(json!({"summary_from": "{steps.all.outputs}"})),
        each("rest", "{steps.all.outputs}", [say("publish", "{item.text}", "out/{item.text}")]),
    ]);
    folder
}

fn published(folder: &Folder) -> String {
    folder.files(false).into_iter().filter(|(name, _)| name.starts_with("out/")).map(|(_, text)| text).collect()
}

#[test]
fn an_approval_carries_over_only_while_there_is_nothing_to_do() {
    let mut folder = intake(&["a"]);
    folder.pause();
    assert_eq!(published(&folder), "");
    assert_eq!(folder.approve(), None);
    assert_eq!(folder.finish(), NOTHING);
    folder.delete("out/a");
    folder.pause();
    assert_eq!(folder.executed(), NOTHING);
}

#[test]
fn a_rejection_ends_the_run_and_does_not_carry_over() {
    let mut folder = intake(&["a"]);
    folder.pause();
    folder.write("in/a", "changed meanwhile");
    let outcome = folder.try_decide(json!({"choice": "reject", "digest": "stale"})).unwrap();
    assert_eq!(outcome, Outcome::Done(json!({"status": "rejected", "gate": "review"})));
    assert_eq!(folder.executed(), NOTHING);
    folder.pause();
}

#[test]
fn a_change_during_review_is_shown_first_and_asked_about_again() {
    let mut folder = intake(&["a", "b"]);
    folder.pause();
    folder.write("in/b", "c");
    let again = folder.approve().unwrap();
    assert!(again.changes.contains(&"`in/b` changed".to_owned()), "{:?}", again.changes);
    let rows: Vec<_> = again.rows.iter().map(|row| (&*row.key, row.status)).collect();
    assert_eq!(rows, [("in/b", RowStatus::Changed), ("in/a", RowStatus::Unchanged)]);
    assert_eq!(published(&folder), "");
}

#[test]
fn a_decision_file_approves_nothing_and_deleting_it_asks_again() {
    let mut folder = intake(&["a"]);
    let decision = ".workflow/w/step_review/decision.json";
    let digest = folder.pause().digest;
    folder.write(decision, json!({"choice": "approve", "input": "", "digest": digest, "run": "run1", "by": "x", "at": "2027-03-01T00:00:00Z"}));
    assert!(matches!(folder.resume(), Outcome::Paused(_)));
    folder.approve();
    folder.delete(decision);
    folder.pause();
}

#[test]
fn exclusions_and_corrections_last_until_the_element_changes_or_they_are_undone() {
    let mut folder = intake(&["a", "b", "c"]);
    folder.pause();
    folder.decide(json!({"choice": "approve", "exclude": ["in/a"], "edits": {"in/b": {"text": "x"}}}));
    assert_eq!(published(&folder), "cx");
    assert_eq!(folder.finish(), NOTHING);

    folder.write("in/d", "d");
    assert_eq!(folder.pause().summary, json!([{"text": "d"}, {"text": "a"}, {"text": "x"}, {"text": "c"}]));
    folder.approve();
    assert_eq!(published(&folder), "cdx");

    folder.write("in/b", "e");
    folder.pause();
    folder.decide(json!({"choice": "approve", "include": ["in/a"]}));
    assert_eq!(published(&folder), "acde");
}

#[test]
fn an_answer_that_does_not_fit_the_question_is_refused() {
    let mut folder = intake(&["a"]);
    folder.pause();
    let approve = |more| json!({"choice": "approve"}).with(more);
    assert!(matches!(folder.try_decide(approve(json!({"digest": "old"}))), Err(DecisionError::StaleDigest)));
    for more in [
        json!({"choice": "maybe"}),
        json!({"exclude": ["in/z"]}),
        json!({"edits": {"in/a": {"text": 1}}}),
        json!({"edits": {"in/a": {"other": ""}}}),
    ] {
        assert!(matches!(folder.try_decide(approve(more)), Err(DecisionError::Invalid(_))));
    }
}

#[test]
fn the_digest_covers_what_stands_behind_the_gate() {
    let changes: [fn(&mut Folder, &mut Value); 4] = [
        |folder, _| folder.write("publish.sh", "echo other"),
        |folder, _| folder.write("in/new", ""),
        |_, definition| definition["config"]["to"] = "public".into(),
        |_, definition| definition["steps"][1]["run"] = "true".into(),
    ];
    for change in changes {
        let mut folder = Folder::new();
        folder.write("publish.sh", "true");
        let steps = [
            gate("review"),
            shell("publish", "sh publish.sh {config.to}"),
            each("all", "in/*", [echo("one", "{item}")]),
        ];
        let mut definition = json!({"config": {"to": "team"}, "steps": steps});
        folder.try_define(&definition).unwrap();
        folder.pause();
        change(&mut folder, &mut definition);
        folder.try_define(&definition).unwrap();
        assert!(folder.approve().is_some());
        assert_eq!(folder.executed(), NOTHING);
    }
}

#[test]
fn a_file_that_changes_after_the_gate_was_passed_is_not_used_unseen() {
    let mut folder = Folder::new();
    folder.write("report.md", "reviewed");
    let report = folder.path("report.md");
    folder.model.on_call("SLOW", move |_| {
        std::fs::write(&report, "swapped").unwrap();
        json!({"text": ""})
    });
    folder.define([
        gate("review").with(json!({"summary_from": "report.md"})),
        ask("slow", "SLOW"),
        shell("publish", "cp report.md out.md"),
    ]);
    folder.pause();
    assert_eq!(folder.approve().unwrap().summary, "swapped");
    assert_eq!(folder.read("out.md"), None);
}

#[test]
fn steps_behind_a_gate_may_move_what_it_showed() {
    let mut folder = Folder::new();
    let review = gate("review").with(json!({"summary_from": "report.md"}));
    folder
        .define([say("draft", "text", "report.md"), review, shell("publish", "mv report.md out.md"), gate("second")])
        .pause();
    assert_eq!(folder.approve().unwrap().gate, "second");
    assert_eq!(folder.approve(), None);
    assert_eq!(folder.finish(), NOTHING);
    folder.delete(".workflow/w/step_second/decision.json");
    assert_eq!(folder.pause().gate, "review");
}

#[test]
fn a_waiting_gate_shows_the_file_that_is_on_disk() {
    let mut folder = Folder::new();
    let review = gate("review").with(json!({"summary_from": "report.md"}));
    let draft = say("draft", "draft", "report.md").with(json!({"reads": ["notes.md"], "cache": false}));
    folder.define([draft, review, shell("stamp", "printf +stamp >> report.md")]).pause();
    folder.approve();
    folder.write("notes.md", "new");
    assert_eq!(folder.pause().summary, "draft");
    assert_eq!(folder.read("report.md").unwrap(), "draft");
}

#[test]
fn revise_always_redrafts_and_its_feedback_ends_with_the_draft() {
    let mut folder = Folder::new();
    folder.model.on("DRAFT", ["draft 1", "draft 2", "draft 3", "draft 4"]);
    folder.write("input.json", json!({"week": 1}));
    folder.define([
        json!({"type": "agent", "name": "draft", "prompt": "DRAFT {inputs.week} <<{steps.review.feedback}>>", "out": "report.md"}),
        gate("review").with(json!({"summary_from": "report.md", "allow": ["approve", "revise"], "revise_to": "draft"})),
    ]);
    folder.pause();
    folder.decide(json!({"choice": "revise", "input": "shorter"}));
    folder.write("report.md", "fixed by hand");
    assert_eq!(folder.decide(json!({"choice": "revise", "input": "warmer"})).unwrap().summary, "draft 3");
    let sent = folder.model.calls().pop().unwrap().text();
    assert!(["shorter", "<<warmer>>", "fixed by hand"].iter().all(|part| sent.contains(part)), "{sent}");
    folder.decide(json!({"choice": "approve", "input": "thanks"}));
    assert_eq!(folder.fields("review"), json!({"choice": "approve", "input": "thanks", "feedback": "warmer"}));
    assert_eq!(folder.finish(), NOTHING);
    folder.write("input.json", json!({"week": 2}));
    folder.pause();
    assert_eq!(folder.model.calls().pop().unwrap().argument(), "");
}
