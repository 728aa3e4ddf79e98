//! What outlives a run: collections of documents, search over them, context cards, entities and messages.
//!
//! [`Knowledge`] is the one way in. People reach it through its methods, and workflows through
//! [`Knowledge::capabilities`]. Every path to a collection passes through `access`, in the transaction that uses it.
//!
//! This crate must not know how a workflow is written or a run is kept, nor which model makes its vectors.

mod access;
mod capabilities;
mod cards;
mod changes;
mod collections;
mod documents;
mod effects;
mod error;
mod names;
mod prepared;
mod search;
mod sight;

use std::sync::Arc;

use cairn_convert::Converter;
use cairn_model::Embedder;
use cairn_store::Database;

pub use access::Role;
pub use capabilities::Principal;
pub use cards::{Card, CardDraft};
pub use collections::{Collection, Member};
pub use documents::{Document, Filed, FilingAction, LARGEST_FILE, Upload, Version, admit_size};
pub use effects::{Entity, entity_type_key};
pub use error::{ErrorKind, KnowledgeError, Result};
pub use search::{Found, Fragment, Hit, Method, Search, copy_indexes};
pub use sight::Sight;

/// The knowledge base of one data folder. Clones share it.
#[derive(Clone)]
pub struct Knowledge {
    database: Database,
    converter: Converter,
    index: Arc<dyn search::Index>,
    vectors: Option<Arc<search::Vectors>>,
    sight: Option<Arc<dyn Sight>>,
}

impl Knowledge {
    /// Costs nothing until it is used. Without an `embedder`, search is by keyword alone.
    pub fn new(database: Database, converter: Converter, embedder: Option<Arc<dyn Embedder>>) -> Self {
        let index = search::index_for(database.dialect());
        let vectors = embedder.map(|embedder| search::Vectors::new(database.clone(), index.clone(), embedder));
        Self { database, converter, index, vectors, sight: None }
    }

    /// The same knowledge base, with a model for what has no text to extract.
    #[must_use]
    pub fn seeing_with(&self, sight: Arc<dyn Sight>) -> Self {
        Self { sight: Some(sight), ..self.clone() }
    }

    /// The same knowledge base, reached through another handle to its database, such as one under a lease.
    #[must_use]
    pub fn through(&self, database: &Database) -> Self {
        Self { database: database.clone(), ..self.clone() }
    }
}
