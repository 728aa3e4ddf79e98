//! The checked-in schema and reference are those that the declarations give now.

use std::fs;
use std::path::Path;

use cairn_language::{Environment, json_schema, reference, reference_for};

use crate::support::compile_text;

#[track_caller]
fn assert_current(relative: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(relative);
    if std::env::var_os("CAIRN_REGENERATE").is_some() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, generated).unwrap();
    }
    assert!(
        fs::read_to_string(&path).is_ok_and(|stored| stored == generated),
        "{relative} is stale; run `CAIRN_REGENERATE=1 cargo test -p cairn-language generated`"
    );
}

#[test]
fn the_schema_is_current() {
    assert_current("schema/workflow.schema.json", &format!("{:#}\n", json_schema()));
}

#[test]
fn the_reference_is_current() {
    let notice = "<!-- Generated from crates/language/src/manual.md and the declarations beside it. -->\n\n";
    assert_current("docs/language.md", &(notice.to_owned() + &reference()));
}

#[test]
fn every_example_in_the_reference_compiles_without_a_warning() {
    let reference = reference();
    let examples: Vec<&str> = reference.split("```").filter_map(|block| block.strip_prefix("json\n")).collect();
    assert!(!examples.is_empty());
    for example in examples {
        assert_eq!(compile_text(example).unwrap().warnings, []);
    }
}

#[test]
fn the_reference_for_a_profile_lists_only_what_it_allows() {
    let (tools, capabilities) = (vec!["read_file".into()], vec!["create_entity".into()]);
    let text = reference_for(&Environment { tools, capabilities, ..Environment::new("test") });
    let listed =
        ["`read_file`", "`create_entity`", "`write_file`", "`update_entity`", "<!--"].map(|name| text.contains(name));
    assert_eq!(listed, [true, true, false, false, false]);
}
