//! Search in PostgreSQL: an array of terms under a GIN index, and pgvector's exact scan.
//!
//! PostgreSQL's own text ranking takes no account of how rare a word is, so BM25 is worked out in the query.

use std::fmt::Display;

use cairn_store::{Connection, Result, Sql, Transaction};
use sea_query::Value;

use super::fusion::Scored;
use super::index::{Counted, Index, Terms};
use super::query::Clause;

/// A clause occurs as often as its term does, or once if only its parts are there in a row. 1.2 and 0.75 are BM25's usual
/// constants, which FTS5 has too.
const BM25: &str = "
    SELECT chunk_id, (
        SELECT sum(weight * occurrences * 2.2 / (occurrences + 1.2 * (0.25 + 0.75 * relative_length)))
        FROM (
            SELECT weight, CASE WHEN term = ANY (terms) THEN cardinality(array_positions(terms, term))
                                WHEN phrase = '' THEN 0
                                ELSE (strpos(' ' || array_to_string(terms, ' ') || ' ', phrase) > 0)::int END AS occurrences
            FROM clause OFFSET 0
        ) AS found
    ) FROM candidate";

pub(crate) struct PostgresIndex;

/// A statement's parameters, gathered as its text is written.
#[derive(Default)]
struct Parameters(Vec<Value>);

impl Parameters {
    fn add(&mut self, value: impl Into<Value>) -> String {
        self.0.push(value.into());
        format!("${}", self.0.len())
    }

    /// An array of texts, none of which holds a comma.
    fn array(&mut self, items: impl IntoIterator<Item = impl Display>) -> String {
        format!("string_to_array({}, ',')", self.add(listed(items)))
    }

    /// The rows of `chunk_terms` in these collections that satisfy any of the clauses.
    fn matching<'a>(&mut self, collections: &[i64], clauses: impl Iterator<Item = &'a Clause> + Clone) -> String {
        let mut any = format!("terms && {}", self.array(clauses.clone().map(|clause| &clause.term)));
        for clause in clauses.filter(|clause| !clause.parts.is_empty()) {
            let (parts, phrase) = (self.array(&clause.parts), self.add(phrase(clause)));
            any +=
                &format!(" OR (terms @> {parts} AND strpos(' ' || array_to_string(terms, ' ') || ' ', {phrase}) > 0)");
        }
        format!("{} AND ({any})", self.within(collections))
    }

    fn within(&mut self, collections: &[i64]) -> String {
        format!("chunk_terms WHERE collection_id = ANY ({}::bigint[])", self.array(collections))
    }
}

fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}

/// A clause's parts as they stand among other terms; empty if it has none.
fn phrase(clause: &Clause) -> String {
    if clause.parts.is_empty() { String::new() } else { format!(" {} ", clause.parts.join(" ")) }
}

fn vector_text(vector: &[f32]) -> Value {
    format!("[{}]", listed(vector)).into()
}

fn scores(connection: &Connection<'_>, sql: &Sql) -> Result<Vec<Scored>> {
    connection.all(sql, |row| Ok(Scored { chunk: row.get(0)?, score: row.get::<f64>(1)? as f32 }))
}

impl Index for PostgresIndex {
    fn add_terms(&self, transaction: &Transaction<'_>, batch: &mut dyn Iterator<Item = Terms>) -> Result<()> {
        let (batch, mut parameters) = (Vec::from_iter(batch), Parameters::default());
        let chunks = parameters.array(batch.iter().map(|each| each.chunk));
        let collections = parameters.array(batch.iter().map(|each| each.collection));
        let terms = parameters.array(batch.iter().map(|each| &each.terms));
        let text = format!(
            "INSERT INTO chunk_terms SELECT chunk, collection, string_to_array(rtrim(coalesce(terms, '')), ' ')
             FROM unnest({chunks}::bigint[], {collections}::bigint[], {terms}) AS batch (chunk, collection, terms)"
        );
        transaction.execute(&Sql::new(text, parameters.0)).map(drop)
    }

    /// Its rows go with the chunk's.
    fn remove(&self, _: &Transaction<'_>, _: i64, _: i64) -> Result<()> {
        Ok(())
    }

    fn set_vector(
        &self,
        transaction: &Transaction<'_>,
        collection: i64,
        chunk: i64,
        embedder: &str,
        vector: &[f32],
    ) -> Result<()> {
        let text = "INSERT INTO chunk_vectors VALUES ($1, $2, $3, $4::halfvec)
                    ON CONFLICT (chunk_id) DO UPDATE SET embedder = excluded.embedder, vector = excluded.vector";
        transaction
            .execute(&Sql::new(text, [chunk.into(), collection.into(), embedder.into(), vector_text(vector)]))
            .map(drop)
    }

    fn vector(&self, connection: &Connection<'_>, chunk: i64) -> Result<Option<Vec<f32>>> {
        let text = "SELECT vector::text FROM chunk_vectors WHERE chunk_id = $1";
        connection.optional(&Sql::new(text, [chunk.into()]), |row| row.json(0))
    }

    fn count(&self, connection: &Connection<'_>, collections: &[i64], clause: &Clause, most: u64) -> Result<u64> {
        let mut parameters = Parameters::default();
        let matching = parameters.matching(collections, [clause].into_iter());
        let text = format!("SELECT count(*) FROM (SELECT FROM {matching} LIMIT {most}) AS matching");
        connection.one(&Sql::new(text, parameters.0), |row| row.get(0))
    }

    fn score(
        &self,
        connection: &Connection<'_>,
        collections: &[i64],
        rare: &[Counted<'_>],
        common: &[Counted<'_>],
    ) -> Result<Vec<Scored>> {
        let (mut parameters, all) = (Parameters::default(), rare.iter().chain(common));
        let terms = parameters.array(all.clone().map(|each| &each.clause.term));
        let phrases = parameters.array(all.clone().map(|each| phrase(each.clause)));
        let matches = parameters.array(all.map(|each| each.matches));
        let scope = parameters.within(collections);
        let matching = parameters.matching(collections, rare.iter().map(|each| each.clause));
        let text = format!(
            "WITH clause AS MATERIALIZED (
                 SELECT term, coalesce(phrase, '') AS phrase,
                        ln(1 + ((SELECT count(*) FROM {scope}) - matches + 0.5) / (matches + 0.5)) AS weight
                 FROM unnest({terms}, {phrases}, {matches}::float8[]) AS given (term, phrase, matches)
             ), candidate AS (
                 SELECT chunk_id, terms, cardinality(terms) / avg(cardinality(terms)::float8) OVER () AS relative_length
                 FROM {matching}
             ) {BM25}"
        );
        scores(connection, &Sql::new(text, parameters.0))
    }

    fn by_vector(
        &self,
        connection: &Connection<'_>,
        collection: i64,
        embedder: &str,
        vector: &[f32],
        count: usize,
    ) -> Result<Vec<Scored>> {
        // Vectors have unit length, so their inner product is their cosine. The subquery parses the text only once.
        let text = "SELECT chunk_id, -(vector <#> (SELECT $1::halfvec)) AS cosine FROM chunk_vectors
                    WHERE collection_id = $2 AND embedder = $3 AND vector_dims(vector) = $4 ORDER BY cosine DESC LIMIT $5";
        let sizes = [vector.len(), count].map(|size| Value::from(size as u64));
        let values = [vector_text(vector), collection.into(), embedder.into()].into_iter().chain(sizes);
        scores(connection, &Sql::new(text, values))
    }
}
