//! Search in SQLite: FTS5 for terms, and an exact scan in memory for vectors.

mod keyword;
mod matrix;

use std::collections::HashMap;
use std::sync::Arc;

use cairn_store::{Connection, Result, Transaction, insert};
use parking_lot::RwLock;
use sea_query::{Expr, ExprTrait, Query};

use self::matrix::Matrix;
use super::fusion::Scored;
use super::index::{Counted, Index, Terms};
use super::query::Clause;

#[derive(Default)]
pub(crate) struct SqliteIndex {
    /// By collection, each loaded when it is first searched.
    matrices: RwLock<HashMap<i64, Arc<RwLock<Matrix>>>>,
}

impl Index for SqliteIndex {
    fn add_terms(&self, transaction: &Transaction<'_>, batch: &mut dyn Iterator<Item = Terms>) -> Result<()> {
        keyword::add(transaction, batch)
    }

    fn remove(&self, transaction: &Transaction<'_>, collection: i64, chunk: i64) -> Result<()> {
        keyword::remove(transaction, collection, chunk)
    }

    fn set_vector(
        &self,
        transaction: &Transaction<'_>,
        collection: i64,
        chunk: i64,
        embedder: &str,
        vector: &[f32],
    ) -> Result<()> {
        // A new row has a new id, by which every process's matrix learns of it.
        transaction.execute(Query::delete().from_table("chunk_vectors").and_where(Expr::col("chunk_id").eq(chunk)))?;
        let row = [
            ("chunk_id", chunk.into()),
            ("collection_id", collection.into()),
            ("embedder", embedder.into()),
            ("vector", matrix::encode(vector).into()),
        ];
        transaction.execute(&insert("chunk_vectors", row)).map(drop)
    }

    fn vector(&self, connection: &Connection<'_>, chunk: i64) -> Result<Option<Vec<f32>>> {
        let mut query = Query::select();
        query.column("vector").from("chunk_vectors").and_where(Expr::col("chunk_id").eq(chunk));
        connection.optional(&query, |row| matrix::decode(row.cell(0)?))
    }

    fn count(&self, connection: &Connection<'_>, collections: &[i64], clause: &Clause, most: u64) -> Result<u64> {
        keyword::count(connection, collections, clause, most)
    }

    fn score(
        &self,
        connection: &Connection<'_>,
        collections: &[i64],
        rare: &[Counted<'_>],
        common: &[Counted<'_>],
    ) -> Result<Vec<Scored>> {
        keyword::score(connection, collections, rare, common)
    }

    fn by_vector(
        &self,
        connection: &Connection<'_>,
        collection: i64,
        embedder: &str,
        vector: &[f32],
        count: usize,
    ) -> Result<Vec<Scored>> {
        let matrix = self.matrices.write().entry(collection).or_default().clone();
        matrix.write().refresh(connection, collection, embedder)?;
        Ok(matrix.read().nearest(vector, count))
    }
}
