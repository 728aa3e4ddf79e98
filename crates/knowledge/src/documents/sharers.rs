//! Identical files of one name from several places are one document. Those who filed it after the first keep their text
//! when the first changes it or takes it away.

use cairn_store::{Actor, Result, Transaction, insert, new_id};
use sea_query::{Expr, ExprTrait, OnConflict, Order, Query};

use super::filing::free_path;
use super::records::{self, Record};
use super::{Content, chunks};
use crate::Role;
use crate::changes::Author;
use crate::search::Index;

const TABLE: &str = "document_sharers";

struct Sharer {
    author: Author,
    source: String,
    workflow: String,
    step: String,
    element: String,
}

/// Notes that `document` stands for the author's file too.
pub(super) fn add(transaction: &Transaction<'_>, document: &Record, author: &Author) -> Result<()> {
    let [workflow, step, element] = author.step();
    let row = [
        ("document_id", document.id.as_str().into()),
        ("origin", author.origin().into()),
        ("author", (&author.rights.actor.id).into()),
        ("item_id", author.item.as_ref().map(ToString::to_string).into()),
        ("source", document.path.as_str().into()),
        ("workflow", workflow.into()),
        ("step", step.into()),
        ("element", element.into()),
    ];
    let or_update =
        OnConflict::columns(["document_id", "origin"]).update_columns(["workflow", "step", "element"]).to_owned();
    transaction.execute(insert(TABLE, row).on_conflict(or_update))?;
    Ok(())
}

/// The document stands for nobody else's file any more.
pub(super) fn forget(transaction: &Transaction<'_>, document: &Record) -> Result<()> {
    transaction.execute(Query::delete().from_table(TABLE).and_where(Expr::col("document_id").eq(&document.id)))?;
    Ok(())
}

/// Leaves a copy of `document` beside it, for the first sharer that has not filed a newer one of its own.
pub(super) fn leave_copy(transaction: &Transaction<'_>, index: &dyn Index, document: &Record) -> Result<()> {
    let mut query = Query::select();
    query.columns(["author", "item_id", "source", "workflow", "step", "element"]).from(TABLE);
    query.and_where(Expr::col("document_id").eq(&document.id)).order_by("origin", Order::Asc);
    let sharers = transaction.all(&query, |row| {
        // Its rights were checked when it filed.
        let actor = Actor { id: row.get(0)?, admin: true };
        let author = Author { item: row.get(1)?, ..Author::from(&actor) };
        Ok(Sharer { author, source: row.get(2)?, workflow: row.get(3)?, step: row.get(4)?, element: row.get(5)? })
    })?;
    for sharer in sharers {
        let own = records::from_source(transaction, &sharer.author, &sharer.source, Role::Reader)?;
        let supersedes = |own: &Record| {
            own.collection == document.collection
                || (!own.step.is_empty() && own.workflow == sharer.workflow && own.step == sharer.step)
        };
        if !own.iter().any(supersedes) {
            copy(transaction, index, document, sharer)?;
            break;
        }
    }
    forget(transaction, document)
}

fn copy(transaction: &Transaction<'_>, index: &dyn Index, document: &Record, sharer: Sharer) -> Result<()> {
    let Some((bytes, digest)) = records::content(transaction, &document.id, document.latest.version)? else {
        return Ok(());
    };
    let (id, path) = (new_id(), free_path(transaction, document.collection, &document.path)?);
    let row = [
        ("id", id.as_str().into()),
        ("collection_id", document.collection.into()),
        ("path", path.as_str().into()),
        ("version", 1_u32.into()),
        ("origin", sharer.author.origin().into()),
        ("source", sharer.source.into()),
        ("workflow", sharer.workflow.into()),
        ("step", sharer.step.into()),
        ("element", sharer.element.into()),
        ("filing", new_id().into()),
    ];
    transaction.execute(&insert("documents", row))?;
    let taken = chunks::take(transaction, index, &document.id)?;
    for (id, path) in [(&document.id, &document.path), (&id, &path)] {
        chunks::put(transaction, index, document.collection, id, path, &taken.chunks, &taken)?;
    }
    records::add_version(transaction, &id, 1, Content::new(bytes, digest, Vec::new()), &sharer.author)
}
