//! What a database must supply. SQLite's driver is built in; a server's lives in a crate of its own.

use crate::{Cell, Dialect, Result, Row, Sql, StoreError};

/// Opens sessions with one database.
pub trait Driver: Send + Sync + 'static {
    /// A new session. It blocks.
    fn connect(&self) -> Result<Box<dyn Session>>;
}

/// What a transaction is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// Queries against one snapshot.
    Read,
    /// Changes that survive the death of the process. Of all sessions, one writes at a time.
    Write,
    /// The same, and they survive a power cut.
    WriteDurably,
}

/// One connection to a database. Every call blocks.
pub trait Session: Send {
    /// The SQL that it speaks.
    fn dialect(&self) -> Dialect;
    /// Executes a statement, and counts the rows that it changed.
    fn execute(&self, sql: &Sql) -> Result<u64>;
    /// Visits the rows of a statement. `visit` may make further calls.
    fn query(&self, sql: &Sql, visit: &mut dyn FnMut(&Row<'_>) -> Result<()>) -> Result<()>;
    /// Runs statements that take no parameters.
    fn script(&self, text: &str) -> Result<()>;
    /// Begins a transaction.
    fn begin(&self, purpose: Purpose) -> Result<()>;
    /// Why the transaction is gone, if the database has rolled it back by itself.
    fn lost_transaction(&self) -> Option<StoreError>;
    /// Commits the transaction or rolls it back. Whatever the outcome, none is left open.
    fn end(&self, commit: bool) -> Result<()>;
}

/// A driver's row.
pub trait Cells {
    /// A column, numbered from zero.
    fn cell(&self, index: usize) -> Result<Cell<'_>>;
}

/// Runs `work` in a transaction, which is committed if it succeeds.
pub(crate) fn transaction<T>(session: &dyn Session, purpose: Purpose, work: impl FnOnce() -> Result<T>) -> Result<T> {
    session.begin(purpose)?;
    let outcome = work();
    let ended = session.end(outcome.is_ok());
    outcome.and_then(|value| ended.map(|()| value))
}
