//! The workspace, seen from outside.

mod fence;
mod files;
mod globs;
mod history;
mod keys;

use cairn_workspace::{Workspace, WorkspacePath};

fn path(text: &str) -> WorkspacePath {
    WorkspacePath::new(text).unwrap()
}

/// A workspace that holds these files, inside a folder that tests can use as its outside.
fn workspace(files: &[&str]) -> (tempfile::TempDir, Workspace) {
    let outside = tempfile::tempdir().unwrap();
    let root = outside.path().join("workspace");
    std::fs::create_dir(&root).unwrap();
    for name in files {
        std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        std::fs::write(root.join(name), name).unwrap();
    }
    let opened = Workspace::open(&root).unwrap();
    (outside, opened)
}
mod overlay;
