//! Which reader a file needs. Its bytes decide wherever they can, since names are often wrong.

use serde::{Deserialize, Serialize};

use crate::{ImageType, Problem};

/// The signature of the container that holds Office 97–2003 files, and encrypted newer ones.
pub(crate) const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";
const ZIP: &[u8] = b"PK\x03\x04";
const PDF: &[u8] = b"%PDF-";
/// How far into a file viewers look for the PDF signature, and we look for markup.
const OPENING_BYTES: usize = 1024;

/// Formats that people upload and that have no reader, by the offset and bytes of their signature.
const UNSUPPORTED: &[(usize, &[u8], &str)] = &[
    (0, b"{\\rtf1", "an RTF document"),
    (0, b"II*\0", "a TIFF image"),
    (0, b"MM\0*", "a TIFF image"),
    (4, b"ftypheic", "a HEIC image"),
    (4, b"ftypavif", "an AVIF image"),
    (0, b"\x1F\x8B\x08", "a gzip archive"),
];

/// A family of formats with one reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Text, Markdown, CSV and source code, which convert to themselves.
    Text,
    /// A web page.
    Html,
    /// A PDF.
    Pdf,
    /// A Word, Excel or PowerPoint file.
    Office,
    /// A JPEG, PNG, GIF or WebP image.
    Image,
}

impl Kind {
    /// Looks at the name and the first bytes only, so the file may yet prove damaged.
    pub fn of(name: &str, bytes: &[u8]) -> Result<Self, Problem> {
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        let named = |extensions: &[&str]| extensions.iter().any(|known| extension.eq_ignore_ascii_case(known));
        let opening = &bytes[..bytes.len().min(OPENING_BYTES)];
        let opens_with = |mark: &[u8]| opening.windows(mark.len()).any(|window| window.eq_ignore_ascii_case(mark));
        let signed = |offset: usize, mark: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(mark));

        if signed(0, PDF) || (named(&["pdf"]) && opens_with(PDF)) {
            Ok(Self::Pdf)
        } else if signed(0, ZIP) || signed(0, COMPOUND_FILE) {
            Ok(Self::Office)
        } else if ImageType::of(bytes).is_some() {
            Ok(Self::Image)
        } else if let Some((.., format)) = UNSUPPORTED.iter().find(|(offset, mark, _)| signed(*offset, mark)) {
            Err(Problem::Unsupported((*format).to_owned()))
        } else if named(&["html", "htm", "xhtml"]) {
            Ok(Self::Html)
        } else if named(&["xls", "doc"]) && (opens_with(b"<html") || opens_with(b"<table")) {
            // What many web applications mean by "export to Excel".
            Ok(Self::Html)
        } else if named(&["pdf", "docx", "xlsx", "pptx", "jpg", "jpeg", "png", "gif", "webp"]) {
            Err(match bytes {
                [] => Problem::damaged("the file is empty"),
                _ => Problem::damaged(format_args!("its name ends in .{extension}, but its content is something else")),
            })
        } else {
            Ok(Self::Text)
        }
    }
}
