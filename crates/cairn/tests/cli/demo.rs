use serde_json::json;

use crate::support::{Folder, assert_holds};

const PROMPT: &str = "Classify";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.model.on(PROMPT, [json!({"collection": "engineering", "digest": "A coolant pump failed."})]);
    folder
}

#[test]
fn the_demo_files_its_samples_once_and_then_only_what_was_edited() {
    let folder = folder();
    let paused = folder.exits(3, &["demo"]);
    assert!(folder.documents("engineering").is_empty());
    assert_eq!(folder.paste(&paused, "decide approve").code, 0);
    assert_eq!((folder.documents("engineering").len(), folder.model.asked(PROMPT).len()), (5, 5));

    assert_holds(&folder.exits(0, &["demo"]).out, &["0 steps run", "kb search engineering", "(engineering, "]);
    assert!(folder.model.asked(PROMPT).is_empty());

    folder.write("cairn-demo/uploads/pump-failure.md", "my own words");
    assert_holds(&folder.exits(3, &["demo"]).out, &["changed"]);
    assert_eq!(folder.model.asked(PROMPT).len(), 1);
    assert_eq!(folder.read("cairn-demo/uploads/pump-failure.md"), "my own words");
}

#[test]
fn a_copy_follows_its_original_until_it_is_edited() {
    let folder = folder();
    for text in ["first", "second"] {
        folder.write("a.md", text);
        folder.exits(3, &["demo", "a.md"]);
        assert_eq!(folder.read("cairn-demo/uploads/a.md"), text);
    }
    folder.write("cairn-demo/uploads/a.md", "edited");
    folder.write("a.md", "third");
    assert_holds(&folder.exits(3, &["demo", "a.md"]).err, &["was edited"]);
    assert_eq!(folder.read("cairn-demo/uploads/a.md"), "edited");
}

#[test]
fn own_files_keep_apart_and_a_long_one_is_cut_for_the_model_only() {
    let folder = folder();
    folder.write("x/a.md", "one");
    folder.write("y/a.md", "two");
    folder.write("docs/deep/long.txt", "filler words ".repeat(20_000) + "zeppelin");
    folder.write("docs/.DS_Store", "litter");
    folder.exits(3, &["demo", "x/a.md", "y/a.md", "docs"]);
    folder.exits(0, &["-C", "cairn-demo", "decide", "approve"]);
    assert_eq!(folder.documents("engineering"), ["uploads/2/a.md", "uploads/a.md", "uploads/docs/deep/long.txt"]);
    assert!(folder.model.calls().iter().all(|call| call.text().len() < 8000));
    assert_holds(&folder.exits(0, &["kb", "search", "engineering", "zeppelin"]).out, &["long.txt"]);
}

#[test]
fn a_missing_file_is_named_before_anything_is_made() {
    let folder = folder();
    assert_holds(&folder.exits(2, &["demo", "ghost.pdf"]).err, &["ghost.pdf"]);
    assert!(!folder.path("cairn-demo").exists());
}
