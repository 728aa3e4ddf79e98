//! What can go wrong, and whose fault it is.

use cairn_convert::{ConvertError, Problem};
use cairn_engine::StepError;
use cairn_model::{ModelError, Severity};
use cairn_store::StoreError;

/// The result of a call to the knowledge base.
pub type Result<T, E = KnowledgeError> = std::result::Result<T, E>;

/// Why a call changed nothing.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message shows what its variant and fields mean")]
pub enum KnowledgeError {
    // One message for both, so that it does not tell what others have.
    #[error(
        "there is no collection `{0}`, or it is not shared with you; check the name, ask its owner to share it, or create it first with `cairn kb create`"
    )]
    NoCollection(String),
    #[error("the collection `{collection}` holds no {what}; list what it holds to find the right one")]
    NotInCollection { collection: String, what: String },
    #[error("there is no document with the id `{0}` to link to; use the `doc_id` that `ingest_to_collection` gave")]
    NoLinkedDocument(String),
    #[error("this item has no `{type_name}` number {number}; use the `number` that `create_entity` gave")]
    NoEntity { type_name: String, number: u64 },
    #[error("there is no user `{0}`; check the name, or ask an administrator to add them")]
    NoUser(String),
    #[error("only {who} of the collection `{collection}` may do this; ask its owner, {owner}")]
    Forbidden { collection: String, who: &'static str, owner: String },
    #[error(
        "a collection called `{0}` exists already; use it, ask an administrator to share it if you cannot see it, or choose another name"
    )]
    NameTaken(String),
    #[error("the collection `{collection}` holds another `{path}` already; move or purge that one first")]
    PathTaken { collection: String, path: String },
    #[error("cannot file {0}: it holds no text, so no search could find it; fill it in or leave it out")]
    NoText(String),
    #[error("{what} {fault}")]
    Invalid { what: &'static str, fault: String },
    #[error(transparent)]
    Convert(#[from] ConvertError),
    #[error("cannot make vectors: {0}. Keyword search still works; CAIRN_EMBEDDER=none turns vectors off")]
    Embedder(#[from] ModelError),
    #[error("the document is purged, but its cached text could not be removed: {0}; delete the conversion cache")]
    Cache(std::io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The kinds of failure that a caller treats differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// It does not exist, or the user may not know that it does.
    NotFound,
    /// The user may see it, but not do this.
    Forbidden,
    /// Something else is in the way.
    Conflict,
    /// The request or the file is at fault.
    Invalid,
    /// The machine, the database or a model is at fault.
    Unavailable,
}

impl KnowledgeError {
    /// Which kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::NoCollection(_) | Self::NotInCollection { .. } | Self::NoEntity { .. } => ErrorKind::NotFound,
            Self::Forbidden { .. } => ErrorKind::Forbidden,
            Self::NameTaken(_) | Self::PathTaken { .. } => ErrorKind::Conflict,
            Self::Convert(ConvertError { problem: Problem::Worker(_), .. })
            | Self::Embedder(_)
            | Self::Cache(_)
            | Self::Store(_) => ErrorKind::Unavailable,
            Self::NoLinkedDocument(_) | Self::NoUser(_) | Self::NoText(_) | Self::Invalid { .. } | Self::Convert(_) => {
                ErrorKind::Invalid
            }
        }
    }
}

/// The failure of the vision model, if that is why a file could not be converted.
pub(crate) fn vision_fault(error: &ConvertError) -> Option<&ModelError> {
    if let Problem::Reader { cause, .. } = &error.problem { cause.downcast_ref() } else { None }
}

impl From<KnowledgeError> for StepError {
    fn from(error: KnowledgeError) -> Self {
        let ends_the_run = match &error {
            KnowledgeError::Convert(error) => vision_fault(error).is_some_and(|it| it.severity() == Severity::Run),
            other => matches!(other, KnowledgeError::Store(_)),
        };
        if ends_the_run { Self::Fatal(error.to_string()) } else { Self::Failed(error.to_string()) }
    }
}
