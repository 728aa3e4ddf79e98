use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Folder, assert_holds, echo};

#[test]
fn a_schedule_is_listed_with_its_next_times_and_armed_only_on_request() {
    let folder = Folder::new();
    let triggers = json!({"schedule": {"cron": "0 8 * * MON", "timezone": "Asia/Taipei"}});
    let definition = json!({"triggers": triggers, "steps": [echo("a", "1")]}).to_string();
    folder.write(".workflows/w.json", &definition);
    folder.exits(0, &["run", "w"]);
    assert_holds(&folder.exits(0, &["triggers"]).out, &["not armed", "Monday", "T08:00:00+08:00"]);
    assert_holds(&folder.exits(0, &["triggers", "arm", "w"]).out, &["armed, runs as", "serve"]);
    assert!(folder.json(0, &["triggers", "w"])["triggers"][0]["armed_by"].is_string());
    assert_eq!(folder.json(0, &["triggers", "disarm", "w"])["triggers"][0]["armed_by"], Value::Null);
    folder.exits(1, &["triggers", "disarm", "w"]);

    folder.write("workflow.json", &definition);
    assert_eq!(folder.json(0, &["triggers"])["triggers"].as_array().unwrap().len(), 2);
    assert_holds(&folder.exits(2, &["triggers", "arm", "workflow.json"]).err, &["--watch"]);
}

#[test]
fn a_watched_workflow_runs_again_for_a_new_file_until_it_is_interrupted() {
    let folder = Folder::new();
    folder.write("uploads/a.txt", "a");
    folder.define(json!([{"type": "map", "over": "uploads/*", "do": [echo("each", "{item}")]}]));
    let mut child = folder.command(&["run", "w", "--watch", "--json"]).spawn().unwrap();
    let mut told = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(told.any(|line| line.contains("`uploads/**/*`")));
    folder.write("uploads/b.txt", "b");
    assert!(told.any(|line| line.contains("Started by `uploads/b.txt`")));
    folder.model.wait_for_calls(2);
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();

    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(130));
    assert_eq!(serde_json::from_slice::<Value>(&ended.stdout).unwrap()["trigger"], "files");
    assert_eq!(folder.model.asked("ECHO"), ["uploads/a.txt", "uploads/b.txt"]);
}
