//! How often the right document is among the first five. A model wrote the documents and queries, and labelled them.

use cairn_knowledge::{Method, Search};
use cairn_store::Actor;
use serde::Deserialize;

use crate::{COLLECTION, Result, file_all, open, real_embedder};

/// A document, and the queries that it alone answers.
#[derive(Deserialize)]
struct Case {
    text: String,
    queries: Vec<String>,
}

pub async fn run() -> Result {
    let cases = include_str!("bilingual.jsonl").lines().map(serde_json::from_str);
    let cases: Vec<Case> = cases.collect::<serde_json::Result<_>>()?;
    let (knowledge, _folder) = open(Some(real_embedder()?)).await?;
    file_all(&knowledge, &Vec::from_iter(cases.iter().map(|case| case.text.clone())), 1).await?;
    knowledge.finish_vectors().await?;

    let total: usize = cases.iter().map(|case| case.queries.len()).sum();
    println!("{} documents, {total} queries (model-labelled)\nmethod   recall@1  recall@5", cases.len());
    let mut recalls = Vec::new();
    for method in [Method::Keyword, Method::Vector, Method::Fused] {
        let mut ranks = Vec::new();
        for (number, case) in cases.iter().enumerate() {
            for query in &case.queries {
                let search = Search { method, limit: 5, ..Search::new(Some(COLLECTION), query) };
                let hits = knowledge.search(&Actor::first(), &search).await?.hits;
                ranks.extend(hits.iter().position(|hit| hit.path == format!("{number}.md")));
            }
        }
        let recall = |within| ranks.iter().filter(|rank| **rank < within).count() as f64 / total as f64;
        println!("{:<8} {:>8.3} {:>9.3}", format!("{method:?}").to_lowercase(), recall(1), recall(5));
        recalls.push(ranks.len());
    }
    if recalls.iter().max() != recalls.last() {
        return Err("fused search is worse than one of its parts".into());
    }
    Ok(())
}
