//! One connection to SQLite.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, ToSql, ffi, params_from_iter};
use sea_query::Value;

use crate::driver::{Cells, Purpose, Session};
use crate::row::malformed;
use crate::{Cell, Dialect, Result, Row, Sql, StoreError};

/// How long to wait for another process's write.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);
const CACHED_STATEMENTS: usize = 128;

pub(crate) struct Sqlite {
    connection: rusqlite::Connection,
    path: PathBuf,
    last_error: RefCell<Option<StoreError>>,
    /// What the last write was for, and so how commits are synced now.
    last_write: std::cell::Cell<Option<Purpose>>,
}

impl Sqlite {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let connection = rusqlite::Connection::open(path).map_err(|error| explain(path, error))?;
        connection.busy_timeout(LOCK_PATIENCE).map_err(|error| explain(path, error))?;
        // Otherwise SQLite compiles a cached statement again whenever a value that it compares with an index changes.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map_err(|error| explain(path, error))?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        Ok(Self { connection, path: path.to_owned(), last_error: RefCell::default(), last_write: None.into() })
    }

    /// For a statement that comes so often that parsing it each time would show.
    fn command(&self, text: &str) -> Result<()> {
        let executed = self.connection.prepare_cached(text).and_then(|mut statement| statement.execute([]));
        executed.map(drop).map_err(|error| self.explain(error))
    }

    fn explain(&self, error: rusqlite::Error) -> StoreError {
        self.last_error.borrow_mut().insert(explain(&self.path, error)).clone()
    }
}

fn explain(path: &Path, error: rusqlite::Error) -> StoreError {
    let Some(failure) = error.sqlite_error() else { return StoreError::Query(error.to_string()) };
    match (failure.code, failure.extended_code.get()) {
        // The write-ahead log's index is the first thing to grow, and reports a full disk in its own way.
        (ErrorCode::DiskFull, _) | (_, ffi::SQLITE_IOERR_SHMSIZE) => StoreError::DiskFull(path.to_owned()),
        (ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase, _) => StoreError::Damaged(path.to_owned()),
        (ErrorCode::DatabaseBusy, _) => StoreError::Busy(path.to_owned()),
        (ErrorCode::CannotOpen | ErrorCode::ReadOnly, _) => {
            StoreError::Open { path: path.to_owned(), cause: error.to_string() }
        }
        (_, ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_PRIMARYKEY) => {
            StoreError::Duplicate(error.to_string())
        }
        _ => StoreError::Query(error.to_string()),
    }
}

impl Session for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn execute(&self, sql: &Sql) -> Result<u64> {
        let parameters = params_from_iter(sql.values.iter().map(Parameter));
        let changed = self.connection.prepare_cached(&sql.text).and_then(|mut statement| statement.execute(parameters));
        changed.map(|count| count as u64).map_err(|error| self.explain(error))
    }

    fn query(&self, sql: &Sql, visit: &mut dyn FnMut(&Row<'_>) -> Result<()>) -> Result<()> {
        let explain = |error| self.explain(error);
        let mut statement = self.connection.prepare_cached(&sql.text).map_err(explain)?;
        let mut rows = statement.query(params_from_iter(sql.values.iter().map(Parameter))).map_err(explain)?;
        while let Some(row) = rows.next().map_err(explain)? {
            visit(&Row(row))?;
        }
        Ok(())
    }

    fn script(&self, text: &str) -> Result<()> {
        self.connection.execute_batch(text).map_err(|error| self.explain(error))
    }

    fn begin(&self, purpose: Purpose) -> Result<()> {
        let syncing = match purpose {
            Purpose::Read => return self.command("BEGIN"),
            Purpose::Write => "PRAGMA synchronous = NORMAL",
            Purpose::WriteDurably => "PRAGMA synchronous = FULL",
        };
        if self.last_write.get() != Some(purpose) {
            self.script(syncing)?;
            self.last_write.set(Some(purpose));
        }
        self.command("BEGIN IMMEDIATE")
    }

    /// It happens on a full disk.
    fn lost_transaction(&self) -> Option<StoreError> {
        let cause = || self.last_error.take().unwrap_or_else(|| StoreError::Query("a write was rolled back".into()));
        self.connection.is_autocommit().then(cause)
    }

    fn end(&self, commit: bool) -> Result<()> {
        let committed = if commit { self.command("COMMIT") } else { Ok(()) };
        if !self.connection.is_autocommit() {
            self.script("ROLLBACK")?;
        }
        committed
    }
}

impl Cells for rusqlite::Row<'_> {
    fn cell(&self, index: usize) -> Result<Cell<'_>> {
        Ok(match self.get_ref(index).map_err(malformed)? {
            ValueRef::Null => Cell::Null,
            ValueRef::Integer(number) => Cell::Integer(number),
            ValueRef::Real(number) => Cell::Real(number),
            ValueRef::Text(bytes) => Cell::Text(str::from_utf8(bytes).map_err(malformed)?),
            ValueRef::Blob(bytes) => Cell::Bytes(bytes),
        })
    }
}

struct Parameter<'a>(&'a Value);

impl ToSql for Parameter<'_> {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        match self.0 {
            Value::Bool(value) => value.to_sql(slot),
            Value::Int(value) => value.to_sql(slot),
            Value::BigInt(value) => value.to_sql(slot),
            Value::Unsigned(value) => value.to_sql(slot),
            // Only a limit or a cursor can be too large, and there the largest integer means the same.
            Value::BigUnsigned(value) => value.map(|number| i64::try_from(number).unwrap_or(i64::MAX)).to_sql(slot),
            Value::Float(value) => value.to_sql(slot),
            Value::Double(value) => value.to_sql(slot),
            Value::String(value) => value.to_sql(slot),
            Value::Bytes(value) => value.to_sql(slot),
            other => Err(rusqlite::Error::ToSqlConversionFailure(format!("{other:?} has no column type").into())),
        }
    }
}
