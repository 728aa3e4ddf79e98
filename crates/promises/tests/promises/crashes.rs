//! Stops, kills and power cuts.

use std::time::Duration;

use cairn_engine::Outcome;
use serde_json::json;

use crate::folder::Folder;
use crate::steps::*;

/// Appends to a person's file, then waits for ever unless `go` exists.
const HALF_DONE: &str = "printf +half >> notes.md; touch started; test -e go || sleep 600; printf +whole >> notes.md";

async fn appears(path: std::path::PathBuf) {
    while !path.exists() {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

#[test]
fn a_killed_step_is_undone_and_finished_ones_stay_finished() {
    let mut folder = Folder::new();
    folder.write("notes.md", "mine");
    folder.define([echo("a", "x"), shell("b", HALF_DONE)]);
    folder.crash_when(appears(folder.path("started")));
    assert_eq!(folder.read("notes.md").unwrap(), "mine+half");
    folder.write("go", "");
    assert!(matches!(folder.resume(), Outcome::Done(_)));
    assert_eq!(folder.executed(), ["b"]);
    assert_eq!(folder.read("notes.md").unwrap(), "mine+half+whole");
}

#[test]
fn a_stopped_step_is_undone_at_once() {
    let mut folder = Folder::new();
    folder.write("notes.md", "mine");
    folder.define([shell("b", HALF_DONE)]);
    let (stop, started) = (folder.stop.clone(), folder.path("started"));
    let stopper = std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(appears(started));
        stop.cancel();
    });
    assert_eq!(folder.run(), Outcome::Stopped);
    stopper.join().unwrap();
    assert_eq!(folder.files(false), [("notes.md".into(), "mine".into())].into());
}

#[test]
fn an_output_that_lost_data_without_being_touched_is_made_again() {
    let mut folder = Folder::new();
    folder.define([say("a", "the whole report", "report.md")]).finish();
    // A power cut changes the content and not the timestamp. No program can do that, so the entry's time moves instead.
    folder.write("report.md", "the wh");
    let mut entry = folder.journal().read("a", "main").unwrap();
    entry.written_at = Some(u64::MAX);
    folder.write(".workflow/w/step_a/main.json", json!(entry));
    assert_eq!(folder.finish(), ["a"]);
    assert_eq!(folder.read("report.md").unwrap(), "the whole report");
}
