use cairn_convert::Document;

use crate::support::{converted, edited, fixture};

fn place_of(document: &Document, words: &str) -> Option<String> {
    let (place, _) = document.sections().find(|(_, text)| text.contains(words)).unwrap();
    place.map(ToString::to_string)
}

#[tokio::test]
async fn office_files_read_as_a_person_would_read_them() {
    for name in ["report.docx", "orders.xlsx", "review.pptx"] {
        insta::assert_snapshot!(name, converted(name, fixture(name)).await.into_labelled_text());
    }
}

#[tokio::test]
async fn words_are_found_in_their_places() {
    for (name, words, place) in [
        ("report.pdf", "PN_4471", Some("page 1")),
        ("report.pdf", "本週蝕刻機台良率下降", Some("page 2")),
        ("restricted.pdf", "$2,035.00", Some("page 1")),
        ("review.pptx", "night shift", Some("slide 1")),
        ("review.pptx", "北線", Some("slide 2")),
        ("orders.xlsx", "91.5%", Some("sheet 良率")),
        ("orders.xls", "| 2026-03-04 | 20 | 62.5 | $1,250.00 |", Some("sheet Orders")),
        ("report.docx", "蝕刻機台良率", None),
        ("report.doc", "蝕刻機台良率", None),
    ] {
        let document = converted(name, fixture(name)).await;
        assert_eq!(place_of(&document, words).as_deref(), place, "{name}");
        assert!(document.unread_pages.is_empty(), "{name}");
    }
}

#[tokio::test]
async fn the_bytes_decide_the_format() {
    for (name, wrong) in [("report.pdf", "a.txt"), ("report.docx", "a.xlsx"), ("orders.xlsx", "upload")] {
        assert_eq!(converted(wrong, fixture(name)).await, converted(name, fixture(name)).await);
    }
}

#[tokio::test]
async fn a_long_sheet_is_read_to_its_last_row() {
    let rows: String = (10..12_000)
        .chain([1_048_576])
        .map(|row| format!(r#"<row r="{row}"><c r="B{row}"><v>{row}</v></c></row>"#))
        .collect();
    let workbook = edited("orders.xlsx", "xl/worksheets/sheet1.xml", |xml| {
        xml.replace("</sheetData>", &format!("{rows}</sheetData>"))
    });
    assert!(converted("long.xlsx", workbook).await.text.contains("| 11999 |\n| 1048576 |\n"));
}

#[tokio::test]
async fn tracked_changes_are_read_as_accepted() {
    let change = r#"<w:p><w:del w:id="8"><w:r><w:delText>thirty</w:delText></w:r></w:del><w:ins w:id="9"><w:r><w:t>sixty</w:t></w:r></w:ins></w:p>"#;
    let file = edited("report.docx", "word/document.xml", |xml| xml.replace("<w:body>", &format!("<w:body>{change}")));
    let text = converted("a.docx", file).await.text;
    assert!(text.contains("sixty") && !text.contains("thirty"), "{text}");
}

#[tokio::test]
async fn a_workbook_written_by_a_script_keeps_its_formats_formulas_and_chart() {
    let text = converted("formats.xlsx", fixture("formats.xlsx")).await.text;
    for shown in ["| 2025-12-09 |", "| NT$1,235 |", "| (12.50) |", "| 0912-345-678 |", "| =1+2 |", "Chart of costs"] {
        assert!(text.contains(shown), "{shown} is not in {text}");
    }
}
