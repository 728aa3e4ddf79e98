//! A collection's documents and their versions.

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::response::{NoContent, Response};
use axum::{Extension, Json};
use cairn_knowledge::{Document, Filed, LARGEST_FILE, Upload, Version};
use cairn_runtime::Actor;
use cairn_workspace::WorkspacePath;
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::collections::CollectionPath;
use super::paging::Paging;
use crate::problem::Result;
use crate::server::App;
use crate::wire::body::{self, RawBytes};
use crate::wire::download;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_documents, file_document))
        .routes(routes!(get_document, purge_document))
        .routes(routes!(read_document))
        .routes(routes!(list_versions))
        .routes(routes!(restore_version))
        .routes(routes!(move_document))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct DocumentPath {
    /// The collection's name.
    collection: String,
    /// The document's id, or its path with each `/` written `%2F`.
    document: String,
}

#[derive(Serialize, ToSchema)]
struct Documents {
    documents: Vec<Document>,
    /// The `before` of the next page, if there may be one.
    next: Option<String>,
}

/// A collection's documents, newest first.
#[utoipa::path(get, path = "/kb/collections/{collection}/documents", tag = "documents",
    params(CollectionPath, Paging), responses((status = OK, body = Documents)))]
async fn list_documents(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(CollectionPath { collection }): Path<CollectionPath>,
    Query(paging): Query<Paging>,
) -> Result<Json<Documents>> {
    let documents = app.runtime.knowledge().documents(&actor, &collection, &paging.page()).await?;
    Ok(Json(Documents { next: paging.next(&documents, |last| &last.id), documents }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filing {
    /// Its name in the collection. Filing a name again makes a new version.
    path: String,
    /// A summary, which is searched too.
    digest: Option<String>,
    /// Whether it takes the place of a document of that name that came from elsewhere.
    #[serde(default)]
    replace: bool,
}

/// Files the request's body as a document, and answers once keywords find it.
#[utoipa::path(post, path = "/kb/collections/{collection}/documents", tag = "documents",
    params(CollectionPath, Filing), request_body(content = RawBytes, content_type = "application/octet-stream"),
    responses((status = OK, body = Filed)))]
async fn file_document(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(CollectionPath { collection }): Path<CollectionPath>,
    Query(Filing { path, digest, replace }): Query<Filing>,
    content: Body,
) -> Result<Json<Filed>> {
    let (knowledge, path) = (app.runtime.knowledge(), WorkspacePath::new(&path)?);
    // Nothing is read into memory for someone who may not see the collection.
    knowledge.collection(&actor, &collection).await?;
    let bytes = body::chunks(content, LARGEST_FILE)?.map_ok(Vec::from).try_concat().await?;
    Ok(Json(knowledge.ingest(&actor, Upload { collection, path, bytes, digest, replace }).await?))
}

/// One document.
#[utoipa::path(get, path = "/kb/collections/{collection}/documents/{document}", tag = "documents",
    params(DocumentPath), responses((status = OK, body = Document)))]
async fn get_document(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(at): Path<DocumentPath>,
) -> Result<Json<Document>> {
    Ok(Json(app.runtime.knowledge().document(&actor, &at.collection, &at.document).await?))
}

/// Deletes a document with all of its versions and vectors.
#[utoipa::path(delete, path = "/kb/collections/{collection}/documents/{document}", tag = "documents",
    params(DocumentPath), responses((status = NO_CONTENT)))]
async fn purge_document(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(at): Path<DocumentPath>,
) -> Result<NoContent> {
    app.runtime.knowledge().purge(&actor, &at.collection, &at.document).await?;
    Ok(NoContent)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WhichVersion {
    /// The latest if left out.
    version: Option<u32>,
}

/// A document's bytes, as they were filed.
#[utoipa::path(get, path = "/kb/collections/{collection}/documents/{document}/content", tag = "documents",
    params(DocumentPath, WhichVersion), responses((status = OK, body = RawBytes, content_type = "*/*")))]
async fn read_document(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(at): Path<DocumentPath>,
    Query(WhichVersion { version }): Query<WhichVersion>,
) -> Result<Response> {
    let knowledge = app.runtime.knowledge();
    let document = knowledge.document(&actor, &at.collection, &at.document).await?;
    let content = knowledge.content(&actor, &at.collection, &document.id, version).await?;
    Ok(download::named(WorkspacePath::new(&document.path)?.name(), content))
}

#[derive(Serialize, ToSchema)]
struct Versions {
    versions: Vec<Version>,
}

/// Every version of a document.
#[utoipa::path(get, path = "/kb/collections/{collection}/documents/{document}/versions", tag = "documents",
    params(DocumentPath), responses((status = OK, body = Versions)))]
async fn list_versions(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(at): Path<DocumentPath>,
) -> Result<Json<Versions>> {
    Ok(Json(Versions { versions: app.runtime.knowledge().versions(&actor, &at.collection, &at.document).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Restoration {
    version: u32,
}

/// Files an earlier version again, as the latest.
#[utoipa::path(post, path = "/kb/collections/{collection}/documents/{document}/restore", tag = "documents",
    params(DocumentPath), responses((status = OK, body = Document)))]
async fn restore_version(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(at): Path<DocumentPath>,
    Json(Restoration { version }): Json<Restoration>,
) -> Result<Json<Document>> {
    Ok(Json(app.runtime.knowledge().restore(&actor, &at.collection, &at.document, version).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DocumentMove {
    /// The other collection.
    to: String,
}

/// Moves a document, with its versions, to another collection.
#[utoipa::path(post, path = "/kb/collections/{collection}/documents/{document}/move", tag = "documents",
    params(DocumentPath), responses((status = OK, body = Document)))]
async fn move_document(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(at): Path<DocumentPath>,
    Json(DocumentMove { to }): Json<DocumentMove>,
) -> Result<Json<Document>> {
    Ok(Json(app.runtime.knowledge().move_document(&actor, &at.collection, &at.document, &to).await?))
}
