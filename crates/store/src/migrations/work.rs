//! Items, and the runs, events, messages and reviews that go with them.

use sea_query::{ColumnDef, Table};

use super::{belongs_to, index, integer, key, text};
use crate::{Result, Transaction};

pub(super) fn up(transaction: &Transaction<'_>) -> Result<()> {
    items(transaction)?;
    runs(transaction)?;
    transaction.define(
        Table::create()
            .table("messages")
            .col(text("item_id"))
            .col(integer("number"))
            .col(text("body"))
            .primary_key(&mut key(&["item_id", "number"]))
            .foreign_key(&mut belongs_to("item_id", "items")),
    )?;
    transaction.define(
        Table::create()
            .table("reviews")
            .col(text("item_id"))
            .col(text("workflow_id"))
            .col(text("body"))
            .primary_key(&mut key(&["item_id", "workflow_id"]))
            .foreign_key(&mut belongs_to("item_id", "items")),
    )
}

fn items(transaction: &Transaction<'_>) -> Result<()> {
    transaction.define(
        Table::create()
            .table("items")
            .col(text("id").primary_key())
            .col(text("app"))
            .col(text("profile"))
            .col(text("title"))
            .col(ColumnDef::new("folder").text().unique_key())
            .col(text("owner"))
            .col(integer("created"))
            .col(integer("updated"))
            .col(ColumnDef::new("closed").boolean().not_null()),
    )?;
    transaction.define(&index("items", &["owner", "id"]))?;
    transaction.define(
        Table::create()
            .table("item_users")
            .col(text("item_id"))
            .col(text("relation"))
            .col(text("user_id"))
            .primary_key(&mut key(&["item_id", "relation", "user_id"]))
            .foreign_key(&mut belongs_to("item_id", "items")),
    )?;
    transaction.define(&index("item_users", &["user_id"]))?;
    transaction.define(
        Table::create()
            .table("workflow_editors")
            .col(text("item_id"))
            .col(text("workflow_id"))
            .col(text("user_id"))
            .primary_key(&mut key(&["item_id", "workflow_id"]))
            .foreign_key(&mut belongs_to("item_id", "items")),
    )
}

fn runs(transaction: &Transaction<'_>) -> Result<()> {
    transaction.define(
        Table::create()
            .table("runs")
            .col(text("id").primary_key())
            .col(text("item_id"))
            .col(text("status"))
            // The item again while the run is active, else NULL: the database itself refuses a second active run.
            .col(ColumnDef::new("active_item").text().unique_key())
            .col(ColumnDef::new("idempotency_key").text())
            .col(text("body"))
            .foreign_key(&mut belongs_to("item_id", "items")),
    )?;
    transaction.define(&index("runs", &["item_id", "id"]))?;
    transaction.define(&index("runs", &["status", "id"]))?;
    transaction.define(index("runs", &["item_id", "idempotency_key"]).unique())?;
    transaction.define(
        Table::create()
            .table("events")
            .col(text("run_id"))
            .col(integer("last_id"))
            .col(text("lines"))
            .primary_key(&mut key(&["run_id", "last_id"]))
            .foreign_key(&mut belongs_to("run_id", "runs")),
    )
}
