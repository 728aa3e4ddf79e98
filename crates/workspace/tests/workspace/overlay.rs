use cairn_workspace::{Glob, State, Workspace, WorkspacePath};

fn path(text: &str) -> WorkspacePath {
    WorkspacePath::new(text).unwrap()
}

#[test]
fn an_overlaid_view_shows_replaced_and_added_files_and_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let real = Workspace::open(folder.path()).unwrap();
    for (name, text) in [("in/a.md", "old"), ("in/c.md", "kept"), (".up/in/a.md", "newer"), (".up/in/b/b.md", "added")]
    {
        real.write(&path(name), text.as_bytes()).unwrap();
    }
    let view = real.overlaid(path(".up")).unwrap();

    assert_eq!(view.read(&path("in/a.md")).unwrap(), b"newer");
    assert_eq!(view.state(&path("in/a.md")).unwrap(), State::of(b"newer"));
    assert_eq!(view.state(&path("in/b")).unwrap(), State::Folder);
    assert_eq!(view.resolve(&path("in/b/b.md")).unwrap(), path("in/b/b.md"));
    let all = Glob::new("**/*.md").unwrap();
    assert_eq!(all.find(&view).unwrap(), ["in/a.md", "in/b/b.md", "in/c.md"].map(path));
    assert_eq!(all.find(&real).unwrap(), ["in/a.md", "in/c.md"].map(path));
    assert_eq!(real.read(&path("in/a.md")).unwrap(), b"old");
}
