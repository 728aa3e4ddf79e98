//! What a gate puts before a reviewer.

use cairn_engine::{Failure, PendingDecision, Row, RowStatus};
use cairn_language::text_of;
use console::style;
use serde_json::Value;

use super::table::table;
use super::text;

const ROWS: usize = 50;
const LINES: usize = 200;
const LIST_ENTRIES: usize = 10;
const CELL_CHARACTERS: usize = 400;
const LINE_CHARACTERS: usize = 4000;

/// How much of a long summary is shown.
#[derive(Clone, Copy)]
pub enum Extent<'a> {
    /// All of it.
    Whole,
    /// Its start, and this command as the way to see the rest.
    Start(&'a str),
}

impl Extent<'_> {
    /// The first `limit` of `items`, and a line that says what was left out.
    pub fn take<T>(self, items: impl IntoIterator<Item = T>, limit: usize, noun: &str) -> (Vec<T>, Option<String>) {
        let mut items = items.into_iter();
        let Self::Start(command) = self else { return (items.collect(), None) };
        let shown = items.by_ref().take(limit).collect();
        let rest = Some(items.count()).filter(|&rest| rest > 0);
        (shown, rest.map(|rest| format!("… and {}; `{command}` shows all", text::count(rest, &format!("more {noun}")))))
    }

    fn clip(self, text: &str, limit: usize) -> String {
        match (self, text.char_indices().nth(limit)) {
            (Self::Start(command), Some((end, _))) => format!("{}… (`{command}` shows all)", &text[..end]),
            _ => text.to_owned(),
        }
    }

    fn list(self, heading: &str, entries: impl Iterator<Item = String>, noun: &str) -> Option<String> {
        let (entries, rest) = self.take(entries, LIST_ENTRIES, noun);
        let lines: Vec<String> =
            entries.into_iter().chain(rest).map(|entry| format!("  {}", text::line(&entry))).collect();
        (!lines.is_empty()).then(|| format!("{}\n{}", style(heading).bold(), lines.join("\n")))
    }
}

/// The summary, the failed elements, what has changed and, last, the question.
pub fn review(pending: &PendingDecision, failed: &[Failure], extent: Extent<'_>) -> String {
    let summary =
        if pending.rows.is_empty() { document(&pending.summary, extent) } else { Some(rows(pending, extent)) };
    let changes = extent.list("Since the last approval", pending.changes.iter().cloned(), "change");
    let question = style(text::line(&pending.title)).bold().to_string();
    [summary, failures(failed, extent), changes, Some(question)].into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

/// The elements that failed, if there are any.
pub fn failures(failed: &[Failure], extent: Extent<'_>) -> Option<String> {
    let entry = |failure: &Failure| format!("{}: {}", text::step_label(&failure.step, &failure.key), failure.error);
    extent.list("Failed", failed.iter().map(entry), "failure")
}

fn rows(pending: &PendingDecision, extent: Extent<'_>) -> String {
    let fields: Vec<&str> = pending.fields.iter().flat_map(|fields| fields.names()).collect();
    let values = pending.summary.as_array().into_iter().flatten();
    let (shown, rest) = extent.take(pending.rows.iter().zip(values).enumerate(), ROWS, "row");
    let cells = |(index, (row, value)): (usize, (&Row, &Value))| {
        let values = fields.iter().map(|field| &value[field]).chain(fields.is_empty().then_some(value));
        let values = values.map(|value| extent.clip(&text_of(value), CELL_CHARACTERS));
        [(index + 1).to_string(), state(row).to_owned(), row.key.clone()].into_iter().chain(values).collect()
    };
    let heading = [&["#", "state", "key"][..], if fields.is_empty() { &["value"][..] } else { &fields }].concat();
    [table(&heading, shown.into_iter().map(cells))].into_iter().chain(rest).collect::<Vec<_>>().join("\n")
}

fn state(row: &Row) -> &'static str {
    match row.status {
        _ if row.excluded => "excluded",
        _ if row.corrected => "edited",
        RowStatus::New => "new",
        RowStatus::Changed => "changed",
        RowStatus::Unchanged => "same",
    }
}

/// A value or a file, if there is one. A bar before each line keeps its words apart from ours.
pub fn document(summary: &Value, extent: Extent<'_>) -> Option<String> {
    let whole = match summary {
        Value::Null => return None,
        Value::String(text) => text.clone(),
        Value::Object(parts) if !parts.is_empty() && parts.values().all(Value::is_string) => {
            let part = |(name, text)| format!("── {name} ──\n{}", text_of(text).trim_end());
            parts.iter().map(part).collect::<Vec<_>>().join("\n\n")
        }
        Value::Array(rows) if rows.is_empty() => "(nothing)".to_owned(),
        other => format!("{other:#}"),
    };
    let (lines, rest) = extent.take(whole.trim_end().lines(), LINES, "line");
    let barred = |line| format!("{} {}", style("│").dim(), text::plain(&extent.clip(line, LINE_CHARACTERS)));
    Some(lines.into_iter().map(barred).chain(rest).collect::<Vec<_>>().join("\n"))
}
