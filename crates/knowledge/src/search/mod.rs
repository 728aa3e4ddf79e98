//! Finding passages by their words and by their meaning.

mod fusion;
mod index;
mod keyword;
mod postgres;
mod query;
mod snippet;
mod sqlite;
mod terms;
mod vectors;

use std::collections::HashMap;
use std::sync::Arc;

use cairn_store::{Actor, Connection};
use sea_query::{Expr, ExprTrait, Query};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::fusion::{Scored, best_first};
pub use self::index::copy_indexes;
pub(crate) use self::index::{Index, index_for};
use self::query::Clause;
pub use self::snippet::Fragment;
pub(crate) use self::terms::{is_dash, is_unspaced};
pub(crate) use self::vectors::Vectors;
use crate::access::Rights;
use crate::{Knowledge, KnowledgeError, Result};

const LONGEST_QUERY: usize = 4000;
const MOST_HITS: usize = 1000;
/// How many of the nearest vectors are candidates, for each hit that is wanted.
const NEAREST_PER_HIT: usize = 20;
/// Something is always nearest. Below this cosine it has nothing to do with the query.
const UNRELATED: f32 = 0.2;
/// How many ranked chunks are fetched at once.
const PAGE: usize = 32;

/// How passages are ranked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// By both of the others; by keyword alone where there are no vectors.
    #[default]
    Fused,
    /// By BM25.
    Keyword,
    /// By the cosine of their vectors.
    Vector,
}

/// A question to the knowledge base.
#[derive(Debug, Clone)]
pub struct Search {
    /// Where to look; `None` is every collection that the user may read.
    pub collection: Option<String>,
    /// Whatever was typed. None of it is syntax.
    pub query: String,
    /// The most hits to give.
    pub limit: usize,
    /// The most hits from one document.
    pub per_document: usize,
    /// How to rank.
    pub method: Method,
}

impl Search {
    /// A fused search for the best passage of each of ten documents.
    pub fn new(collection: Option<&str>, query: &str) -> Self {
        let (collection, query) = (collection.map(str::to_owned), query.to_owned());
        Self { collection, query, limit: 10, per_document: 1, method: Method::Fused }
    }
}

/// The answer to a [`Search`].
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Found {
    /// Best first.
    pub hits: Vec<Hit>,
    /// Why only keywords were used, if the embedder failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// A passage that was found.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Hit {
    /// Its document's name in the collection.
    pub path: String,
    /// Its document's id.
    pub doc_id: String,
    /// Its document's collection.
    pub collection: String,
    /// Where it stands, such as `page 3`, `sheet Costs`, `line 120` or `digest`; none in a Word file or a web page.
    pub place: Option<String>,
    /// The part that best matches the query.
    pub snippet: String,
    /// The snippet again, in runs that say whether they matched.
    #[serde(skip)]
    pub fragments: Vec<Fragment>,
    /// All of the passage.
    pub text: String,
    /// Comparable only within one search.
    #[serde(skip)]
    pub score: f32,
}

impl Knowledge {
    /// The passages that best answer a query, from the collections that `actor` may read.
    pub async fn search(&self, actor: &Actor, search: &Search) -> Result<Found> {
        self.search_with(&actor.into(), search).await
    }

    pub(crate) async fn search_with(&self, rights: &Rights, search: &Search) -> Result<Found> {
        let fault = |what, fault| Err(KnowledgeError::Invalid { what, fault });
        if search.query.chars().count() > LONGEST_QUERY {
            return fault("the query", format!("is over the limit of {LONGEST_QUERY} characters; shorten it"));
        }
        if search.limit > MOST_HITS {
            return fault("the number of hits", format!("is over the limit of {MOST_HITS}; ask for fewer"));
        }
        let (index, who, name) = (self.index.clone(), rights.clone(), search.collection.clone());
        let preparing = self.database.read(move |connection| {
            let collections: Vec<i64> = who.readable(connection, name.as_deref())?.iter().map(|each| each.id).collect();
            Ok::<_, KnowledgeError>((Arc::<[i64]>::from(collections), index.is_behind(connection)?))
        });
        let (collections, is_behind) = preparing.await?;
        if is_behind {
            self.catch_up().await?;
        }
        let clauses: Arc<[Clause]> = query::clauses(&search.query).into();
        let (by_keyword, by_vector) =
            tokio::join!(self.by_keyword(search, &collections, &clauses), self.by_vector(search, &collections));
        let (by_vector, warning) = match by_vector {
            Err(error @ KnowledgeError::Embedder(_)) if search.method == Method::Fused => {
                (Vec::new(), Some(error.to_string()))
            }
            other => (other?, None),
        };
        let (ranked, search) = (fusion::fuse(by_keyword?, by_vector), search.clone());
        let hits = self.database.read(move |connection| fetch(connection, &ranked, &search, &clauses)).await?;
        Ok(Found { hits, warning })
    }

    pub(crate) async fn catch_up(&self) -> cairn_store::Result<()> {
        loop {
            let index = self.index.clone();
            if !self.database.write(move |transaction| index.catch_up(transaction)).await? {
                return Ok(());
            }
        }
    }

    async fn by_keyword(
        &self,
        search: &Search,
        collections: &Arc<[i64]>,
        clauses: &Arc<[Clause]>,
    ) -> Result<Vec<Scored>> {
        if search.method == Method::Vector || collections.is_empty() {
            return Ok(Vec::new());
        }
        let (index, collections, clauses) = (self.index.clone(), collections.clone(), clauses.clone());
        Ok(self.database.read(move |connection| index.by_keyword(connection, &collections, &clauses)).await?)
    }

    async fn by_vector(&self, search: &Search, collections: &Arc<[i64]>) -> Result<Vec<Scored>> {
        let is_wanted = search.method != Method::Keyword && !search.query.trim().is_empty();
        let Some(vectors) = self.vectors.as_ref().filter(|_| is_wanted) else { return Ok(Vec::new()) };
        let (index, collections, embedder) = (self.index.clone(), collections.clone(), vectors.name().to_owned());

        // The model is loaded only if there is something to compare its answer with.
        if !vectors.any_exist(&self.database).await? {
            return Ok(Vec::new());
        }
        let vector = vectors.embed(std::slice::from_ref(&search.query)).await?.concat();
        let count = search.limit.max(10) * NEAREST_PER_HIT;
        let scanning = self.database.read(move |connection| {
            let mut nearest = Vec::new();
            for collection in collections.iter() {
                nearest.extend(index.by_vector(connection, *collection, &embedder, &vector, count)?);
            }
            nearest.retain(|each| each.score >= UNRELATED);
            nearest.sort_unstable_by(best_first);
            nearest.truncate(count);
            Ok(nearest)
        });
        scanning.await
    }
}

/// Walks down the ranking until there are enough hits. A chunk that has been deleted since is passed over.
fn fetch(connection: &Connection<'_>, ranked: &[Scored], search: &Search, clauses: &[Clause]) -> Result<Vec<Hit>> {
    let (mut hits, mut given) = (Vec::new(), HashMap::<String, usize>::new());
    for page in ranked.chunks(PAGE) {
        let mut query = Query::select();
        query
            .column(("chunks", "id"))
            .columns(["path", "document_id", "name", "place", "text"])
            .from("chunks")
            .inner_join("documents", Expr::col(("documents", "id")).equals("document_id"))
            .inner_join("collections", Expr::col(("collections", "id")).equals(("chunks", "collection_id")))
            .and_where(Expr::col(("chunks", "id")).is_in(page.iter().map(|each| each.chunk)));
        let rows = connection.all(&query, |row| {
            Ok((
                row.get::<i64>(0)?,
                (row.get(1)?, row.get::<String>(2)?, row.get(3)?, row.get(4)?, row.get::<String>(5)?),
            ))
        })?;
        let mut rows: HashMap<_, _> = rows.into_iter().collect();
        for &Scored { chunk, score } in page {
            if hits.len() >= search.limit {
                return Ok(hits);
            }
            let Some((path, doc_id, collection, place, text)) = rows.remove(&chunk) else { continue };
            let count = given.entry(doc_id.clone()).or_default();
            if *count < search.per_document {
                *count += 1;
                let fragments = snippet::snippet(&text, clauses);
                let snippet = fragments.iter().map(|each| each.text.as_str()).collect();
                hits.push(Hit { path, doc_id, collection, place, snippet, fragments, text, score });
            }
        }
    }
    Ok(hits)
}
