//! Effects that must happen once. Each is written in one transaction with the identities that recognise a repeat.

pub(crate) mod entities;
pub(crate) mod messages;
pub(crate) mod step_names;

use cairn_engine::Caller;
use cairn_store::{Connection, ItemId, Result, RunId, Transaction, UserId, insert};
use cairn_workspace::Hasher;
use sea_query::{Expr, ExprTrait, OnConflict, Query};
use serde_json::{Value, json};

pub use self::entities::{Entity, entity_type_key};

/// A way in which a call can be the same as an earlier one by the same step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Identity(pub String);

impl Identity {
    /// The same element in any run. Only a key that is a path or a `key_by` field can say so.
    fn of_element(caller: Option<&Caller>, subject: Value) -> Option<Self> {
        caller.filter(|caller| caller.stable_key).map(|it| Self::of(caller, json!(["element", it.key, subject])))
    }

    /// The same element in the same run, whatever a revise has made of its arguments and wherever it stands by now.
    fn of_run(cause: &Cause<'_>, subject: &Value) -> Option<Self> {
        cause.caller.map(|it| Self::of(cause.caller, json!(["run", it.run, cause.seat.unwrap_or(&it.key), subject])))
    }

    /// What was noted under [`of_run`](Self::of_run).
    fn recall_in_run(connection: &Connection<'_>, cause: &Cause<'_>, subject: &Value) -> Result<Option<u64>> {
        let recall =
            |cause: &Cause<'_>| Self::of_run(cause, subject).map_or(Ok(None), |it| it.recall(connection, cause.item));
        match recall(cause)? {
            // A run that Cairn 0.1.0 began noted positions.
            None if cause.seat.is_some() => recall(&Cause { seat: None, ..*cause }),
            noted => Ok(noted),
        }
    }

    /// The same arguments in any run, or outside one.
    fn of_arguments(caller: Option<&Caller>, arguments: Value) -> Self {
        Self::of(caller, json!(["arguments", arguments]))
    }

    fn of(caller: Option<&Caller>, what: Value) -> Self {
        let step = caller.map(|caller| [&caller.workflow, &caller.step]);
        Self(Hasher::new().json(&json!([step, what])).finish().to_string())
    }

    /// What was noted when this was last done.
    pub fn recall(&self, connection: &Connection<'_>, item: &ItemId) -> Result<Option<u64>> {
        let mut query = Query::select();
        query.column("outcome").from("effects").and_where(Expr::col("item_id").eq(item));
        connection.optional(query.and_where(Expr::col("identity").eq(&self.0)), |row| row.get(0))
    }

    fn note(&self, transaction: &Transaction<'_>, item: &ItemId, outcome: u64) -> Result<()> {
        let row = [("item_id", item.into()), ("identity", self.0.as_str().into()), ("outcome", outcome.into())];
        let or_update = OnConflict::columns(["item_id", "identity"]).update_column("outcome").to_owned();
        transaction.execute(insert("effects", row).on_conflict(or_update)).map(drop)
    }
}

/// Every identity that has been noted in an item.
pub(crate) fn identities(connection: &Connection<'_>, item: &ItemId) -> Result<Vec<String>> {
    let mut query = Query::select();
    connection.all(query.column("identity").from("effects").and_where(Expr::col("item_id").eq(item)), |row| row.get(0))
}

/// Whose effect it is.
#[derive(Clone, Copy)]
pub(crate) struct Cause<'a> {
    pub item: &'a ItemId,
    pub user: &'a UserId,
    pub run: Option<&'a RunId>,
    pub caller: Option<&'a Caller>,
    /// What stands for the caller's key, if that is a position.
    pub seat: Option<&'a str>,
}
