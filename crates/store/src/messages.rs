//! An item's conversation: JSON documents, numbered from 1 in the order said.

use sea_query::{Expr, ExprTrait, Order, Query};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Connection, ItemId, Result, Transaction, insert, json};

/// Adds to the end of the conversation.
pub fn append(transaction: &Transaction<'_>, item: &ItemId, messages: &[impl Serialize]) -> Result<()> {
    if messages.is_empty() {
        return Ok(());
    }
    let mut query = Query::select();
    query.expr(Expr::col("number").max()).from("messages").and_where(Expr::col("item_id").eq(item));
    let last: Option<u64> = transaction.one(&query, |row| row.get(0))?;
    for (message, number) in messages.iter().zip(last.unwrap_or(0) + 1..) {
        let row = [("item_id", item.into()), ("number", number.into()), ("body", json(message)?)];
        transaction.execute(&insert("messages", row))?;
    }
    Ok(())
}

/// The last `limit` messages before the one numbered `before`, or before the end, in order and with their numbers.
pub fn latest<T: DeserializeOwned>(
    connection: &Connection<'_>,
    item: &ItemId,
    before: Option<u64>,
    limit: u32,
) -> Result<Vec<(u64, T)>> {
    let mut query = Query::select();
    query.columns(["number", "body"]).from("messages").and_where(Expr::col("item_id").eq(item));
    query.and_where_option(before.map(|number| Expr::col("number").lt(number)));
    query.order_by("number", Order::Desc).limit(limit.into());
    let mut messages = connection.all(&query, |row| Ok((row.get(0)?, row.json(1)?)))?;
    messages.reverse();
    Ok(messages)
}
