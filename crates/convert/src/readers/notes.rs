//! The notes on a workbook's cells.
//!
//! The library takes everything inside a note for its text, so the coordinates of its box follow it as stray digits.

use std::collections::HashMap;
use std::io::{self, Cursor};

use office_oxide::xlsx::worksheet::{SheetComment, parse_comments};
use zip::ZipArchive;

/// From a note's cell and its text as the library reads it, to its true text.
#[derive(Default)]
pub struct Notes(HashMap<(String, String), String>);

impl Notes {
    /// The library has read this package already and reported any damage, so what cannot be read here is left as it is.
    pub fn of(package: &[u8]) -> Self {
        let mut notes = Self::default();
        let Ok(mut archive) = ZipArchive::new(Cursor::new(package)) else { return notes };
        for index in 0..archive.len() {
            if let Ok(part) = archive.by_index(index)
                && part.name_raw().starts_with(b"xl/comments")
                && let Ok(xml) = io::read_to_string(part)
                && let Ok(with_boxes) = parse_comments(xml.as_bytes())
                && let Ok(bare) = parse_comments(without_boxes(&xml).as_bytes())
            {
                let mut bare: HashMap<_, _> = bare.into_iter().map(|note| (note.cell_ref, note.text)).collect();
                for note in with_boxes {
                    let text = bare.remove(&note.cell_ref).unwrap_or_default();
                    notes.0.insert((note.cell_ref, note.text), text);
                }
            }
        }
        notes
    }

    pub fn text<'a>(&'a self, note: &'a SheetComment) -> &'a str {
        self.0.get(&(note.cell_ref.clone(), note.text.clone())).unwrap_or(&note.text)
    }
}

fn without_boxes(xml: &str) -> String {
    xml.split("</anchor>").map(|piece| piece.rsplit_once("<anchor").map_or(piece, |(before, _)| before)).collect()
}
