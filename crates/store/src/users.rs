//! People, and the systems that act as one.

use jiff::Timestamp;
use sea_query::{Expr, ExprTrait, OnConflict, Order, Query, SelectStatement};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Connection, Result, Row, Transaction, UserId, insert, time};

/// The user on whose behalf something is done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Actor {
    /// Who it is.
    pub id: UserId,
    /// An administrator manages users, and may see and change everything.
    pub admin: bool,
}

impl Actor {
    /// The administrator that every database starts with. The command line acts as this user.
    pub fn first() -> Self {
        Self { id: "admin".into(), admin: true }
    }
}

/// A user's record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct User {
    /// The user's name.
    pub id: UserId,
    /// See [`Actor::admin`].
    pub admin: bool,
    /// A disabled user can do nothing, and still appears in what they did.
    pub disabled: bool,
    /// When the user was added.
    pub created: Timestamp,
}

fn select() -> SelectStatement {
    Query::select().columns(["id", "admin", "disabled", "created"]).from("users").take()
}

fn read(row: &Row<'_>) -> Result<User> {
    Ok(User { id: row.get(0)?, admin: row.get(1)?, disabled: row.get(2)?, created: row.get(3)? })
}

/// Adds a user. False if the name is taken.
pub fn create(transaction: &Transaction<'_>, user: &Actor) -> Result<bool> {
    let row = [
        ("id", (&user.id).into()),
        ("admin", user.admin.into()),
        ("disabled", false.into()),
        ("created", time(Timestamp::now())),
    ];
    Ok(transaction.execute(insert("users", row).on_conflict(OnConflict::column("id").do_nothing().to_owned()))? > 0)
}

/// The user of that name.
pub fn find(connection: &Connection<'_>, id: &UserId) -> Result<Option<User>> {
    connection.optional(select().and_where(Expr::col("id").eq(id)), read)
}

/// The rights that a user holds now; none if unknown or disabled.
pub fn actor(connection: &Connection<'_>, id: &UserId) -> Result<Option<Actor>> {
    Ok(find(connection, id)?.filter(|user| !user.disabled).map(|user| Actor { id: user.id, admin: user.admin }))
}

/// Every user, by name.
pub fn list(connection: &Connection<'_>) -> Result<Vec<User>> {
    connection.all(select().order_by("id", Order::Asc), read)
}

/// Disables a user or enables them again. False if there is no such user.
pub fn set_disabled(transaction: &Transaction<'_>, id: &UserId, disabled: bool) -> Result<bool> {
    let mut update = Query::update();
    Ok(transaction.execute(update.table("users").value("disabled", disabled).and_where(Expr::col("id").eq(id)))? > 0)
}
