//! The two things that databases do differently: the full-text index and the vector scan.

use std::sync::Arc;

use cairn_store::{Connection, Dialect, Result, Transaction};
use sea_query::{Expr, ExprTrait, Query};

use super::fusion::Scored;
use super::postgres::PostgresIndex;
use super::query::Clause;
use super::sqlite::SqliteIndex;

/// What one chunk is found by.
pub(crate) struct Terms {
    pub chunk: i64,
    pub collection: i64,
    /// Separated by spaces.
    pub terms: String,
}

/// A clause, and how many chunks satisfy it.
pub(crate) struct Counted<'a> {
    pub matches: u64,
    pub clause: &'a Clause,
}

/// Finds rows of `chunks`. Terms come from [`index_terms`](super::terms::index_terms) in every implementation.
pub(crate) trait Index: Send + Sync {
    /// Makes chunks findable by their terms. They come in the order of their collections, and then of their ids.
    fn add_terms(&self, transaction: &Transaction<'_>, batch: &mut dyn Iterator<Item = Terms>) -> Result<()>;

    /// Forgets a chunk that is about to be deleted.
    fn remove(&self, transaction: &Transaction<'_>, collection: i64, chunk: i64) -> Result<()>;

    /// Stores a chunk's vector, in place of any that it had.
    fn set_vector(
        &self,
        transaction: &Transaction<'_>,
        collection: i64,
        chunk: i64,
        embedder: &str,
        vector: &[f32],
    ) -> Result<()>;

    /// The vector that a chunk has.
    fn vector(&self, connection: &Connection<'_>, chunk: i64) -> Result<Option<Vec<f32>>>;

    /// How many chunks satisfy a clause, up to `most`.
    fn count(&self, connection: &Connection<'_>, collections: &[i64], clause: &Clause, most: u64) -> Result<u64>;

    /// The chunks that satisfy a `rare` clause, in any order, with their BM25 for all the clauses.
    fn score(
        &self,
        connection: &Connection<'_>,
        collections: &[i64],
        rare: &[Counted<'_>],
        common: &[Counted<'_>],
    ) -> Result<Vec<Scored>>;

    /// The `count` chunks whose vectors from `embedder` lie nearest, in any order, with their cosines.
    fn by_vector(
        &self,
        connection: &Connection<'_>,
        collection: i64,
        embedder: &str,
        vector: &[f32],
        count: usize,
    ) -> Result<Vec<Scored>>;
}

pub(crate) fn index_for(dialect: Dialect) -> Arc<dyn Index> {
    match dialect {
        Dialect::Sqlite => Arc::new(SqliteIndex::default()),
        Dialect::Postgres => Arc::new(PostgresIndex),
    }
}

/// Indexes the chunks that were copied from one database to another. Their vectors are carried over, not made again.
pub fn copy_indexes(source: &Connection<'_>, target: &Transaction<'_>) -> Result<()> {
    let (old, new) = (index_for(source.dialect()), index_for(target.dialect()));
    let mut embedded = Query::select();
    embedded.columns(["id", "collection_id", "embedder"]).from("chunks").and_where(Expr::col("embedder").ne(""));
    source.each(&embedded, |row| {
        let (chunk, collection, embedder): (i64, i64, String) = (row.get(0)?, row.get(1)?, row.get(2)?);
        old.vector(source, chunk)?
            .map_or(Ok(()), |vector| new.set_vector(target, collection, chunk, &embedder, &vector))
    })?;
    while new.catch_up(target)? {}
    Ok(())
}
