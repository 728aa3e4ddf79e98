//! The knowledge base: collections, search, cards and who may use them.

use axum::Form;
use axum::extract::{Path, Query};
use cairn_knowledge::{Card, CardDraft, Collection, Document, Hit, Member, Role, Search};
use cairn_runtime::UserId;
use maud::{Markup, html};
use serde::Deserialize;

use super::{Before, documents};
use crate::answer::{Page, Result, Then};
use crate::link::Link;
use crate::text::{Text, fill};
use crate::view::icon::Icon;
use crate::view::layout::{Pace, Section, links};
use crate::view::markdown::markdown;
use crate::view::parts::{action, entry, file_picker, list_card, moment, more};
use crate::visit::Visit;

#[derive(Deserialize)]
pub(super) struct Sought {
    #[serde(default)]
    q: String,
}

/// The search box, and what it found in one collection or in all.
async fn search(visit: &Visit, collection: Option<&str>, query: &str) -> Result<Markup> {
    let text = visit.text;
    let hit = |hit: &Hit| {
        html! {
            .grow {
                a.name href=(documents::link(&hit.collection, &hit.doc_id)) { (hit.path) }
                span.muted.small { " · " (hit.collection) @if let Some(place) = &hit.place { " · " (place) } }
                p.muted { @for fragment in &hit.fragments { @if fragment.matched { mark { (fragment.text) } } @else { (fragment.text) } } }
            }
        }
    };
    Ok(html! {
        form.row role="search" {
            input type="search" name="q" value=(query) aria-label=(text.search) placeholder=(text.search_documents);
            button { (text.search) }
        }
        @if !query.trim().is_empty() {
            @let found = visit.runtime.knowledge().search(&visit.actor, &Search::new(collection, query)).await?;
            @if let Some(warning) = &found.warning { p.notice.warn { (warning) } }
            (list_card("hits", text.results, text.no_hits, found.hits.iter().map(hit), html! {}))
        }
    })
}

pub(super) async fn list(visit: Visit, Query(sought): Query<Sought>) -> Result<Page> {
    let text = visit.text;
    let collections = visit.runtime.knowledge().collections(&visit.actor).await?;
    let line = |Collection { name, owner, documents, cards, .. }: &Collection| {
        html! {
            span.muted { (Icon::Folder) }
            (entry(&Link::collection(name), name, fill(text.collection_counts, &[documents, cards])))
            span.muted.small { (owner) }
        }
    };
    let create = html! {
        form.row method="post" action=(Link::to("knowledge")) {
            input name="name" required aria-label=(text.collection_name) placeholder=(text.collection_name);
            button { (text.create_collection) }
        }
    };
    let content = html! {
        h1 { (text.knowledge) }
        (search(&visit, None, &sought.q).await?)
        (list_card("collections", text.collections, text.no_collections, collections.iter().map(line), create))
    };
    Ok(visit.page(Section::Knowledge, text.knowledge, Pace::Never, content))
}

#[derive(Deserialize)]
pub(super) struct NewName {
    name: String,
}

pub(super) async fn create(visit: Visit, Form(new): Form<NewName>) -> Result<Then> {
    visit.runtime.knowledge().create_collection(&visit.actor, new.name.trim()).await?;
    Ok(Then::Refresh)
}

pub(super) async fn change(
    visit: Visit,
    Path(name): Path<String>,
    Form(change): Form<CollectionChange>,
) -> Result<Then> {
    let (knowledge, actor) = (visit.runtime.knowledge(), &visit.actor);
    Ok(Then::Open(match change {
        CollectionChange::Rename { name: new } => {
            Link::collection(&knowledge.rename_collection(actor, &name, new.trim()).await?.name)
        }
        CollectionChange::Delete => knowledge.delete_collection(actor, &name).await.map(|()| Link::to("knowledge"))?,
    }))
}

#[derive(Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub(super) enum CollectionChange {
    Rename { name: String },
    Delete,
}

#[derive(PartialEq, Eq)]
pub(super) enum Tab {
    Documents,
    Cards,
    Members,
}

pub(super) fn page(visit: &Visit, name: &str, tab: &Tab, content: &Markup) -> Page {
    let (text, link) = (visit.text, Link::collection(name));
    let tabs = [
        (Tab::Documents, text.documents, link.clone()),
        (Tab::Cards, text.cards, link.join("cards")),
        (Tab::Members, text.settings, link.join("members")),
    ];
    let content = html! { .stack.tight { h1 { (name) } nav.tabs aria-label=(name) { (links(tab, &tabs)) } } (content) };
    visit.page(Section::Knowledge, name, Pace::Never, content)
}

pub(super) async fn collection(
    visit: Visit,
    Path(name): Path<String>,
    Query(sought): Query<Sought>,
    Query(before): Query<Before>,
) -> Result<Page> {
    let (text, link, part) = (visit.text, Link::collection(&name), before.page());
    let found = visit.runtime.knowledge().documents(&visit.actor, &name, &part).await?;
    let line = |Document { id, path, latest }: &Document| {
        html! {
            span.muted { (Icon::File) }
            (entry(&documents::link(&name, id), path, latest.digest.as_deref().unwrap_or_default()))
            @if latest.version > 1 { span.badge { (fill(text.version_number, &[&latest.version])) } }
            (moment(latest.filed))
        }
    };
    let foot = more(text, &link, &part, found.iter().map(|document| document.id.as_str()));
    let content = html! {
        (search(&visit, Some(&name), &sought.q).await?)
        (list_card("documents", text.documents, text.no_documents, found.iter().map(line), foot))
        div data-upload=(link.join("upload")) { (file_picker(text, &name)) }
    };
    Ok(page(&visit, &name, &Tab::Documents, &content))
}

pub(super) async fn cards(visit: Visit, Path(name): Path<String>, Query(before): Query<Before>) -> Result<Page> {
    let (text, address, part) = (visit.text, Link::collection(&name).join("cards"), before.page());
    let cards = visit.runtime.knowledge().cards(&visit.actor, &name, &part).await?;
    let line = |card: &Card| {
        html! {
            .grow.stack.tight id=(card.id) {
                .row { span.name { (card.title) } @for key in &card.keys { span.badge { (key) } } }
                (markdown(&card.body))
                .row.small { @for (id, number) in card.reference_doc_ids.iter().zip(1..) {
                    a href=(documents::link(&name, id)) { (fill(text.source_number, &[&number])) }
                } }
                details.fold { summary { (text.edit) } (card_form(text, &address, Some(card))) }
            }
            (action(&address.join("delete"), &[("id", &card.id)], html! { button.bare data-confirm=(text.confirm_delete(&card.title)) { (text.delete) } }))
        }
    };
    let foot = more(text, &address, &part, cards.iter().map(|card| card.id.as_str()));
    let content = html! {
        .columns {
            (list_card("cards", text.cards, text.no_cards, cards.iter().map(line), foot))
            section.card { header { h2 { (text.new_card) } } .body { (card_form(text, &address, None)) } }
        }
    };
    Ok(page(&visit, &name, &Tab::Cards, &content))
}

fn card_form(text: &Text, address: &Link, card: Option<&Card>) -> Markup {
    html! {
        form.stack method="post" action=(address) {
            label.field { (text.card_keys) textarea.grows name="keys" required { (card.map(|card| card.keys.join("\n")).unwrap_or_default()) } }
            label.field { (text.title) input name="title" value=[card.map(|card| &card.title)]; }
            label.field { (text.content) textarea name="body" rows="4" required { (card.map_or("", |card| &card.body)) } }
            button.primary { (text.save) }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct CardForm {
    keys: String,
    title: String,
    body: String,
}

pub(super) async fn save_card(
    visit: Visit,
    Path(collection): Path<String>,
    Form(card): Form<CardForm>,
) -> Result<Then> {
    let keys = card.keys.lines().map(str::trim).filter(|key| !key.is_empty()).map(str::to_owned).collect();
    let title = Some(card.title).filter(|title| !title.trim().is_empty());
    let draft = CardDraft { collection, keys, title, body: card.body, reference_doc_ids: None };
    visit.runtime.knowledge().upsert_card(&visit.actor, draft).await?;
    Ok(Then::Refresh)
}

#[derive(Deserialize)]
pub(super) struct CardId {
    id: String,
}

pub(super) async fn delete_card(visit: Visit, Path(name): Path<String>, Form(card): Form<CardId>) -> Result<Then> {
    visit.runtime.knowledge().delete_card(&visit.actor, &name, &card.id).await?;
    Ok(Then::Refresh)
}

pub(super) async fn members(visit: Visit, Path(name): Path<String>) -> Result<Page> {
    let (text, link) = (visit.text, Link::collection(&name));
    let members = visit.runtime.knowledge().members(&visit.actor, &name).await?;
    let (users, address) = (visit.runtime.users().await?, link.join("members"));
    let line = |Member { user, role }: &Member| {
        html! {
            span.grow.name { (user) }
            span.badge { (match role { Role::Reader => text.reader, Role::Editor => text.editor, Role::Owner => text.owner }) }
            @if *role != Role::Owner { (action(&address, &[("user", user.as_str())], html! { button.danger { (text.remove) } })) }
        }
    };
    let add = html! {
        form.row method="post" action=(address) {
            select.grow name="user" aria-label=(text.user) { @for user in &users { option { (user.id) } } }
            select name="role" aria-label=(text.role) { option value="reader" { (text.reader) } option value="editor" { (text.editor) } }
            button { (text.add) }
        }
    };
    let content = html! {
        .columns {
            (list_card("members", text.members, text.no_members, members.iter().map(line), add))
            section.card { header { h2 { (text.settings) } } form.body.row method="post" action=(link) {
                input name="name" value=(name) required aria-label=(text.collection_name);
                button name="change" value="rename" { (text.rename) }
                button.danger name="change" value="delete" data-confirm=(text.confirm_delete(&name)) { (text.delete) }
            } }
        }
    };
    Ok(page(&visit, &name, &Tab::Members, &content))
}

#[derive(Deserialize)]
pub(super) struct Shared {
    user: UserId,
    role: Option<Role>,
}

pub(super) async fn share(visit: Visit, Path(name): Path<String>, Form(shared): Form<Shared>) -> Result<Then> {
    visit.runtime.knowledge().share(&visit.actor, &name, &shared.user, shared.role).await?;
    Ok(Then::Refresh)
}
