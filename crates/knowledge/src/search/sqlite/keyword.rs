//! BM25 over an FTS5 table that holds terms and no text.

use cairn_store::{Connection, Result, Sql, Transaction};
use sea_query::{Expr, ExprTrait, Order, Query, SelectStatement};

use crate::prepared::Prepared;
use crate::search::fusion::{Scored, best_first};
use crate::search::query::Clause;
use crate::search::terms::index_terms;

pub(super) const BATCH: u64 = 1024;
/// A row's id is its collection's, followed by this many bits of its chunk's. FTS5 can then skip other collections.
const CHUNK_BITS: u32 = 36;
/// Scoring costs far more than matching. The rarest clauses choose the candidates for as long as they stay within this
/// many, and commoner ones only add to the scores of those.
const CANDIDATES: u64 = 4000;
/// With fewer candidates than this, the next clause chooses too, however common it is.
const ENOUGH: u64 = 50;

fn row_id(collection: i64, chunk: i64) -> i64 {
    (collection << CHUNK_BITS) | chunk
}

fn waiting(limit: u64) -> SelectStatement {
    let last = Query::select().column("last_chunk").from("chunks_indexed").take();
    let mut query = Query::select();
    query.columns(["id", "collection_id", "title", "text"]).from("chunks").and_where(Expr::col("id").gt(last));
    query.order_by("id", Order::Asc).limit(limit).take()
}

/// How many chunks wait, at most.
pub(super) fn backlog(connection: &Connection<'_>) -> Result<u64> {
    static SELECT: Prepared = Prepared::new();
    let query = SELECT.bind([], |[]| {
        let newest = Query::select().expr(Expr::col("id").max()).from("chunks").take();
        Query::select().column("last_chunk").expr(newest).from("chunks_indexed").take()
    });
    connection.one(&query, |row| Ok(row.get::<Option<u64>>(1)?.unwrap_or(0).saturating_sub(row.get(0)?)))
}

pub(super) fn catch_up(transaction: &Transaction<'_>) -> Result<bool> {
    let mut last = None;
    let mut rows = transaction.all(&waiting(BATCH), |row| {
        let (chunk, title, text): (i64, String, String) = (row.get(0)?, row.get(2)?, row.get(3)?);
        last = Some(chunk);
        Ok((row_id(row.get(1)?, chunk), index_terms(&[&title, &text])))
    })?;
    let is_full = rows.len() as u64 == BATCH;
    // FTS5 writes a segment whenever an id is lower than the one before.
    rows.sort_unstable_by_key(|(id, _)| *id);
    for (id, terms) in rows {
        transaction
            .execute(&Sql::new("INSERT INTO chunk_terms (rowid, terms) VALUES (?, ?)", [id.into(), terms.into()]))?;
    }
    if let Some(last) = last {
        transaction.execute(Query::update().table("chunks_indexed").value("last_chunk", last))?;
    }
    Ok(is_full)
}

pub(super) fn remove(transaction: &Transaction<'_>, collection: i64, chunk: i64) -> Result<()> {
    transaction
        .execute(&Sql::new("DELETE FROM chunk_terms WHERE rowid = ?", [row_id(collection, chunk).into()]))
        .map(drop)
}

pub(super) fn search(connection: &Connection<'_>, collections: &[i64], clauses: &[Clause]) -> Result<Vec<Scored>> {
    let scope = Scope(collections);
    let mut present = Vec::new();
    for clause in clauses {
        let expression = expression(clause);
        let matches: u64 = connection.one(&scope.count(&expression), |row| row.get(0))?;
        present.extend((matches > 0).then_some((matches, expression)));
    }
    present.sort_unstable();
    let mut candidates = 0;
    let chooses = |(matches, _): &&(u64, String)| {
        let too_few = candidates < ENOUGH;
        candidates += matches;
        too_few || candidates <= CANDIDATES
    };
    let (rare, common) = present.split_at(present.iter().take_while(chooses).count());
    let any =
        |clauses: &[(u64, String)]| clauses.iter().map(|(_, each)| each.as_str()).collect::<Vec<_>>().join(" OR ");
    let expressions = match (rare, common) {
        ([], _) => vec![],
        (_, []) => vec![any(rare)],
        _ => ["AND", "NOT"].map(|operator| format!("({}) {operator} ({})", any(rare), any(common))).into(),
    };

    let mut scores = Vec::new();
    for expression in expressions {
        connection.each(&scope.score(&expression), |row| {
            scores.push(Scored {
                chunk: row.get::<i64>(0)? & ((1 << CHUNK_BITS) - 1),
                score: -row.get::<f64>(1)? as f32,
            });
            Ok(())
        })?;
    }
    // BM25 has no scale of its own. The best chunk is given the share of the query that it holds.
    if let Some(best) = scores.iter().copied().min_by(best_first) {
        let scale = share_held(connection, best.chunk, clauses)? / best.score;
        scores.iter_mut().for_each(|each| each.score *= scale);
    }
    Ok(scores)
}

fn share_held(connection: &Connection<'_>, chunk: i64, clauses: &[Clause]) -> Result<f32> {
    let mut query = Query::select();
    query.columns(["title", "text"]).from("chunks").and_where(Expr::col("id").eq(chunk));
    let terms = connection.one(&query, |row| Ok(index_terms(&[&row.get::<String>(0)?, &row.get::<String>(1)?])))?;
    let terms = terms.split(' ').collect();
    Ok(clauses.iter().filter(|clause| clause.is_met_by(&terms)).count().max(1) as f32 / clauses.len() as f32)
}

/// Terms hold no quote, so within quotes each is one word to FTS5 and never an operator. `+` makes a phrase.
fn expression(clause: &Clause) -> String {
    match clause.parts.as_slice() {
        [] => format!("\"{}\"", clause.term),
        parts => format!("(\"{}\" OR \"{}\")", clause.term, parts.join("\" + \"")),
    }
}

struct Scope<'a>(&'a [i64]);

impl Scope<'_> {
    /// Counts no further than it matters.
    fn count(&self, expression: &str) -> Sql {
        let mut sql = self.select("1", expression);
        sql.text = format!("SELECT count(*) FROM ({} LIMIT {})", sql.text, CANDIDATES * 8);
        sql
    }

    fn score(&self, expression: &str) -> Sql {
        self.select("rowid, bm25(chunk_terms)", expression)
    }

    fn select(&self, columns: &str, expression: &str) -> Sql {
        let (first, last) = (self.0.iter().min().unwrap_or(&0), self.0.iter().max().unwrap_or(&0));
        let mut text = format!("SELECT {columns} FROM chunk_terms WHERE chunk_terms MATCH ? AND rowid BETWEEN ? AND ?");
        if first != last {
            let ids: Vec<String> = self.0.iter().map(i64::to_string).collect();
            text += &format!(" AND rowid >> {CHUNK_BITS} IN ({})", ids.join(", "));
        }
        Sql::new(text, [expression.into(), row_id(*first, 0).into(), row_id(last + 1, 0).into()])
    }
}
