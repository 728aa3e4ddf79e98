//! What would run, with nothing executed.

use cairn_engine::Action::{Run, Skip, Unknown};

use crate::folder::Folder;
use crate::steps::*;

#[test]
fn a_preview_changes_nothing_and_is_unsure_only_behind_a_step_that_must_run() {
    let mut folder = Folder::new();
    ["in/a", "in/b"].iter().for_each(|name| folder.write(name, name));
    folder
        .define([
            each("all", "in/*", [reader("one", "{item}")]),
            echo("sum", "{steps.all.outputs.0.text}"),
            echo("end", "x"),
        ])
        .finish();
    folder.write("in/a", "changed");
    let before = folder.files(true);
    let planned = folder.preview();
    let rows: Vec<_> = planned.iter().map(|step| (&*step.step, &*step.key, step.action, step.outlook)).collect();
    assert_eq!(
        rows,
        [
            ("one", "in/a", Run, Run),
            ("one", "in/b", Skip, Skip),
            ("sum", "main", Unknown, Unknown),
            ("end", "main", Unknown, Skip)
        ]
    );
    assert_eq!(planned[0].reason, "`in/a` changed");
    assert_eq!(folder.files(true), before);
}

#[test]
fn pruning_removes_only_entries_that_no_step_would_use() {
    let mut folder = Folder::new();
    ["in/a", "in/b"].iter().for_each(|name| folder.write(name, name));
    folder.define([each("all", "in/*", [echo("one", "{item}")]), echo("old", "x")]).finish();
    folder.delete("in/b");
    folder.define([each("all", "in/*", [echo("one", "{item}")])]).finish();
    let planned = folder.preview();
    folder.journal().prune(&planned).unwrap();
    assert!(folder.journal().read("one", "in/b").is_none() && folder.journal().read("old", "main").is_none());
    assert_eq!(folder.finish(), NOTHING);
}
