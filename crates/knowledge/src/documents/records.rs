//! The rows of documents and their versions.

use cairn_store::{Connection, Page, Result, Row, Transaction, time};
use cairn_workspace::Fingerprint;
use jiff::Timestamp;
use sea_query::{Expr, ExprTrait, Order, Query, SelectStatement, Value};
use unicode_normalization::UnicodeNormalization;

use super::{Content, Document, Version, earlier};
use crate::Role;
use crate::access::{Opened, Rights};
use crate::changes::Author;
use crate::prepared::Prepared;
use crate::search::Index;

const VERSION: [&str; 7] = ["number", "fingerprint", "size", "digest", "author", "item_id", "created"];

/// A document, and the call that filed it last.
#[derive(Clone)]
pub(super) struct Record {
    pub id: String,
    pub path: String,
    pub latest: Version,
    pub collection: i64,
    pub origin: String,
    pub workflow: String,
    pub step: String,
    pub element: String,
    pub filing: String,
}

impl From<Record> for Document {
    fn from(Record { id, path, latest, .. }: Record) -> Self {
        Self { id, path, latest }
    }
}

/// One spelling for a path that macOS and Linux write differently.
pub(super) fn composed(path: &str) -> String {
    if path.is_ascii() { path.to_owned() } else { path.nfc().collect() }
}

fn select(which: Expr) -> SelectStatement {
    let latest = Expr::col("document_id").equals("id").and(Expr::col("number").equals("version"));
    Query::select()
        .columns(VERSION)
        .columns(["id", "path", "collection_id", "origin", "workflow", "step", "element", "filing"])
        .from("documents")
        .inner_join("document_versions", latest)
        .and_where(which)
        .take()
}

fn read_version(row: &Row<'_>) -> Result<Version> {
    Ok(Version {
        version: row.get(0)?,
        fingerprint: row.get(1)?,
        size: row.get(2)?,
        digest: row.get(3)?,
        author: row.get(4)?,
        source_item: row.get(5)?,
        filed: row.get(6)?,
    })
}

fn read(row: &Row<'_>) -> Result<Record> {
    Ok(Record {
        latest: read_version(row)?,
        id: row.get(7)?,
        path: row.get(8)?,
        collection: row.get(9)?,
        origin: row.get(10)?,
        workflow: row.get(11)?,
        step: row.get(12)?,
        element: row.get(13)?,
        filing: row.get(14)?,
    })
}

fn within(collection: impl Into<Expr>) -> Expr {
    Expr::col("collection_id").eq(collection)
}

pub(super) fn list(connection: &Connection<'_>, collection: &Opened, page: &Page) -> Result<Vec<Document>> {
    connection.all(page.of("documents", &mut select(within(collection.id))), |row| read(row).map(Into::into))
}

pub(super) fn at_path(connection: &Connection<'_>, collection: i64, path: &str) -> Result<Option<Record>> {
    static SELECT: Prepared = Prepared::new();
    let query = |[collection, path]: [Value; 2]| select(within(collection).and(Expr::col("path").eq(path)));
    connection.optional(&SELECT.bind([collection.into(), path.into()], query), read)
}

/// The document with this id or path.
pub(super) fn find(connection: &Connection<'_>, collection: &Opened, name: &str) -> crate::Result<Document> {
    let record = match connection.optional(&select(within(collection.id).and(Expr::col("id").eq(name))), read)? {
        None => at_path(connection, collection.id, &composed(name))?,
        found => found,
    };
    record.map(Into::into).ok_or_else(|| collection.lacks(format!("document `{name}`")))
}

/// The documents that were filed from one file, in the collections where the user has `role`.
pub(super) fn from_source(
    connection: &Connection<'_>,
    author: &Author,
    source: &str,
    role: Role,
) -> Result<Vec<Record>> {
    static SELECT: Prepared = Prepared::new();
    let query =
        |[origin, source]: [Value; 2]| select(Expr::col("origin").eq(origin).and(Expr::col("source").eq(source)));
    let values: [Value; 2] = [author.origin().into(), source.into()];
    let mut records = connection.all(&SELECT.bind(values.clone(), query), read)?;
    // Most files are new, and then there are no rights to look into.
    if !records.is_empty() && author.rights.are_limited() {
        records = connection.all(query(values).cond_where(author.rights.reach("documents", role)), read)?;
    }
    records.sort_unstable_by(|left, right| left.id.cmp(&right.id));
    Ok(records)
}

/// Whether `path` is in the collection: filed from the author's item, or under that name by anyone with one of the
/// `claimed` documents.
pub(crate) fn is_filed(
    connection: &Connection<'_>,
    author: &Author,
    collection: &Opened,
    path: &str,
    claimed: impl Fn(&str) -> bool,
) -> Result<bool> {
    let path = composed(path);
    let own = from_source(connection, author, &path, Role::Reader)?;
    Ok(own.iter().any(|record| record.collection == collection.id)
        || at_path(connection, collection.id, &path)?.is_some_and(|record| claimed(&record.id)))
}

/// The id and the last filing of each document that the user may read and that has `value` in `column`.
pub(crate) fn filings(
    connection: &Connection<'_>,
    rights: &Rights,
    column: &'static str,
    value: &str,
) -> Result<Vec<(String, String)>> {
    let mut query = Query::select();
    query.columns(["id", "filing"]).from("documents").and_where(Expr::col(column).eq(value));
    connection.all(query.cond_where(rights.reach("documents", Role::Reader)), |row| Ok((row.get(0)?, row.get(1)?)))
}

/// The paths of documents that the user is known to have the right to read.
pub(crate) fn paths(connection: &Connection<'_>, documents: &[String]) -> Result<Vec<String>> {
    let mut query = Query::select();
    query.column("path").from("documents").and_where(Expr::col("id").is_in(documents)).order_by("path", Order::Asc);
    connection.all(&query, |row| row.get(0))
}

pub(super) fn update<const N: usize>(
    transaction: &Transaction<'_>,
    document: &str,
    values: [(&'static str, Value); N],
) -> Result<()> {
    let values = values.map(|(column, value)| (column, Expr::val(value)));
    transaction.execute(Query::update().table("documents").values(values).and_where(Expr::col("id").eq(document)))?;
    Ok(())
}

pub(super) fn versions(connection: &Connection<'_>, document: &str) -> Result<Vec<Version>> {
    let mut query = Query::select();
    query.columns(VERSION).from("document_versions").and_where(Expr::col("document_id").eq(document));
    connection.all(query.order_by("number", Order::Desc), read_version)
}

/// The bytes and the digest of a version.
pub(super) fn content(
    connection: &Connection<'_>,
    document: &str,
    version: u32,
) -> Result<Option<(Vec<u8>, Option<String>)>> {
    let mut query = Query::select();
    query.columns(["content", "digest"]).from("document_versions");
    query.and_where(Expr::col("document_id").eq(document)).and_where(Expr::col("number").eq(version));
    connection.optional(&query, |row| Ok((row.get(0)?, row.get(1)?)))
}

pub(super) fn add_version(
    transaction: &Transaction<'_>,
    document: &str,
    number: u32,
    content: Content,
    author: &Author,
) -> Result<()> {
    let row = [
        ("document_id", document.into()),
        ("number", number.into()),
        ("fingerprint", content.fingerprint.into()),
        ("size", (content.bytes.len() as u64).into()),
        ("digest", content.digest.into()),
        ("author", (&author.rights.actor.id).into()),
        ("item_id", author.item.as_ref().map(ToString::to_string).into()),
        ("created", time(Timestamp::now())),
        ("content", content.bytes.into()),
    ];
    static INSERT: Prepared = Prepared::new();
    transaction.execute(&INSERT.insert("document_versions", row))?;
    Ok(())
}

/// Deletes `from`, whose chunks are gone. Its versions follow those of `into`, and cards link to that instead.
pub(super) fn merge(transaction: &Transaction<'_>, from: &Record, into: &mut Record) -> Result<()> {
    let relink = |table: &'static str| {
        let mut update = Query::update();
        update.table(table).value("document_id", &into.id).and_where(Expr::col("document_id").eq(&from.id));
        update
    };
    for table in ["document_versions", earlier::TABLE] {
        transaction.execute(relink(table).value("number", Expr::col("number").add(into.latest.version)))?;
    }
    transaction.execute(&relink("card_documents"))?;
    transaction.execute(Query::delete().from_table("documents").and_where(Expr::col("id").eq(&from.id)))?;
    into.latest = Version { version: into.latest.version + from.latest.version, ..from.latest.clone() };
    Ok(())
}

/// Deletes one document of a collection, or all of them, and gives the fingerprints of their versions.
pub(crate) fn purge(
    transaction: &Transaction<'_>,
    index: &dyn Index,
    collection: i64,
    document: Option<&str>,
) -> Result<Vec<Fingerprint>> {
    let doomed = document.map_or_else(|| within(collection), |id| Expr::col("id").eq(id));
    let of_doomed = |column: &'static str, table: &'static str| {
        let ids = Query::select().column("id").from("documents").and_where(doomed.clone()).take();
        Query::select().column(column).from(table).and_where(Expr::col("document_id").in_subquery(ids)).take()
    };
    transaction.each(&of_doomed("id", "chunks"), |row| index.remove(transaction, collection, row.get(0)?))?;
    let contents: Vec<String> = transaction.all(&of_doomed("fingerprint", "document_versions"), |row| row.get(0))?;
    transaction.execute(Query::delete().from_table("documents").and_where(doomed))?;
    Ok(contents.iter().filter_map(|text| text.parse().ok()).collect())
}
