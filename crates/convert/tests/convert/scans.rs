use cairn_convert::{Converter, Place, Problem};
use image::{ImageFormat, RgbImage};

use crate::support::{Eye, converted, encoded, fixture, refused};

#[tokio::test]
async fn a_scanned_page_among_others_is_reported_and_can_be_seen() {
    let bytes = fixture("part-scanned.pdf");
    let document = converted("a.pdf", &bytes).await;
    assert_eq!(document.unread_pages, [2]);
    assert!(document.text.contains("INV-2041") && document.text.contains("[Page 2 is scanned"), "{}", document.text);

    let limits = cairn_convert::ImageLimits { longest_side: 400, ..Default::default() };
    let images = Converter::new().page_images("a.pdf", &bytes, &document.unread_pages, limits).await.unwrap();
    let page = image::load_from_memory(&images[0].bytes).unwrap().into_luma8();
    assert_eq!((images.len(), page.height()), (1, 400));
    let inked = page.pixels().filter(|pixel| pixel.0[0] < 160).count();
    assert!((200..page.len() / 10).contains(&inked), "{inked} dark pixels");
}

#[tokio::test]
async fn a_reader_is_shown_the_scanned_pages_only() {
    let eye = Eye::saying("Paid in full");
    let (converter, bytes) = (Converter::new(), fixture("part-scanned.pdf"));
    let document = converter.convert_with("a.pdf", &bytes, Some(&eye)).await.unwrap();
    assert_eq!(document.sections().last(), Some((Some(&Place::Page(2)), "Paid in full\n")));
    assert_eq!((eye.looks(), document.unread_pages.len(), document.parts.len()), (1, 0, 2));
}

#[tokio::test]
async fn a_readers_error_comes_back_whole_from_a_spawned_task() {
    let task = tokio::spawn(async {
        let eye = Eye { reply: None, seen: Default::default() };
        Converter::new().convert_with("a.pdf", &fixture("scan.pdf"), Some(&eye)).await
    });
    let problem = task.await.unwrap().unwrap_err().problem;
    assert!(matches!(&problem, Problem::Reader { page: 1, cause } if cause.is::<std::io::Error>()), "{problem}");
}

#[tokio::test]
async fn a_photograph_has_text_only_through_a_reader() {
    let photograph = encoded(RgbImage::new(8, 8), ImageFormat::Jpeg);
    assert!(matches!(refused("a.jpg", &photograph).await, Problem::NeedsVision));
    let converter = Converter::new();
    assert_eq!(converter.convert_with("a.jpg", &photograph, Some(&Eye::saying("P-7"))).await.unwrap().text, "P-7\n");
    let nothing = converter.convert_with("a.jpg", &photograph, Some(&Eye::saying(" "))).await;
    assert!(matches!(nothing.unwrap_err().problem, Problem::NoText));
}
