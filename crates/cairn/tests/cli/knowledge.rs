use crate::support::{Folder, assert_holds, texts};

fn with_a_document() -> Folder {
    let folder = Folder::new();
    assert_eq!(folder.json(0, &["kb", "create", "notes"])["name"], "notes");
    folder.write("docs/a.md", "the compressor failed");
    folder.exits(0, &["kb", "add", "notes", "docs/a.md"]);
    folder
}

fn found(folder: &Folder, collection: &str, query: &str) -> Vec<String> {
    texts(&folder.json(0, &["kb", "search", collection, query])["hits"], "path")
}

#[test]
fn a_document_is_replaced_restored_moved_and_saved() {
    let folder = with_a_document();
    folder.write("docs/a.md", "the turbine failed");
    folder.exits(0, &["kb", "add", "notes", "docs/a.md"]);
    assert!(found(&folder, "notes", "compressor").is_empty());
    folder.exits(0, &["kb", "restore", "notes", "docs/a.md", "1"]);
    assert_eq!(folder.json(0, &["kb", "versions", "notes", "docs/a.md"])["versions"][0]["version"], 3);

    folder.exits(0, &["kb", "create", "old"]);
    folder.exits(0, &["kb", "rename", "old", "archive"]);
    folder.exits(0, &["kb", "move", "notes", "docs/a.md", "archive"]);
    assert!(folder.documents("notes").is_empty());
    assert_eq!(found(&folder, "*", "compressor"), ["docs/a.md"]);

    folder.exits(0, &["kb", "get", "archive", "docs/a.md", "--version", "2", "-o", "saved.md"]);
    folder.exits(1, &["kb", "get", "archive", "docs/a.md", "-o", "saved.md"]);
    assert_eq!(folder.read("saved.md"), "the turbine failed");
}

#[test]
fn nothing_is_deleted_without_a_yes() {
    let folder = with_a_document();
    assert_holds(&folder.exits(2, &["kb", "delete", "notes"]).err, &["1 document", "--yes"]);
    folder.exits(2, &["kb", "purge", "notes", "docs/a.md"]);
    assert_eq!(folder.documents("notes"), ["docs/a.md"]);
    folder.exits(0, &["kb", "purge", "notes", "docs/a.md", "--yes"]);
    folder.exits(0, &["kb", "delete", "notes"]);
    assert!(texts(&folder.json(0, &["kb", "list"])["collections"], "name").is_empty());
}

#[test]
fn a_bad_file_does_not_keep_the_others_out() {
    let folder = with_a_document();
    folder.write("b.md", "lunch is at noon");
    folder.write("broken.pdf", b"%PDF-1.7\n\x00 cut short");
    let added = folder.json(4, &["kb", "add", "notes", "broken.pdf", "ghost.md", "b.md"]);
    assert_eq!(texts(&added["failures"], "path"), ["broken.pdf", "ghost.md"]);
    assert_eq!(folder.documents("notes"), ["b.md", "docs/a.md"]);
}

#[test]
fn a_card_is_found_by_its_key_until_it_is_deleted() {
    let folder = with_a_document();
    let card = folder.json(0, &["kb", "set-card", "notes", "PN-4471", "--body", "a polishing pad"]);
    assert_holds(&folder.exits(0, &["kb", "cards", "notes", "pn-4471"]).out, &["a polishing pad"]);
    folder.exits(0, &["kb", "delete-card", "notes", card["card_id"].as_str().unwrap()]);
    assert!(texts(&folder.json(0, &["kb", "cards", "notes"])["cards"], "id").is_empty());
}

#[test]
fn sharing_names_a_user_who_does_not_exist() {
    let folder = with_a_document();
    assert_holds(&folder.exits(1, &["kb", "share", "notes", "nobody"]).err, &["nobody"]);
    assert_eq!(texts(&folder.json(0, &["kb", "share", "notes"])["members"], "role"), ["owner"]);
}

#[test]
fn a_scan_that_is_added_by_hand_is_read_by_the_model() {
    let folder = Folder::new();
    folder.model.on("/chat/completions", ["The turbine failed."]);
    folder.exits(0, &["kb", "create", "notes"]);
    folder
        .exits(0, &["kb", "add", "notes", concat!(env!("CARGO_MANIFEST_DIR"), "/../convert/tests/fixtures/scan.pdf")]);
    assert_holds(&folder.exits(0, &["kb", "search", "notes", "turbine"]).out, &["scan.pdf"]);

    folder.model.on("/chat/completions", [cairn_testkit::Raw::error(401, "wrong key")]);
    let partly = concat!(env!("CARGO_MANIFEST_DIR"), "/../convert/tests/fixtures/part-scanned.pdf");
    assert_holds(&folder.json(0, &["kb", "add", "notes", partly]).to_string(), &[r#""unread_pages":[2]"#]);
}
