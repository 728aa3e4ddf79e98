//! Which document a filed path becomes: a new one, its earlier self, or one beside a stranger of the same name.

use std::collections::HashSet;
use std::sync::Arc;

use cairn_store::{Result, Transaction, new_id};
use cairn_workspace::WorkspacePath;
use parking_lot::Mutex;
use serde::Serialize;
use utoipa::ToSchema;

use super::chunks::{self, Taken};
use super::group::Changed;
use super::records::{self, Record};
use super::{Content, earlier, sharers};
use crate::Role;
use crate::changes::Author;
use crate::prepared::Prepared;
use crate::search::Index;

/// What filing did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FilingAction {
    /// It made a new document.
    Created,
    /// It made a new document under another name, because a different file from elsewhere has this one.
    KeptBeside,
    /// It made a new version of a document.
    Replaced,
    /// It brought the document from the collection that this step filed it in before.
    Moved,
    /// The collection held exactly this already.
    Unchanged,
}

/// The receipt for a filed document.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Filed {
    /// The document's id.
    pub doc_id: String,
    /// What happened.
    pub action: FilingAction,
    /// The document's name in the collection.
    pub path: String,
    /// Stays on the document until a later filing undoes this one. A person's move or restore does not change it.
    pub filing: String,
    /// Scanned pages that no model read, and so no search finds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread_pages: Vec<u32>,
}

/// The documents that one pass of a run has filed or found in place. No other element may move them.
#[derive(Clone, Default)]
pub(crate) struct Claims(Arc<Mutex<HashSet<String>>>);

impl Claims {
    pub fn add(&self, document: &str) {
        self.0.lock().insert(document.to_owned());
    }

    pub fn has(&self, document: &str) -> bool {
        self.0.lock().contains(document)
    }
}

pub(super) struct Filing {
    pub author: Author,
    pub collection: String,
    pub source: WorkspacePath,
    pub replace: bool,
    pub claims: Claims,
}

impl Filing {
    /// The author must have been found to be an editor of `collection`.
    pub fn store(
        &self,
        transaction: &Transaction<'_>,
        index: &dyn Index,
        collection: i64,
        content: Content,
        changed: &mut Changed,
    ) -> Result<Filed> {
        let source = records::composed(self.source.as_str());
        let filed = records::from_source(transaction, &self.author, &source, Role::Editor)?;
        let (mut own, elsewhere): (Vec<_>, Vec<_>) = filed.into_iter().partition(|each| each.collection == collection);
        let leaving = self.leaving(elsewhere, !own.is_empty());

        let mut complete = |same: &Record| {
            if content.may_say_more && chunks::reread(transaction, index, same, &content.chunks)? {
                changed.add(collection, &self.author);
            }
            Result::Ok(())
        };

        let (present, path) = match own.pop() {
            Some(own) => (Some(own), None),
            None => match records::at_path(transaction, collection, &source)? {
                None => (None, Some(source.clone())),
                // The same file from elsewhere: one document serves both.
                Some(other)
                    if !self.replace && leaving.is_none() && other.latest.fingerprint == content.fingerprint =>
                {
                    sharers::add(transaction, &other, &self.author)?;
                    complete(&other)?;
                    return Ok(self.receipt(other.id, FilingAction::Unchanged, other.path, other.filing));
                }
                Some(other) if self.replace => (Some(other), None),
                Some(_) => (None, Some(free_path(transaction, collection, &source)?)),
            },
        };
        let path = path.or_else(|| present.as_ref().map(|present| present.path.clone())).unwrap_or_default();
        if let Some(leaving) = &leaving {
            sharers::leave_copy(transaction, index, leaving)?;
        }
        match present.as_ref().filter(|present| present.latest.fingerprint != content.fingerprint) {
            Some(changing) if self.replace => sharers::forget(transaction, changing)?,
            Some(changing) => sharers::leave_copy(transaction, index, changing)?,
            None => {}
        }

        let (mut record, action, old) = match (present, leaving) {
            (None, None) => {
                changed.add(collection, &self.author);
                return self.create(transaction, index, collection, (source, path), content);
            }
            (Some(present), None) if holds(&present, &content) => {
                complete(&present)?;
                (present, FilingAction::Unchanged, None)
            }
            (Some(present), None) => {
                let old = earlier::retire(transaction, index, &present.id, present.latest.version)?;
                (present, FilingAction::Replaced, Some(old))
            }
            (present, Some(leaving)) => {
                let old = earlier::retire(transaction, index, &leaving.id, leaving.latest.version)?;
                changed.add(leaving.collection, &self.author);
                match present {
                    None => (leaving, FilingAction::Moved, Some(old)),
                    Some(mut present) => {
                        let old = earlier::retire(transaction, index, &present.id, present.latest.version)?;
                        records::merge(transaction, &leaving, &mut present)?;
                        (present, FilingAction::Moved, Some(old))
                    }
                }
            }
        };
        if self.undoes(&record, action, &content) {
            record.filing = new_id();
        }
        if let Some(old) = old {
            chunks::put(transaction, index, collection, &record.id, &path, &content.chunks, &old)?;
            changed.add(collection, &self.author);
        }
        if !holds(&record, &content) {
            record.latest.version += 1;
            records::add_version(transaction, &record.id, record.latest.version, content, &self.author)?;
        }
        let row = self.row(&record.id, collection, (&source, &path), record.latest.version, &record.filing);
        let [_id, values @ ..] = row;
        records::update(transaction, &record.id, values)?;
        Ok(self.receipt(record.id, action, path, record.filing))
    }

    /// The document that this step filed from the same path into another collection, and now files here instead.
    ///
    /// A map may also file one path into several collections on purpose, so another element's document stays, unless
    /// keys are mere positions, which shift, and no element has claimed it in this pass.
    fn leaving(&self, mut elsewhere: Vec<Record>, is_here_already: bool) -> Option<Record> {
        let caller = self.author.caller.as_ref()?;
        elsewhere.retain(|each| each.workflow == *caller.workflow && each.step == *caller.step);
        let may_have_shifted = |each: &Record| !caller.stable_key && !is_here_already && !self.claims.has(&each.id);
        let same_element = elsewhere.iter().position(|each| each.element == *caller.key && !self.claims.has(&each.id));
        let chosen = same_element.or_else(|| elsewhere.iter().position(may_have_shifted))?;
        Some(elsewhere.swap_remove(chosen))
    }

    /// Whether earlier receipts stop being true. A workflow's steps do not void each other's, or it would never settle.
    fn undoes(&self, record: &Record, action: FilingAction, content: &Content) -> bool {
        let [workflow, step, _] = self.author.step();
        let is_sibling = record.origin == self.author.origin() && record.workflow == workflow && record.step != step;
        action == FilingAction::Moved || (record.latest.fingerprint != content.fingerprint && !is_sibling)
    }

    fn create(
        &self,
        transaction: &Transaction<'_>,
        index: &dyn Index,
        collection: i64,
        (source, path): (String, String),
        content: Content,
    ) -> Result<Filed> {
        static INSERT: Prepared = Prepared::new();
        let (id, filing) = (new_id(), new_id());
        transaction.execute(&INSERT.insert("documents", self.row(&id, collection, (&source, &path), 1, &filing)))?;
        chunks::put(transaction, index, collection, &id, &path, &content.chunks, &Taken::default())?;
        records::add_version(transaction, &id, 1, content, &self.author)?;
        let action = if path == source { FilingAction::Created } else { FilingAction::KeptBeside };
        Ok(self.receipt(id, action, path, filing))
    }

    fn row(
        &self,
        id: &str,
        collection: i64,
        (source, path): (&str, &str),
        version: u32,
        filing: &str,
    ) -> [(&'static str, sea_query::Value); 10] {
        let [workflow, step, element] = self.author.step();
        [
            ("id", id.into()),
            ("collection_id", collection.into()),
            ("path", path.into()),
            ("version", version.into()),
            ("origin", self.author.origin().into()),
            ("source", source.into()),
            ("workflow", workflow.into()),
            ("step", step.into()),
            ("element", element.into()),
            ("filing", filing.into()),
        ]
    }

    fn receipt(&self, doc_id: String, action: FilingAction, path: String, filing: String) -> Filed {
        self.claims.add(&doc_id);
        Filed { doc_id, action, path, filing, unread_pages: Vec::new() }
    }
}

fn holds(record: &Record, content: &Content) -> bool {
    record.latest.fingerprint == content.fingerprint && record.latest.digest == content.digest
}

/// A name such as `scan (2).pdf` that no document of the collection has.
pub(super) fn free_path(transaction: &Transaction<'_>, collection: i64, path: &str) -> Result<String> {
    let name_start = path.rfind('/').map_or(0, |slash| slash + 1);
    let (stem, extension) = path.split_at(path.rfind('.').filter(|dot| *dot > name_start).unwrap_or(path.len()));
    let numbered = |number: u64| format!("{stem} ({number}){extension}");
    let is_taken = |number| records::at_path(transaction, collection, &numbered(number)).map(|found| found.is_some());
    // Thousands of items may each file their `scan.pdf`, so the number is found by doubling and halving.
    let (mut taken, mut free) = (1, 2);
    while is_taken(free)? {
        (taken, free) = (free, free * 2);
    }
    while free - taken > 1 {
        let middle = taken.midpoint(free);
        if is_taken(middle)? { taken = middle } else { free = middle }
    }
    Ok(numbered(free))
}
