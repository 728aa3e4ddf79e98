//! The blocks of a Word document or a slide, as light Markdown.
//!
//! Structure is kept: headings, lists, tables, links and notes. Bold and italics are not, and nothing is escaped,
//! because a mark inside `PN_4471` or between two Chinese characters would hide the word from search.

use std::collections::{HashMap, HashSet};

use office_oxide::ir::{Element, HeaderFooter, InlineContent, List, Note, Section, Table, TableCell, TextSpan};

use super::table::{Cell, Grid};

#[derive(Default)]
pub struct Writer {
    /// Headers and footers written so far: each is given once, however many sections repeat it.
    margins: HashSet<String>,
    /// The number of each note in order of first mention, as a reader sees them. Ids in the file are arbitrary.
    notes: HashMap<(NoteKind, u32), usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum NoteKind {
    Footnote,
    Endnote,
}

impl Writer {
    pub fn section(&mut self, section: &Section) -> String {
        let headers = self.margins([&section.first_page_header, &section.header, &section.even_page_header]);
        let body = self.blocks(&section.elements);
        let notes = self.blocks(section.speaker_notes.as_deref().unwrap_or_default());
        let notes = if notes.is_empty() { notes } else { format!("Speaker notes: {notes}") };
        let footers = self.margins([&section.first_page_footer, &section.footer, &section.even_page_footer]);
        paragraphs([headers, body, notes, footers])
    }

    fn margins(&mut self, variants: [&Option<HeaderFooter>; 3]) -> String {
        paragraphs(variants.into_iter().flatten().filter_map(|margin| {
            let text = self.blocks(&margin.content);
            self.margins.insert(text.clone()).then_some(text)
        }))
    }

    fn blocks(&mut self, elements: &[Element]) -> String {
        paragraphs(elements.iter().map(|element| self.block(element)))
    }

    fn block(&mut self, element: &Element) -> String {
        match element {
            Element::Heading(heading) => match self.inline(&heading.content).replace('\n', " ") {
                title if title.is_empty() => title,
                title => format!("{} {title}", "#".repeat(heading.level.clamp(1, 6).into())),
            },
            Element::Paragraph(paragraph) => self.inline(&paragraph.content),
            Element::List(list) => self.list(list, 0),
            Element::Table(table) => self.table(table),
            Element::TextBox(frame) => self.blocks(&frame.content),
            Element::CodeBlock(code) => format!("```\n{}\n```", code.content),
            Element::Footnote(note) => self.note(NoteKind::Footnote, note),
            Element::Endnote(note) => self.note(NoteKind::Endnote, note),
            Element::Image(image) => match image.alt_text.as_deref().map(str::trim) {
                None | Some("") => String::new(),
                Some(description) => format!("[Image: {description}]"),
            },
            _ => String::new(),
        }
    }

    fn inline(&mut self, content: &[InlineContent]) -> String {
        let mut text = String::new();
        // Word cuts a phrase into runs wherever it was edited; a link or a deletion is marked once over all of them.
        let alike = |a: &InlineContent, b: &InlineContent| marks(a).is_some() && marks(a) == marks(b);
        for runs in content.chunk_by(alike) {
            match &runs[0] {
                InlineContent::Text(first) => text += &phrase(first, runs),
                InlineContent::LineBreak => text.push('\n'),
                InlineContent::FootnoteRef(note) => text += &self.mention(NoteKind::Footnote, note.note_id),
                InlineContent::EndnoteRef(note) => text += &self.mention(NoteKind::Endnote, note.note_id),
                _ => {}
            }
        }
        text.trim().to_owned()
    }

    fn mention(&mut self, kind: NoteKind, id: u32) -> String {
        let next = self.notes.len() + 1;
        format!("[^{}]", self.notes.entry((kind, id)).or_insert(next))
    }

    fn note(&mut self, kind: NoteKind, note: &Note) -> String {
        let text = self.blocks(&note.content);
        // The library hands comments over as endnotes that have an author or are marked as comments.
        let comment = note.author.is_some() || note.marker.as_deref() == Some("Comment");
        match &note.author {
            _ if text.is_empty() => text,
            Some(author) if !author.trim().is_empty() => format!("Comment ({author}): {text}"),
            _ if comment => format!("Comment: {text}"),
            _ => format!("{}: {text}", self.mention(kind, note.id)),
        }
    }

    fn list(&mut self, list: &List, indent: usize) -> String {
        let mut lines = Vec::new();
        for (item, number) in list.items.iter().zip(u64::from(list.start_number.unwrap_or(1))..) {
            let marker = if list.ordered { format!("{number}. ") } else { "- ".to_owned() };
            let text = self.blocks(&item.content);
            if !text.is_empty() {
                lines.push(format!("{:indent$}{marker}{text}", ""));
            }
            lines.extend(item.nested.iter().map(|nested| self.list(nested, indent + marker.len())));
        }
        lines.join("\n")
    }

    fn table(&mut self, table: &Table) -> String {
        let mut cell =
            |cell: &TableCell| Cell { text: self.blocks(&cell.content), columns: cell.col_span, rows: cell.row_span };
        let grid = Grid::from_rows(table.rows.iter().map(|row| row.cells.iter().map(&mut cell).collect()).collect());
        paragraphs([table.caption.clone().unwrap_or_default(), grid.to_markdown()])
    }
}

fn marks(content: &InlineContent) -> Option<(Option<&str>, bool)> {
    match content {
        InlineContent::Text(span) => Some((span.hyperlink.as_deref(), span.strikethrough)),
        _ => None,
    }
}

/// The text of `runs`, which all have the marks of `first`.
fn phrase(first: &TextSpan, runs: &[InlineContent]) -> String {
    let words =
        runs.iter().filter_map(|run| if let InlineContent::Text(span) = run { Some(&*span.text) } else { None });
    let mut text: String = words.collect();
    if first.strikethrough && !text.trim().is_empty() {
        text = format!("~~{text}~~");
    }
    match &first.hyperlink {
        Some(target) if !target.starts_with('#') && *target != text => format!("[{text}]({target})"),
        _ => text,
    }
}

fn paragraphs(blocks: impl IntoIterator<Item = String>) -> String {
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n")
}
