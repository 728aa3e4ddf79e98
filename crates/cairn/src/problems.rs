//! The problems of definitions, in the same words wherever they come up.

use cairn_language::{Diagnostic, Severity};
use cairn_runtime::Inspection;
use serde::Serialize;

use crate::terminal::{self, text};

/// A diagnostic with its file.
#[derive(Serialize)]
pub struct Problem<'a> {
    file: &'a str,
    #[serde(flatten)]
    diagnostic: &'a Diagnostic,
}

/// Every problem, for a script.
pub fn json(inspections: &[Inspection]) -> Vec<Problem<'_>> {
    let problems = inspections.iter().flat_map(|inspection| {
        inspection.problems.iter().map(|diagnostic| Problem { file: &inspection.origin, diagnostic })
    });
    problems.collect()
}

/// How many problems have this severity.
pub fn count(inspections: &[Inspection], severity: Severity) -> usize {
    inspections
        .iter()
        .flat_map(|inspection| &inspection.problems)
        .filter(|problem| problem.severity == severity)
        .count()
}

/// Shows every problem with its line of source.
pub fn tell(inspections: &[Inspection]) {
    for Inspection { origin, source_text, problems, .. } in inspections {
        let (origin, source) = (text::line(origin), text::plain_in_place(source_text));
        for problem in problems {
            let mut problem = problem.clone();
            problem.message = text::line(&problem.message);
            terminal::tell(problem.render(&origin, &source, console::colors_enabled_stderr()) + "\n");
        }
    }
}
