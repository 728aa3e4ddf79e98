//! The triggers that are in force. One that a workflow declares and nobody has armed has no record.

use sea_query::{Expr, ExprTrait, Order, Query, SelectStatement};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Connection, ItemId, Result, Row, RunId, Transaction, UserId, insert, json, new_id};

/// How many of its latest firings a trigger keeps.
const FIRINGS_KEPT: u64 = 20;

/// One trigger of one workflow, without its state, which may be large.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// New each time that it is armed.
    pub id: String,
    /// Its item.
    pub item: ItemId,
    /// Its workflow.
    pub workflow: String,
    /// A workflow has one trigger of each kind at most.
    pub kind: String,
    /// Whose runs it starts.
    pub user: UserId,
    /// False if only a terminal that watches the workflow looks after it.
    pub armed: bool,
    /// Counts the changes to its state.
    pub revision: u64,
}

/// A change to an entity, which a trigger has yet to answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntityEvent {
    /// The entity's number.
    pub number: u64,
    /// Whether the change made it.
    pub created: bool,
    /// Its fields afterwards.
    pub fields: serde_json::Map<String, serde_json::Value>,
    /// The run that made the change.
    pub run: Option<RunId>,
}

fn select() -> SelectStatement {
    let columns = ["id", "item_id", "workflow_id", "kind", "user_id", "armed", "revision"];
    Query::select().columns(columns).from("triggers").take()
}

fn read(row: &Row<'_>) -> Result<Record> {
    Ok(Record {
        id: row.get(0)?,
        item: row.get(1)?,
        workflow: row.get(2)?,
        kind: row.get(3)?,
        user: row.get(4)?,
        armed: row.get(5)?,
        revision: row.get(6)?,
    })
}

fn unchanged(trigger: &Record) -> Expr {
    Expr::col("id").eq(&trigger.id).and(Expr::col("revision").eq(trigger.revision))
}

/// Adds a trigger. It is told of each change to its item's entities of `entity_type`.
pub fn create(
    transaction: &Transaction<'_>,
    trigger: &Record,
    entity_type: Option<&str>,
    state: &impl Serialize,
) -> Result<()> {
    let row = [
        ("id", trigger.id.as_str().into()),
        ("item_id", (&trigger.item).into()),
        ("workflow_id", trigger.workflow.as_str().into()),
        ("kind", trigger.kind.as_str().into()),
        ("user_id", (&trigger.user).into()),
        ("armed", trigger.armed.into()),
        ("entity_type", entity_type.map(str::to_owned).into()),
        ("revision", trigger.revision.into()),
        ("state", json(state)?),
    ];
    transaction.execute(&insert("triggers", row)).map(drop)
}

/// Removes a trigger, with its firings and the changes that it had yet to answer.
pub fn delete(transaction: &Transaction<'_>, id: &str) -> Result<()> {
    transaction.execute(Query::delete().from_table("triggers").and_where(Expr::col("id").eq(id))).map(drop)
}

/// Every armed trigger.
pub fn armed(connection: &Connection<'_>) -> Result<Vec<Record>> {
    connection.all(select().and_where(Expr::col("armed").eq(true)), read)
}

/// An item's triggers.
pub fn of_item(connection: &Connection<'_>, item: &ItemId) -> Result<Vec<Record>> {
    connection.all(select().and_where(Expr::col("item_id").eq(item)), read)
}

/// A trigger's state; none if it has changed since the record was read.
pub fn state<S: DeserializeOwned>(connection: &Connection<'_>, trigger: &Record) -> Result<Option<S>> {
    connection
        .optional(Query::select().column("state").from("triggers").and_where(unchanged(trigger)), |row| row.json(0))
}

/// Moves a trigger to its next state. Of all who hold the same revision, this is true for exactly one.
pub fn advance(transaction: &Transaction<'_>, trigger: &Record, state: &impl Serialize) -> Result<bool> {
    let mut update = Query::update();
    update.table("triggers").value("state", json(state)?).value("revision", trigger.revision + 1);
    Ok(transaction.execute(update.and_where(unchanged(trigger)))? > 0)
}

/// Makes a trigger hear of another type of entity, and of nothing that it heard before.
pub fn listen(transaction: &Transaction<'_>, id: &str, entity_type: &str) -> Result<()> {
    let mut update = Query::update();
    update.table("triggers").value("entity_type", entity_type).and_where(Expr::col("id").eq(id));
    if transaction.execute(update.and_where(Expr::col("entity_type").ne(entity_type)))? > 0 {
        transaction.execute(Query::delete().from_table("trigger_changes").and_where(Expr::col("trigger_id").eq(id)))?;
    }
    Ok(())
}

fn append(transaction: &Transaction<'_>, table: &'static str, trigger: &str, body: &impl Serialize) -> Result<()> {
    let row = [("id", new_id().into()), ("trigger_id", trigger.into()), ("body", json(body)?)];
    transaction.execute(&insert(table, row)).map(drop)
}

fn entries(table: &'static str, trigger: &str, order: Order, limit: u64) -> SelectStatement {
    let mut query = Query::select();
    query.column("id").from(table).and_where(Expr::col("trigger_id").eq(trigger));
    query.order_by("id", order).limit(limit).take()
}

/// Records what a trigger did, and forgets the oldest of what it did before.
pub fn record_firing(transaction: &Transaction<'_>, trigger: &str, firing: &impl Serialize) -> Result<()> {
    append(transaction, "trigger_firings", trigger, firing)?;
    let old = Expr::col("id").not_in_subquery(entries("trigger_firings", trigger, Order::Desc, FIRINGS_KEPT));
    let mut delete = Query::delete();
    delete.from_table("trigger_firings").and_where(Expr::col("trigger_id").eq(trigger).and(old));
    transaction.execute(&delete).map(drop)
}

/// What a trigger did, newest first.
pub fn firings<F: DeserializeOwned>(connection: &Connection<'_>, trigger: &str) -> Result<Vec<F>> {
    connection.all(entries("trigger_firings", trigger, Order::Desc, FIRINGS_KEPT).column("body"), |row| row.json(1))
}

/// Tells the triggers that listen, if there are any. Call it in the transaction that changes the entity.
pub fn announce(transaction: &Transaction<'_>, item: &ItemId, entity_type: &str, event: &EntityEvent) -> Result<()> {
    let listening = Expr::col("item_id").eq(item).and(Expr::col("entity_type").eq(entity_type));
    let listeners = transaction.all(select().and_where(listening), read)?;
    listeners.iter().try_for_each(|trigger| append(transaction, "trigger_changes", &trigger.id, event))
}

/// The oldest changes that a trigger has yet to answer, with their ids.
pub fn unanswered(connection: &Connection<'_>, trigger: &str, limit: u64) -> Result<Vec<(String, EntityEvent)>> {
    let mut query = entries("trigger_changes", trigger, Order::Asc, limit);
    connection.all(query.column("body"), |row| Ok((row.get(0)?, row.json(1)?)))
}

/// Forgets changes that have been answered.
pub fn answer(transaction: &Transaction<'_>, changes: &[String]) -> Result<()> {
    let answered = Expr::col("id").is_in(changes.iter().map(String::as_str));
    transaction.execute(Query::delete().from_table("trigger_changes").and_where(answered)).map(drop)
}
