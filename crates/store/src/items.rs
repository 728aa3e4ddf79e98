//! Items: a workspace, the profile that it follows, and the people who may use it.

use jiff::Timestamp;
use sea_query::{Expr, ExprTrait, OnConflict, Order, Query, SelectStatement};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Actor, Connection, ItemId, Page, Result, Row, Transaction, UserId, insert, time};

/// One item.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Item {
    /// Later items sort later.
    pub id: ItemId,
    /// The slug of its app.
    pub app: String,
    /// The name of its profile.
    pub profile: String,
    /// What people call it.
    pub title: String,
    /// The user's own folder that is its workspace; none if the workspace is in the data folder.
    pub folder: Option<String>,
    /// Who may share, close and delete it.
    pub owner: UserId,
    /// When it was made.
    pub created: Timestamp,
    /// When it, its files or its runs last changed.
    pub updated: Timestamp,
    /// A closed item can be read, but not changed or run.
    pub closed: bool,
}

/// What a user other than the owner is to an item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// May read and change its files, and start and decide its runs.
    Member,
    /// Is notified about its runs.
    Watcher,
}

impl Relation {
    fn as_str(self) -> &'static str {
        match self {
            Self::Member => "member",
            Self::Watcher => "watcher",
        }
    }
}

fn select() -> SelectStatement {
    Query::select()
        .columns(["id", "app", "profile", "title", "folder", "owner", "created", "updated", "closed"])
        .from("items")
        .take()
}

fn read(row: &Row<'_>) -> Result<Item> {
    Ok(Item {
        id: row.get(0)?,
        app: row.get(1)?,
        profile: row.get(2)?,
        title: row.get(3)?,
        folder: row.get(4)?,
        owner: row.get(5)?,
        created: row.get(6)?,
        updated: row.get(7)?,
        closed: row.get(8)?,
    })
}

/// A condition on the `items` table that holds for those that `actor` may use; none if that is all of them.
pub(crate) fn open_to(actor: &Actor) -> Option<Expr> {
    (!actor.admin).then(|| {
        let shared = Query::select()
            .column("item_id")
            .from("item_users")
            .and_where(Expr::col("user_id").eq(&actor.id))
            .and_where(Expr::col("relation").eq(Relation::Member.as_str()))
            .take();
        Expr::col(("items", "owner")).eq(&actor.id).or(Expr::col(("items", "id")).in_subquery(shared))
    })
}

/// Adds an item, or stores the title, owner, time and closing of one that exists.
pub fn save(transaction: &Transaction<'_>, item: &Item) -> Result<()> {
    let row = [
        ("id", (&item.id).into()),
        ("app", item.app.as_str().into()),
        ("profile", item.profile.as_str().into()),
        ("title", item.title.as_str().into()),
        ("folder", item.folder.clone().into()),
        ("owner", (&item.owner).into()),
        ("created", time(item.created)),
        ("updated", time(item.updated)),
        ("closed", item.closed.into()),
    ];
    let or_update = OnConflict::column("id").update_columns(["title", "owner", "updated", "closed"]).to_owned();
    transaction.execute(insert("items", row).on_conflict(or_update)).map(drop)
}

/// Notes that an item changed just now.
pub fn touch(transaction: &Transaction<'_>, id: &ItemId) -> Result<()> {
    let mut update = Query::update();
    update.table("items").value("updated", time(Timestamp::now())).and_where(Expr::col("id").eq(id));
    transaction.execute(&update).map(drop)
}

/// An item, whoever asks.
pub fn find(connection: &Connection<'_>, id: &ItemId) -> Result<Option<Item>> {
    connection.optional(select().and_where(Expr::col("id").eq(id)), read)
}

/// An item, if `actor` may use it.
pub fn find_for(connection: &Connection<'_>, actor: &Actor, id: &ItemId) -> Result<Option<Item>> {
    connection.optional(select().and_where(Expr::col("id").eq(id)).and_where_option(open_to(actor)), read)
}

/// The item whose workspace is this folder.
pub fn find_by_folder(connection: &Connection<'_>, folder: &str) -> Result<Option<Item>> {
    connection.optional(select().and_where(Expr::col("folder").eq(folder)), read)
}

/// The items that `actor` may use, of one app or of all, newest first.
pub fn list(connection: &Connection<'_>, actor: &Actor, app: Option<&str>, page: &Page) -> Result<Vec<Item>> {
    let mut query = select();
    query.and_where_option(open_to(actor)).and_where_option(app.map(|app| Expr::col("app").eq(app)));
    connection.all(page.of("items", &mut query), read)
}

/// The items whose workspaces are in the data folder, with their apps and when they changed, latest change first.
pub fn hosted(connection: &Connection<'_>) -> Result<Vec<(ItemId, String, Timestamp)>> {
    let mut query = Query::select();
    query.columns(["id", "app", "updated"]).from("items").and_where(Expr::col("folder").is_null());
    query.order_by("updated", Order::Desc).order_by("id", Order::Desc);
    connection.all(&query, |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))
}

/// Deletes an item and every record that belongs to it.
pub fn delete(transaction: &Transaction<'_>, id: &ItemId) -> Result<()> {
    transaction.execute(Query::delete().from_table("items").and_where(Expr::col("id").eq(id))).map(drop)
}

/// The members or the watchers of an item, by name.
pub fn related(connection: &Connection<'_>, id: &ItemId, relation: Relation) -> Result<Vec<UserId>> {
    let mut query = Query::select();
    query.column("user_id").from("item_users").and_where(having(id, relation)).order_by("user_id", Order::Asc);
    connection.all(&query, |row| row.get(0))
}

/// Makes a user a member or a watcher of an item, or no longer one.
pub fn relate(
    transaction: &Transaction<'_>,
    id: &ItemId,
    user: &UserId,
    relation: Relation,
    holds: bool,
) -> Result<()> {
    let this_one = having(id, relation).and(Expr::col("user_id").eq(user));
    transaction.execute(Query::delete().from_table("item_users").and_where(this_one))?;
    if holds {
        let row = [("item_id", id.into()), ("relation", relation.as_str().into()), ("user_id", user.into())];
        transaction.execute(&insert("item_users", row))?;
    }
    Ok(())
}

fn having(id: &ItemId, relation: Relation) -> Expr {
    Expr::col("item_id").eq(id).and(Expr::col("relation").eq(relation.as_str()))
}

/// Who last changed one of an item's own workflows, if it was done through Cairn.
pub fn editor(connection: &Connection<'_>, id: &ItemId, workflow: &str) -> Result<Option<UserId>> {
    let mut query = Query::select();
    query.column("user_id").from("workflow_editors").and_where(of_workflow(id, workflow));
    connection.optional(&query, |row| row.get(0))
}

/// Records who changed one of an item's own workflows.
pub fn set_editor(transaction: &Transaction<'_>, id: &ItemId, workflow: &str, user: &UserId) -> Result<()> {
    let row = [("item_id", id.into()), ("workflow_id", workflow.into()), ("user_id", user.into())];
    let or_update = OnConflict::columns(["item_id", "workflow_id"]).update_column("user_id").to_owned();
    transaction.execute(insert("workflow_editors", row).on_conflict(or_update)).map(drop)
}

pub(crate) fn of_workflow(id: &ItemId, workflow: &str) -> Expr {
    Expr::col("item_id").eq(id).and(Expr::col("workflow_id").eq(workflow))
}
