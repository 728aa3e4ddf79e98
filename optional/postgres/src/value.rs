//! Values on their way to the server and back.

use std::borrow::Cow;
use std::error::Error;

use bytes::BytesMut;
use cairn_store::driver::Cells;
use cairn_store::{Cell, Result, StoreError};
use postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};
use sea_query::Value;

type Fault = Box<dyn Error + Sync + Send>;

/// PostgreSQL's text cannot hold a zero character, and a user's may. It and this one are stored as pairs that begin with
/// this one, which keeps both equality and order.
const ESCAPE: char = '\u{1}';

fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(['\0', ESCAPE]) {
        return text.into();
    }
    text.replace(ESCAPE, "\u{1}\u{2}").replace('\0', "\u{1}\u{1}").into()
}

fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains(ESCAPE) {
        return text.into();
    }
    text.replace("\u{1}\u{1}", "\0").replace("\u{1}\u{2}", "\u{1}").into()
}

/// A value in one of the few types that the records have.
#[derive(Debug)]
pub(crate) enum Datum<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Bytes(&'a [u8]),
}

impl<'a> Datum<'a> {
    pub fn of(value: &'a Value) -> Result<Self> {
        let parameter = match value {
            Value::Bool(value) => value.map(Self::Boolean),
            Value::Int(value) => value.map(|number| Self::Integer(number.into())),
            Value::BigInt(value) => value.map(Self::Integer),
            Value::Unsigned(value) => value.map(|number| Self::Integer(number.into())),
            // Only a limit or a cursor can be too large, and there the largest integer means the same.
            Value::BigUnsigned(value) => value.map(|number| Self::Integer(number.try_into().unwrap_or(i64::MAX))),
            Value::Float(value) => value.map(|number| Self::Real(number.into())),
            Value::Double(value) => value.map(Self::Real),
            Value::String(value) => value.as_deref().map(|text| Self::Text(escape(text))),
            Value::Bytes(value) => value.as_deref().map(Self::Bytes),
            other => return Err(StoreError::Malformed(format!("{other:?} has no column type"))),
        };
        Ok(parameter.unwrap_or(Self::Null))
    }

    /// Where it may be large.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            _ => 0,
        }
    }

    /// The server works out that of a `NULL` from where it stands.
    pub fn kind(&self) -> Type {
        match self {
            Self::Null => Type::UNKNOWN,
            Self::Boolean(_) => Type::BOOL,
            Self::Integer(_) => Type::INT8,
            Self::Real(_) => Type::FLOAT8,
            Self::Text(_) => Type::TEXT,
            Self::Bytes(_) => Type::BYTEA,
        }
    }
}

impl ToSql for Datum<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Fault> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Boolean(value) => value.to_sql(kind, out),
            Self::Integer(value) => value.to_sql(kind, out),
            Self::Real(value) => value.to_sql(kind, out),
            Self::Text(value) => value.to_sql(kind, out),
            Self::Bytes(value) => value.to_sql(kind, out),
        }
    }

    /// Each statement is prepared with its parameters' own kinds.
    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Datum<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Result<Self, Fault> {
        Ok(match *kind {
            Type::BOOL => Self::Boolean(bool::from_sql(kind, raw)?),
            Type::INT4 => Self::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Self::Integer(i64::from_sql(kind, raw)?),
            Type::FLOAT8 => Self::Real(f64::from_sql(kind, raw)?),
            Type::TEXT => Self::Text(unescape(str::from_utf8(raw)?)),
            Type::BYTEA => Self::Bytes(raw),
            _ => return Err(format!("a column of type {kind} cannot be read").into()),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Fault> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// A row of a result.
pub(crate) struct Decoded<'a>(Vec<Datum<'a>>);

impl<'a> Decoded<'a> {
    pub fn of(row: &'a postgres::Row) -> Result<Self> {
        let cells = (0..row.len()).map(|index| row.try_get(index)).collect::<Result<_, _>>();
        cells.map(Self).map_err(|error| StoreError::Malformed(crate::describe(&error)))
    }
}

impl Cells for Decoded<'_> {
    fn cell(&self, index: usize) -> Result<Cell<'_>> {
        Ok(match self.0.get(index).ok_or_else(|| StoreError::Malformed(format!("a row has no column {index}")))? {
            Datum::Null => Cell::Null,
            Datum::Boolean(value) => Cell::Integer((*value).into()),
            Datum::Integer(value) => Cell::Integer(*value),
            Datum::Real(value) => Cell::Real(*value),
            Datum::Text(value) => Cell::Text(value),
            Datum::Bytes(value) => Cell::Bytes(value),
        })
    }
}
