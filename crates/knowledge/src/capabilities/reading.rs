//! Searches and lookups by a step, each of which makes the step depend on what it read.

use std::time::Duration;

use cairn_engine::{Fields, StepContext, StepError};
use cairn_workspace::Fingerprint;
use serde::Deserialize;
use serde_json::json;

use super::{Session, field};
use crate::changes::{LastChanges, Part};
use crate::{Card, Hit, KnowledgeError, Result, Search, documents};

/// How long a step's search waits for vectors, so that what it finds does not depend on how soon it follows an ingest.
const VECTOR_PATIENCE: Duration = Duration::from_secs(60);
const PASSAGES: usize = 8;
const PASSAGES_PER_DOCUMENT: usize = 3;

#[derive(Deserialize)]
pub(super) struct Question {
    collection: Option<String>,
    #[serde(alias = "question", alias = "term")]
    query: String,
    limit: Option<usize>,
}

/// The name of a dependency, which people read as "collection notes changed".
fn resource(part: Part, collection: Option<&str>) -> String {
    match (part, collection) {
        (Part::Documents, Some(name)) => format!("collection {name}"),
        (Part::Documents, None) => "some collection".to_owned(),
        (Part::Cards, Some(name)) => format!("a card in {name}"),
        (Part::Cards, None) => "some card".to_owned(),
    }
}

fn parse_resource(text: &str) -> Option<(Part, Option<&str>)> {
    [Part::Documents, Part::Cards].into_iter().find_map(|part| match text.strip_prefix(&resource(part, Some(""))) {
        Some(name) => Some((part, Some(name))),
        None => (text == resource(part, None)).then_some((part, None)),
    })
}

impl Session {
    pub(super) async fn search(&self, question: Question, context: &StepContext) -> Result<Fields, StepError> {
        let usual = Search::new(question.collection.as_deref(), &question.query);
        let search = Search { limit: question.limit.unwrap_or(usual.limit), ..usual };
        Ok(field("hits", json!(self.find(search, context).await?)))
    }

    pub(super) async fn ask(&self, question: Question, context: &StepContext) -> Result<Fields, StepError> {
        let usual = Search::new(question.collection.as_deref(), &question.query);
        let hits = self.find(Search { limit: PASSAGES, per_document: PASSAGES_PER_DOCUMENT, ..usual }, context).await?;
        if hits.is_empty() {
            return Ok(field("text", "No filed document matches. Try other words, or say that nothing was found."));
        }
        let passages = hits.iter().zip(1..).map(|(hit, number)| {
            let place = hit.place.as_ref().map(|place| format!(", {place}")).unwrap_or_default();
            format!("[{number}] {}{place} (collection {})\n{}\n\n", hit.path, hit.collection, hit.text)
        });
        let closing = "Answer from these passages, and cite the file and place of each one that you use.";
        Ok(field("text", passages.collect::<String>() + closing))
    }

    pub(super) async fn lookup(&self, question: Question, context: &StepContext) -> Result<Fields, StepError> {
        let collection = question.collection.as_deref();
        context.depend_on(&resource(Part::Cards, collection)).await?;
        let cards = self.knowledge.lookup_with(&self.rights, collection, &question.query).await?;
        if cards.is_empty() {
            return Ok(field("text", format!("No card has the key `{}`.", question.query)));
        }
        let mut shown = Vec::new();
        for Card { title, keys, body, collection, reference_doc_ids, .. } in cards {
            let mut text = format!("# {title}\nKeys: {} (collection {collection})\n{body}", keys.join(", "));
            if !reference_doc_ids.is_empty() {
                // A linked document may lie in any collection, and be moved or purged there.
                context.depend_on(&resource(Part::Documents, None)).await?;
                let paths = self.read(move |connection| Ok(documents::paths(connection, &reference_doc_ids)?)).await?;
                text += &format!("\nDocuments: {}", paths.join(", "));
            }
            shown.push(text);
        }
        Ok(field("text", shown.join("\n\n")))
    }

    async fn find(&self, search: Search, context: &StepContext) -> Result<Vec<Hit>, StepError> {
        context.depend_on(&resource(Part::Documents, search.collection.as_deref())).await?;
        let waiting = context.wait();
        // If the embedder is slow or broken, keywords still find everything.
        _ = tokio::time::timeout(VECTOR_PATIENCE, self.knowledge.finish_vectors()).await;
        drop(waiting);
        let found = self.knowledge.search_with(&self.rights, &search).await?;
        found.warning.inspect(|warning| tracing::warn!(warning, "a step searched by keyword alone"));
        Ok(found.hits)
    }

    pub(super) async fn version_of(
        &self,
        resource: &str,
        workflow: &str,
        is_earlier: &(dyn for<'a> Fn(&'a str) -> bool + Send + Sync),
    ) -> Result<String> {
        let Some((part, name)) = parse_resource(resource) else { return Ok("unknown".to_owned()) };
        let (author, name, workflow) = (self.author(None), name.map(str::to_owned), workflow.to_owned());
        let reading = self.read(move |connection| {
            let collections = match author.rights.readable(connection, name.as_deref()) {
                // Its absence is a version too: the step is stale once the collection is made or shared.
                Err(KnowledgeError::NoCollection(_)) => Vec::new(),
                other => other?,
            };
            let last = |id| Ok((id, LastChanges::read(connection, id, part, &author.origin(), &workflow)?));
            collections.iter().map(|collection| last(collection.id)).collect::<Result<Vec<_>>>()
        });
        let revisions: Vec<_> = reading.await?.iter().map(|(id, last)| (*id, last.revision(is_earlier))).collect();
        let embedder = self.knowledge.vectors.as_ref().filter(|_| part == Part::Documents).map(|each| each.name());
        Ok(Fingerprint::of_json(&json!([embedder, revisions])).to_string())
    }
}
