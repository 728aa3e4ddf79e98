//! What must outlast the thing that it came from: the passages of earlier versions, and the names of steps with effects.

use sea_query::Table;

use super::{belongs_to, integer, key, text};
use crate::{Result, Transaction};

pub(super) fn up(transaction: &Transaction<'_>) -> Result<()> {
    transaction.define(
        Table::create()
            .table("version_passages")
            .col(text("document_id"))
            .col(integer("number"))
            .col(text("passages"))
            .primary_key(&mut key(&["document_id", "number"]))
            .foreign_key(&mut belongs_to("document_id", "documents")),
    )?;
    transaction.define(
        Table::create()
            .table("step_names")
            .col(text("item_id"))
            .col(text("workflow"))
            .col(text("tables"))
            .primary_key(&mut key(&["item_id", "workflow"]))
            .foreign_key(&mut belongs_to("item_id", "items")),
    )
}
