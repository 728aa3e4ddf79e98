//! Context cards: short notes that an exact lookup of a part number or an abbreviation finds.

use std::collections::HashSet;

use cairn_store::{Actor, Connection, Page, Transaction, UserId, insert, json, new_id, time};
use jiff::Timestamp;
use sea_query::{Expr, ExprTrait, OnConflict, Order, Query, SelectStatement};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Rights;
use crate::changes::{self, Author, Part};
use crate::{Knowledge, KnowledgeError, Result, Role, names};

/// The most keys, and the most links, of one card.
const MOST_ENTRIES: usize = 1000;

/// One card.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Card {
    /// It stays the same when the card is updated.
    pub id: String,
    /// The collection that holds it.
    pub collection: String,
    /// The terms that find it, as they were written.
    pub keys: Vec<String>,
    /// Its title.
    pub title: String,
    /// Its text.
    pub body: String,
    /// The documents that it links to and the user may read.
    pub reference_doc_ids: Vec<String>,
    /// Who changed it last.
    pub author: UserId,
    /// When.
    pub updated: Timestamp,
}

/// What a card should say.
#[derive(Debug, Clone, Deserialize)]
pub struct CardDraft {
    /// The collection, which must exist.
    pub collection: String,
    /// The terms that find it. The first of them that a card has already says which card is updated.
    pub keys: Vec<String>,
    /// Left out: kept, and for a new card its first key.
    pub title: Option<String>,
    /// Its text.
    pub body: String,
    /// Left out: kept.
    pub reference_doc_ids: Option<Vec<String>>,
}

impl Knowledge {
    /// Makes or updates a card, and gives its id.
    pub async fn upsert_card(&self, actor: &Actor, draft: CardDraft) -> Result<String> {
        let author = Author::from(actor);
        self.database.write_durably(move |transaction| upsert(transaction, &author, draft)).await
    }

    /// A collection's cards, newest first.
    pub async fn cards(&self, actor: &Actor, collection: &str, page: &Page) -> Result<Vec<Card>> {
        let (rights, page) = (Rights::from(actor), page.clone());
        let listing = self.reading(actor, collection, move |connection, collection| {
            read(connection, &rights, page.of("cards", &mut select(&[collection.id])))
        });
        listing.await
    }

    /// The cards with `term` as a key, whatever its case or width, in one collection or in all that `actor` may read.
    pub async fn lookup(&self, actor: &Actor, collection: Option<&str>, term: &str) -> Result<Vec<Card>> {
        self.lookup_with(&actor.into(), collection, term).await
    }

    /// Deletes a card.
    pub async fn delete_card(&self, actor: &Actor, collection: &str, id: &str) -> Result<()> {
        let (author, id) = (Author::from(actor), id.to_owned());
        let deleting = self.changing(actor, collection, Role::Editor, move |transaction, collection| {
            let this_one = Expr::col("id").eq(&id).and(Expr::col("collection_id").eq(collection.id));
            if transaction.execute(Query::delete().from_table("cards").and_where(this_one))? == 0 {
                return Err(collection.lacks(format!("card `{id}`")));
            }
            Ok(changes::record(transaction, collection.id, Part::Cards, &author)?)
        });
        deleting.await
    }

    pub(crate) async fn lookup_with(&self, rights: &Rights, collection: Option<&str>, term: &str) -> Result<Vec<Card>> {
        let (rights, collection, term) = (rights.clone(), collection.map(str::to_owned), term.to_owned());
        let looking = self.database.read(move |connection| {
            let collections: Vec<_> =
                rights.readable(connection, collection.as_deref())?.iter().map(|each| each.id).collect();
            with_key(connection, &rights, &collections, &term)
        });
        looking.await
    }
}

fn select(collections: &[i64]) -> SelectStatement {
    Query::select()
        .column(("cards", "id"))
        .columns(["name", "keys", "title", "body", "author", "updated"])
        .from("cards")
        .inner_join("collections", Expr::col(("collections", "id")).equals("collection_id"))
        .and_where(Expr::col(("collections", "id")).is_in(collections.iter().copied()))
        .take()
}

fn read(connection: &Connection<'_>, rights: &Rights, query: &SelectStatement) -> Result<Vec<Card>> {
    Ok(connection.all(query, |row| {
        let id: String = row.get(0)?;
        let mut links = Query::select();
        links.column("id").from("card_documents").inner_join("documents", Expr::col("id").equals("document_id"));
        links.and_where(Expr::col("card_id").eq(&id)).cond_where(rights.reach("documents", Role::Reader));
        Ok(Card {
            reference_doc_ids: connection.all(links.order_by("position", Order::Asc), |row| row.get(0))?,
            id,
            collection: row.get(1)?,
            keys: row.json(2)?,
            title: row.get(3)?,
            body: row.get(4)?,
            author: row.get(5)?,
            updated: row.get(6)?,
        })
    })?)
}

/// Oldest first.
fn with_key(connection: &Connection<'_>, rights: &Rights, collections: &[i64], key: &str) -> Result<Vec<Card>> {
    let mut keyed = Query::select();
    keyed.column("card_id").from("card_keys").and_where(Expr::col("key").eq(names::normalised(key)));
    let mut cards =
        read(connection, rights, select(collections).and_where(Expr::col(("cards", "id")).in_subquery(keyed)))?;
    cards.sort_unstable_by(|left, right| left.id.cmp(&right.id));
    Ok(cards)
}

/// The ids of the cards that the user may read: all of them, or `only` one.
pub(crate) fn ids(connection: &Connection<'_>, rights: &Rights, only: Option<&str>) -> Result<HashSet<String>> {
    let mut query = Query::select();
    query.column("id").from("cards").and_where_option(only.map(|id| Expr::col("id").eq(id)));
    Ok(HashSet::from_iter(connection.all(query.cond_where(rights.reach("cards", Role::Reader)), |row| row.get(0))?))
}

pub(crate) fn upsert(transaction: &Transaction<'_>, author: &Author, draft: CardDraft) -> Result<String> {
    let collection = author.rights.open(transaction, &draft.collection, Role::Editor)?.id;
    let keys = distinct_keys(&draft.keys)?;
    let mut earlier = None;
    for key in &keys {
        earlier = with_key(transaction, &author.rights, &[collection], key)?.into_iter().next();
        if earlier.is_some() {
            break;
        }
    }
    let title =
        draft.title.or_else(|| earlier.as_ref().map(|card| card.title.clone())).unwrap_or_else(|| keys[0].clone());
    let id = match earlier {
        Some(card)
            if (&card.keys, &card.title, &card.body) == (&keys, &title, &draft.body)
                && draft.reference_doc_ids.as_ref().is_none_or(|links| *links == card.reference_doc_ids) =>
        {
            return Ok(card.id);
        }
        Some(card) => card.id,
        None => new_id(),
    };
    let row = [
        ("id", id.as_str().into()),
        ("collection_id", collection.into()),
        ("keys", json(&keys)?),
        ("title", title.into()),
        ("body", draft.body.into()),
        ("author", (&author.rights.actor.id).into()),
        ("updated", time(Timestamp::now())),
    ];
    let or_update = OnConflict::column("id").update_columns(["keys", "title", "body", "author", "updated"]).to_owned();
    transaction.execute(insert("cards", row).on_conflict(or_update))?;
    transaction.execute(Query::delete().from_table("card_keys").and_where(Expr::col("card_id").eq(&id)))?;
    for key in &keys {
        transaction
            .execute(&insert("card_keys", [("card_id", id.as_str().into()), ("key", names::normalised(key).into())]))?;
    }
    if let Some(documents) = draft.reference_doc_ids {
        link(transaction, &author.rights, &id, documents)?;
    }
    changes::record(transaction, collection, Part::Cards, author)?;
    Ok(id)
}

/// Models pad their lists with blanks and repeats, so those are dropped and not refused.
fn distinct_keys(given: &[String]) -> Result<Vec<String>> {
    let mut seen = HashSet::new();
    let keys = given.iter().filter(|key| !key.trim().is_empty() && seen.insert(names::normalised(key)));
    let keys = keys.map(|key| names::line("a card's key", key)).collect::<Result<Vec<_>>>()?;
    if !(1..=MOST_ENTRIES).contains(&keys.len()) {
        let fault = format!("has {} keys; give it between 1 and {MOST_ENTRIES}", keys.len());
        return Err(KnowledgeError::Invalid { what: "the card", fault });
    }
    Ok(keys)
}

fn link(transaction: &Transaction<'_>, rights: &Rights, card: &str, mut documents: Vec<String>) -> Result<()> {
    if documents.len() > MOST_ENTRIES {
        let fault = format!("links to {} documents; the limit is {MOST_ENTRIES}", documents.len());
        return Err(KnowledgeError::Invalid { what: "the card", fault });
    }
    let mut seen = HashSet::new();
    documents.retain(|document| seen.insert(document.clone()));
    transaction.execute(Query::delete().from_table("card_documents").and_where(Expr::col("card_id").eq(card)))?;
    for (document, position) in documents.into_iter().zip(0_i64..) {
        if crate::documents::filings(transaction, rights, "id", &document)?.is_empty() {
            return Err(KnowledgeError::NoLinkedDocument(document));
        }
        let row = [("card_id", card.into()), ("position", position.into()), ("document_id", document.into())];
        transaction.execute(&insert("card_documents", row))?;
    }
    Ok(())
}
