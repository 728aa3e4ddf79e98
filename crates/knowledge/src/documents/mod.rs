//! Documents and their versions.

mod chunks;
mod earlier;
mod filing;
mod group;
mod pieces;
mod records;
mod sharers;

use cairn_engine::StepContext;
use cairn_model::ModelError;
use cairn_store::{Actor, ItemId, Page, Transaction, UserId};
use cairn_workspace::{Fingerprint, WorkspacePath};
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use self::chunks::Chunk;
pub(crate) use self::filing::Claims;
use self::filing::Filing;
pub use self::filing::{Filed, FilingAction};
pub(crate) use self::group::Gathering;
pub(crate) use self::pieces::pieces;
pub(crate) use self::records::{filings, is_filed, paths, purge};
use crate::access::Rights;
use crate::changes::{self, Author, Part};
use crate::error::vision_fault;
use crate::{Knowledge, KnowledgeError, Result, Role};

/// Every version is kept whole, in one row.
pub const LARGEST_FILE: u64 = 256 << 20;

/// A file on its way into a collection.
#[derive(Debug, Clone)]
pub struct Upload {
    /// The collection, which must exist.
    pub collection: String,
    /// Where it comes from, which is also its name unless another document has that.
    pub path: WorkspacePath,
    /// The file.
    pub bytes: Vec<u8>,
    /// A summary, which is searched too.
    pub digest: Option<String>,
    /// Whether it takes the place of a document of that name that came from elsewhere.
    pub replace: bool,
}

/// A document as it is now.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Document {
    /// It stays the same when the document is replaced or moved.
    pub id: String,
    /// Its name in the collection.
    pub path: String,
    /// Its present version.
    #[serde(flatten)]
    pub latest: Version,
}

/// One state of a document.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Version {
    /// From 1.
    pub version: u32,
    /// The hash of its bytes.
    pub fingerprint: String,
    /// In bytes.
    pub size: u64,
    /// The summary that it was filed with.
    pub digest: Option<String>,
    /// Who filed it.
    pub author: UserId,
    /// The item that it came from, if any.
    pub source_item: Option<ItemId>,
    /// When it was filed.
    pub filed: Timestamp,
}

/// A file that has been read, and can be stored without further work.
struct Content {
    bytes: Vec<u8>,
    fingerprint: String,
    digest: Option<String>,
    chunks: Vec<Chunk>,
    /// Whether it may say more than an earlier reading of the same bytes, which had no model that could see.
    may_say_more: bool,
}

impl Content {
    fn new(bytes: Vec<u8>, digest: Option<String>, chunks: Vec<Chunk>) -> Self {
        Self { fingerprint: Fingerprint::of(&bytes).to_string(), bytes, digest, chunks, may_say_more: false }
    }
}

impl Knowledge {
    /// Files a user's own upload. On return it is on disk, and keywords find it.
    pub async fn ingest(&self, actor: &Actor, upload: Upload) -> Result<Filed> {
        self.file(actor.into(), upload, Claims::default(), &Gathering::default(), None).await
    }

    /// A collection's documents, newest first.
    pub async fn documents(&self, actor: &Actor, collection: &str, page: &Page) -> Result<Vec<Document>> {
        let page = page.clone();
        self.reading(actor, collection, move |connection, collection| {
            Ok(records::list(connection, &collection, &page)?)
        })
        .await
    }

    /// One document. Here and below, `document` is its id or its path.
    pub async fn document(&self, actor: &Actor, collection: &str, document: &str) -> Result<Document> {
        let name = document.to_owned();
        self.reading(actor, collection, move |connection, collection| records::find(connection, &collection, &name))
            .await
    }

    /// A document's versions, newest first.
    pub async fn versions(&self, actor: &Actor, collection: &str, document: &str) -> Result<Vec<Version>> {
        let name = document.to_owned();
        let listing = self.reading(actor, collection, move |connection, collection| {
            Ok(records::versions(connection, &records::find(connection, &collection, &name)?.id)?)
        });
        listing.await
    }

    /// The bytes that were filed as `version`, or as the present one.
    pub async fn content(
        &self,
        actor: &Actor,
        collection: &str,
        document: &str,
        version: Option<u32>,
    ) -> Result<Vec<u8>> {
        Ok(self.stored(actor, collection, document, version).await?.1)
    }

    /// Files an earlier version again, as the newest. No version is lost.
    pub async fn restore(&self, actor: &Actor, collection: &str, document: &str, version: u32) -> Result<Document> {
        let (document, bytes, digest) = self.stored(actor, collection, document, Some(version)).await?;
        let id = document.id.clone();
        let content = match self.database.read(move |connection| earlier::passages(connection, &id, version)).await? {
            None if version != document.latest.version => self.read_file(&document.path, bytes, digest, None).await?.0,
            kept => Content::new(bytes, digest, kept.unwrap_or_default()),
        };
        let (author, index) = (Author::from(actor), self.index.clone());
        let restoring = self.changing(actor, collection, Role::Editor, move |transaction, collection| {
            let Document { id, path, latest } = records::find(transaction, &collection, &document.id)?;
            let old = earlier::retire(transaction, &*index, &id, latest.version)?;
            // Asked again, because the version may have been the present one until now.
            let kept = earlier::passages(transaction, &id, version)?;
            chunks::put(
                transaction,
                &*index,
                collection.id,
                &id,
                &path,
                kept.as_ref().unwrap_or(&content.chunks),
                &old,
            )?;
            records::add_version(transaction, &id, latest.version + 1, content, &author)?;
            records::update(transaction, &id, [("version", (latest.version + 1).into())])?;
            note_change(transaction, collection.id, &author)?;
            records::find(transaction, &collection, &id)
        });
        restoring.await.inspect(|_| self.resume_vectors())
    }

    /// Moves a document, with its id and versions, to the collection `to`.
    pub async fn move_document(&self, actor: &Actor, collection: &str, document: &str, to: &str) -> Result<Document> {
        let (author, index, name, to) = (Author::from(actor), self.index.clone(), document.to_owned(), to.to_owned());
        let moving = self.changing(actor, collection, Role::Editor, move |transaction, from| {
            let document = records::find(transaction, &from, &name)?;
            let to = author.rights.open(transaction, &to, Role::Editor)?;
            if records::at_path(transaction, to.id, &document.path)?.is_some_and(|other| other.id != document.id) {
                return Err(KnowledgeError::PathTaken { collection: to.name, path: document.path });
            }
            let old = chunks::take(transaction, &*index, &document.id)?;
            chunks::put(transaction, &*index, to.id, &document.id, &document.path, &old.chunks, &old)?;
            records::update(transaction, &document.id, [("collection_id", to.id.into())])?;
            note_change(transaction, from.id, &author)?;
            note_change(transaction, to.id, &author)?;
            Ok(document)
        });
        moving.await.inspect(|_| self.resume_vectors())
    }

    /// Removes a document with its versions, vectors and cached text, and the links that cards have to it.
    pub async fn purge(&self, actor: &Actor, collection: &str, document: &str) -> Result<()> {
        let (author, index, name) = (Author::from(actor), self.index.clone(), document.to_owned());
        let purging = self.changing(actor, collection, Role::Editor, move |transaction, collection| {
            let document = records::find(transaction, &collection, &name)?;
            note_change(transaction, collection.id, &author)?;
            Ok(purge(transaction, &*index, collection.id, Some(&document.id))?)
        });
        self.forget(purging.await?).await
    }

    pub(crate) async fn file(
        &self,
        author: Author,
        upload: Upload,
        claims: Claims,
        gathering: &Gathering,
        context: Option<&StepContext>,
    ) -> Result<Filed> {
        let Upload { collection, path, bytes, digest, replace } = upload;
        let (content, unread_pages) = self.read_file(path.as_str(), bytes, digest, context).await?;
        let filed =
            gathering.store(self, Filing { author, collection, source: path, replace, claims }, content).await?;
        Ok(Filed { unread_pages, ..filed })
    }

    pub(crate) async fn forget(&self, contents: Vec<Fingerprint>) -> Result<()> {
        for content in contents {
            self.converter.forget(content).await.map_err(KnowledgeError::Cache)?;
        }
        Ok(())
    }

    /// A file's text, with its scanned pages if the model can see.
    pub(crate) async fn convert(
        &self,
        name: &str,
        bytes: &[u8],
        context: Option<&StepContext>,
    ) -> Result<cairn_convert::Document> {
        let reader = self.sight.as_ref().and_then(|sight| sight.reader(context));
        Ok(match self.converter.convert_with(name, bytes, reader.as_deref()).await {
            // Some servers tell only when asked that their model cannot see. The pages with text are still worth having.
            Err(error) if matches!(vision_fault(&error), Some(ModelError::NoVision { .. })) => {
                self.converter.convert(name, bytes).await?
            }
            // A step would be tried again. A person is better served by the rest now, and is told what is missing.
            Err(error) if context.is_none() && vision_fault(&error).is_some() => {
                self.converter.convert(name, bytes).await.map_err(|_| error)?
            }
            converted => converted?,
        })
    }

    /// Also gives the scanned pages that nothing read.
    async fn read_file(
        &self,
        name: &str,
        bytes: Vec<u8>,
        digest: Option<String>,
        context: Option<&StepContext>,
    ) -> Result<(Content, Vec<u32>)> {
        admit_size(name, bytes.len() as u64)?;
        let digest = digest.filter(|digest| !digest.trim().is_empty());
        let mut document = self.convert(name, &bytes, context).await?;
        let unread_pages = std::mem::take(&mut document.unread_pages);
        // An empty sheet saved as CSV is all separators, and no search could find it.
        if document.text.chars().all(|each| each.is_whitespace() || each.is_ascii_punctuation()) {
            return Err(KnowledgeError::NoText(name.to_owned()));
        }
        let may_say_more = document.has_scans && unread_pages.is_empty();
        let mut chunks = chunks::of_document(document).await;
        chunks.extend(digest.iter().flat_map(|digest| chunks::of_digest(digest)));
        Ok((Content { may_say_more, ..Content::new(bytes, digest, chunks) }, unread_pages))
    }

    async fn stored(
        &self,
        actor: &Actor,
        collection: &str,
        document: &str,
        version: Option<u32>,
    ) -> Result<(Document, Vec<u8>, Option<String>)> {
        let (rights, collection, name) = (Rights::from(actor), collection.to_owned(), document.to_owned());
        let reading = self.database.read(move |connection| {
            let collection = rights.open(connection, &collection, Role::Reader)?;
            let document = records::find(connection, &collection, &name)?;
            let version = version.unwrap_or(document.latest.version);
            let (bytes, digest) = records::content(connection, &document.id, version)?
                .ok_or_else(|| collection.lacks(format!("version {version} of `{}`", document.path)))?;
            Ok((document, bytes, digest))
        });
        reading.await
    }
}

/// Refuses a file that is too large to be a document, so that it need not be read first.
pub fn admit_size(name: &str, size: u64) -> Result<()> {
    if size <= LARGEST_FILE {
        return Ok(());
    }
    let fault = format!("{name} is over the limit of {} MiB for a document; split it", LARGEST_FILE >> 20);
    Err(KnowledgeError::Invalid { what: "the file", fault })
}

pub(crate) fn note_change(transaction: &Transaction<'_>, collection: i64, author: &Author) -> cairn_store::Result<()> {
    changes::record(transaction, collection, Part::Documents, author)
}
