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

/// Adds events that follow those already stored.
pub fn append(transaction: &Transaction<'_>, run: &RunId, batch: &Batch) -> Result<()> {
    let row = [("run_id", run.into()), ("last_id", batch.last_id.into()), ("lines", batch.lines.as_str().into())];
    transaction.execute(&insert("events", row)).map(drop)
}

/// The batch that holds the event after the one numbered `after`.
pub fn next(connection: &Connection<'_>, run: &RunId, after: u64) -> Result<Option<Batch>> {
    let mut query = Query::select();
    query.columns(["last_id", "lines"]).from("events").and_where(Expr::col("run_id").eq(run));
    query.and_where(Expr::col("last_id").gt(after)).order_by("last_id", Order::Asc).limit(1);
    connection.optional(&query, |row| Ok(Batch { last_id: row.get(0)?, lines: row.get(1)? }))
}
