//! What reviewers have said about one workflow of one item. It outlasts runs, and lives where no step can write.

use sea_query::{OnConflict, Query};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::items::of_workflow;
use crate::{Connection, ItemId, Result, Transaction, insert, json};

/// The reviews so far, or the default if there are none.
pub fn load<T: DeserializeOwned + Default>(connection: &Connection<'_>, item: &ItemId, workflow: &str) -> Result<T> {
    let mut query = Query::select();
    query.column("body").from("reviews").and_where(of_workflow(item, workflow));
    Ok(connection.optional(&query, |row| row.json(0))?.unwrap_or_default())
}

/// Replaces the reviews.
pub fn save(transaction: &Transaction<'_>, item: &ItemId, workflow: &str, reviews: &impl Serialize) -> Result<()> {
    let row = [("item_id", item.into()), ("workflow_id", workflow.into()), ("body", json(reviews)?)];
    let or_update = OnConflict::columns(["item_id", "workflow_id"]).update_column("body").to_owned();
    transaction.execute(insert("reviews", row).on_conflict(or_update)).map(drop)
}
