//! The text of a document, and where in the document each part of it is.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Kind;

/// Where a person would look for a piece of text. Numbers start at 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// A page of a PDF.
    Page(u32),
    /// A slide of a presentation.
    Slide(u32),
    /// A sheet of a workbook, by name.
    Sheet(String),
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Page(number) => write!(formatter, "page {number}"),
            Self::Slide(number) => write!(formatter, "slide {number}"),
            Self::Sheet(name) => write!(formatter, "sheet {name}"),
        }
    }
}

/// The stretch of a document's text that came from one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// `None` in formats that have no fixed places, such as text and Word files.
    pub place: Option<Place>,
    /// Byte offsets into [`Document::text`].
    pub range: Range<usize>,
}

/// A converted file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    /// What the file turned out to be.
    pub kind: Kind,
    /// A text file exactly as decoded; anything else as light Markdown.
    pub text: String,
    /// In order and without overlap. Only blank lines lie between them, and empty places are left out.
    pub parts: Vec<Part>,
    /// Scanned pages that nothing read. A notice stands in the text for each.
    pub unread_pages: Vec<u32>,
    /// Whether some page is scanned, so that its text depends on the model that read it.
    pub has_scans: bool,
}

impl Document {
    pub(crate) fn plain(text: String) -> Self {
        let parts = (!text.is_empty()).then_some(Part { place: None, range: 0..text.len() }).into_iter().collect();
        Self { kind: Kind::Text, text, parts, unread_pages: Vec::new(), has_scans: false }
    }

    pub(crate) fn assemble(kind: Kind, sections: Vec<Section>) -> Self {
        let mut document =
            Self { kind, text: String::new(), parts: Vec::new(), unread_pages: Vec::new(), has_scans: false };
        for mut section in sections {
            if let Some(page) = section.scanned_page() {
                document.unread_pages.push(page);
                section.text += &format!("\n[Page {page} is scanned or has text in a picture, which was not read.]");
            }
            let text = section.text.trim();
            if text.is_empty() {
                continue;
            }
            if !document.text.is_empty() {
                document.text.push('\n');
            }
            let start = document.text.len();
            document.text.extend([text, "\n"]);
            document.parts.push(Part { place: section.place, range: start..document.text.len() });
        }
        document
    }

    /// Each part's place and text, for cutting into chunks that never span two places.
    pub fn sections(&self) -> impl Iterator<Item = (Option<&Place>, &str)> {
        self.parts.iter().map(|part| (part.place.as_ref(), &self.text[part.range.clone()]))
    }

    /// The text for a model to read, with a line such as `[page 2]` before each page or slide so that it can cite them.
    pub fn into_labelled_text(self) -> String {
        if self.parts.iter().all(|part| part.place.is_none()) {
            return self.text;
        }
        let labelled = self.sections().map(|(place, text)| match place {
            // A sheet's text already opens with its name.
            None | Some(Place::Sheet(_)) => text.to_owned(),
            Some(place) => format!("[{place}]\n{text}"),
        });
        labelled.collect::<Vec<_>>().join("\n")
    }
}

/// What a reader found in one place. This is the form that is cached.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Section {
    pub place: Option<Place>,
    pub text: String,
    /// The page shows more than `text` holds.
    pub scanned: bool,
}

impl Section {
    pub fn new(place: Option<Place>, text: String) -> Self {
        Self { place, text, scanned: false }
    }

    pub fn scanned_page(&self) -> Option<u32> {
        match self.place {
            Some(Place::Page(page)) if self.scanned => Some(page),
            _ => None,
        }
    }

    /// A reading covers the whole page, so it replaces whatever text was extracted, unless it found nothing.
    pub fn take_reading(&mut self, reading: String) {
        self.scanned = false;
        if !reading.trim().is_empty() {
            self.text = reading;
        }
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}
