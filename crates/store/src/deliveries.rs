//! The webhook's outbox: a message stays here until its receiver has taken it, or Cairn has given up.

use jiff::Timestamp;
use sea_query::{Expr, ExprTrait, OnConflict, Order, Query};

use crate::{Connection, Result, Transaction, insert, time};

/// One message for one address.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Delivery {
    /// The same in every attempt.
    pub id: String,
    /// Names the address. It is not the URL, which may hold a secret.
    pub address: String,
    /// What is sent.
    pub payload: String,
    /// How many attempts have begun.
    pub attempts: u32,
}

/// Adds a message that is due at once, unless one with its id is still waiting.
pub fn enqueue(transaction: &Transaction<'_>, id: &str, address: &str, payload: &str, now: Timestamp) -> Result<()> {
    let row = [
        ("id", id.into()),
        ("address", address.into()),
        ("payload", payload.into()),
        ("attempts", 0.into()),
        ("due", time(now)),
    ];
    transaction
        .execute(insert("deliveries", row).on_conflict(OnConflict::column("id").do_nothing().to_owned()))
        .map(drop)
}

/// The oldest messages for an address that are due.
pub fn due(connection: &Connection<'_>, address: &str, now: Timestamp, limit: u64) -> Result<Vec<Delivery>> {
    let mut query = Query::select();
    query.columns(["id", "address", "payload", "attempts"]).from("deliveries");
    query.and_where(Expr::col("address").eq(address).and(Expr::col("due").lte(time(now))));
    connection.all(query.order_by("due", Order::Asc).limit(limit), |row| {
        Ok(Delivery { id: row.get(0)?, address: row.get(1)?, payload: row.get(2)?, attempts: row.get(3)? })
    })
}

/// Begins an attempt, and says when the next is due should this one not succeed. False if another process began it.
pub fn claim(transaction: &Transaction<'_>, delivery: &Delivery, next: Timestamp) -> Result<bool> {
    let unclaimed = Expr::col("id").eq(&delivery.id).and(Expr::col("attempts").eq(delivery.attempts));
    let mut update = Query::update();
    update.table("deliveries").value("attempts", delivery.attempts + 1).value("due", time(next));
    Ok(transaction.execute(update.and_where(unclaimed))? > 0)
}

/// Removes a message.
pub fn delete(transaction: &Transaction<'_>, id: &str) -> Result<()> {
    transaction.execute(Query::delete().from_table("deliveries").and_where(Expr::col("id").eq(id))).map(drop)
}
