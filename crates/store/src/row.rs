//! Values on their way out of a row and into one.

use jiff::Timestamp;
use sea_query::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::driver::Cells;
use crate::{Result, StoreError};

/// One stored value, in the few types that every dialect has.
#[derive(Debug, Clone, Copy)]
pub enum Cell<'a> {
    /// `NULL`.
    Null,
    /// An integer, a boolean or a [`time`].
    Integer(i64),
    /// A floating-point number.
    Real(f64),
    /// Text.
    Text(&'a str),
    /// A blob.
    Bytes(&'a [u8]),
}

/// One row of a result. Columns are numbered from zero, in the order selected.
pub struct Row<'a>(pub &'a dyn Cells);

impl Row<'_> {
    /// A column, borrowed.
    pub fn cell(&self, index: usize) -> Result<Cell<'_>> {
        self.0.cell(index)
    }

    /// A column, as a Rust value.
    pub fn get<T: FromCell>(&self, index: usize) -> Result<T> {
        T::from_cell(self.cell(index)?)
    }

    /// A column written with [`json`]. `NULL` reads as JSON's `null`.
    pub fn json<T: DeserializeOwned>(&self, index: usize) -> Result<T> {
        let text = match self.cell(index)? {
            Cell::Null => "null",
            Cell::Text(text) => text,
            _ => return Err(expected("JSON")),
        };
        serde_json::from_str(text).map_err(malformed)
    }
}

/// A moment, for a `big_integer` column: milliseconds since the epoch.
pub fn time(moment: Timestamp) -> Value {
    moment.as_millisecond().into()
}

/// Any value as JSON, for a `text` column.
pub fn json<T: Serialize + ?Sized>(value: &T) -> Result<Value> {
    serde_json::to_string(value).map(Value::from).map_err(malformed)
}

/// A type that a column can be read as.
pub trait FromCell: Sized {
    /// Converts the cell, or says what was expected in it.
    fn from_cell(cell: Cell<'_>) -> Result<Self>;
}

pub(crate) fn malformed(cause: impl ToString) -> StoreError {
    StoreError::Malformed(cause.to_string())
}

fn expected(kind: &str) -> StoreError {
    malformed(format!("a column should hold {kind}"))
}

macro_rules! from_cell {
    ($($type:ty, $kind:literal: $variant:ident($value:ident) => $converted:expr;)*) => {$(
        impl FromCell for $type {
            fn from_cell(cell: Cell<'_>) -> Result<Self> {
                match cell {
                    Cell::$variant($value) => $converted,
                    _ => Err(expected($kind)),
                }
            }
        }
    )*};
}

from_cell! {
    i64, "an integer": Integer(number) => Ok(number);
    u32, "an integer": Integer(number) => number.try_into().map_err(malformed);
    u64, "an integer": Integer(number) => number.try_into().map_err(malformed);
    usize, "an integer": Integer(number) => number.try_into().map_err(malformed);
    bool, "a boolean": Integer(number) => Ok(number != 0);
    Timestamp, "a time": Integer(number) => Timestamp::from_millisecond(number).map_err(malformed);
    f64, "a number": Real(number) => Ok(number);
    String, "text": Text(text) => Ok(text.to_owned());
    Vec<u8>, "bytes": Bytes(bytes) => Ok(bytes.to_vec());
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell<'_>) -> Result<Self> {
        match cell {
            Cell::Null => Ok(None),
            cell => T::from_cell(cell).map(Some),
        }
    }
}
