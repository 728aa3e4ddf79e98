//! The knowledge base as one pass of a run sees it: bound to an item, and to the rights of its user.

mod reading;
mod receipts;
mod split;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use cairn_engine::{Capabilities, Fields, StepContext, StepError};
use cairn_store::{Actor, ItemId, RunId, Transaction};
use cairn_workspace::WorkspacePath;
use jiff::ZonedDateTime;
use jiff::civil::Date;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::receipts::Receipts;
use crate::access::Rights;
use crate::changes::Author;
use crate::documents::{self, Claims, Gathering};
use crate::effects::{Cause, entities, messages, step_names};
use crate::{Knowledge, KnowledgeError, Result, Role, Upload, cards, sight};

/// On whose behalf capabilities are called. The caller has checked that `actor` may use `item`.
#[derive(Debug, Clone)]
pub struct Principal {
    /// The user who started the run or made the request.
    pub actor: Actor,
    /// The last editor of an untrusted workflow, who must hold each right too.
    pub editor: Option<Actor>,
    /// The item whose files are filed, and to which entities belong.
    pub item: ItemId,
    /// The run that notifications name, and that triggers take for the cause of a change.
    pub run: Option<RunId>,
    /// The run's date, which says in which `window` a notification falls. Without one it is today's.
    pub date: Option<Date>,
}

struct Session {
    knowledge: Knowledge,
    rights: Rights,
    item: ItemId,
    run: Option<RunId>,
    date: Option<Date>,
    claims: Claims,
    gathering: Gathering,
    receipts: Receipts,
    /// Whether it has made an effect, or been asked about one.
    knows_effects: AtomicBool,
}

impl Knowledge {
    /// The capabilities and knowledge tools for one pass of a run, one chat turn or one request. They remember what
    /// they have seen, so make new ones each time.
    pub fn capabilities(&self, principal: Principal) -> Arc<dyn Capabilities> {
        let Principal { actor, editor, item, run, date } = principal;
        let (claims, gathering, receipts, knows_effects) = Default::default();
        Arc::new(Session {
            knowledge: self.clone(),
            rights: Rights { actor, editor },
            item,
            run,
            date,
            claims,
            gathering,
            receipts,
            knows_effects,
        })
    }
}

#[derive(Deserialize)]
struct Ingest {
    collection: String,
    path: String,
    digest: Option<String>,
    #[serde(default)]
    replace: bool,
}

#[async_trait]
impl Capabilities for Session {
    async fn call(&self, name: &str, arguments: &Fields, context: &StepContext) -> Result<Fields, StepError> {
        match name {
            "ingest_to_collection" => self.ingest(parse(arguments)?, context).await,
            "search_collection" => self.search(parse(arguments)?, context).await,
            "split_document" => self.split(parse(arguments)?, context).await,
            "ask_knowledge_base" => self.ask(parse(arguments)?, context).await,
            "lookup_glossary" => self.lookup(parse(arguments)?, context).await,
            "upsert_context_card" => {
                let (author, draft) = (self.author(Some(context)), parse(arguments)?);
                let writing =
                    self.knowledge.database.write(move |transaction| cards::upsert(transaction, &author, draft));
                Ok(field("card_id", writing.await?))
            }
            "create_entity" => self.effect(arguments, context, entities::create).await,
            "update_entity" => self.effect(arguments, context, entities::update).await,
            "send_notification" => {
                let today = self.today();
                self.effect(arguments, context, move |transaction, cause, call| {
                    messages::send(transaction, cause, call, today)
                })
                .await
            }
            _ => Err(StepError::Failed(format!("there is no capability `{name}`; check its spelling"))),
        }
    }

    async fn still_holds(&self, name: &str, arguments: &Fields, fields: &Fields) -> Result<bool, StepError> {
        self.knows_effects.store(true, Ordering::Relaxed);
        Ok(self.holds(name, arguments, fields).await?)
    }

    async fn collection_has(&self, collection: &str, path: &WorkspacePath) -> Result<bool, StepError> {
        let (author, claims, name, path) =
            (self.author(None), self.claims.clone(), collection.to_owned(), path.clone());
        let reading = self.read(move |connection| {
            let collection = author.rights.open(connection, &name, Role::Reader)?;
            Ok(documents::is_filed(connection, &author, &collection, path.as_str(), |id| claims.has(id))?)
        });
        Ok(reading.await?)
    }

    async fn version(
        &self,
        resource: &str,
        workflow: &str,
        is_earlier: &(dyn for<'a> Fn(&'a str) -> bool + Send + Sync),
    ) -> Result<String, StepError> {
        if resource == sight::RESOURCE {
            return Ok(self.knowledge.sight.as_ref().map_or("", |sight| sight.name()).to_owned());
        }
        Ok(self.version_of(resource, workflow, is_earlier).await?)
    }

    async fn keep_names(&self, workflow: &str, tables: Fields) {
        if !self.knows_effects.load(Ordering::Relaxed) {
            return;
        }
        let (item, workflow) = (self.item.clone(), workflow.to_owned());
        let saving =
            self.knowledge.database.write(move |transaction| step_names::save(transaction, &item, &workflow, &tables));
        if let Err(error) = saving.await {
            tracing::warn!(%error, "the names of steps are in the journal alone until the next pass");
        }
    }

    async fn kept_names(&self, workflow: &str) -> Result<Fields, StepError> {
        let (item, workflow) = (self.item.clone(), workflow.to_owned());
        Ok(self.read(move |connection| Ok(step_names::load(connection, &item, &workflow)?)).await?)
    }
}

impl Session {
    fn author(&self, context: Option<&StepContext>) -> Author {
        let caller = context.and_then(StepContext::caller).cloned();
        Author { rights: self.rights.clone(), item: Some(self.item.clone()), caller }
    }

    fn today(&self) -> Date {
        self.date.unwrap_or_else(|| ZonedDateTime::now().date())
    }

    async fn ingest(&self, call: Ingest, context: &StepContext) -> Result<Fields, StepError> {
        let path: WorkspacePath = call.path.parse()?;
        let bytes = read_document(&path, context)?;
        let upload = Upload { collection: call.collection, path, bytes, digest: call.digest, replace: call.replace };
        let (author, claims) = (self.author(Some(context)), self.claims.clone());
        self.knows_effects.store(true, Ordering::Relaxed);
        let filed = self.knowledge.file(author, upload, claims, &self.gathering, Some(context)).await?;
        note_unread(&filed.unread_pages, context).await?;
        fields(filed)
    }

    async fn effect<Call: DeserializeOwned + Send + 'static, Outcome: Serialize + Send + 'static>(
        &self,
        arguments: &Fields,
        context: &StepContext,
        apply: impl FnOnce(&Transaction<'_>, &Cause<'_>, Call) -> Result<Outcome> + Send + 'static,
    ) -> Result<Fields, StepError> {
        let (call, item, user) = (parse(arguments)?, self.item.clone(), self.rights.actor.id.clone());
        let (run, caller, seat) = (self.run.clone(), context.caller().cloned(), context.seat());
        self.knows_effects.store(true, Ordering::Relaxed);
        let writing = self.knowledge.database.write(move |transaction| {
            let (run, caller, seat) = (run.as_ref(), caller.as_ref(), seat.as_deref());
            apply(transaction, &Cause { item: &item, user: &user, run, caller, seat }, call)
        });
        fields(writing.await?)
    }
}

fn read_document(path: &WorkspacePath, context: &StepContext) -> Result<Vec<u8>, StepError> {
    documents::admit_size(path.as_str(), context.trace().size(path)?)?;
    Ok(context.trace().read(path)?)
}

/// Another model may be able to read what this one could not.
async fn note_unread(pages: &[u32], context: &StepContext) -> Result<(), StepError> {
    if pages.is_empty() { Ok(()) } else { context.depend_on(sight::RESOURCE).await }
}

fn parse<T: DeserializeOwned>(arguments: &Fields) -> Result<T> {
    T::deserialize(arguments)
        .map_err(|error| KnowledgeError::Invalid { what: "the arguments", fault: format!("do not fit: {error}") })
}

fn fields(outcome: impl Serialize) -> Result<Fields, StepError> {
    match serde_json::to_value(outcome) {
        Ok(serde_json::Value::Object(fields)) => Ok(fields),
        other => Err(StepError::Failed(format!("a capability gave {other:?} in place of fields"))),
    }
}

fn field(name: &str, value: impl Into<serde_json::Value>) -> Fields {
    Fields::from_iter([(name.to_owned(), value.into())])
}
