//! Here-documents. One with a quoted delimiter expands nothing, so if it holds a value it becomes an unquoted one in
//! which all of the author's text is escaped.

use std::ops::Range;

use super::{Character, Lexer, Quoting, Unit, ends_word};

/// A `<<` whose body starts on the next line.
pub(super) struct HereDocument {
    delimiter: Vec<Unit>,
    /// Where the delimiter stands in the rewritten script.
    written_at: Range<usize>,
    quoted: bool,
    strips_tabs: bool,
}

impl<'a> Lexer<'a> {
    pub(super) fn here_document_operator(&mut self) -> HereDocument {
        self.copy("<<");
        let strips_tabs = self.copy("-");
        self.copy_while(|character| matches!(character, ' ' | '\t'));
        let start = self.script.len();
        let mut delimiter = Vec::new();
        let (mut quoted, mut open_quote, mut escaped) = (false, None, false);
        while let Some(&unit) = self.rest.first() {
            match unit {
                Character(character) if open_quote.is_none() && !escaped && ends_word(character) => break,
                Character(character) => {
                    self.script.push(character);
                    match character {
                        _ if std::mem::take(&mut escaped) => delimiter.push(unit),
                        '\\' if open_quote.is_none() => (quoted, escaped) = (true, true),
                        '\'' | '"' if open_quote.is_none() => (quoted, open_quote) = (true, Some(character)),
                        _ if open_quote == Some(character) => open_quote = None,
                        _ => delimiter.push(unit),
                    }
                }
                Unit::Value(slot) => {
                    self.refuse(
                        Some(slot),
                        "stands in the delimiter of a here-document",
                        "use a fixed word, as in `<<END`",
                    );
                }
            }
            self.next();
        }
        HereDocument { delimiter, written_at: start..self.script.len(), quoted, strips_tabs }
    }

    /// Copies the bodies of the here-documents that the line just ended has opened.
    pub(super) fn here_document_bodies(&mut self, pending: &mut Vec<HereDocument>) {
        let mut replaced = Vec::new();
        for document in pending.drain(..) {
            let body = self.take_body(&document);
            let mut delimiter = text(&document.delimiter);
            let mut written = if !body.iter().any(|unit| matches!(unit, Unit::Value(_))) {
                text(body)
            } else if document.quoted {
                let escaped = self.body(&escape(body));
                delimiter = unused_word(&escaped);
                replaced.push((document.written_at, delimiter.clone()));
                escaped
            } else {
                self.body(body)
            };
            if !written.is_empty() && !written.ends_with('\n') {
                written.push('\n');
            }
            self.script.extend([&written, &delimiter, "\n"]);
        }
        let Some((first, _)) = replaced.first() else { return };
        let start = first.start;
        let tail = self.script.split_off(start);
        let mut copied = 0;
        for (range, delimiter) in replaced {
            self.script.extend([&tail[copied..range.start - start], &delimiter]);
            copied = range.end - start;
        }
        self.script.push_str(&tail[copied..]);
    }

    /// Consumes the lines up to the delimiter's, or to the end of the script, and gives those before it.
    fn take_body(&mut self, document: &HereDocument) -> &'a [Unit] {
        let all = self.rest;
        let mut length = 0;
        let mut continued = false;
        for line in all.split_inclusive(|unit| *unit == Character('\n')) {
            let content = line.strip_suffix(&[Character('\n')]).unwrap_or(line);
            let tabs = content.iter().take_while(|unit| document.strips_tabs && **unit == Character('\t')).count();
            if !continued && content[tabs..] == document.delimiter {
                self.rest = &all[length + line.len()..];
                return &all[..length];
            }
            let backslashes = content.iter().rev().take_while(|unit| **unit == Character('\\')).count();
            continued = !document.quoted && backslashes % 2 == 1;
            length += line.len();
        }
        self.rest = &[];
        all
    }

    fn body(&mut self, units: &[Unit]) -> String {
        Lexer::over(units, self.depth, self.findings).finish(|lexer| {
            while !lexer.rest.is_empty() {
                lexer.piece(Quoting::Quoted);
            }
        })
    }
}

fn text(units: &[Unit]) -> String {
    units.iter().filter_map(|unit| if let Character(character) = unit { Some(*character) } else { None }).collect()
}

fn escape(units: &[Unit]) -> Vec<Unit> {
    let backslash = |unit| matches!(unit, Character('\\' | '$' | '`')).then_some(Character('\\'));
    units.iter().flat_map(|&unit| backslash(unit).into_iter().chain([unit])).collect()
}

/// A delimiter that no line of `body` equals: `body` would have to contain its own hash.
fn unused_word(body: &str) -> String {
    format!("@{}", cairn_workspace::Fingerprint::of(body.as_bytes()))
}
