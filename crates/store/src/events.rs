//! A run's events, numbered from 1 without gaps. One row holds many, so that an event costs no statement of its own.

use sea_query::{Expr, ExprTrait, Order, Query};

use crate::{Connection, Result, RunId, Transaction, insert};

/// Consecutive events, one to a line.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Batch {
    /// The number of the last one.
    pub last_id: u64,
    /// Each event's JSON, followed by a line feed.
    pub lines: String,
}

impl Batch {
    /// The events that come after the one numbered `after`, with their numbers.
    pub fn after(&self, after: u64) -> impl Iterator<Item = (u64, &str)> {
        let wanted = (after.saturating_add(1)..=self.last_id).rev();
        wanted.zip(self.lines.lines().rev()).collect::<Vec<_>>().into_iter().rev()
    }
}

/// Adds events, each a line of JSON, after those already stored.
pub fn append(transaction: &Transaction<'_>, run: &RunId, lines: &[u8]) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let lines = str::from_utf8(lines).map_err(crate::row::malformed)?;
    let last_id = last_id(transaction, run)? + lines.lines().count() as u64;
    let row = [("run_id", run.into()), ("last_id", last_id.into()), ("lines", lines.into())];
    transaction.execute(&insert("events", row)).map(drop)
}

/// The number of a run's last event; zero if it has none.
pub fn last_id(connection: &Connection<'_>, run: &RunId) -> Result<u64> {
    let mut query = Query::select();
    query.expr(Expr::col("last_id").max()).from("events").and_where(Expr::col("run_id").eq(run));
    Ok(connection.one(&query, |row| row.get::<Option<u64>>(0))?.unwrap_or(0))
}

/// The batch that holds the event after the one numbered `after`.
pub fn next(connection: &Connection<'_>, run: &RunId, after: u64) -> Result<Option<Batch>> {
    let mut query = Query::select();
    query.columns(["last_id", "lines"]).from("events").and_where(Expr::col("run_id").eq(run));
    query.and_where(Expr::col("last_id").gt(after)).order_by("last_id", Order::Asc).limit(1);
    connection.optional(&query, |row| Ok(Batch { last_id: row.get(0)?, lines: row.get(1)? }))
}
