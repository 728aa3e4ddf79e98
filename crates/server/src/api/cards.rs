//! Context cards: short notes that are looked up by an exact term.

use axum::extract::{Path, Query, State};
use axum::response::NoContent;
use axum::{Extension, Json};
use cairn_knowledge::{Card, CardDraft};
use cairn_runtime::Actor;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::collections::CollectionPath;
use super::paging::Paging;
use crate::problem::Result;
use crate::server::App;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_cards, upsert_card)).routes(routes!(delete_card))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Lookup {
    /// Gives only the card that this term finds.
    key: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Cards {
    cards: Vec<Card>,
    /// The `before` of the next page, if there may be one.
    next: Option<String>,
}

/// A collection's cards, newest first.
#[utoipa::path(get, path = "/kb/collections/{collection}/cards", tag = "cards", params(CollectionPath, Lookup, Paging),
    responses((status = OK, body = Cards)))]
async fn list_cards(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(CollectionPath { collection }): Path<CollectionPath>,
    Query(Lookup { key }): Query<Lookup>,
    Query(paging): Query<Paging>,
) -> Result<Json<Cards>> {
    if let Some(term) = key {
        return Ok(Json(Cards {
            cards: app.runtime.knowledge().lookup(&actor, Some(&collection), &term).await?,
            next: None,
        }));
    }
    let cards = app.runtime.knowledge().cards(&actor, &collection, &paging.page()).await?;
    Ok(Json(Cards { next: paging.next(&cards, |last| &last.id), cards }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CardContent {
    /// The terms that find it. The first of them that a card has already says which card is updated.
    keys: Vec<String>,
    /// Left out: kept, and for a new card its first key.
    title: Option<String>,
    body: String,
    /// The documents that it links to. Left out: kept.
    reference_doc_ids: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
struct CardWritten {
    card_id: String,
}

/// Makes a card, or updates the one that has one of these keys.
#[utoipa::path(post, path = "/kb/collections/{collection}/cards", tag = "cards", params(CollectionPath),
    responses((status = OK, body = CardWritten)))]
async fn upsert_card(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(CollectionPath { collection }): Path<CollectionPath>,
    Json(CardContent { keys, title, body, reference_doc_ids }): Json<CardContent>,
) -> Result<Json<CardWritten>> {
    let draft = CardDraft { collection, keys, title, body, reference_doc_ids };
    Ok(Json(CardWritten { card_id: app.runtime.knowledge().upsert_card(&actor, draft).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct CardPath {
    /// The collection's name.
    collection: String,
    /// The card's id.
    card: String,
}

/// Deletes a card.
#[utoipa::path(delete, path = "/kb/collections/{collection}/cards/{card}", tag = "cards", params(CardPath),
    responses((status = NO_CONTENT)))]
async fn delete_card(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(CardPath { collection, card }): Path<CardPath>,
) -> Result<NoContent> {
    app.runtime.knowledge().delete_card(&actor, &collection, &card).await?;
    Ok(NoContent)
}
