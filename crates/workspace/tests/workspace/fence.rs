//! A holder that has lost the workspace.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use cairn_workspace::{Fence, History, State, Status, Workspace, Write, Writer};

use crate::{path, workspace};

/// Answers with a closure, in which a test can let things happen between the answer and the change.
struct Asking<F>(F);

impl<F: Fn() -> bool + Send + Sync> Fence for Asking<F> {
    fn attempt(&self) -> u64 {
        1
    }

    fn is_held(&self) -> bool {
        self.0()
    }
}

#[test]
fn it_changes_nothing() {
    let (_folder, workspace) = workspace(&["notes/a.md"]);
    let (lost, file, new) = (workspace.fenced(Asking(|| false)), path("notes/a.md"), path("new"));
    assert!(lost.write(&file, b"late").is_err());
    assert!(lost.rename(&file, &new).is_err() && lost.copy(&file, &new).is_err());
    assert!(
        lost.create_folder(&new).is_err() && lost.create_link(&new, "notes").is_err() && lost.append(&new).is_err()
    );
    assert!(lost.remove(&file).is_err() && lost.remove_tree(&path("notes")).is_err());
    assert_eq!(lost.read(&file).unwrap(), b"notes/a.md");
    assert!(lost.metadata(&new).is_none());
}

#[test]
fn an_entry_does_not_land_even_if_it_was_frozen_just_after_asking() {
    let (_folder, first) = workspace(&[]);
    let (second, entry) = (Workspace::open(first.root()).unwrap(), path(".workflow/w/step_a/main.json"));
    let (staging, its_entry, has_slept) =
        (first.root().join(".workflow/.staging"), entry.clone(), AtomicBool::new(false));
    let first = first.fenced(Asking(move || {
        let is_staged = staging.read_dir().is_ok_and(|mut files| files.next().is_some());
        if is_staged && !has_slept.swap(true, SeqCst) {
            second.take_over().unwrap();
            second.write_record(&its_entry, b"the successor's").unwrap();
        }
        true
    }));
    assert!(first.write_record(&entry, b"late").is_err());
    assert_eq!(first.read(&entry).unwrap(), b"the successor's");
}

#[test]
fn what_it_appends_to_the_history_is_never_read() {
    let (_folder, first) = workspace(&[]);
    let name: Arc<str> = "a".into();
    let write = |id, file| Write {
        id,
        path: path(file),
        by: Writer { workflow: name.clone(), step: name.clone(), key: name.clone() },
        run: name.clone(),
        occasion: name.clone(),
        before: State::Absent,
        after: None,
        status: Status::Open,
    };
    let mut history = History::load(&first).unwrap();
    history.record(write(1, "early"));
    history.flush(&first).unwrap();

    let second = Workspace::open(first.root()).unwrap();
    second.take_over().unwrap();
    history.record(write(2, "late"));
    history.flush(&first).unwrap();
    assert_eq!(Vec::from_iter(History::load(&second).unwrap().writes().cloned()), [write(1, "early")]);
}
