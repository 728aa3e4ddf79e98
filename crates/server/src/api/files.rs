//! An item's files.

use std::io;
use std::pin::pin;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query};
use axum::response::{NoContent, Response};
use cairn_runtime::{FileEntry, FileKind, LARGEST_UPLOAD};
use cairn_workspace::WorkspacePath;
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::items::{InItem, ItemPath};
use crate::problem::Result;
use crate::wire::body::{self, RawBytes};
use crate::wire::{archive, download};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_files))
        .routes(routes!(read_file, write_file, delete_file))
        .routes(routes!(move_file))
        .routes(routes!(export_folder))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct FilePath {
    /// A path in the workspace. Its slashes need no escaping.
    path: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Folder {
    /// The whole workspace if left out.
    #[serde(default)]
    folder: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Depth {
    /// Whether to list the folders within too. The journal is listed only if `folder` lies in it.
    #[serde(default)]
    recursive: bool,
}

#[derive(Serialize, ToSchema)]
struct Files {
    files: Vec<FileEntry>,
}

/// What a folder holds, sorted by path.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/files", tag = "files", params(ItemPath, Folder, Depth),
    responses((status = OK, body = Files)))]
async fn list_files(
    InItem(item): InItem,
    Query(Folder { folder }): Query<Folder>,
    Query(Depth { recursive }): Query<Depth>,
) -> Result<Json<Files>> {
    Ok(Json(Files { files: item.list_files(&folder, recursive).await? }))
}

/// A file's bytes.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/files/{*path}", tag = "files", params(ItemPath, FilePath),
    responses((status = OK, body = RawBytes, content_type = "*/*")))]
async fn read_file(InItem(item): InItem, Path(FilePath { path }): Path<FilePath>) -> Result<Response> {
    let (file, entry) = item.open_file(&path).await?;
    Ok(download::file(entry.path.name(), file, entry.size))
}

/// Replaces or makes a file, whole or not at all. While a run is executing it is refused with 409.
#[utoipa::path(put, path = "/a/{slug}/items/{item}/files/{*path}", tag = "files", params(ItemPath, FilePath),
    request_body(content = RawBytes, content_type = "application/octet-stream"), responses((status = NO_CONTENT)))]
async fn write_file(InItem(item): InItem, Path(FilePath { path }): Path<FilePath>, content: Body) -> Result<NoContent> {
    let mut chunks = pin!(body::chunks(content, LARGEST_UPLOAD)?);
    let mut upload = item.upload().allowing_journal_entries();
    upload.begin_file(&path).await?;
    while let Some(chunk) = chunks.try_next().await? {
        upload.write(&chunk).await?;
    }
    upload.commit().await?;
    Ok(NoContent)
}

/// Deletes a file, or a folder with all that it holds.
#[utoipa::path(delete, path = "/a/{slug}/items/{item}/files/{*path}", tag = "files", params(ItemPath, FilePath),
    responses((status = NO_CONTENT)))]
async fn delete_file(InItem(item): InItem, Path(FilePath { path }): Path<FilePath>) -> Result<NoContent> {
    item.delete_file(&path).await?;
    Ok(NoContent)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FileMove {
    from: String,
    /// Nothing may be there yet.
    to: String,
}

/// Moves a file or a folder.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/move", tag = "files", params(ItemPath),
    responses((status = NO_CONTENT)))]
async fn move_file(InItem(item): InItem, Json(FileMove { from, to }): Json<FileMove>) -> Result<NoContent> {
    item.move_file(&from, &to).await?;
    Ok(NoContent)
}

/// A folder's files as a zip archive, without symbolic links. The whole workspace comes without its journal.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/export", tag = "files", params(ItemPath, Folder),
    responses((status = OK, body = RawBytes, content_type = "application/zip")))]
async fn export_folder(InItem(item): InItem, Query(Folder { folder }): Query<Folder>) -> Result<Response> {
    let folder = WorkspacePath::folder(&folder)?;
    let name = format!("{}.zip", if folder.is_root() { item.item().id.as_str() } else { folder.name() });
    let entries = item.list_files(folder.as_str(), true).await?;
    let members = entries.into_iter().filter(|entry| entry.kind == FileKind::File).map(move |entry| {
        let path = entry.path.as_str();
        let (file, _) = Handle::current().block_on(item.open_file(path)).map_err(io::Error::other)?;
        Ok((path.strip_prefix(&format!("{}/", folder.as_str())).unwrap_or(path).to_owned(), file))
    });
    Ok(download::named(&name, archive::stream(members)))
}
