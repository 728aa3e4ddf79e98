//! The schema, as a list of steps. A database records how many of them it has taken.

mod batches;
mod cluster;
mod history;
mod identity;
mod knowledge;
mod unattended;
mod work;

use sea_query::{
    ColumnDef, Expr, ExprTrait, ForeignKey, ForeignKeyAction, ForeignKeyCreateStatement, Index, IndexCreateStatement,
    Query, Table,
};

use crate::driver::{Purpose, Session, transaction};
use crate::{Connection, Result, StoreError, Transaction, insert};

/// In order. Add to the end; never reorder or remove.
const MIGRATIONS: &[fn(&Transaction<'_>) -> Result<()>] =
    &[identity::up, work::up, unattended::up, knowledge::up, history::up, cluster::up, batches::up];

/// Takes the steps that are missing. Only then does it wait for other writers.
pub(crate) fn bring_up_to_date(session: &dyn Session) -> Result<()> {
    let records = Transaction(Connection(session));
    // Whatever keeps the version from being read, such as a missing table, is met again below.
    if version(&records).is_ok_and(|version| version == MIGRATIONS.len()) {
        return Ok(());
    }
    transaction(session, Purpose::Write, || apply(&records))
}

fn apply(transaction: &Transaction<'_>) -> Result<()> {
    transaction.define(Table::create().table("migrations").if_not_exists().col(integer("version").primary_key()))?;
    for (migration, version) in MIGRATIONS.iter().zip(1_i64..).skip(version(transaction)?) {
        migration(transaction)?;
        transaction.execute(&insert("migrations", [("version", version.into())]))?;
    }
    Ok(())
}

fn version(transaction: &Transaction<'_>) -> Result<usize> {
    let latest: Option<usize> =
        transaction.one(Query::select().expr(Expr::col("version").max()).from("migrations"), |row| row.get(0))?;
    match latest.unwrap_or(0) {
        found if found > MIGRATIONS.len() => Err(StoreError::Newer { found, supported: MIGRATIONS.len() }),
        found => Ok(found),
    }
}

/// A text column that is never `NULL`.
fn text(name: &'static str) -> ColumnDef {
    ColumnDef::new(name).text().not_null().take()
}

/// A 64-bit column that is never `NULL`. Times are stored this way too.
fn integer(name: &'static str) -> ColumnDef {
    ColumnDef::new(name).big_integer().not_null().take()
}

/// An `id` that only grows, and is never used again after a deletion.
fn serial() -> ColumnDef {
    integer("id").auto_increment().primary_key().take()
}

/// Makes a row go when the row of `parent` whose `id` is in `column` goes.
fn belongs_to(column: &'static str, parent: &'static str) -> ForeignKeyCreateStatement {
    ForeignKey::create().from_col(column).to(parent, "id").on_delete(ForeignKeyAction::Cascade).take()
}

/// An index named after its table and columns.
fn index(table: &'static str, columns: &[&'static str]) -> IndexCreateStatement {
    let mut index = key(columns);
    index.name(format!("{table}_by_{}", columns.join("_"))).table(table).take()
}

/// The columns of a primary key.
fn key(columns: &[&'static str]) -> IndexCreateStatement {
    let mut key = Index::create();
    for column in columns {
        key.col(*column);
    }
    key
}
