//! One document of a collection, and its versions.

use axum::extract::{Multipart, Path, Query};
use axum::response::Response;
use axum::{Form, Json};
use cairn_knowledge::{Upload, Version};
use cairn_workspace::{WorkspacePath, decode_text};
use maud::html;
use serde::Deserialize;

use super::file::{LARGEST_SHOWN, path_of};
use super::knowledge::{Tab, page};
use crate::answer::{Page, Result, Then};
use crate::link::Link;
use crate::text::fill;
use crate::view::content::{self, is_image};
use crate::view::icon::Icon;
use crate::view::parts::{action, list_card, moment, size};
use crate::visit::Visit;

/// A document is filed from memory, so this is less than an item may be sent.
pub(super) const LARGEST_UPLOAD: usize = 256 << 20;

pub(super) fn link(collection: &str, document: &str) -> Link {
    Link::collection(collection).join("documents").join(document)
}

#[derive(Deserialize)]
pub(super) struct Shown {
    version: Option<u32>,
    #[serde(default)]
    from: usize,
}

pub(super) async fn show(
    visit: Visit,
    Path((name, id)): Path<(String, String)>,
    Query(shown): Query<Shown>,
) -> Result<Page> {
    let (text, knowledge, actor, address) = (visit.text, visit.runtime.knowledge(), &visit.actor, link(&name, &id));
    let (document, versions, collections) = tokio::try_join!(
        knowledge.document(actor, &name, &id),
        knowledge.versions(actor, &name, &id),
        knowledge.collections(actor)
    )?;
    let open = versions.iter().find(|each| Some(each.version) == shown.version).unwrap_or(&document.latest);
    let (here, download) =
        (address.with("version", open.version), address.join("download").with("version", open.version));
    let is_readable = open.size <= LARGEST_SHOWN && !is_image(&document.path);
    let bytes = if is_readable { Some(knowledge.content(actor, &name, &id, Some(open.version)).await?) } else { None };
    let line = |Version { version, size: bytes, author, source_item, filed, .. }: &Version| {
        html! {
            .grow {
                a.name href=(address.with("version", version)) aria-current=[(*version == open.version).then_some("true")] {
                    (fill(text.version_number, &[version]))
                }
                p.muted.small {
                    (author) " · " (size(*bytes)) " · " (moment(*filed))
                    @if let Some(item) = source_item { " · " a href=(Link::item(item)) { (text.source) } }
                }
            }
            @if *version != document.latest.version {
                (action(&address, &[("restore", &version.to_string())], html! { button { (text.restore) } }))
            }
        }
    };
    let others: Vec<_> = collections.iter().filter(|collection| collection.name != name).collect();
    let manage = html! {
        .stack.tight {
            @if !others.is_empty() { form.row method="post" action=(address) {
                select.grow name="move_to" aria-label=(text.collections) { @for other in others { option value=(other.name) { (other.name) } } }
                button { (text.move_there) }
            } }
            (action(&address, &[("purge", "true")], html! { button.danger data-confirm=(text.confirm_delete(&document.path)) { (text.purge) } }))
        }
    };
    let content = html! {
        .columns {
            section.card {
                header { h2 { (document.path) } a.button href=(download) download { (Icon::Download) (text.download) } }
                .body.stack {
                    @if let Some(digest) = &open.digest { p.notice.busy { (digest) } }
                    @match bytes.as_deref().map(decode_text) {
                        Some(Ok(source)) => (content::file(text, &document.path, &source, shown.from, |from| here.with("from", from))),
                        _ if is_image(&document.path) => { img.picture src=(download) alt=(document.path); }
                        _ => p.empty { (text.cannot_show) },
                    }
                }
            }
            (list_card("versions", text.versions, "", versions.iter().map(line), manage))
        }
    };
    Ok(page(&visit, &name, &Tab::Documents, &content))
}

pub(super) async fn download(
    visit: Visit,
    Path((name, id)): Path<(String, String)>,
    Query(shown): Query<Shown>,
) -> Result<Response> {
    let (knowledge, actor) = (visit.runtime.knowledge(), &visit.actor);
    let (document, bytes) =
        tokio::try_join!(knowledge.document(actor, &name, &id), knowledge.content(actor, &name, &id, shown.version))?;
    Ok(crate::download::named(WorkspacePath::new(&document.path)?.name(), bytes))
}

#[derive(Deserialize)]
pub(super) struct Change {
    restore: Option<u32>,
    move_to: Option<String>,
    #[serde(default)]
    purge: bool,
}

pub(super) async fn change(
    visit: Visit,
    Path((name, id)): Path<(String, String)>,
    Form(change): Form<Change>,
) -> Result<Then> {
    let (knowledge, actor) = (visit.runtime.knowledge(), &visit.actor);
    Ok(match change {
        Change { restore: Some(version), .. } => {
            Then::Open(link(&name, &knowledge.restore(actor, &name, &id, version).await?.id))
        }
        Change { move_to: Some(to), .. } => {
            Then::Open(link(&to, &knowledge.move_document(actor, &name, &id, &to).await?.id))
        }
        Change { purge: true, .. } => {
            knowledge.purge(actor, &name, &id).await.map(|()| Then::Open(Link::collection(&name)))?
        }
        Change { .. } => Then::Refresh,
    })
}

pub(super) async fn upload(
    visit: Visit,
    Path(collection): Path<String>,
    mut parts: Multipart,
) -> Result<Json<Vec<String>>> {
    let mut paths = Vec::new();
    while let Some(part) = parts.next_field().await? {
        let (path, bytes) = (WorkspacePath::new(&path_of(&part))?, part.bytes().await?.into());
        let upload = Upload { collection: collection.clone(), path, bytes, digest: None, replace: true };
        paths.push(visit.runtime.knowledge().ingest(&visit.actor, upload).await?.path);
    }
    Ok(Json(paths))
}
