//! Who changed a collection last, so that a step that searched it knows whether it is stale.

use cairn_engine::Caller;
use cairn_store::{Actor, Connection, ItemId, Result, Transaction, insert};
use sea_query::{Expr, ExprTrait, OnConflict, Order, Query};

use crate::access::Rights;
use crate::prepared::Prepared;

/// Who makes a change, and from where.
#[derive(Debug, Clone)]
pub(crate) struct Author {
    pub rights: Rights,
    pub item: Option<ItemId>,
    pub caller: Option<Caller>,
}

impl From<&Actor> for Author {
    fn from(actor: &Actor) -> Self {
        Self { rights: actor.into(), item: None, caller: None }
    }
}

impl Author {
    /// The place within which a path names one file: an item, or a user's own uploads.
    pub fn origin(&self) -> String {
        match &self.item {
            Some(item) => format!("item {item}"),
            None => format!("user {}", self.rights.actor.id),
        }
    }

    /// The workflow, step and element; empty outside a run.
    pub fn step(&self) -> [&str; 3] {
        self.caller.as_ref().map_or([""; 3], |caller| [&caller.workflow, &caller.step, &caller.key].map(|each| &**each))
    }
}

/// The parts of a collection that a step depends on separately.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Documents,
    Cards,
}

impl Part {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Documents => "documents",
            Self::Cards => "cards",
        }
    }
}

/// Notes a change, in the transaction that makes it.
pub(crate) fn record(transaction: &Transaction<'_>, collection: i64, part: Part, author: &Author) -> Result<()> {
    static COUNT: Prepared = Prepared::new();
    static NOTE: Prepared = Prepared::new();
    let count = COUNT.bind([collection.into(), 1_i64.into()], |[collection, one]| {
        let (mut update, next) = (Query::update(), Expr::col("revision").add(one));
        update.table("collections").value("revision", next).and_where(Expr::col("id").eq(collection));
        update.returning_col("revision").to_owned()
    });
    let revision: i64 = transaction.one(&count, |row| row.get(0))?;
    let [workflow, step, _] = author.step();
    let values = [
        collection.into(),
        part.as_str().into(),
        author.origin().into(),
        workflow.into(),
        step.into(),
        revision.into(),
    ];
    let note = NOTE.bind(values, |[collection, part, origin, workflow, step, revision]| {
        let row = [
            ("collection_id", collection),
            ("part", part),
            ("origin", origin),
            ("workflow", workflow),
            ("step", step),
            ("revision", revision),
        ];
        let mut or_update = OnConflict::columns(["collection_id", "part", "origin", "workflow", "step"]);
        insert("collection_changes", row).on_conflict(or_update.update_column("revision").to_owned()).to_owned()
    });
    transaction.execute(&note).map(drop)
}

/// The last change by each of one workflow's steps, and the last by anyone else.
pub(crate) struct LastChanges {
    own: Vec<(String, i64)>,
    others: i64,
}

impl LastChanges {
    pub fn read(
        connection: &Connection<'_>,
        collection: i64,
        part: Part,
        origin: &str,
        workflow: &str,
    ) -> Result<Self> {
        let own = Expr::col("origin").eq(origin).and(Expr::col("workflow").eq(workflow));
        let select = |whose: Expr| {
            Query::select()
                .columns(["step", "revision"])
                .from("collection_changes")
                .and_where(Expr::col("collection_id").eq(collection))
                .and_where(Expr::col("part").eq(part.as_str()))
                .and_where(whose)
                .take()
        };
        let mut latest = select(own.clone().not());
        let others = connection.optional(latest.order_by("revision", Order::Desc).limit(1), |row| row.get(1))?;
        Ok(Self {
            own: connection.all(&select(own), |row| Ok((row.get(0)?, row.get(1)?)))?,
            others: others.unwrap_or(0),
        })
    }

    /// The revision of the last change, leaving out those by the workflow's steps that do not count.
    pub fn revision(&self, counts: impl Fn(&str) -> bool) -> i64 {
        self.own
            .iter()
            .filter(|(step, _)| counts(step))
            .fold(self.others, |last, (_, revision)| Ord::max(last, *revision))
    }
}
