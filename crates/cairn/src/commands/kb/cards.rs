//! Context cards.

use cairn_knowledge::CardDraft;
use clap::Subcommand;
use serde_json::json;

use super::{Session, every};
use crate::error::{Exit, Result};
use crate::terminal::table::table;

#[derive(Subcommand)]
pub enum Command {
    /// List a collection's context cards, or look one term up
    Cards { collection: String, term: Option<String> },
    /// Make or update the context card that these keys find
    SetCard {
        collection: String,
        #[arg(required = true)]
        keys: Vec<String>,
        /// Its text
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        body: String,
        /// Its title
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
    },
    /// Delete a context card
    DeleteCard { collection: String, id: String },
}

pub async fn execute(command: Command, Session { context, knowledge, user }: Session<'_>) -> Result<Exit> {
    match command {
        Command::Cards { collection, term } => {
            let cards = match term {
                Some(term) => knowledge.lookup(user, Some(&collection), &term).await?,
                None => every(async |page| knowledge.cards(user, &collection, page).await, |card| &card.id).await?,
            };
            context.answer(&json!({"cards": cards}), || {
                let rows = cards.into_iter().map(|card| vec![card.id, card.keys.join(", "), card.title, card.body]);
                table(&["id", "keys", "title", "body"], rows)
            })
        }
        Command::SetCard { collection, keys, body, title } => {
            let id = knowledge
                .upsert_card(user, CardDraft { collection, keys, title, body, reference_doc_ids: None })
                .await?;
            context.answer(&json!({"card_id": id}), || format!("Saved the card {id}."))
        }
        Command::DeleteCard { collection, id } => {
            knowledge.delete_card(user, &collection, &id).await?;
            context.answer(&json!({"card_id": id}), || "Deleted the card.".to_owned())
        }
    }
}
