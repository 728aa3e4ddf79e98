//! Bearer tokens. Only a hash of each is kept.

use jiff::Timestamp;
use sea_query::{Expr, ExprTrait, Order, Query, SelectStatement};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Actor, Connection, Result, Row, Transaction, UserId, insert, new_id, time, users};

/// A token, without its secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Token {
    /// Names the token when it is listed or revoked.
    pub id: String,
    /// Whom it signs in.
    pub user: UserId,
    /// What it is for.
    pub label: String,
    /// When it was made.
    pub created: Timestamp,
    /// When it stopped working.
    pub revoked: Option<Timestamp>,
}

/// A secret is long and random, so a fast hash gives nothing away.
fn hash(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_string()
}

fn select() -> SelectStatement {
    Query::select().columns(["id", "user_id", "label", "created", "revoked"]).from("tokens").take()
}

fn read(row: &Row<'_>) -> Result<Token> {
    Ok(Token { id: row.get(0)?, user: row.get(1)?, label: row.get(2)?, created: row.get(3)?, revoked: row.get(4)? })
}

/// Lets `secret` sign `user` in.
pub fn create(transaction: &Transaction<'_>, user: &UserId, label: &str, secret: &str) -> Result<Token> {
    let token =
        Token { id: new_id(), user: user.clone(), label: label.to_owned(), created: Timestamp::now(), revoked: None };
    let row = [
        ("id", token.id.as_str().into()),
        ("user_id", user.into()),
        ("label", label.into()),
        ("hash", hash(secret).into()),
        ("created", time(token.created)),
    ];
    transaction.execute(&insert("tokens", row))?;
    Ok(token)
}

/// The token with this secret, revoked or not.
pub fn find(connection: &Connection<'_>, secret: &str) -> Result<Option<Token>> {
    connection.optional(select().and_where(Expr::col("hash").eq(hash(secret))), read)
}

/// Whom a secret signs in; nobody if it is unknown or revoked, or its user is disabled.
pub fn authenticate(connection: &Connection<'_>, secret: &str) -> Result<Option<Actor>> {
    match find(connection, secret)? {
        Some(Token { user, revoked: None, .. }) => users::actor(connection, &user),
        _ => Ok(None),
    }
}

/// A user's tokens, oldest first.
pub fn list(connection: &Connection<'_>, user: &UserId) -> Result<Vec<Token>> {
    connection.all(select().and_where(Expr::col("user_id").eq(user)).order_by("id", Order::Asc), read)
}

/// Revokes one of a user's tokens. False if the user has no such token in force.
pub fn revoke(transaction: &Transaction<'_>, user: &UserId, id: &str) -> Result<bool> {
    let changed = transaction.execute(
        Query::update()
            .table("tokens")
            .value("revoked", time(Timestamp::now()))
            .and_where(Expr::col("id").eq(id))
            .and_where(Expr::col("user_id").eq(user))
            .and_where(Expr::col("revoked").is_null()),
    )?;
    Ok(changed > 0)
}

/// Ends a token and keeps no record of it, so that its secret may be used again.
pub fn forget(transaction: &Transaction<'_>, id: &str) -> Result<()> {
    transaction.execute(Query::delete().from_table("tokens").and_where(Expr::col("id").eq(id))).map(drop)
}
