//! Messages to one user, shown in the app.

use jiff::Timestamp;
use sea_query::{Expr, ExprTrait, OnConflict, Query, SelectStatement};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Connection, ItemId, Page, Result, Row, RunId, Transaction, UserId, insert, new_id, time};

/// One notification.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Notification {
    /// Later notifications sort later.
    pub id: String,
    /// Who reads it.
    pub recipient: UserId,
    /// Its kind, such as `run_failed`.
    pub topic: String,
    /// One line.
    pub title: String,
    /// The rest.
    pub body: String,
    /// On whose behalf it was sent; nobody's if Cairn sent it.
    pub sender: Option<UserId>,
    /// The item that it is about.
    pub item_id: Option<ItemId>,
    /// The run that it is about.
    pub run_id: Option<RunId>,
    /// When it was sent.
    pub created: Timestamp,
    /// Whether the recipient has marked it as read.
    pub seen: bool,
}

impl Notification {
    /// An unread notification, dated now and about nothing in particular.
    pub fn new(recipient: UserId, topic: impl Into<String>, title: impl Into<String>, body: impl Into<String>) -> Self {
        Self {
            id: new_id(),
            recipient,
            topic: topic.into(),
            title: title.into(),
            body: body.into(),
            sender: None,
            item_id: None,
            run_id: None,
            created: Timestamp::now(),
            seen: false,
        }
    }
}

fn select() -> SelectStatement {
    Query::select()
        .columns(["id", "recipient", "topic", "title", "body", "sender", "item_id", "run_id", "created", "seen"])
        .from("notifications")
        .take()
}

fn read(row: &Row<'_>) -> Result<Notification> {
    Ok(Notification {
        id: row.get(0)?,
        recipient: row.get(1)?,
        topic: row.get(2)?,
        title: row.get(3)?,
        body: row.get(4)?,
        sender: row.get(5)?,
        item_id: row.get(6)?,
        run_id: row.get(7)?,
        created: row.get(8)?,
        seen: row.get(9)?,
    })
}

/// Sends a notification. False, and nothing is sent, if one was sent before with the same `once_key`.
pub fn send(transaction: &Transaction<'_>, notification: &Notification, once_key: Option<&str>) -> Result<bool> {
    let row = [
        ("id", notification.id.as_str().into()),
        ("recipient", (&notification.recipient).into()),
        ("topic", notification.topic.as_str().into()),
        ("title", notification.title.as_str().into()),
        ("body", notification.body.as_str().into()),
        ("sender", notification.sender.as_ref().map(UserId::to_string).into()),
        ("item_id", notification.item_id.as_ref().map(ItemId::to_string).into()),
        ("run_id", notification.run_id.as_ref().map(RunId::to_string).into()),
        ("once_key", once_key.map(str::to_owned).into()),
        ("created", time(notification.created)),
        ("seen", notification.seen.into()),
    ];
    let unless_sent = OnConflict::column("once_key").do_nothing().to_owned();
    Ok(transaction.execute(insert("notifications", row).on_conflict(unless_sent))? > 0)
}

/// The notification that was sent with this key.
pub fn find_by_key(connection: &Connection<'_>, once_key: &str) -> Result<Option<Notification>> {
    connection.optional(select().and_where(Expr::col("once_key").eq(once_key)), read)
}

/// A user's notifications, newest first.
pub fn list(connection: &Connection<'_>, recipient: &UserId, page: &Page) -> Result<Vec<Notification>> {
    connection.all(page.of("notifications", select().and_where(Expr::col("recipient").eq(recipient))), read)
}

/// Marks one of a user's notifications as read, or all of them, and counts those that it found.
pub fn mark_seen(transaction: &Transaction<'_>, recipient: &UserId, id: Option<&str>) -> Result<u64> {
    transaction.execute(
        Query::update()
            .table("notifications")
            .value("seen", true)
            .and_where(Expr::col("recipient").eq(recipient))
            .and_where_option(id.map(|id| Expr::col("id").eq(id))),
    )
}
