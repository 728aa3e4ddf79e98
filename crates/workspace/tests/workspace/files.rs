use cairn_workspace::{FileErrorKind, State, Vault, WorkspacePath, decode_text};
use tokio::runtime::Builder;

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

#[test]
fn a_staged_file_is_out_of_sight_until_written_and_leaves_nothing_if_dropped() {
    let ((_outside, workspace), target) = (workspace(&[]), path("notes/a.md"));
    let (written, dropped) = (workspace.stage(&target).unwrap(), workspace.stage(&target).unwrap());
    assert_eq!(workspace.state(&target).unwrap(), State::Absent);
    written.write(b"whole").unwrap();
    drop(dropped);
    assert_eq!(workspace.read(&target).unwrap(), b"whole");
    assert_eq!(workspace.list(&path(".workflow/.staging")).unwrap(), []);
}

#[test]
fn a_record_of_any_length_is_read_whole() {
    let ((_outside, workspace), record) = (workspace(&[]), path(".workflow/w/a.json"));
    for length in [0, 2_047, 2_048, 2_049, 100_000] {
        let bytes: Vec<u8> = (0..=250).cycle().take(length).collect();
        workspace.write_record(&record, &bytes).unwrap();
        assert_eq!(workspace.read_record(&record).unwrap(), bytes);
        assert_eq!(workspace.records(&path(".workflow/w")).unwrap().read("a.json").unwrap(), bytes);
    }
}

#[test]
fn a_large_file_is_hashed_on_any_kind_of_async_thread() {
    let bytes = vec![7; 5 << 20];
    for mut threads in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let ((_outside, workspace), threads) = (workspace(&[]), threads.build().unwrap());
        workspace.write(&path("large"), &bytes).unwrap();
        let hashing = threads.spawn(async move { workspace.state(&path("large")).unwrap() });
        assert_eq!(threads.block_on(hashing).unwrap(), State::of(&bytes));
    }
}
