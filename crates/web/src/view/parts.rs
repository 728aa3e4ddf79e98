//! Small pieces that many pages use.

use std::fmt::Display;
use std::ops::Range;

use cairn_runtime::Page;
use jiff::Timestamp;
use maud::{Markup, Render, html};

use crate::link::Link;
use crate::text::{Text, fill};

pub(crate) fn hidden(name: &str, value: impl Display) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

/// A form that is only a button.
pub(crate) fn action(address: &Link, fields: &[(&str, &str)], button: Markup) -> Markup {
    html! {
        form method="post" action=(address) {
            @for (name, value) in fields { (hidden(name, value)) }
            (button)
        }
    }
}

/// A card of list entries, or of advice on what to do if there are none.
pub(crate) fn list_card(
    id: &str,
    title: &str,
    advice: &str,
    entries: impl IntoIterator<Item = Markup>,
    foot: Markup,
) -> Markup {
    let mut entries = entries.into_iter().peekable();
    html! {
        section.card id=(id) {
            header { h2 { (title) } }
            @if entries.peek().is_some() {
                ul.list { @for entry in entries { li { (entry) } } }
            } @else {
                p.empty { (advice) }
            }
            @if !foot.0.is_empty() { footer { (foot) } }
        }
    }
}

/// A name that leads somewhere, over a line of detail.
pub(crate) fn entry(link: &Link, name: &str, detail: impl Render) -> Markup {
    html! { .grow { a.name href=(link) { (name) } .muted.small { (detail) } } }
}

/// The script puts it in the visitor's time zone.
pub(crate) fn moment(at: Timestamp) -> Markup {
    time(at, false)
}

pub(crate) fn time(at: Timestamp, has_seconds: bool) -> Markup {
    html! { time datetime=(format!("{at:.0}")) data-seconds[has_seconds] { (at.strftime("%F %R UTC").to_string()) } }
}

pub(crate) fn duration(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        0 => format!("{milliseconds} ms"),
        1..60 => format!("{:.1} s", milliseconds as f64 / 1000.0),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

pub(crate) fn size(bytes: u64) -> String {
    match bytes {
        0..1000 => format!("{bytes} B"),
        1000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// The part of a long list that one page shows.
pub(crate) struct Window {
    pub range: Range<usize>,
    total: usize,
}

impl Window {
    const SIZE: usize = 50;

    /// The part that begins at `from`, or the last part if the list is shorter than that.
    pub fn new(from: usize, total: usize) -> Self {
        let start = from.min(total.saturating_sub(1) / Self::SIZE * Self::SIZE);
        Self { range: start..total.min(start + Self::SIZE), total }
    }

    /// The part that holds the entry at `index`.
    pub fn around(index: usize, total: usize) -> Self {
        Self::new(index / Self::SIZE * Self::SIZE, total)
    }

    pub fn of<T>(&self, list: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        list.into_iter().skip(self.range.start).take(self.range.len())
    }

    /// The [`pager`](Self::pager) as the foot of a card.
    pub fn footer(&self, text: &Text, link: impl Fn(usize) -> Link) -> Markup {
        html! { @if self.range.len() < self.total { footer { (self.pager(text, link)) } } }
    }

    /// Links to the parts before and after; nothing if the list is shown whole.
    pub fn pager(&self, text: &Text, link: impl Fn(usize) -> Link) -> Markup {
        let Range { start, end } = self.range;
        html! {
            @if self.range.len() < self.total {
                .row.pager {
                    span.muted.small { (fill(text.range_of, &[&(start + 1), &end, &self.total])) }
                    .row {
                        @if start > 0 { a.button href=(link(start.saturating_sub(Self::SIZE))) { (text.previous) } }
                        @if end < self.total { a.button href=(link(end)) { (text.next) } }
                    }
                }
            }
        }
    }
}

/// A link to the records after a full page of them.
pub(crate) fn more<'a>(
    text: &Text,
    link: &Link,
    page: &Page,
    mut ids: impl ExactSizeIterator<Item = &'a str>,
) -> Markup {
    html! {
        @if let Some(last) = ids.nth(page.size() as usize - 1) { a href=(link.with("before", last)) { (text.show_more) } }
    }
}

/// A text box for a whole file, beside its line numbers if it has any.
pub(crate) fn editor(label: &str, content: &str, gutter: Markup) -> Markup {
    html! {
        .editor {
            (gutter)
            // A parser drops one line break after the tag, which must not be the content's own.
            textarea #editor name="content" aria-label=(label) spellcheck="false" autocapitalize="off" { "\n" (content) }
        }
    }
}

/// Where files and folders are dropped or chosen. An element around it says where they go, in `data-upload`.
pub(crate) fn file_picker(text: &Text, destination: &str) -> Markup {
    html! {
        .drop.stack.tight {
            p.small { (fill(text.drop_here, &[&destination])) }
            .row {
                label.button { (text.choose_files) input.unseen type="file" multiple; }
                label.button { (text.choose_folder) input.unseen type="file" webkitdirectory; }
            }
        }
    }
}

/// A step's name in the journal, without the hash that tells it from another step of that name.
pub(crate) fn step_label(name: &str) -> &str {
    let is_hash = |suffix: &str| suffix.len() == 12 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.rsplit_once('.').filter(|(_, suffix)| is_hash(suffix)).map_or(name, |(label, _)| label)
}
