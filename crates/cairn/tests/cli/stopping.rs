use std::process::{Child, Command};

use cairn_testkit::Hold;
use serde_json::json;

use crate::support::{Folder, assert_holds, echo};

/// A run whose first step is done and whose second waits for the model.
fn busy(folder: &Folder, hold: &Hold) -> Child {
    let hold = hold.clone();
    folder.model.on_call("SLOW", move |_| {
        hold.wait();
        "late"
    });
    folder.define(json!([echo("first", "1"), {"type": "agent", "prompt": "SLOW", "out": "late.md"}]));
    let child = folder.command(&["run", "w"]).spawn().unwrap();
    folder.model.wait_for_calls(2);
    child
}

#[test]
fn an_interrupt_stops_the_run_and_keeps_finished_steps() {
    let (folder, hold) = (Folder::new(), Hold::default());
    let mut child = busy(&folder, &hold);
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(folder.json(0, &["status"])["status"], "cancelled");
    hold.release();
    folder.exits(0, &["run", "w"]);
    assert_eq!(folder.model.asked("ECHO"), ["1"]);
}

#[test]
fn a_busy_folder_refuses_a_second_run_and_a_clean_but_can_be_cancelled() {
    let (folder, hold) = (Folder::new(), Hold::default());
    let mut child = busy(&folder, &hold);
    assert_holds(&folder.exits(1, &["run", "w"]).err, &["cancel"]);
    folder.exits(1, &["clean", "w"]);
    assert_eq!(folder.json(0, &["status"])["status"], "running");
    folder.exits(0, &["cancel"]);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    hold.release();
}

#[test]
fn a_killed_run_is_continued() {
    let (folder, hold) = (Folder::new(), Hold::default());
    let mut child = busy(&folder, &hold);
    child.kill().unwrap();
    child.wait().unwrap();
    hold.release();
    let killed = folder.json(0, &["status"]);
    assert_eq!(folder.json(0, &["run", "w"])["id"], killed["id"]);
    assert_eq!(folder.model.asked("ECHO"), ["1"]);
}

#[test]
fn a_step_passes_although_the_journal_is_deleted_under_it() {
    let folder = Folder::new();
    let journals = folder.path(".workflow");
    folder.model.on_call("TIDY", move |_| {
        while !journals.join(".staging").read_dir().is_ok_and(|mut staged| staged.next().is_some()) {
            std::thread::yield_now();
        }
        std::fs::remove_dir_all(&journals).unwrap();
        json!({"text": "done"})
    });
    folder.define(json!([{"type": "agent", "name": "a", "prompt": "TIDY", "outputs": {"text": "str"}}]));
    folder.exits(0, &["run", "w"]);
    assert!(folder.read(".workflow/w/step_a/main.json").contains("done"));
}

#[test]
fn a_step_that_fails_leaves_no_folder_for_its_entry() {
    let folder = Folder::new();
    folder.define(json!([{"type": "sandbox", "name": "a", "run": "false"}]));
    folder.exits(1, &["run", "w"]);
    assert!(!folder.path(".workflow/w/step_a").exists());
}
