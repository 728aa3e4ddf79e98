//! The interface that queries are written against. Nothing in it belongs to one database.

use std::ops::Deref;

use sea_query::{
    DeleteStatement, DynIden, Expr, InsertStatement, PostgresQueryBuilder, Query, SchemaStatementBuilder,
    SelectStatement, SqliteQueryBuilder, UpdateStatement, Value, WithQuery,
};

use crate::driver::Session;
use crate::{Result, Row};

/// The SQL that a connection speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// SQLite.
    Sqlite,
    /// PostgreSQL.
    Postgres,
}

/// SQL text with its parameters. Written by hand only for what has no common form, such as a full-text index.
#[derive(Debug, Clone)]
pub struct Sql {
    /// The statement, with the dialect's placeholders.
    pub text: String,
    /// A value for each placeholder.
    pub values: Vec<Value>,
}

impl Sql {
    /// A statement and its parameters.
    pub fn new(text: impl Into<String>, values: impl IntoIterator<Item = Value>) -> Self {
        Self { text: text.into(), values: values.into_iter().collect() }
    }
}

/// Anything that can be sent to the database.
pub trait Statement {
    /// The statement in one dialect.
    fn to_sql(&self, dialect: Dialect) -> Sql;
}

impl Statement for Sql {
    fn to_sql(&self, _: Dialect) -> Sql {
        self.clone()
    }
}

macro_rules! statement {
    ($($type:ty),*) => {$(
        impl Statement for $type {
            fn to_sql(&self, dialect: Dialect) -> Sql {
                let (text, values) = match dialect {
                    Dialect::Sqlite => sea_query::QueryStatementWriter::build(self, SqliteQueryBuilder),
                    Dialect::Postgres => sea_query::QueryStatementWriter::build(self, PostgresQueryBuilder),
                };
                Sql { text, values: values.0 }
            }
        }
    )*};
}

statement!(SelectStatement, InsertStatement, UpdateStatement, DeleteStatement, WithQuery);

/// An `INSERT` of one row, with each value beside its column.
pub fn insert<const N: usize>(table: &'static str, row: [(&'static str, Value); N]) -> InsertStatement {
    let mut statement = Query::insert();
    statement.into_table(table).columns(row.iter().map(|(column, _)| DynIden::from(*column)));
    statement.values_panic(row.map(|(_, value)| Expr::val(value)));
    statement
}

/// A consistent view of the records.
pub struct Connection<'a>(pub(crate) &'a dyn Session);

impl Connection<'_> {
    /// The dialect, for the rare query that needs [`Sql`].
    pub fn dialect(&self) -> Dialect {
        self.0.dialect()
    }

    /// Visits each row without keeping it.
    pub fn each(&self, statement: &impl Statement, mut visit: impl FnMut(&Row<'_>) -> Result<()>) -> Result<()> {
        self.0.query(&statement.to_sql(self.dialect()), &mut visit)
    }

    /// Every row.
    pub fn all<T>(&self, statement: &impl Statement, mut read: impl FnMut(&Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(statement, |row| read(row).map(|value| rows.push(value)))?;
        Ok(rows)
    }

    /// The row of a statement that gives one at most.
    pub fn optional<T>(
        &self,
        statement: &impl Statement,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(statement, read)?.pop())
    }

    /// The row of a statement that always gives one, such as a count.
    pub fn one<T>(&self, statement: &impl Statement, read: impl FnMut(&Row<'_>) -> Result<T>) -> Result<T> {
        self.optional(statement, read)?.ok_or_else(|| crate::row::malformed("a query gave no row"))
    }
}

/// A [`Connection`] that may also write. Its changes are kept only if its closure returns `Ok`.
pub struct Transaction<'a>(pub(crate) Connection<'a>);

impl Transaction<'_> {
    /// Executes a statement and counts the rows that it changed. For `RETURNING`, use [`Connection::all`].
    pub fn execute(&self, statement: &impl Statement) -> Result<u64> {
        self.0.0.execute(&statement.to_sql(self.dialect()))
    }

    /// Creates or alters a table or an index.
    pub fn define(&self, statement: &impl SchemaStatementBuilder) -> Result<()> {
        let text = match self.dialect() {
            Dialect::Sqlite => statement.build(SqliteQueryBuilder),
            // Text must sort by its bytes, as in SQLite. Names are quoted, so this can only be the type.
            Dialect::Postgres => statement.build(PostgresQueryBuilder).replace(" text", r#" text COLLATE "C""#),
        };
        self.script(&text)
    }

    pub(crate) fn script(&self, text: &str) -> Result<()> {
        self.0.0.script(text)
    }
}

impl<'a> Deref for Transaction<'a> {
    type Target = Connection<'a>;

    fn deref(&self) -> &Connection<'a> {
        &self.0
    }
}
