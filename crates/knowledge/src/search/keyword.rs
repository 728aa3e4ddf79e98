//! Search by keyword, as far as it is the same in every database.

use std::sync::mpsc::channel;
use std::thread;

use cairn_store::{Connection, Result, StoreError, Transaction};
use sea_query::{Expr, ExprTrait, Order, Query, SelectStatement};

use super::fusion::{Scored, best_first};
use super::index::{Counted, Index, Terms};
use super::query::Clause;
use super::terms::{Stems, index_terms};
use crate::prepared::Prepared;

const BATCH: u64 = 4096;
/// How many chunks are read into terms before they are handed to the index.
const PORTION: usize = 64;
/// Scoring costs far more than matching. The rarest clauses choose the candidates for as long as they stay within this
/// many, and commoner ones only add to the scores of those.
const CANDIDATES: u64 = 4000;
/// With fewer candidates than this, the next clause chooses too, however common it is.
const ENOUGH: u64 = 50;
/// Counting further would change no choice.
const MOST_COUNTED: u64 = CANDIDATES * 8;

fn waiting() -> SelectStatement {
    let last = Query::select().column("last_chunk").from("chunks_indexed").take();
    let mut query = Query::select();
    query.columns(["id", "collection_id", "title", "text"]).from("chunks").and_where(Expr::col("id").gt(last));
    query.order_by("id", Order::Asc).limit(BATCH).take()
}

/// How many chunks wait, at most.
fn backlog(connection: &Connection<'_>) -> Result<u64> {
    static SELECT: Prepared = Prepared::new();
    let query = SELECT.bind([], |[]| {
        let newest = Query::select().expr(Expr::col("id").max()).from("chunks").take();
        Query::select().column("last_chunk").expr(newest).from("chunks_indexed").take()
    });
    connection.one(&query, |row| Ok(row.get::<Option<u64>>(1)?.unwrap_or(0).saturating_sub(row.get(0)?)))
}

impl dyn Index + '_ {
    /// Whether some chunks wait for [`catch_up`](Self::catch_up). Adding them in batches is several times cheaper
    /// than one by one, and since every search catches up first, nobody can tell.
    pub fn is_behind(&self, connection: &Connection<'_>) -> Result<bool> {
        Ok(backlog(connection)? > 0)
    }

    /// Whether so many chunks wait that it pays to catch up. It is asked in each transaction that files documents.
    pub fn is_batch_due(&self, connection: &Connection<'_>) -> Result<bool> {
        Ok(backlog(connection)? >= BATCH)
    }

    /// Adds the terms of one batch of chunks, and says whether more may wait.
    pub fn catch_up(&self, transaction: &Transaction<'_>) -> Result<bool> {
        let mut batch: Vec<(i64, i64, String, String)> =
            transaction.all(&waiting(), |row| Ok((row.get(1)?, row.get(0)?, row.get(2)?, row.get(3)?)))?;
        let Some(&(_, last, ..)) = batch.last() else { return Ok(false) };
        transaction.execute(Query::update().table("chunks_indexed").value("last_chunk", last))?;
        batch.sort_unstable();
        let mut stems = Stems::default();
        let mut read = move |(collection, chunk, title, text): &(i64, i64, String, String)| Terms {
            chunk: *chunk,
            collection: *collection,
            terms: stems.index_terms(&[title, text]),
        };
        if batch.len() <= PORTION {
            return self.add_terms(transaction, &mut batch.iter().map(read)).map(|()| false);
        }
        // Every other write waits meanwhile, so the terms are made on a second thread while this one stores them.
        let (mut portions, (sender, receiver)) = (batch.chunks(PORTION), channel::<Vec<Terms>>());
        let work = move || portions.try_for_each(|portion| sender.send(portion.iter().map(&mut read).collect()));
        thread::scope(|scope| {
            let started = thread::Builder::new().name("cairn-terms".into()).spawn_scoped(scope, work);
            started.map_err(|error| StoreError::Query(format!("its indexer cannot start: {error}")))?;
            self.add_terms(transaction, &mut receiver.into_iter().flatten())
        })?;
        Ok(batch.len() as u64 == BATCH)
    }

    /// Chunks that satisfy a clause, in any order, scaled so that the best scores the share of clauses it meets.
    pub fn by_keyword(
        &self,
        connection: &Connection<'_>,
        collections: &[i64],
        clauses: &[Clause],
    ) -> Result<Vec<Scored>> {
        let mut present = Vec::new();
        for clause in clauses {
            let matches = self.count(connection, collections, clause, MOST_COUNTED)?;
            present.extend((matches > 0).then_some(Counted { matches, clause }));
        }
        present.sort_unstable_by_key(|each| (each.matches, &each.clause.term));
        let mut candidates = 0;
        let chooses = |each: &&Counted<'_>| {
            let too_few = candidates < ENOUGH;
            candidates += each.matches;
            too_few || candidates <= CANDIDATES
        };
        let (rare, common) = present.split_at(present.iter().take_while(chooses).count());
        if rare.is_empty() {
            return Ok(Vec::new());
        }
        let mut scores = self.score(connection, collections, rare, common)?;
        // BM25 has no scale of its own. The best chunk is given the share of the query that it holds.
        if let Some(best) = scores.iter().copied().min_by(best_first) {
            let scale = share_held(connection, best.chunk, clauses)? / best.score;
            scores.iter_mut().for_each(|each| each.score *= scale);
        }
        Ok(scores)
    }
}

fn share_held(connection: &Connection<'_>, chunk: i64, clauses: &[Clause]) -> Result<f32> {
    let mut query = Query::select();
    query.columns(["title", "text"]).from("chunks").and_where(Expr::col("id").eq(chunk));
    let terms = connection.one(&query, |row| Ok(index_terms(&[&row.get::<String>(0)?, &row.get::<String>(1)?])))?;
    let terms = terms.split(' ').collect();
    Ok(clauses.iter().filter(|clause| clause.is_met_by(&terms)).count().max(1) as f32 / clauses.len() as f32)
}
