//! Viewing, editing, uploading and downloading an item's files.

use axum::extract::{Multipart, Query};
use axum::response::Response;
use axum::{Form, Json};
use cairn_runtime::{FileEntry, RuntimeError};
use cairn_workspace::{FileError, Fingerprint, WorkspacePath, decode_text};
use maud::{Markup, html};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use tokio::io::AsyncReadExt;

use crate::answer::{Page, Result, Then};
use crate::link::Link;
use crate::view::content::{self, is_image};
use crate::view::icon::Icon;
use crate::view::layout::{ItemTab, Pace};
use crate::view::parts::{action, editor, hidden, moment, size};
use crate::visit::ItemVisit;

/// The largest file that is shown or edited as text.
pub(super) const LARGEST_SHOWN: u64 = 1 << 20;

/// A file, with its bytes unless there are too many to show.
async fn read(visit: &ItemVisit, path: &str) -> Result<(FileEntry, Option<Vec<u8>>)> {
    let (file, entry) = visit.item.open_file(path).await?;
    if entry.size > LARGEST_SHOWN {
        return Ok((entry, None));
    }
    let mut bytes = Vec::new();
    let read = tokio::fs::File::from_std(file).take(entry.size).read_to_end(&mut bytes).await;
    read.map_err(|error| RuntimeError::from(FileError::io(&entry.path, error)))?;
    Ok((entry, Some(bytes)))
}

pub(super) async fn viewer(visit: &ItemVisit, path: &WorkspacePath, from: usize) -> Result<Markup> {
    let (text, link, name) = (visit.text, visit.link(), path.as_str());
    let (entry, bytes) = read(visit, name).await?;
    let decoded = bytes.as_deref().filter(|_| !is_image(name)).map(decode_text);
    let download = link.join("download").with("path", name);
    Ok(html! {
        section.card.chosen #viewer {
            header {
                h2 { (name) }
                @if let Some(Ok(_)) = decoded { a.button href=(link.join("edit").with("path", name)) { (text.edit) } }
                a.button href=(download) download { (Icon::Download) (text.download) }
                a.button href=(link) { (text.close) }
            }
            .body.stack { @match &decoded {
                Some(Ok(source)) => (content::file(text, name, source, from, |from| Link::file(visit.id(), name).with("from", from))),
                _ if is_image(name) => { img.picture src=(download) alt=(name); }
                _ => p.empty { (text.cannot_show) },
            } }
            footer.row {
                span.grow.muted.small { (size(entry.size)) @if let Some(modified) = entry.modified { " · " (moment(modified)) } }
                form.row method="post" action=(link.join("move")) {
                    (hidden("path", name))
                    input name="to" value=(name) aria-label=(text.path) required;
                    button { (text.rename) }
                }
                (action(&link.join("remove"), &[("path", name)], html! { button.danger data-confirm=(text.confirm_delete(name)) { (text.delete) } }))
            }
        }
    })
}

#[derive(Deserialize)]
pub(super) struct Edited {
    /// None for a new file, which is suggested to go in `folder`.
    path: Option<String>,
    #[serde(default)]
    folder: String,
}

pub(super) async fn edit(visit: ItemVisit, Query(Edited { path, folder }): Query<Edited>) -> Result<Page> {
    let text = visit.text;
    let not_text = || RuntimeError::Invalid(text.cannot_show.into());
    let bytes = match &path {
        Some(path) => read(&visit, path).await?.1.ok_or_else(not_text)?,
        None => Vec::new(),
    };
    let source = decode_text(&bytes).map_err(|_| not_text())?;
    let content = html! {
        form.card method="post" action=(visit.link().join("edit")) {
            header {
                @if let Some(path) = &path {
                    h2 { (path) }
                    (hidden("path", path))
                    (hidden("version", Fingerprint::of(&bytes)))
                } @else {
                    label.field.grow { (text.path) input name="path" value={ (folder) "/" } required autofocus; }
                }
            }
            (hidden("crlf", source.contains("\r\n")))
            (hidden("marked", bytes.starts_with("\u{feff}".as_bytes())))
            .body { (editor(text.content, &source, html! {})) }
            footer.row {
                button.primary { (text.save) }
                a.button href=(Link::file(visit.id(), path.as_deref().unwrap_or_default())) { (text.cancel) }
            }
        }
    };
    Ok(visit.page(ItemTab::Workspace, Pace::Never, content))
}

#[derive(Deserialize)]
pub(super) struct Saved {
    path: String,
    content: String,
    /// What the editor was opened on; none for a new file.
    version: Option<Fingerprint>,
    /// A text box holds neither carriage returns nor a byte-order mark, and the file's other programs may need both.
    crlf: bool,
    marked: bool,
}

pub(super) async fn save(visit: ItemVisit, Form(saved): Form<Saved>) -> Result<Then> {
    let content = if saved.crlf { saved.content.replace('\n', "\r\n") } else { saved.content };
    let content = if saved.marked { format!("\u{feff}{content}") } else { content };
    visit.item.save_file(&saved.path, content.as_bytes(), saved.version).await?;
    Ok(Then::Open(Link::file(visit.id(), &saved.path)))
}

#[derive(Deserialize)]
pub(super) struct Destination {
    into: String,
}

/// Each part's name is its path, escaped, since browsers garble quotes and line breaks in a file name.
pub(super) fn path_of(part: &axum::extract::multipart::Field<'_>) -> String {
    percent_decode_str(part.name().unwrap_or_default()).decode_utf8_lossy().into_owned()
}

pub(super) async fn upload(
    visit: ItemVisit,
    Query(to): Query<Destination>,
    mut parts: Multipart,
) -> Result<Json<Vec<WorkspacePath>>> {
    let (folder, mut upload, mut paths) = (WorkspacePath::folder(&to.into)?, visit.item.upload(), Vec::new());
    while let Some(mut part) = parts.next_field().await? {
        let path = folder.join(&path_of(&part))?;
        upload.begin_file(path.as_str()).await?;
        while let Some(bytes) = part.chunk().await? {
            upload.write(&bytes).await?;
        }
        paths.push(path);
    }
    upload.commit().await?;
    Ok(Json(paths))
}

#[derive(Deserialize)]
pub(super) struct Named {
    path: String,
    #[serde(default)]
    to: String,
}

pub(super) async fn download(visit: ItemVisit, Query(named): Query<Named>) -> Result<Response> {
    let (file, entry) = visit.item.open_file(&named.path).await?;
    Ok(crate::download::file(entry.path.name(), file, entry.size))
}

pub(super) async fn rename(visit: ItemVisit, Form(named): Form<Named>) -> Result<Then> {
    visit.item.move_file(&named.path, &named.to).await?;
    Ok(Then::Open(Link::file(visit.id(), &named.to)))
}

pub(super) async fn remove(visit: ItemVisit, Form(named): Form<Named>) -> Result<Then> {
    visit.item.delete_file(&named.path).await?;
    Ok(Then::Open(visit.link()))
}
