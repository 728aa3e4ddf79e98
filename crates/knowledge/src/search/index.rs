//! The two things that databases do differently: the full-text index and the vector scan.

use cairn_store::{Connection, Result, Transaction};

use super::fusion::Scored;
use super::query::Clause;

/// Finds rows of `chunks`. Terms come from [`index_terms`](super::terms::index_terms) in every implementation.
pub(crate) trait Index: Send + Sync {
    /// Whether some chunks wait for [`catch_up`](Self::catch_up). Adding them in batches is several times cheaper
    /// than one by one, and since every search catches up first, nobody can tell.
    fn is_behind(&self, connection: &Connection<'_>) -> Result<bool>;

    /// Whether so many chunks wait that it pays to catch up. It is asked in each transaction that files documents.
    fn is_batch_due(&self, connection: &Connection<'_>) -> Result<bool>;

    /// Adds the terms of one batch of chunks, and says whether more may wait.
    fn catch_up(&self, transaction: &Transaction<'_>) -> Result<bool>;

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

    /// Chunks that satisfy a clause, in any order, scaled so that the best scores the share of clauses it meets.
    fn by_keyword(&self, connection: &Connection<'_>, collections: &[i64], clauses: &[Clause]) -> Result<Vec<Scored>>;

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
