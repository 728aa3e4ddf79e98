use cairn_convert::{Converter, Problem};

use crate::support::{converted, no_time, refused};

#[tokio::test]
async fn text_is_exactly_itself_and_needs_no_worker_or_cache() {
    let folder = tempfile::tempdir().unwrap();
    let converter = Converter::new().with_limits(no_time()).with_cache(folder.path());
    for name in ["a.txt", "a.md", "a.csv", "main.rs", "Makefile", "export.xls"] {
        for text in ["", " \n", "a;b\r\n良率;\"1,5\"\r\n\r\n", "BMW fleet", "PK is a key", "see %PDF-1.7"] {
            assert_eq!(converter.convert(name, text.as_bytes()).await.unwrap().into_labelled_text(), text);
        }
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn byte_order_marks_are_honoured() {
    let utf16: Vec<u8> = "\u{FEFF}良率\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(converted("a.txt", utf16).await.text, "良率\r\n");
    assert_eq!(converted("a.txt", "\u{FEFF}良率").await.text, "良率");
}

#[tokio::test]
async fn a_legacy_encoding_is_named_as_the_cause() {
    for name in ["big5.txt", "big5.html"] {
        let problem = refused(name, b"\xA8\x7D\xB2\x76").await;
        assert!(matches!(problem, Problem::Encoding(_)) && problem.to_string().contains("encoding"), "{problem}");
    }
}
