use cairn_convert::{Converter, Problem};

use crate::support::{edited, fixture, refused, zipped};

#[tokio::test]
async fn a_file_cut_short_is_damaged_and_never_read_in_part() {
    for name in ["report.pdf", "report.docx", "orders.xlsx", "review.pptx", "report.doc"] {
        let bytes = fixture(name);
        for length in [9, bytes.len() / 2, bytes.len() * 9 / 10] {
            let problem = refused(name, &bytes[..length]).await;
            assert!(matches!(problem, Problem::Damaged(_)), "{name} at {length}: {problem}");
        }
    }
}

#[tokio::test]
async fn a_broken_part_fails_the_whole_file() {
    for (name, part) in [
        ("report.docx", "word/document.xml"),
        ("orders.xlsx", "xl/worksheets/sheet2.xml"),
        ("review.pptx", "ppt/slides/slide2.xml"),
    ] {
        let file = edited(name, part, |xml| xml[..xml.floor_char_boundary(xml.len() * 2 / 3)].to_owned());
        let problem = refused(name, file).await;
        assert!(matches!(problem, Problem::Damaged(_)), "{name}: {problem}");
    }
}

#[tokio::test]
async fn a_page_whose_content_cannot_be_unpacked_is_not_taken_for_blank() {
    let mut bytes = fixture("report.pdf");
    let start = bytes.windows(7).position(|window| window == b"stream\n").unwrap() + 7;
    bytes[start..start + 200].fill(0xFF);
    assert!(matches!(refused("a.pdf", bytes).await, Problem::Damaged(_)));
}

#[tokio::test]
async fn each_cause_is_named() {
    for (name, bytes, cause) in [
        ("locked.pdf", fixture("locked.pdf"), "encrypted"),
        ("locked.docx", fixture("locked.docx"), "encrypted"),
        ("scan.pdf", fixture("scan.pdf"), "vision model"),
        ("empty.pdf", Vec::new(), "the file is empty"),
        ("login.pdf", b"<html>Sign in</html>".to_vec(), "its content is something else"),
        ("program", b"\x7FELF\x02\x01\x01\0\0\0".to_vec(), "binary file of an unknown kind"),
        ("letter.doc", br"{\rtf1 text}".to_vec(), "RTF"),
        ("photo.jpg", b"\0\0\0\x18ftypheic".to_vec(), "HEIC"),
        ("a.zip", zipped([("a.txt", &b"text"[..])]), "ZIP archive"),
        ("a.odt", zipped([("content.xml", &b"<a/>"[..])]), "OpenDocument"),
    ] {
        let message = refused(name, bytes).await.to_string();
        assert!(message.contains(cause), "{name}: {message}");
    }
}

#[tokio::test]
async fn random_damage_is_always_blamed_on_the_file() {
    let mut random = fastrand::Rng::with_seed(5);
    for name in ["report.pdf", "report.docx", "orders.xls", "report.doc"] {
        for _ in 0..8 {
            let mut bytes = fixture(name);
            for _ in 0..6 {
                let index = random.usize(8..bytes.len());
                bytes[index] = random.u8(..);
            }
            match Converter::new().convert(name, &bytes).await {
                Ok(document) => assert!(!document.text.is_empty()),
                Err(error) => assert!(!matches!(error.problem, Problem::Worker(_) | Problem::TimedOut(_)), "{error}"),
            }
        }
    }
}
