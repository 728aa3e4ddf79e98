//! A problem in a definition: what is wrong, where, and what to do.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Serialize;

/// Whether a problem stops the workflow from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// It does.
    Error,
    /// It does not, but the workflow may not do what its author meant.
    Warning,
}

/// One problem. It serialises to `{severity, message, line, column}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// Whether it stops the workflow. A strict check raises warnings to errors.
    pub severity: Severity,
    /// What is wrong and what to do, complete without the source.
    pub message: String,
    /// Its line, from 1.
    pub line: usize,
    /// Its column in characters, from 1.
    pub column: usize,
    #[serde(skip)]
    span: Range<usize>,
}

/// What parts the problem from the remedy in a message.
const BEFORE_HELP: &str = "; ";

impl Diagnostic {
    /// `source` is without its byte-order mark.
    pub(crate) fn new(severity: Severity, source: &str, span: Range<usize>, message: String) -> Self {
        let span = clamp(source, &span);
        let before = &source[..span.start];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        Self { severity, message, line, column, span }
    }

    /// A problem at a line and column of `source`, both from 1, for a file that is not a definition.
    pub fn at(severity: Severity, source: &str, line: usize, column: usize, message: String) -> Self {
        let lines_before: usize = source.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let letters = source[lines_before..].chars().take_while(|letter| *letter != '\n');
        let start = lines_before + letters.take(column.saturating_sub(1)).map(char::len_utf8).sum::<usize>();
        Self::new(severity, source, start..start + 1, message)
    }

    /// The problem with its line of `source` and a caret, as a compiler prints it. `origin` names the file.
    pub fn render(&self, origin: &str, source: &str, colored: bool) -> String {
        let source = without_byte_order_mark(source);
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let (problem, help) = self.split();
        let mut span = clamp(source, &self.span);
        // The first line of a long object shows well enough which one is meant.
        span.end = source[span.clone()].find(['\r', '\n']).map_or(span.end, |length| span.start + length);
        let snippet = Snippet::source(source).path(origin).annotation(AnnotationKind::Primary.span(span));
        let report = level.primary_title(problem).element(snippet).elements(help.map(|help| Level::HELP.message(help)));
        if colored { Renderer::styled() } else { Renderer::plain() }.render(&[report])
    }

    /// The problem and the remedy: the message up to, and after, its first `; ` outside backticks.
    fn split(&self) -> (&str, Option<&str>) {
        let mut breaks = self.message.match_indices(BEFORE_HELP).map(|(at, _)| at);
        match breaks.find(|&at| self.message[..at].matches('`').count().is_multiple_of(2)) {
            Some(at) => (&self.message[..at], Some(&self.message[at + BEFORE_HELP.len()..])),
            None => (&self.message, None),
        }
    }
}

/// One line: `3:14: error: …`.
impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        };
        write!(formatter, "{}:{}: {severity}: {}", self.line, self.column, self.message)
    }
}

pub(crate) fn without_byte_order_mark(source: &str) -> &str {
    source.strip_prefix('\u{feff}').unwrap_or(source)
}

fn clamp(source: &str, span: &Range<usize>) -> Range<usize> {
    let start = source.floor_char_boundary(span.start);
    start..source.ceil_char_boundary(span.end).max(start)
}
