//! The passages of versions that are searched no longer. What a model read in a scan cannot be had from its bytes.

use cairn_store::{Connection, Result, Transaction, insert, json};
use sea_query::{Expr, ExprTrait, OnConflict, Query};

use super::chunks::{self, Chunk, Taken};
use crate::search::Index;

pub(super) const TABLE: &str = "version_passages";

/// Takes a document out of search, and keeps its passages as those of `version`.
pub(super) fn retire(transaction: &Transaction<'_>, index: &dyn Index, document: &str, version: u32) -> Result<Taken> {
    let taken = chunks::take(transaction, index, document)?;
    let row = [("document_id", document.into()), ("number", version.into()), ("passages", json(&taken.chunks)?)];
    let or_update = OnConflict::columns(["document_id", "number"]).update_column("passages").to_owned();
    transaction.execute(insert(TABLE, row).on_conflict(or_update))?;
    Ok(taken)
}

/// None for the present version, and for one that Cairn 0.1.0 replaced.
pub(super) fn passages(connection: &Connection<'_>, document: &str, version: u32) -> Result<Option<Vec<Chunk>>> {
    let mut query = Query::select();
    query.column("passages").from(TABLE).and_where(Expr::col("document_id").eq(document));
    connection.optional(query.and_where(Expr::col("number").eq(version)), |row| row.json(0))
}
