use cairn_convert::{Converter, Problem};
use cairn_workspace::Fingerprint;

use crate::support::{Eye, fixture, no_time};

#[tokio::test]
async fn a_content_is_converted_once_until_it_is_forgotten() {
    let folder = tempfile::tempdir().unwrap();
    let converter = Converter::new().with_cache(folder.path().join("new"));
    let (report, orders) = (fixture("report.docx"), fixture("orders.xlsx"));
    let first = converter.convert("a.docx", &report).await.unwrap();
    converter.convert("b.xlsx", &orders).await.unwrap();

    let cached_only = converter.with_limits(no_time());
    assert_eq!(cached_only.convert("renamed.docx", &report).await.unwrap(), first);
    for _ in 0..2 {
        cached_only.forget(Fingerprint::of(&report)).await.unwrap();
    }
    assert!(matches!(cached_only.convert("a.docx", &report).await.unwrap_err().problem, Problem::TimedOut(_)));
    cached_only.convert("b.xlsx", &orders).await.unwrap();
}

#[tokio::test]
async fn a_torn_entry_or_an_unusable_folder_costs_only_time() {
    let folder = tempfile::tempdir().unwrap();
    let (converter, report) = (Converter::new().with_cache(folder.path()), fixture("report.docx"));
    let first = converter.convert("a.docx", &report).await.unwrap();
    let shelf = folder.path().join(Fingerprint::of(&report).to_string());
    let entry = shelf.read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(&entry, "[{\"pla").unwrap();
    assert_eq!(converter.convert("a.docx", &report).await.unwrap(), first);
    assert_eq!(Converter::new().with_cache(entry).convert("a.docx", &report).await.unwrap(), first);
}

#[tokio::test]
async fn readings_are_kept_for_each_model_and_purged_with_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let (converter, scan) = (Converter::new().with_cache(folder.path()), fixture("scan.pdf"));
    let (one, other) = (Eye::saying("one"), Eye::saying("other"));
    for (eye, text) in [(&one, "one\n"), (&other, "other\n"), (&one, "one\n")] {
        assert_eq!(converter.convert_with("a.pdf", &scan, Some(eye)).await.unwrap().text, text);
    }
    assert_eq!((one.looks(), other.looks()), (1, 1));
    converter.forget(Fingerprint::of(&scan)).await.unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
