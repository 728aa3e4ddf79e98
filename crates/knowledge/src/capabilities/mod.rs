//! The knowledge base as one pass of a run sees it: bound to an item, and to the rights of its user.

mod reading;
mod receipts;
mod split;

use std::sync::Arc;

use async_trait::async_trait;
use cairn_convert::PageReader;
use cairn_engine::{Capabilities, Fields, StepContext, StepError};
use cairn_store::{Actor, ItemId, RunId, Transaction};
use cairn_workspace::WorkspacePath;
use jiff::ZonedDateTime;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::receipts::Receipts;
use crate::access::Rights;
use crate::changes::Author;
use crate::documents::{self, Claims};
use crate::effects::{Cause, entities, messages};
use crate::{Knowledge, KnowledgeError, Result, Role, Upload, cards};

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
}

/// Lends a step the run's vision model, with which scans and photographs can be filed.
pub trait Sight: Send + Sync {
    /// A reader that charges `context` and fails with a [`cairn_model::ModelError`]; none if the model cannot see.
    fn reader<'a>(&'a self, context: &'a StepContext) -> Option<Box<dyn PageReader + 'a>>;
}

struct Session {
    knowledge: Knowledge,
    rights: Rights,
    item: ItemId,
    run: Option<RunId>,
    sight: Option<Arc<dyn Sight>>,
    claims: Claims,
    receipts: Receipts,
}

impl Knowledge {
    /// The capabilities and knowledge tools for one pass of a run, one chat turn or one request. They remember what
    /// they have seen, so make new ones each time.
    pub fn capabilities(&self, principal: Principal) -> Arc<dyn Capabilities> {
        self.capabilities_with(principal, None)
    }

    /// As [`capabilities`](Self::capabilities), with a vision model for what has no text to extract.
    pub fn capabilities_with(&self, principal: Principal, sight: Option<Arc<dyn Sight>>) -> Arc<dyn Capabilities> {
        let Principal { actor, editor, item, run } = principal;
        let (claims, receipts) = Default::default();
        Arc::new(Session {
            knowledge: self.clone(),
            rights: Rights { actor, editor },
            item,
            run,
            sight,
            claims,
            receipts,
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
                let today = ZonedDateTime::now().date();
                self.effect(arguments, context, move |transaction, cause, call| {
                    messages::send(transaction, cause, call, today)
                })
                .await
            }
            _ => Err(StepError::Failed(format!("there is no capability `{name}`; check its spelling"))),
        }
    }

    async fn still_holds(&self, name: &str, arguments: &Fields, fields: &Fields) -> Result<bool, StepError> {
        Ok(self.holds(name, arguments, fields).await?)
    }

    async fn collection_has(&self, collection: &str, path: &WorkspacePath) -> Result<bool, StepError> {
        let (author, claims, name, path) =
            (self.author(None), self.claims.clone(), collection.to_owned(), path.clone());
        let reading = self.knowledge.database.read(move |connection| {
            let collection = author.rights.open(connection, &name, Role::Reader)?;
            documents::is_filed(connection, &author, &collection, path.as_str(), |id| claims.has(id))
        });
        Ok(reading.await?)
    }

    async fn version(
        &self,
        resource: &str,
        workflow: &str,
        is_earlier: &(dyn for<'a> Fn(&'a str) -> bool + Send + Sync),
    ) -> Result<String, StepError> {
        Ok(self.version_of(resource, workflow, is_earlier).await?)
    }
}

impl Session {
    fn author(&self, context: Option<&StepContext>) -> Author {
        let caller = context.and_then(StepContext::caller).cloned();
        Author { rights: self.rights.clone(), item: Some(self.item.clone()), caller }
    }

    async fn ingest(&self, call: Ingest, context: &StepContext) -> Result<Fields, StepError> {
        let path: WorkspacePath = call.path.parse()?;
        documents::admit_size(path.as_str(), context.trace().size(&path)?)?;
        let bytes = context.trace().read(&path)?;
        let upload = Upload { collection: call.collection, path, bytes, digest: call.digest, replace: call.replace };
        let reader = self.sight.as_ref().and_then(|sight| sight.reader(context));
        fields(self.knowledge.file(self.author(Some(context)), upload, self.claims.clone(), reader.as_deref()).await?)
    }

    async fn effect<Call: DeserializeOwned + Send + 'static, Outcome: Serialize + Send + 'static>(
        &self,
        arguments: &Fields,
        context: &StepContext,
        apply: impl FnOnce(&Transaction<'_>, &Cause<'_>, Call) -> Result<Outcome> + Send + 'static,
    ) -> Result<Fields, StepError> {
        let (call, item, user) = (parse(arguments)?, self.item.clone(), self.rights.actor.id.clone());
        let (run, caller) = (self.run.clone(), context.caller().cloned());
        let writing = self.knowledge.database.write(move |transaction| {
            apply(transaction, &Cause { item: &item, user: &user, run: run.as_ref(), caller: caller.as_ref() }, call)
        });
        fields(writing.await?)
    }
}

fn parse<T: DeserializeOwned>(arguments: &Fields) -> Result<T> {
    T::deserialize(arguments)
        .map_err(|error| KnowledgeError::Invalid { what: "the arguments", fault: format!("do not fit: {error}") })
}

fn fields(outcome: impl Serialize) -> Result<Fields, StepError> {
    serde_json::to_value(outcome).and_then(serde_json::from_value).map_err(|error| StepError::Failed(error.to_string()))
}

fn field(name: &str, value: impl Into<serde_json::Value>) -> Fields {
    Fields::from_iter([(name.to_owned(), value.into())])
}
