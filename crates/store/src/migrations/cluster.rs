//! What machines that share a database need: leases, and in PostgreSQL its search indexes and news of runs.

use sea_query::Table;

use super::{integer, serial, text};
use crate::{Dialect, RUN_CHANNEL, Result, Transaction};

const SEARCH: &str = r#"
    CREATE EXTENSION IF NOT EXISTS vector;
    CREATE TABLE chunk_vectors (
        chunk_id bigint PRIMARY KEY REFERENCES chunks ON DELETE CASCADE,
        collection_id bigint NOT NULL,
        embedder text COLLATE "C" NOT NULL,
        vector halfvec NOT NULL
    );
    ALTER TABLE chunk_vectors ALTER vector SET STORAGE MAIN;
    CREATE INDEX ON chunk_vectors (collection_id, embedder);
    CREATE TABLE chunk_terms (
        chunk_id bigint PRIMARY KEY REFERENCES chunks ON DELETE CASCADE,
        collection_id bigint NOT NULL,
        terms text[] COLLATE "C" NOT NULL
    );
    CREATE INDEX ON chunk_terms USING gin (terms);
    CREATE INDEX ON chunk_terms (collection_id);
    CREATE TABLE chunks_indexed (last_chunk bigint NOT NULL);
    INSERT INTO chunks_indexed VALUES (0)"#;

pub(super) fn up(transaction: &Transaction<'_>) -> Result<()> {
    transaction
        .define(Table::create().table("leases").col(serial()).col(text("name").unique_key()).col(integer("expires")))?;
    if transaction.dialect() != Dialect::Postgres {
        return Ok(());
    }
    transaction.script(SEARCH)?;
    announce(transaction, "runs", "UPDATE OF status", "id")?;
    announce(transaction, "events", "INSERT", "run_id")
}

/// Makes each such change to a table notify listeners of the run in `column`, when it is committed.
fn announce(transaction: &Transaction<'_>, table: &str, change: &str, column: &str) -> Result<()> {
    transaction.script(&format!(
        "CREATE FUNCTION announce_{table}() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN PERFORM pg_notify(''{RUN_CHANNEL}'', NEW.{column}); RETURN NULL; END';
         CREATE TRIGGER announce AFTER {change} ON {table} FOR EACH ROW EXECUTE FUNCTION announce_{table}()"
    ))
}
