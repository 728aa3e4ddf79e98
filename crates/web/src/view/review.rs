//! The review card, and the decision that its form stands for.

use cairn_engine::{DecisionRequest, Failure, PendingDecision, Row, RowStatus};
use cairn_language::{OutputField, ValueType, text_of};
use cairn_runtime::Run;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::link::Link;
use crate::text::{Text, fill};
use crate::view::content::{self, columns};
use crate::view::markdown::markdown;
use crate::view::parts::{Window, hidden};
use crate::view::state::State;

/// The most changes or failures that the card spells out.
const LISTED: usize = 20;

/// Names a control of the table. The script sends those that the reviewer altered, from every page of rows.
#[derive(Serialize, Deserialize)]
enum Entry {
    Keep { key: String },
    Text { key: String, field: String },
    Json { key: String, field: String },
}

impl Entry {
    fn name(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

/// The decision in a submitted card. Whether it fits the question is for the engine to say.
pub(crate) fn decision(fields: Vec<(String, String)>) -> DecisionRequest {
    let mut request = DecisionRequest::default();
    for (name, value) in fields {
        let mut correct =
            |key, field, value| request.edits.entry(key).or_default().get_or_insert_default().insert(field, value);
        match (name.as_str(), serde_json::from_str(&name)) {
            ("choice", _) => request.choice = value,
            ("digest", _) => request.digest = Some(value),
            ("input", _) => request.input = Some(value),
            (_, Ok(Entry::Keep { key })) if value == "true" => request.include.push(key),
            (_, Ok(Entry::Keep { key })) => request.exclude.get_or_insert_default().push(key),
            (_, Ok(Entry::Text { key, field })) => drop(correct(key, field, value.into())),
            (_, Ok(Entry::Json { key, field })) => {
                drop(correct(key, field, serde_json::from_str(&value).unwrap_or(value.into())))
            }
            (_, Err(_)) => {}
        }
    }
    request
}

pub(crate) struct Review<'a> {
    pub text: &'a Text,
    pub run: &'a Run,
    pub pending: &'a PendingDecision,
    /// The rows on this page.
    pub window: Window,
    /// Those of their keys that are files.
    pub files: Vec<String>,
}

impl Review<'_> {
    pub fn card(&self) -> Markup {
        let Self { text, run, pending, .. } = self;
        let page = Link::run(&run.item_id, &run.id);
        // Another question is another element, so nothing that was typed for one can be sent for the next.
        let identity = format!("review-{}-{}-{}", run.id, run.decisions.len(), pending.digest);
        html! {
            form.card.asking id=(identity) data-draft=(identity) method="post" action=(page.join("decide")) {
                (hidden("digest", pending.digest))
                header { (State::Waiting.mark(text)) h2 { (pending.title) } }
                @if !pending.changes.is_empty() {
                    .body { .notice.warn #changes {
                        strong { (text.changed_since_approval) }
                        ul { @for change in pending.changes.iter().take(LISTED) { li { (change) } } }
                        (self.rest(pending.changes.len()))
                    } }
                }
                @if pending.rows.is_empty() { .body.stack { (self.summary()) } } @else { (self.table(&page)) }
                @if !run.progress.failures.is_empty() { .body { (failures(text, &page, &run.progress.failures)) } }
                footer.stack.tight {
                    textarea.grows name="input" rows="1" aria-label=(text.note) placeholder=(
                        if pending.allow.iter().any(|choice| choice == "revise") { text.note_for_revise } else { text.note_optional }
                    ) {}
                    .row { @for choice in &pending.allow {
                        button.primary[choice == "approve"].danger[choice == "reject"] name="choice" value=(choice) { (text.choice(choice)) }
                    } }
                }
            }
        }
    }

    fn rest(&self, count: usize) -> Markup {
        html! { @if count > LISTED { (fill(self.text.and_more, &[&(count - LISTED)])) } }
    }

    fn summary(&self) -> Markup {
        match &self.pending.summary {
            Value::Null => html! { p.muted { (self.text.nothing_to_show) } },
            Value::String(source) => match serde_json::from_str(source) {
                Ok(structure @ (Value::Array(_) | Value::Object(_))) => content::value(&structure),
                _ => markdown(source),
            },
            Value::Object(files) if files.iter().all(|(name, file)| name.contains('.') && file.is_string()) => html! {
                @for (name, file) in files {
                    @let link = Link::file(&self.run.item_id, name);
                    h3 { a href=(link) { (name) } }
                    (content::file(self.text, name, &text_of(file), 0, |from| link.with("from", from)))
                }
            },
            other => content::value(other),
        }
    }

    fn table(&self, page: &Link) -> Markup {
        let Self { text, pending, window, .. } = self;
        let values = pending.summary.as_array().map(Vec::as_slice).unwrap_or_default();
        let names = columns(window.of(values));
        let has_history = !pending.changes.is_empty() || pending.rows.iter().any(|row| row.status != RowStatus::New);
        html! {
            .scroll { table.review {
                thead { tr {
                    th { span.unseen { (text.include) } }
                    th { (text.element) }
                    @for name in &names { th { (name) } }
                    @if names.is_empty() { th { (text.output) } }
                } }
                tbody { @for (row, value) in window.of(pending.rows.iter().zip(values)) { tr {
                    td {
                        input type="checkbox" checked[!row.excluded] aria-label={ (text.include) " " (row.key) }
                            data-entry=(Entry::Keep { key: row.key.clone() }.name()) data-original=(!row.excluded);
                    }
                    td { (self.source(&row.key)) " " (self.badges(row, has_history)) }
                    @for name in &names {
                        td data-label=(name) { @if let Some(field) = value.get(name) { (self.field(row, name, field)) } }
                    }
                    @if names.is_empty() { td data-label=(text.output) { (self.source(&text_of(value))) } }
                } } }
            } }
            (window.footer(text, |from| page.with("rows", from)))
        }
    }

    fn source(&self, key: &str) -> Markup {
        html! {
            @if self.files.iter().any(|file| file == key) { a href=(Link::file(&self.run.item_id, key)) { (key) } } @else { (key) }
        }
    }

    fn badges(&self, row: &Row, has_history: bool) -> Markup {
        html! {
            @if has_history && row.status == RowStatus::New { span.badge.good { (self.text.new) } }
            @if row.status == RowStatus::Changed { span.badge.warn { (self.text.changed) } }
            @if row.corrected { span.badge.busy { (self.text.corrected) } }
        }
    }

    fn field(&self, row: &Row, name: &str, value: &Value) -> Markup {
        let Some(OutputField { value_type, allowed, .. }) =
            self.pending.fields.as_ref().and_then(|fields| fields.get(name))
        else {
            return content::value(value);
        };
        let (key, field, shown) = (row.key.clone(), name.to_owned(), text_of(value));
        let entry = if *value_type == ValueType::Str { Entry::Text { key, field } } else { Entry::Json { key, field } };
        let truths = [true.into(), false.into()];
        let options = allowed.as_deref().or((*value_type == ValueType::Bool).then_some(&truths));
        let label = format!("{name}: {}", row.key);
        html! {
            @if let Some(options) = options {
                select aria-label=(label) data-entry=(entry.name()) data-original=(shown) {
                    @for option in options.iter().map(text_of) { option value=(option) selected[option == shown] { (option) } }
                }
            } @else {
                textarea.grows rows="1" aria-label=(label) data-entry=(entry.name()) data-original=(shown) { "\n" (shown) }
            }
        }
    }
}

/// The elements that failed, each leading to its detail on the run's page.
pub(crate) fn failures(text: &Text, page: &Link, failures: &[Failure]) -> Markup {
    html! {
        .notice.bad #failures {
            strong { (fill(text.failed_elements, &[&failures.len()])) }
            ul { @for Failure { step, key, error, .. } in failures.iter().take(LISTED) {
                li { a href=(page.with("step", step).with("key", key).at("detail")) { (key) } ": " (error) }
            } }
            @if let Some(next) = failures.get(LISTED) {
                a href=(page.with("step", &next.step).with("only", "Failed").at("detail")) { (text.show_more) }
            }
        }
    }
}
