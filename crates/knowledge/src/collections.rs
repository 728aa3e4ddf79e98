//! Making, naming, sharing and deleting collections.

use std::collections::BTreeMap;

use cairn_store::notifications::{self, Notification};
use cairn_store::{Actor, Connection, StoreError, Transaction, UserId, insert, time, users};
use cairn_workspace::Fingerprint;
use jiff::Timestamp;
use sea_query::{Expr, ExprTrait, Order, Query};
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::{Opened, Rights};
use crate::{Knowledge, KnowledgeError, Result, Role, documents, names};

const NAME: &str = "the collection's name";
/// The topic of notifications about a collection that someone needs.
const SHARING: &str = "collection_not_shared";

/// A named set of documents and cards.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Collection {
    /// Unique in the data folder, whatever its case.
    pub name: String,
    /// Who may rename, share and delete it.
    pub owner: UserId,
    /// When it was made.
    pub created: Timestamp,
    /// How many documents it holds.
    pub documents: u64,
    /// How many cards it holds.
    pub cards: u64,
}

/// A user with whom a collection is shared.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Member {
    /// Who it is.
    pub user: UserId,
    /// What they may do.
    pub role: Role,
}

impl Knowledge {
    /// Makes an empty collection that `actor` owns.
    pub async fn create_collection(&self, actor: &Actor, name: &str) -> Result<Collection> {
        let (rights, name) = (Rights::from(actor), names::segment(NAME, name)?);
        let creating = self.database.write_durably(move |transaction| {
            let row = [
                ("name", name.as_str().into()),
                ("name_key", names::normalised(&name).into()),
                ("owner", (&rights.actor.id).into()),
                ("created", time(Timestamp::now())),
                ("revision", 0_i64.into()),
            ];
            transaction.execute(&insert("collections", row)).map_err(|error| taken(error, &name))?;
            describe(transaction, rights.open(transaction, &name, Role::Owner)?)
        });
        creating.await
    }

    /// Makes those of `names` that do not exist, for something that `actor` has made and that files there. Making that
    /// thing gives no right to anyone else's documents, so where `actor` may not file, both sides are told what to do.
    pub async fn provide_collections(&self, actor: &Actor, names: &[String], purpose: &str) -> Result<()> {
        let mut closed = BTreeMap::<UserId, Vec<String>>::new();
        for name in names {
            let (rights, wanted) = (Rights::from(actor), name.clone());
            let looking = self.database.read(move |connection| {
                let found = Rights::from(&Actor::first()).open(connection, &wanted, Role::Reader)?;
                Ok((found, rights.open(connection, &wanted, Role::Editor).is_ok()))
            });
            match looking.await {
                Ok((_, true)) => {}
                Ok((found, false)) => closed.entry(found.owner).or_default().push(format!("`{}`", found.name)),
                Err(KnowledgeError::NoCollection(_)) => match self.create_collection(actor, name).await {
                    Ok(_) | Err(KnowledgeError::NameTaken(_)) => {}
                    Err(error) => return Err(error),
                },
                Err(error) => return Err(error),
            }
        }
        for (owner, names) in closed {
            let (user, names) = (actor.id.clone(), names.join(", "));
            let once = format!("share/{user}/{owner}/{}", Fingerprint::of(&names));
            let title = format!("{purpose} cannot file into {names} yet");
            let advice = format!("{owner} has been asked to make you an editor there. An administrator can do so too.");
            let telling = Notification::new(user.clone(), SHARING, title, advice);
            let title = format!("{user} needs to file into {names}");
            let advice = format!("If they may read and change what is there, make {user} an editor under Knowledge.");
            let asking = Notification::new(owner, SHARING, title, advice);
            let sending = self.database.write(move |transaction| {
                notifications::send(transaction, &telling, None)?;
                notifications::send(transaction, &asking, Some(&once))
            });
            sending.await?;
        }
        Ok(())
    }

    /// The collections that `actor` may read, by name.
    pub async fn collections(&self, actor: &Actor) -> Result<Vec<Collection>> {
        let rights = Rights::from(actor);
        let listing = self.database.read(move |connection| {
            rights.readable(connection, None)?.into_iter().map(|each| describe(connection, each)).collect()
        });
        listing.await
    }

    /// One collection.
    pub async fn collection(&self, actor: &Actor, name: &str) -> Result<Collection> {
        self.reading(actor, name, describe).await
    }

    /// Gives a collection another name. Workflows that file into it must then use that one.
    pub async fn rename_collection(&self, actor: &Actor, name: &str, new_name: &str) -> Result<Collection> {
        let (author, new_name) = (actor.into(), names::segment(NAME, new_name)?);
        let renaming = self.changing(actor, name, Role::Owner, move |transaction, mut collection| {
            let values = [("name", new_name.as_str().into()), ("name_key", names::normalised(&new_name).into())];
            let mut rename = Query::update();
            rename.table("collections").values(values).and_where(Expr::col("id").eq(collection.id));
            transaction.execute(&rename).map_err(|error| taken(error, &new_name))?;
            documents::note_change(transaction, collection.id, &author)?;
            collection.name = new_name;
            describe(transaction, collection)
        });
        renaming.await
    }

    /// Deletes a collection with its documents, their versions and its cards.
    pub async fn delete_collection(&self, actor: &Actor, name: &str) -> Result<()> {
        let index = self.index.clone();
        let deleting = self.changing(actor, name, Role::Owner, move |transaction, collection| {
            let contents = documents::purge(transaction, &*index, collection.id, None)?;
            transaction
                .execute(Query::delete().from_table("collections").and_where(Expr::col("id").eq(collection.id)))?;
            Ok(contents)
        });
        self.forget(deleting.await?).await
    }

    /// The owner, and then the other users of a collection by name.
    pub async fn members(&self, actor: &Actor, name: &str) -> Result<Vec<Member>> {
        let listing = self.reading(actor, name, |connection, collection| {
            let mut query = Query::select();
            query.columns(["user_id", "editor"]).from("collection_members").order_by("user_id", Order::Asc);
            let mut members = vec![Member { user: collection.owner, role: Role::Owner }];
            members.extend(connection.all(query.and_where(Expr::col("collection_id").eq(collection.id)), |row| {
                Ok(Member { user: row.get(0)?, role: if row.get(1)? { Role::Editor } else { Role::Reader } })
            })?);
            Ok(members)
        });
        listing.await
    }

    /// Gives `user` a role, or with `None` takes it away. Making another user the owner leaves the last one an editor.
    pub async fn share(&self, actor: &Actor, name: &str, user: &UserId, role: Option<Role>) -> Result<()> {
        let user = user.clone();
        let sharing = self.changing(actor, name, Role::Owner, move |transaction, collection| {
            users::find(transaction, &user)?.ok_or_else(|| KnowledgeError::NoUser(user.to_string()))?;
            match (role, user == collection.owner) {
                (Some(Role::Owner), true) => Ok(()),
                (_, true) => {
                    let fault = format!("{user} owns the collection; make another user its owner first");
                    Err(KnowledgeError::Invalid { what: "the user", fault })
                }
                (Some(Role::Owner), false) => {
                    let mut update = Query::update();
                    update.table("collections").value("owner", &user).and_where(Expr::col("id").eq(collection.id));
                    transaction.execute(&update)?;
                    set_member(transaction, collection.id, &user, None)?;
                    set_member(transaction, collection.id, &collection.owner, Some(Role::Editor))
                }
                (role, false) => set_member(transaction, collection.id, &user, role),
            }
        });
        sharing.await
    }

    /// Runs `work` on a collection that `actor` may read.
    pub(crate) async fn reading<T: Send + 'static>(
        &self,
        actor: &Actor,
        name: &str,
        work: impl FnOnce(&Connection<'_>, Opened) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (rights, name) = (Rights::from(actor), name.to_owned());
        self.database.read(move |connection| work(connection, rights.open(connection, &name, Role::Reader)?)).await
    }

    /// Runs `work` on a collection in which `actor` has `role`. A person cannot be asked again, so it is durable.
    pub(crate) async fn changing<T: Send + 'static>(
        &self,
        actor: &Actor,
        name: &str,
        role: Role,
        work: impl FnOnce(&Transaction<'_>, Opened) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (rights, name) = (Rights::from(actor), name.to_owned());
        self.database.write_durably(move |transaction| work(transaction, rights.open(transaction, &name, role)?)).await
    }
}

fn taken(error: StoreError, name: &str) -> KnowledgeError {
    match error {
        StoreError::Duplicate(_) => KnowledgeError::NameTaken(name.to_owned()),
        other => other.into(),
    }
}

fn describe(connection: &Connection<'_>, collection: Opened) -> Result<Collection> {
    let count = |table: &'static str| {
        let mut query = Query::select();
        query.expr(Expr::col("id").count()).from(table).and_where(Expr::col("collection_id").eq(collection.id));
        connection.one(&query, |row| row.get(0))
    };
    let mut query = Query::select();
    query.column("created").from("collections").and_where(Expr::col("id").eq(collection.id));
    let (created, documents, cards) = (connection.one(&query, |row| row.get(0))?, count("documents")?, count("cards")?);
    Ok(Collection { name: collection.name, owner: collection.owner, created, documents, cards })
}

fn set_member(transaction: &Transaction<'_>, collection: i64, user: &UserId, role: Option<Role>) -> Result<()> {
    let this_one = Expr::col("collection_id").eq(collection).and(Expr::col("user_id").eq(user));
    transaction.execute(Query::delete().from_table("collection_members").and_where(this_one))?;
    if let Some(role) = role {
        let editor = role == Role::Editor;
        let row = [("collection_id", collection.into()), ("user_id", user.into()), ("editor", editor.into())];
        transaction.execute(&insert("collection_members", row))?;
    }
    Ok(())
}
