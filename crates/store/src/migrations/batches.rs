//! Lets FTS5 hold the terms of a whole batch of passages in memory. With its default of 1 MiB it writes several
//! segments for each batch, and then merges them.

use crate::{Dialect, Result, Sql, Transaction};

pub(super) fn up(transaction: &Transaction<'_>) -> Result<()> {
    if transaction.dialect() == Dialect::Sqlite {
        transaction
            .execute(&Sql::new("INSERT INTO chunk_terms (chunk_terms, rank) VALUES ('hashsize', 8388608)", []))?;
    }
    Ok(())
}
