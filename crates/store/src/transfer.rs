//! Copying a data folder's records into PostgreSQL. It names no table of records, so a new one cannot be left behind.

use std::collections::BTreeMap;
use std::path::Path;

use sea_query::{Asterisk, Expr, ExprTrait, Query, Value};

use crate::driver::{Purpose, transaction};
use crate::sqlite::SqliteFile;
use crate::{Cell, Connection, Database, Result, Sql, StoreError, Transaction, migrations};

/// What describes one database rather than its records. Each dialect's search indexes have their own form.
const NOT_RECORDS: [&str; 5] = ["migrations", "leases", "chunks_indexed", "chunk_terms", "chunk_vectors"];
/// The one row of a new database is its first user.
const USERS: &str = "users";
const ROWS_AT_ONCE: usize = 500;
const BYTES_AT_ONCE: usize = 1 << 20;

impl Database {
    /// Copies every record of a data folder into this PostgreSQL database, which must have none, and counts the rows of
    /// each table. `copy_indexes` then makes the search indexes. It is all or nothing, and the folder keeps its records.
    pub async fn import<F>(&self, folder: &Path, copy_indexes: F) -> Result<BTreeMap<String, u64>>
    where
        F: FnOnce(&Connection<'_>, &Transaction<'_>) -> Result<()> + Send + 'static,
    {
        let file = SqliteFile::in_folder(folder);
        let importing = self.write_durably(move |target| {
            target.script("SET LOCAL idle_in_transaction_session_timeout = 0")?;
            let session = file.open_alone()?;
            migrations::bring_up_to_date(&session)?;
            transaction(&session, Purpose::Read, || {
                let source = Connection(&session);
                let counts = copy_records(&source, target)?;
                copy_indexes(&source, target).map(|()| counts)
            })
        });
        importing.await
    }
}

fn copy_records(source: &Connection<'_>, target: &Transaction<'_>) -> Result<BTreeMap<String, u64>> {
    // In the order of their making, which has each table after those that it refers to.
    let listing = "SELECT name FROM sqlite_schema WHERE name IN (SELECT name FROM pragma_table_list WHERE type = 'table') \
                   AND name NOT LIKE 'sqlite%' ORDER BY rowid";
    let mut tables: Vec<String> = source.all(&Sql::new(listing, []), |row| row.get(0))?;
    tables.retain(|table| !NOT_RECORDS.contains(&table.as_str()));
    for table in &tables {
        if count(target, table)? > u64::from(table == USERS) {
            return Err(StoreError::NotEmpty(table.clone()));
        }
    }
    target.execute(Query::delete().from_table(USERS))?;
    let mut counts = BTreeMap::new();
    for table in tables {
        copy_table(source, target, &table)?;
        let rows = count(target, &table)?;
        if rows != count(source, &table)? {
            return Err(StoreError::Query(format!("only {rows} rows of `{table}` arrived")));
        }
        counts.insert(table, rows);
    }
    // The number of something deleted must not be given out again.
    source.each(&Sql::new("SELECT name, seq FROM sqlite_sequence WHERE seq > 0", []), |row| {
        let (table, last): (String, i64) = (row.get(0)?, row.get(1)?);
        if counts.contains_key(&table) {
            target.execute(&Sql::new(
                "SELECT setval(pg_get_serial_sequence($1, 'id'), $2)",
                [table.into(), last.into()],
            ))?;
        }
        Ok(())
    })?;
    Ok(counts)
}

fn count(connection: &Connection<'_>, table: &str) -> Result<u64> {
    connection.one(Query::select().expr(Expr::col(Asterisk).count()).from(table.to_owned()), |row| row.get(0))
}

fn copy_table(source: &Connection<'_>, target: &Transaction<'_>, table: &str) -> Result<()> {
    let description = Sql::new("SELECT name, lower(type) = 'boolean' FROM pragma_table_info(?)", [table.into()]);
    let columns: Vec<(String, bool)> = source.all(&description, |row| Ok((row.get(0)?, row.get(1)?)))?;
    let names = || columns.iter().map(|(name, _)| name.clone());
    let store = |rows: &mut Vec<Vec<Expr>>| {
        if rows.is_empty() {
            return Ok(());
        }
        let mut insert = Query::insert();
        target.execute(insert.into_table(table.to_owned()).columns(names()).values_from_panic(rows.drain(..))).map(drop)
    };
    let (mut rows, mut bytes) = (Vec::new(), 0);
    source.each(Query::select().columns(names()).from(table.to_owned()), |row| {
        let mut values = Vec::with_capacity(columns.len());
        for (index, (_, is_boolean)) in columns.iter().enumerate() {
            let (value, size) = value_of(row.cell(index)?, *is_boolean);
            bytes += size;
            values.push(Expr::val(value));
        }
        rows.push(values);
        if rows.len() == ROWS_AT_ONCE || bytes >= BYTES_AT_ONCE {
            bytes = 0;
            store(&mut rows)?;
        }
        Ok(())
    })?;
    store(&mut rows)
}

/// With its size, where that may be large.
fn value_of(cell: Cell<'_>, is_boolean: bool) -> (Value, usize) {
    match cell {
        Cell::Null => (Value::String(None), 0),
        Cell::Integer(number) if is_boolean => ((number != 0).into(), 0),
        Cell::Integer(number) => (number.into(), 0),
        Cell::Real(number) => (number.into(), 0),
        Cell::Text(text) => (text.into(), text.len()),
        Cell::Bytes(bytes) => (bytes.into(), bytes.len()),
    }
}
