//! BM25 over an FTS5 table that holds terms and no text.

use cairn_store::{Connection, Result, Sql, Transaction};

use crate::search::fusion::Scored;
use crate::search::index::{Counted, Terms};
use crate::search::query::Clause;

/// A row's id is its collection's, followed by this many bits of its chunk's. FTS5 can then skip other collections.
const CHUNK_BITS: u32 = 36;

fn row_id(collection: i64, chunk: i64) -> i64 {
    (collection << CHUNK_BITS) | chunk
}

/// FTS5 writes a segment whenever an id is lower than the one before, so the order of the batch matters.
pub(super) fn add(transaction: &Transaction<'_>, batch: impl Iterator<Item = Terms>) -> Result<()> {
    for Terms { chunk, collection, terms } in batch {
        let row = [row_id(collection, chunk).into(), terms.into()];
        transaction.execute(&Sql::new("INSERT INTO chunk_terms (rowid, terms) VALUES (?, ?)", row))?;
    }
    Ok(())
}

pub(super) fn remove(transaction: &Transaction<'_>, collection: i64, chunk: i64) -> Result<()> {
    transaction
        .execute(&Sql::new("DELETE FROM chunk_terms WHERE rowid = ?", [row_id(collection, chunk).into()]))
        .map(drop)
}

pub(super) fn count(connection: &Connection<'_>, collections: &[i64], clause: &Clause, most: u64) -> Result<u64> {
    let mut sql = select(collections, "1", &expression(clause));
    sql.text = format!("SELECT count(*) FROM ({} LIMIT {most})", sql.text);
    connection.one(&sql, |row| row.get(0))
}

pub(super) fn score(
    connection: &Connection<'_>,
    collections: &[i64],
    rare: &[Counted<'_>],
    common: &[Counted<'_>],
) -> Result<Vec<Scored>> {
    let any =
        |clauses: &[Counted<'_>]| clauses.iter().map(|each| expression(each.clause)).collect::<Vec<_>>().join(" OR ");
    let expressions = match common {
        [] => vec![any(rare)],
        _ => ["AND", "NOT"].map(|operator| format!("({}) {operator} ({})", any(rare), any(common))).into(),
    };
    let mut scores = Vec::new();
    for expression in expressions {
        connection.each(&select(collections, "rowid, bm25(chunk_terms)", &expression), |row| {
            scores.push(Scored {
                chunk: row.get::<i64>(0)? & ((1 << CHUNK_BITS) - 1),
                score: -row.get::<f64>(1)? as f32,
            });
            Ok(())
        })?;
    }
    Ok(scores)
}

/// Terms hold no quote, so within quotes each is one word to FTS5 and never an operator. `+` makes a phrase.
fn expression(clause: &Clause) -> String {
    match clause.parts.as_slice() {
        [] => format!("\"{}\"", clause.term),
        parts => format!("(\"{}\" OR \"{}\")", clause.term, parts.join("\" + \"")),
    }
}

fn select(collections: &[i64], columns: &str, expression: &str) -> Sql {
    let (first, last) = (collections.iter().min().unwrap_or(&0), collections.iter().max().unwrap_or(&0));
    let mut text = format!("SELECT {columns} FROM chunk_terms WHERE chunk_terms MATCH ? AND rowid BETWEEN ? AND ?");
    if first != last {
        let ids: Vec<String> = collections.iter().map(i64::to_string).collect();
        text += &format!(" AND rowid >> {CHUNK_BITS} IN ({})", ids.join(", "));
    }
    Sql::new(text, [expression.into(), row_id(*first, 0).into(), row_id(last + 1, 0).into()])
}
