//! Who may do what with a collection. An [`Opened`] can be had only from here.

use cairn_store::{Actor, Connection, UserId};
use sea_query::{Condition, Expr, ExprTrait, Order, Query, SelectStatement};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::names::normalised;
use crate::{KnowledgeError, Result};

/// What a user is to a collection. Each role may do all that those before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Lists, reads and searches.
    Reader,
    /// Files, restores, moves and purges documents, and writes cards.
    Editor,
    /// Renames, shares and deletes. An administrator has this role in every collection.
    Owner,
}

/// The user who acts, and whoever else must have the right too.
#[derive(Debug, Clone)]
pub(crate) struct Rights {
    pub actor: Actor,
    pub editor: Option<Actor>,
}

impl From<&Actor> for Rights {
    fn from(actor: &Actor) -> Self {
        Self { actor: actor.clone(), editor: None }
    }
}

/// A collection that the user was found to have the right to.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub(crate) struct Opened {
    pub id: i64,
    pub name: String,
    pub owner: UserId,
}

impl Opened {
    pub fn lacks(&self, what: String) -> KnowledgeError {
        KnowledgeError::NotInCollection { collection: self.name.clone(), what }
    }
}

impl Rights {
    /// The collection called `name`, if the user has at least `role` in it.
    pub fn open(&self, connection: &Connection<'_>, name: &str, role: Role) -> Result<Opened> {
        let named = |role| self.select(role).and_where(Expr::col("name_key").eq(normalised(name))).take();
        if let Some(opened) = read(connection, &named(role))?.pop() {
            return Ok(opened);
        }
        Err(match read(connection, &named(Role::Reader))?.pop() {
            Some(Opened { name, owner, .. }) => {
                let who = if role == Role::Owner { "the owner" } else { "an editor" };
                KnowledgeError::Forbidden { collection: name, who, owner: owner.to_string() }
            }
            None => KnowledgeError::NoCollection(name.to_owned()),
        })
    }

    /// The collection called `name`, or without a name all that the user may read.
    pub fn readable(&self, connection: &Connection<'_>, name: Option<&str>) -> Result<Vec<Opened>> {
        match name {
            Some(name) => Ok(vec![self.open(connection, name, Role::Reader)?]),
            None => read(connection, self.select(Role::Reader).order_by("name_key", Order::Asc)),
        }
    }

    /// Holds for the rows of `table` whose `collection_id` names a collection in which the user has `role`.
    pub fn reach(&self, table: &'static str, role: Role) -> Condition {
        self.holds((table, "collection_id"), role)
    }

    /// Whether there may be a collection that the user has no right to.
    pub fn are_limited(&self) -> bool {
        self.limited().next().is_some()
    }

    fn limited(&self) -> impl Iterator<Item = &Actor> {
        [&self.actor].into_iter().chain(&self.editor).filter(|user| !user.admin)
    }

    fn select(&self, role: Role) -> SelectStatement {
        let permitted = self.holds(("collections", "id"), role);
        Query::select().columns(["id", "name", "owner"]).from("collections").cond_where(permitted).take()
    }

    fn holds(&self, collection: (&'static str, &'static str), role: Role) -> Condition {
        self.limited().fold(Condition::all(), |all, user| {
            let owned =
                Query::select().column("id").from("collections").and_where(Expr::col("owner").eq(&user.id)).take();
            let shared = Query::select()
                .column("collection_id")
                .from("collection_members")
                .and_where(Expr::col("user_id").eq(&user.id))
                .and_where_option((role == Role::Editor).then(|| Expr::col("editor").eq(true)))
                .take();
            let as_member = (role < Role::Owner).then(|| Expr::col(collection).in_subquery(shared));
            all.add(Condition::any().add(Expr::col(collection).in_subquery(owned)).add_option(as_member))
        })
    }
}

fn read(connection: &Connection<'_>, query: &SelectStatement) -> Result<Vec<Opened>> {
    Ok(connection.all(query, |row| Ok(Opened { id: row.get(0)?, name: row.get(1)?, owner: row.get(2)? }))?)
}
