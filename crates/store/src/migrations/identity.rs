//! Users, their tokens and their notifications.

use sea_query::{ColumnDef, Table};

use super::{belongs_to, index, integer, text};
use crate::{Actor, Result, Transaction, users};

pub(super) fn up(transaction: &Transaction<'_>) -> Result<()> {
    transaction.define(
        Table::create()
            .table("users")
            .col(text("id").primary_key())
            .col(ColumnDef::new("admin").boolean().not_null())
            .col(ColumnDef::new("disabled").boolean().not_null())
            .col(integer("created")),
    )?;
    users::create(transaction, &Actor::first())?;

    transaction.define(
        Table::create()
            .table("tokens")
            .col(text("id").primary_key())
            .col(text("user_id"))
            .col(text("label"))
            .col(text("hash").unique_key())
            .col(integer("created"))
            .col(ColumnDef::new("revoked").big_integer())
            .foreign_key(&mut belongs_to("user_id", "users")),
    )?;

    transaction.define(
        Table::create()
            .table("notifications")
            .col(text("id").primary_key())
            .col(text("recipient"))
            .col(text("topic"))
            .col(text("title"))
            .col(text("body"))
            .col(ColumnDef::new("sender").text())
            .col(ColumnDef::new("item_id").text())
            .col(ColumnDef::new("run_id").text())
            .col(ColumnDef::new("once_key").text().unique_key())
            .col(integer("created"))
            .col(ColumnDef::new("seen").boolean().not_null()),
    )?;
    transaction.define(&index("notifications", &["recipient", "id"]))
}
