use cairn_workspace::{FileErrorKind, State, Vault, WorkspacePath, decode_text};

use crate::{path, workspace};

#[test]
fn paths_are_normalised_or_refused() {
    assert_eq!(path("./a//b/../c/"), path("a/c"));
    assert_eq!(path("cafe\u{301}.md"), path("caf\u{e9}.md"));
    for bad in ["../x", "a/../../x", "/etc/passwd", "", ".", "a\0b"] {
        assert!(WorkspacePath::new(bad).is_err(), "{bad:?}");
    }
    for reserved in [".workflow/x", ".WorkFlows/x.json", "module/.git/config"] {
        assert!(path(reserved).is_reserved(), "{reserved}");
    }
}

#[test]
fn a_decomposed_name_is_read_and_replaced_under_its_composed_form() {
    let (_outside, workspace) = workspace(&["re\u{301}sume\u{301}/cafe\u{301}.md"]);
    let composed = path("r\u{e9}sum\u{e9}/caf\u{e9}.md");
    assert!(workspace.read(&composed).is_ok());
    workspace.write(&composed, b"new").unwrap();
    assert_eq!(workspace.list(&path("r\u{e9}sum\u{e9}")).unwrap().len(), 1);
    assert_eq!(workspace.state(&composed).unwrap(), State::of(b"new"));
}

#[cfg(unix)]
#[test]
fn no_link_leads_outside() {
    let (outside, workspace) = workspace(&[]);
    std::fs::write(outside.path().join("private"), "private").unwrap();
    workspace.create_link(&path("file"), "../private").unwrap();
    workspace.create_link(&path("folder"), "..").unwrap();
    for name in ["file", "folder/private"] {
        assert!(matches!(workspace.read(&path(name)).unwrap_err().kind, FileErrorKind::Outside));
    }
    assert!(workspace.write(&path("folder/private"), b"x").is_err());
    assert_eq!(workspace.state(&path("folder/private")).unwrap(), State::Absent);
    assert_eq!(std::fs::read(outside.path().join("private")).unwrap(), b"private");
}

#[test]
fn a_change_that_keeps_size_and_modification_time_is_seen() {
    let (_outside, workspace) = workspace(&["a"]);
    let file = workspace.root().join("a");
    let modified = file.metadata().unwrap().modified().unwrap();
    assert_eq!(workspace.state(&path("a")).unwrap(), State::of(b"a"));
    workspace.save_stat_cache();
    std::fs::write(&file, "b").unwrap();
    std::fs::File::options().write(true).open(&file).unwrap().set_modified(modified).unwrap();
    assert_eq!(workspace.state(&path("a")).unwrap(), State::of(b"b"));
}

#[test]
fn the_vault_restores_only_what_it_holds_whole() {
    let (_outside, workspace) = workspace(&["a"]);
    let (vault, old) = (Vault(&workspace), State::of(b"a"));
    vault.keep(&path("a"), old).unwrap();
    workspace.write(&path("a"), b"new").unwrap();
    assert!(vault.restore(&path("a"), old).unwrap());
    assert_eq!(workspace.read(&path("a")).unwrap(), b"a");
    assert!(!vault.restore(&path("a"), State::of(b"never kept")).unwrap());
}

#[test]
fn text_is_decoded_or_its_encoding_is_named() {
    assert_eq!(decode_text("\u{feff}良率".as_bytes()).unwrap(), "良率");
    assert_eq!(decode_text(b"\xff\xfea\0").unwrap(), "a");
    for bytes in [&b"\xa8\x7d\xb2\x76"[..], b"a\0b\0"] {
        assert!(decode_text(bytes).unwrap_err().to_string().contains("encoding"));
    }
}
