//! Collections with their documents, search indexes and cards, and the entities of items.

use sea_query::{ColumnDef, Table};

use super::{belongs_to, index, integer, key, serial, text};
use crate::{Dialect, Result, Sql, Transaction, insert};

pub(super) fn up(transaction: &Transaction<'_>) -> Result<()> {
    collections(transaction)?;
    documents(transaction)?;
    search(transaction)?;
    cards(transaction)?;
    effects(transaction)
}

fn collections(transaction: &Transaction<'_>) -> Result<()> {
    transaction.define(
        Table::create()
            .table("collections")
            .col(serial())
            .col(text("name"))
            .col(text("name_key").unique_key())
            .col(text("owner"))
            .col(integer("created"))
            .col(integer("revision")),
    )?;
    transaction.define(
        Table::create()
            .table("collection_members")
            .col(integer("collection_id"))
            .col(text("user_id"))
            .col(ColumnDef::new("editor").boolean().not_null())
            .primary_key(&mut key(&["collection_id", "user_id"]))
            .foreign_key(&mut belongs_to("collection_id", "collections")),
    )?;
    transaction.define(
        Table::create()
            .table("collection_changes")
            .col(integer("collection_id"))
            .col(text("part"))
            .col(text("origin"))
            .col(text("workflow"))
            .col(text("step"))
            .col(integer("revision"))
            .primary_key(&mut key(&["collection_id", "part", "origin", "workflow", "step"]))
            .foreign_key(&mut belongs_to("collection_id", "collections")),
    )?;
    transaction.define(&index("collection_changes", &["collection_id", "part", "revision"]))
}

fn documents(transaction: &Transaction<'_>) -> Result<()> {
    transaction.define(
        Table::create()
            .table("documents")
            .col(text("id").primary_key())
            .col(integer("collection_id"))
            .col(text("path"))
            .col(integer("version"))
            // Who filed it last, and from where.
            .col(text("origin"))
            .col(text("source"))
            .col(text("workflow"))
            .col(text("step"))
            .col(text("element"))
            .col(text("filing"))
            .foreign_key(&mut belongs_to("collection_id", "collections")),
    )?;
    transaction.define(index("documents", &["collection_id", "path"]).unique())?;
    transaction.define(&index("documents", &["collection_id", "id"]))?;
    transaction.define(&index("documents", &["origin", "source"]))?;
    transaction.define(
        Table::create()
            .table("document_sharers")
            .col(text("document_id"))
            .col(text("origin"))
            .col(text("author"))
            .col(ColumnDef::new("item_id").text())
            .col(text("source"))
            .col(text("workflow"))
            .col(text("step"))
            .col(text("element"))
            .primary_key(&mut key(&["document_id", "origin"]))
            .foreign_key(&mut belongs_to("document_id", "documents")),
    )?;
    transaction.define(
        Table::create()
            .table("document_versions")
            .col(text("document_id"))
            .col(integer("number"))
            .col(text("fingerprint"))
            .col(integer("size"))
            .col(ColumnDef::new("digest").text())
            .col(text("author"))
            .col(ColumnDef::new("item_id").text())
            .col(integer("created"))
            // Last, so that reading the other columns never walks through it.
            .col(ColumnDef::new("content").blob().not_null())
            .primary_key(&mut key(&["document_id", "number"]))
            .foreign_key(&mut belongs_to("document_id", "documents")),
    )
}

fn search(transaction: &Transaction<'_>) -> Result<()> {
    transaction.define(
        Table::create()
            .table("chunks")
            .col(serial())
            .col(text("document_id"))
            .col(integer("collection_id"))
            // Empty while the chunk waits for a vector.
            .col(text("embedder"))
            .col(ColumnDef::new("place").text())
            .col(text("title"))
            .col(text("text"))
            .foreign_key(&mut belongs_to("document_id", "documents")),
    )?;
    transaction.define(&index("chunks", &["document_id"]))?;
    transaction.define(&index("chunks", &["embedder", "id"]))?;
    if transaction.dialect() != Dialect::Sqlite {
        return Ok(());
    }
    transaction.define(
        Table::create()
            .table("chunk_vectors")
            .col(serial())
            .col(integer("chunk_id").unique_key())
            .col(integer("collection_id"))
            .col(text("embedder"))
            .col(ColumnDef::new("vector").blob().not_null())
            .foreign_key(&mut belongs_to("chunk_id", "chunks")),
    )?;
    transaction.define(&index("chunk_vectors", &["collection_id", "embedder", "id", "chunk_id"]))?;
    // Terms arrive ready-made, so the tokenizer only has to split at spaces.
    let terms = "CREATE VIRTUAL TABLE chunk_terms USING \
                 fts5(terms, content = '', contentless_delete = 1, tokenize = \"ascii tokenchars '.'\")";
    transaction.execute(&Sql::new(terms, []))?;
    transaction.define(Table::create().table("chunks_indexed").col(integer("last_chunk")))?;
    transaction.execute(&insert("chunks_indexed", [("last_chunk", 0_i64.into())])).map(drop)
}

fn cards(transaction: &Transaction<'_>) -> Result<()> {
    transaction.define(
        Table::create()
            .table("cards")
            .col(text("id").primary_key())
            .col(integer("collection_id"))
            .col(text("keys"))
            .col(text("title"))
            .col(text("body"))
            .col(text("author"))
            .col(integer("updated"))
            .foreign_key(&mut belongs_to("collection_id", "collections")),
    )?;
    transaction.define(&index("cards", &["collection_id", "id"]))?;
    transaction.define(
        Table::create()
            .table("card_keys")
            .col(text("card_id"))
            .col(text("key"))
            .primary_key(&mut key(&["card_id", "key"]))
            .foreign_key(&mut belongs_to("card_id", "cards")),
    )?;
    transaction.define(&index("card_keys", &["key"]))?;
    transaction.define(
        Table::create()
            .table("card_documents")
            .col(text("card_id"))
            .col(integer("position"))
            .col(text("document_id"))
            .primary_key(&mut key(&["card_id", "position"]))
            .foreign_key(&mut belongs_to("card_id", "cards"))
            .foreign_key(&mut belongs_to("document_id", "documents")),
    )?;
    transaction.define(&index("card_documents", &["document_id"]))
}

fn effects(transaction: &Transaction<'_>) -> Result<()> {
    transaction.define(
        Table::create()
            .table("entities")
            .col(text("item_id"))
            .col(text("type_name"))
            .col(integer("number"))
            .col(text("fields"))
            // What the call that made it last asked for, which tells its fields from those that others changed.
            .col(text("arguments"))
            .col(text("author"))
            .col(integer("created"))
            .col(integer("updated"))
            .primary_key(&mut key(&["item_id", "type_name", "number"]))
            .foreign_key(&mut belongs_to("item_id", "items")),
    )?;
    transaction.define(
        Table::create()
            .table("effects")
            .col(text("item_id"))
            .col(text("identity"))
            .col(integer("outcome"))
            .primary_key(&mut key(&["item_id", "identity"]))
            .foreign_key(&mut belongs_to("item_id", "items")),
    )
}
