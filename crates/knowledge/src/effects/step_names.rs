//! A copy of the tables by which a journal names steps. Effects are known by those names, and outlive the journal.

use cairn_engine::Fields;
use cairn_store::{Connection, ItemId, Result, Transaction, insert, json};
use sea_query::{Expr, ExprTrait, OnConflict, Query};

pub(crate) fn load(connection: &Connection<'_>, item: &ItemId, workflow: &str) -> Result<Fields> {
    let mut query = Query::select();
    query.column("tables").from("step_names").and_where(Expr::col("item_id").eq(item));
    Ok(connection.optional(query.and_where(Expr::col("workflow").eq(workflow)), |row| row.json(0))?.unwrap_or_default())
}

pub(crate) fn save(transaction: &Transaction<'_>, item: &ItemId, workflow: &str, tables: &Fields) -> Result<()> {
    // A pass that changes nothing should write nothing.
    if load(transaction, item, workflow)? == *tables {
        return Ok(());
    }
    let row = [("item_id", item.into()), ("workflow", workflow.into()), ("tables", json(tables)?)];
    let or_update = OnConflict::columns(["item_id", "workflow"]).update_column("tables").to_owned();
    transaction.execute(insert("step_names", row).on_conflict(or_update)).map(drop)
}
