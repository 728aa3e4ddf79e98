//! Viewers for files, values and diffs.

use cairn_language::text_of;
use indexmap::IndexSet;
use maud::{Markup, html};
use serde_json::Value;

use crate::link::Link;
use crate::text::{Text, fill};
use crate::view::markdown::markdown;
use crate::view::parts::Window;

/// The most bytes of one text that a page holds, outside a file's own viewer.
const LONGEST_EXCERPT: usize = 64 * 1024;

fn extension(name: &str) -> String {
    name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default()
}

/// SVG is not among them: it can hold a script, so it is shown as its source.
pub(crate) fn is_image(name: &str) -> bool {
    matches!(extension(name).as_str(), "png" | "jpg" | "jpeg" | "gif" | "webp")
}

/// A file's text in the way that suits its name. A table is shown from row `from`, and `link` leads to other rows.
pub(crate) fn file(text: &Text, name: &str, content: &str, from: usize, link: impl Fn(usize) -> Link) -> Markup {
    match extension(name).as_str() {
        "md" | "markdown" => markdown(content),
        "csv" => table(text, content, b',', from, link),
        "tsv" => table(text, content, b'\t', from, link),
        "json" => match serde_json::from_str(content) {
            Ok(parsed) => html! { (value(&parsed)) details.fold { summary { (text.source) } pre { (content) } } },
            Err(_) => html! { pre { (content) } },
        },
        _ => html! { pre { (content) } },
    }
}

fn table(text: &Text, content: &str, delimiter: u8, from: usize, link: impl Fn(usize) -> Link) -> Markup {
    let mut format = csv::ReaderBuilder::new();
    format.has_headers(false).flexible(true).delimiter(delimiter);
    // Rows may differ in length and the text is already Unicode, so no record can fail.
    let mut records = format.from_reader(content.as_bytes()).into_records().flatten();
    let headings = records.next().unwrap_or_default();
    let records: Vec<_> = records.collect();
    let window = Window::new(from, records.len());
    html! {
        .scroll { table.data {
            thead { tr { @for heading in &headings { th { (heading) } } } }
            tbody { @for record in window.of(&records) { tr { @for cell in record { td { (cell) } } } } }
        } }
        (window.pager(text, link))
    }
}

/// The names of the fields of a list of objects, in the order in which they first appear.
pub(crate) fn columns<'a>(rows: impl IntoIterator<Item = &'a Value>) -> IndexSet<&'a str> {
    rows.into_iter().filter_map(Value::as_object).flat_map(|row| row.keys().map(String::as_str)).collect()
}

/// JSON for people who do not read JSON: an object as labelled lines, a list of like objects as a table.
pub(crate) fn value(shown: &Value) -> Markup {
    match shown {
        Value::Object(fields) if !fields.is_empty() => html! {
            dl.value { @for (name, field) in fields { dt { (name) } dd { (value(field)) } } }
        },
        Value::Array(rows) if !rows.is_empty() => {
            let names = columns(rows);
            // Unlike objects would make a table that is mostly empty, and as large as the square of the list.
            let fills_row = |row: &Value| row.as_object().is_some_and(|fields| fields.len() * 2 >= names.len());
            html! {
                @if rows.iter().all(fills_row) {
                    .scroll { table.data {
                        thead { tr { @for name in &names { th { (name) } } } }
                        tbody { @for row in rows { tr { @for name in &names {
                            td { @if let Some(cell) = row.get(name) { (value(cell)) } }
                        } } } }
                    } }
                } @else {
                    ol.values { @for row in rows { li { (value(row)) } } }
                }
            }
        }
        Value::Null => html! { span.muted { "—" } },
        other => html! { span.plain { (text_of(other)) } },
    }
}

/// Text as it is, or its start and a word on what is left out.
pub(crate) fn excerpt(text: &Text, content: &str) -> Markup {
    let (shown, rest) = content.split_at(content.floor_char_boundary(LONGEST_EXCERPT));
    html! {
        pre { (shown) }
        @if !rest.is_empty() { p.muted.small { (fill(text.bytes_left_out, &[&rest.len()])) } }
    }
}

/// A unified diff, without its file names.
pub(crate) fn diff(unified: &str) -> Markup {
    html! {
        pre.diff { @for line in unified.lines().skip_while(|line| !line.starts_with("@@")) {
            @match line.as_bytes().first() {
                Some(b'+') => ins { (line) },
                Some(b'-') => del { (line) },
                Some(b'@' | b'\\') => span.muted { (line) },
                _ => span { (line) },
            }
        } }
    }
}
