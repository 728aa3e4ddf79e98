//! Triggers with what they have done and have yet to do, and the webhook's outbox.

use sea_query::{ColumnDef, Table};

use super::{belongs_to, index, integer, text};
use crate::{Result, Transaction};

pub(super) fn up(transaction: &Transaction<'_>) -> Result<()> {
    transaction.define(
        Table::create()
            .table("triggers")
            .col(text("id").primary_key())
            .col(text("item_id"))
            .col(text("workflow_id"))
            .col(text("kind"))
            .col(text("user_id"))
            .col(ColumnDef::new("armed").boolean().not_null())
            .col(ColumnDef::new("entity_type").text())
            .col(integer("revision"))
            .col(text("state"))
            .foreign_key(&mut belongs_to("item_id", "items")),
    )?;
    transaction.define(index("triggers", &["item_id", "workflow_id", "kind"]).unique())?;
    for table in ["trigger_firings", "trigger_changes"] {
        transaction.define(
            Table::create()
                .table(table)
                .col(text("id").primary_key())
                .col(text("trigger_id"))
                .col(text("body"))
                .foreign_key(&mut belongs_to("trigger_id", "triggers")),
        )?;
        transaction.define(&index(table, &["trigger_id", "id"]))?;
    }
    transaction.define(
        Table::create()
            .table("deliveries")
            .col(text("id").primary_key())
            .col(text("address"))
            .col(text("payload"))
            .col(integer("attempts"))
            .col(integer("due")),
    )?;
    transaction.define(&index("deliveries", &["due"]))
}
