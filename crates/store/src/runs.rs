//! Runs. Each is one JSON document, beside the few columns that it is looked up by.

use sea_query::{Expr, ExprTrait, Order, Query, SelectStatement, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Actor, Connection, ItemId, Page, Result, RunId, Transaction, insert, items, json};

/// What the store must know about a run's document.
pub trait Record: Serialize + DeserializeOwned {
    /// The run's id.
    fn id(&self) -> &RunId;
    /// Its item.
    fn item(&self) -> &ItemId;
    /// The name of its status.
    fn status(&self) -> &'static str;
    /// Whether it has yet to end. An item has one such run at most.
    fn is_active(&self) -> bool;
}

fn select() -> SelectStatement {
    Query::select().column("body").from("runs").take()
}

fn changing(run: &impl Record) -> Result<[(&'static str, Value); 3]> {
    let active_item = run.is_active().then(|| run.item().to_string());
    Ok([("status", run.status().into()), ("active_item", active_item.into()), ("body", json(run)?)])
}

/// Adds a run. It is a `Duplicate` if the item has an active run, or had one with this key.
pub fn create(transaction: &Transaction<'_>, run: &impl Record, idempotency_key: Option<&str>) -> Result<()> {
    let [status, active_item, body] = changing(run)?;
    let key = ("idempotency_key", idempotency_key.map(str::to_owned).into());
    let row = [("id", run.id().into()), ("item_id", run.item().into()), key, status, active_item, body];
    transaction.execute(&insert("runs", row)).map(drop)
}

/// Stores a run's new state.
pub fn update(transaction: &Transaction<'_>, run: &impl Record) -> Result<()> {
    let values = changing(run)?.map(|(column, value)| (column, Expr::val(value)));
    transaction.execute(Query::update().table("runs").values(values).and_where(Expr::col("id").eq(run.id()))).map(drop)
}

/// A run.
pub fn find<R: Record>(connection: &Connection<'_>, id: &RunId) -> Result<Option<R>> {
    connection.optional(select().and_where(Expr::col("id").eq(id)), |row| row.json(0))
}

/// A run that nobody else can change until the transaction ends.
pub fn find_for_update<R: Record>(transaction: &Transaction<'_>, id: &RunId) -> Result<Option<R>> {
    transaction.optional(select().and_where(Expr::col("id").eq(id)).lock_exclusive(), |row| row.json(0))
}

/// The item's run that has yet to end.
pub fn active<R: Record>(connection: &Connection<'_>, item: &ItemId) -> Result<Option<R>> {
    connection.optional(select().and_where(Expr::col("active_item").eq(item)), |row| row.json(0))
}

/// The item's run that was started with this idempotency key.
pub fn find_by_key<R: Record>(connection: &Connection<'_>, item: &ItemId, key: &str) -> Result<Option<R>> {
    let keyed = Expr::col("item_id").eq(item).and(Expr::col("idempotency_key").eq(key));
    connection.optional(select().and_where(keyed), |row| row.json(0))
}

/// An item's runs, newest first.
pub fn of_item<R: Record>(connection: &Connection<'_>, item: &ItemId, page: &Page) -> Result<Vec<R>> {
    connection.all(page.of("runs", select().and_where(Expr::col("item_id").eq(item))), |row| row.json(0))
}

/// The runs of every item that `actor` may use, in one status or in any, newest first.
pub fn open_to<R: Record>(
    connection: &Connection<'_>,
    actor: &Actor,
    status: Option<&str>,
    page: &Page,
) -> Result<Vec<R>> {
    let mut query = select();
    query.inner_join("items", Expr::col(("items", "id")).equals(("runs", "item_id")));
    query.and_where_option(items::open_to(actor)).and_where_option(status.map(|name| Expr::col("status").eq(name)));
    connection.all(page.of("runs", &mut query), |row| row.json(0))
}

/// The runs in any of these statuses, oldest first.
pub fn in_status<R: Record>(connection: &Connection<'_>, statuses: &[&str]) -> Result<Vec<R>> {
    let wanted = Expr::col("status").is_in(statuses.iter().copied());
    connection.all(select().and_where(wanted).order_by("id", Order::Asc), |row| row.json(0))
}

/// How many runs are in each status.
pub fn count_by_status(connection: &Connection<'_>) -> Result<Vec<(String, u64)>> {
    let mut query = Query::select();
    query.column("status").expr(Expr::col("status").count()).from("runs").group_by_col("status");
    connection.all(&query, |row| Ok((row.get(0)?, row.get(1)?)))
}

/// Whether a run is this item's, without the cost of reading its document.
pub fn belongs_to(connection: &Connection<'_>, id: &RunId, item: &ItemId) -> Result<bool> {
    let mut query = Query::select();
    query.column("id").from("runs").and_where(Expr::col("id").eq(id)).and_where(Expr::col("item_id").eq(item));
    Ok(connection.optional(&query, |_| Ok(()))?.is_some())
}

/// The name of a run's status, without the cost of reading its document.
pub fn status(connection: &Connection<'_>, id: &RunId) -> Result<Option<String>> {
    connection
        .optional(Query::select().column("status").from("runs").and_where(Expr::col("id").eq(id)), |row| row.get(0))
}
