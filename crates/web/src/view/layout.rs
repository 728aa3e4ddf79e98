//! The frame around every page.

use cairn_runtime::Actor;
use maud::{DOCTYPE, Markup, html};

use crate::answer::Page;
use crate::assets::{ICON, SCRIPT, STYLE};
use crate::link::Link;
use crate::text::Text;
use crate::view::parts::hidden;
use crate::visit::{ItemVisit, Visit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Home,
    Knowledge,
    Settings,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ItemTab {
    Workspace,
    Runs,
    Workflows,
    Settings,
}

/// How often the script asks for the page again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    Never,
    /// Someone else may change what it shows.
    Resting,
    /// What it shows is changing now.
    Live,
}

impl Pace {
    pub fn live_if(is_changing: bool) -> Self {
        if is_changing { Self::Live } else { Self::Resting }
    }

    fn milliseconds(self) -> Option<u32> {
        match self {
            Self::Never => None,
            Self::Resting => Some(3000),
            Self::Live => Some(200),
        }
    }
}

impl Visit {
    pub fn page(&self, section: Section, title: &str, pace: Pace, content: Markup) -> Page {
        document(self.text, Some((&self.actor, section)), title, pace, content)
    }
}

impl ItemVisit {
    pub fn page(&self, current: ItemTab, pace: Pace, content: Markup) -> Page {
        let (text, item, link) = (self.text, self.item.item(), self.link());
        let title = text.title_of(item);
        let entries = [
            (ItemTab::Workspace, text.files_and_chat, link.clone()),
            (ItemTab::Runs, text.runs, link.join("runs")),
            (ItemTab::Workflows, text.workflows, link.join("workflows")),
            (ItemTab::Settings, text.settings, link.join("settings")),
        ];
        let content = html! {
            .stack.tight #item {
                .row {
                    h1 { (title) }
                    span.badge { (item.app) " / " (item.profile) }
                    @if item.closed { span.badge.warn { (text.closed) } }
                }
                nav.tabs aria-label=(title) { (links(&current, &entries)) }
            }
            (content)
        };
        self.visit.page(Section::Home, title, pace, content)
    }
}

/// The links of a navigation bar, with the current one marked.
pub(crate) fn links<T: PartialEq>(current: &T, entries: &[(T, &str, Link)]) -> Markup {
    html! {
        @for (entry, label, link) in entries {
            a href=(link) aria-current=[(entry == current).then_some("page")] { (label) }
        }
    }
}

pub(crate) fn document(text: &Text, user: Option<(&Actor, Section)>, title: &str, pace: Pace, content: Markup) -> Page {
    let sections = [
        (Section::Home, text.home, Link::home()),
        (Section::Knowledge, text.knowledge, Link::to("knowledge")),
        (Section::Settings, text.settings, Link::to("settings")),
    ];
    Page(html! {
        (DOCTYPE)
        html lang=(text.tag) {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Cairn" }
                link rel="icon" href=(ICON.address);
                link rel="stylesheet" href=(STYLE.address);
                script type="module" src=(SCRIPT.address) {}
            }
            body data-offline=(text.offline) data-unsent=(text.unsent) data-uploading=(text.uploading) {
                a.skip href="#content" { (text.skip_to_content) }
                header.bar {
                    a.brand href=(Link::home()) aria-label="Cairn" {
                        img src=(ICON.address) alt="" width="22" height="22";
                        span { "Cairn" }
                    }
                    nav { @if let Some((_, section)) = user { (links(&section, &sections)) } }
                    form method="post" action=(Link::to("language")) {
                        (hidden("language", text.other_tag))
                        button.bare lang=(text.other_tag) { (text.other_language) }
                    }
                }
                noscript { p.notice.warn { (text.needs_script) } }
                main.stack #content data-refresh=[pace.milliseconds()] { (content) }
                p.toast.notice.warn #toast role="alert" {}
            }
        }
    })
}
