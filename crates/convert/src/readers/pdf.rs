//! PDF: the text of each page, which pages are scans, and pictures of those.

use image::{DynamicImage, RgbaImage};
use pdf_oxide::rendering::{RenderOptions, render_page_fit};
use pdf_oxide::{Error, PdfDocument};

use super::raster;
use crate::document::Section;
use crate::{Image, ImageLimits, Place, Problem};

/// Scanners, fax machines and signing services add a line or two of real text. A page with more is not a bare scan.
const LONGEST_STAMP: usize = 200;
/// The share of a page that pictures must cover before a little text on it is doubted.
const SCAN_COVERAGE: f32 = 0.5;
/// More shapes than rules and frames account for: on a page without text, letters drawn as outlines.
const MANY_SHAPES: usize = 24;

pub fn read(bytes: Vec<u8>) -> Result<Vec<Section>, Problem> {
    let pdf = open(bytes)?;
    let count = pdf.page_count().map_err(problem)?;
    if count == 0 {
        return Err(Problem::damaged("it has no pages"));
    }
    let mut pages = (0..count).map(|index| page(&pdf, index)).collect::<Result<Vec<_>, _>>().map_err(problem)?;
    if only_stamped(&pages) {
        pages.iter_mut().for_each(|page| page.text.clear());
    }
    Ok(pages)
}

pub fn draw(bytes: Vec<u8>, pages: &[u32], limits: ImageLimits) -> Result<Vec<Image>, Problem> {
    let pdf = open(bytes)?;
    let (side, options) = (limits.longest_side, RenderOptions::default().as_raw());
    let draw_page = |&page: &u32| {
        let index = page.checked_sub(1).ok_or_else(|| Problem::damaged("it has no page 0"))?;
        let drawn = render_page_fit(&pdf, index as usize, side, side, &options).map_err(problem)?;
        let pixels = RgbaImage::from_raw(drawn.width, drawn.height, drawn.data)
            .ok_or_else(|| Problem::damaged(format_args!("page {page} cannot be drawn")))?;
        // The renderer rounds sizes up, sometimes past the limit.
        raster::as_jpeg(raster::scale(DynamicImage::from(pixels).into_rgb8().into(), side), limits)
    };
    pages.iter().map(draw_page).collect()
}

fn open(bytes: Vec<u8>) -> Result<PdfDocument, Problem> {
    // The parser would rebuild what it can of an interrupted download, and the rest would be missing without a word.
    let last = |mark: &[u8]| bytes.windows(mark.len()).rposition(|window| window == mark);
    if last(b"%%EOF") <= last(b"endobj") {
        return Err(Problem::damaged("it is cut short"));
    }
    let pdf = PdfDocument::from_bytes(bytes).map_err(problem)?;
    // A file that only restricts printing or copying opens with the empty password, which has been tried by now.
    if pdf.is_authenticated() { Ok(pdf) } else { Err(Problem::Encrypted) }
}

fn page(pdf: &PdfDocument, index: usize) -> Result<Section, Error> {
    // Text extraction takes content that it cannot unpack for a blank page.
    pdf.get_page_content_data(index)?;
    let mut text = pdf.extract_text(index)?;
    let visible = text.chars().filter(|c| !c.is_whitespace()).count();
    let unmapped = text.chars().filter(|&c| is_unmapped(c)).count();
    let scanned = if unmapped * 2 > visible {
        text.clear();
        true
    } else if visible > LONGEST_STAMP {
        false
    } else {
        let seen = pdf.classify_page(index)?.signals;
        let recognised_already = visible > 0 && seen.invisible_text_ratio >= 0.5;
        let shows_something = seen.image_area_ratio > 0.0 || seen.vector_path_count >= MANY_SHAPES;
        (visible == 0 && shows_something) || (seen.image_area_ratio >= SCAN_COVERAGE && !recognised_already)
    };
    Ok(Section { place: Some(Place::Page(index as u32 + 1)), text, scanned })
}

/// What a glyph becomes when its font does not say which character it is.
fn is_unmapped(character: char) -> bool {
    matches!(character, '\u{FFFD}' | '\u{E000}'..='\u{F8FF}') || (character.is_control() && !character.is_whitespace())
}

/// Whether all the text there is is one scanner's stamp, the same on each page but for its numbers.
fn only_stamped(pages: &[Section]) -> bool {
    let wording = |page: &Section| page.text.chars().filter(|c| c.is_alphabetic()).collect::<String>();
    let mut written = pages.iter().filter(|page| !page.is_blank());
    written
        .next()
        .is_some_and(|first| first.scanned && written.all(|page| page.scanned && wording(page) == wording(first)))
}

fn problem(error: Error) -> Problem {
    match error {
        Error::EncryptedPdf => Problem::Encrypted,
        // The parser has no variant of its own for a decompression bomb.
        Error::Decode(cause) if cause.contains("limit") => {
            Problem::TooLarge("a compressed part of it expands beyond the limit for one page".to_owned())
        }
        other => Problem::damaged(other),
    }
}
