//! The problems found so far.

use std::ops::Range;

use crate::diagnostic::{Diagnostic, Severity};
use crate::limits;

/// Bytes of the source.
pub(super) type Span = Range<usize>;

pub(super) struct Problems<'source> {
    pub(super) source: &'source str,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl<'source> Problems<'source> {
    pub(super) fn new(source: &'source str) -> Self {
        Self { source, errors: Vec::new(), warnings: Vec::new() }
    }

    /// `message` is the problem, then `; ` and the remedy.
    pub(super) fn error(&mut self, span: &Span, message: impl Into<String>) {
        let message = match self.errors.len() {
            ..limits::PROBLEMS => message.into(),
            limits::PROBLEMS => format!("more than {} errors; fix these and check again", limits::PROBLEMS),
            _ => return,
        };
        self.errors.push(Diagnostic::new(Severity::Error, self.source, span.clone(), message));
    }

    /// Reports an error in place of giving a value.
    pub(super) fn refuse<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        self.error(span, message);
        None
    }

    /// The warning is only worked out while there is room for it.
    pub(super) fn warn(&mut self, warning: impl FnOnce(&str) -> (Span, String)) {
        if self.warnings.len() < limits::PROBLEMS {
            let (span, message) = warning(self.source);
            self.warnings.push(Diagnostic::new(Severity::Warning, self.source, span, message));
        }
    }

    pub(super) fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    /// Whether further errors would be dropped, so that looking for them is wasted.
    pub(super) fn is_full(&self) -> bool {
        self.errors.len() > limits::PROBLEMS
    }

    pub(super) fn into_sorted(mut self) -> Vec<Diagnostic> {
        let overflow = self.errors.split_off(self.errors.len().min(limits::PROBLEMS));
        let mut all = self.errors;
        all.append(&mut self.warnings);
        all.sort_by_key(|problem| (problem.line, problem.column));
        all.extend(overflow);
        all
    }
}
