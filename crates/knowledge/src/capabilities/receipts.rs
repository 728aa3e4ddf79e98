//! Whether an effect still exists. An unchanged run asks for every element, so each kind is loaded once, in one query.
//!
//! What is loaded only ever says yes; a no is asked of the database. Something that is deleted during a pass is
//! therefore noticed by the next one, as if it had been deleted a moment later.

use std::collections::{HashMap, HashSet};

use cairn_engine::Fields;
use cairn_store::Connection;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Session, parse};
use crate::effects::{self, entities, messages};
use crate::{Result, cards, documents};

#[derive(Default)]
pub(super) struct Receipts {
    /// The last filing of each document from this item.
    filings: OnceCell<HashMap<String, String>>,
    cards: OnceCell<HashSet<String>>,
    identities: OnceCell<HashSet<String>>,
    /// The highest number of each type of entity.
    last_numbers: Mutex<HashMap<String, u64>>,
}

impl Session {
    pub(super) async fn holds(&self, name: &str, arguments: &Fields, fields: &Fields) -> Result<bool> {
        let text = |fields: &Fields, name| fields.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
        match name {
            "ingest_to_collection" => self.document_holds(text(fields, "doc_id"), text(fields, "filing")).await,
            "upsert_context_card" => self.card_holds(text(fields, "card_id")).await,
            "create_entity" | "update_entity" => match fields.get("number").and_then(Value::as_u64) {
                Some(number @ 1..) => self.entity_holds(text(arguments, "type_name"), number).await,
                _ => Ok(false),
            },
            "send_notification" => self.message_holds(&text(fields, "message"), parse(arguments)?).await,
            _ => Ok(false),
        }
    }

    async fn document_holds(&self, id: String, filing: String) -> Result<bool> {
        let filings = |column: &'static str, value: String| {
            let rights = self.rights.clone();
            self.read(move |connection| {
                Ok(HashMap::from_iter(documents::filings(connection, &rights, column, &value)?))
            })
        };
        let loaded = self.receipts.filings.get_or_try_init(|| filings("origin", self.author(None).origin())).await?;
        // A document that this pass has touched may differ from what was loaded.
        let holds = (loaded.get(&id) == Some(&filing) && !self.claims.has(&id))
            || filings("id", id.clone()).await?.get(&id) == Some(&filing);
        if holds {
            self.claims.add(&id);
        }
        Ok(holds)
    }

    async fn card_holds(&self, id: String) -> Result<bool> {
        let ids = |only: Option<String>| {
            let rights = self.rights.clone();
            self.read(move |connection| cards::ids(connection, &rights, only.as_deref()))
        };
        Ok(self.receipts.cards.get_or_try_init(|| ids(None)).await?.contains(&id) || !ids(Some(id)).await?.is_empty())
    }

    async fn entity_holds(&self, type_name: String, number: u64) -> Result<bool> {
        if self.receipts.last_numbers.lock().get(&type_name).is_some_and(|last| number <= *last) {
            return Ok(true);
        }
        let (item, name) = (self.item.clone(), type_name.clone());
        let last = self.read(move |connection| entities::last_number(connection, &item, &name)).await?;
        self.receipts.last_numbers.lock().insert(type_name, last);
        Ok(number <= last)
    }

    async fn message_holds(&self, message: &str, call: messages::Dispatch) -> Result<bool> {
        let identity = messages::within_window(message, call.window, self.today());
        let load = || {
            let item = self.item.clone();
            self.read(move |connection| Ok(HashSet::from_iter(effects::identities(connection, &item)?)))
        };
        if self.receipts.identities.get_or_try_init(load).await?.contains(&identity.0) {
            return Ok(true);
        }
        let item = self.item.clone();
        self.read(move |connection| Ok(identity.recall(connection, &item)?.is_some())).await
    }

    pub(super) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.knowledge.database.read(work).await
    }
}
