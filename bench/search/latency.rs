//! How long a search of 100,000 chunks takes, the real model's reading of the query included.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use async_trait::async_trait;
use cairn_knowledge::{Method, Search};
use cairn_model::{Embedder, ModelError};
use cairn_store::Actor;

use crate::corpus::Corpus;
use crate::{COLLECTION, Result, file_all, open, processor_time, real_embedder};

const DOCUMENTS: usize = 10_000;
const CHUNKS_EACH: usize = 10;
const QUERIES: usize = 500;

/// Embedding the chunks for real would take most of an hour, and the scan's speed does not depend on their values.
/// So they get noisy copies of one real vector, which makes each of them a candidate.
struct Hurried {
    real: Arc<dyn Embedder>,
    pattern: Vec<f32>,
    is_filling: AtomicBool,
}

#[async_trait]
impl Embedder for Hurried {
    fn name(&self) -> &str {
        self.real.name()
    }

    fn dimensions(&self) -> Option<usize> {
        self.real.dimensions()
    }

    fn max_tokens(&self) -> usize {
        self.real.max_tokens()
    }

    async fn embed(&self, texts: &[String]) -> std::result::Result<Vec<Vec<f32>>, ModelError> {
        if !self.is_filling.load(Ordering::Relaxed) {
            return self.real.embed(texts).await;
        }
        let noisy = |_| self.pattern.iter().map(|each| each * 0.9 + (fastrand::f32() - 0.5) * 0.07).collect();
        Ok(texts.iter().map(noisy).collect())
    }
}

pub async fn run() -> Result {
    let (mut corpus, real) = (Corpus::new(), real_embedder()?);
    let pattern = real.embed(&[corpus.paragraph(false)]).await?.concat();
    let embedder = Arc::new(Hurried { real, pattern, is_filling: true.into() });
    let (knowledge, _folder) = open(Some(embedder.clone())).await?;
    let document = |_| {
        let chinese = corpus.is_chinese();
        Vec::from_iter((0..CHUNKS_EACH).map(|_| corpus.paragraph(chinese))).join("\n\n")
    };
    file_all(&knowledge, &Vec::from_iter((0..DOCUMENTS).map(document)), 64).await?;
    knowledge.finish_vectors().await?;
    embedder.is_filling.store(false, Ordering::Relaxed);

    let queries: Vec<String> = (0..QUERIES).map(|_| corpus.query()).collect();
    let time = async |method, query: &str| -> Result<(f64, f64)> {
        let (started, used) = (Instant::now(), processor_time());
        knowledge.search(&Actor::first(), &Search { method, ..Search::new(Some(COLLECTION), query) }).await?;
        Ok((started.elapsed().as_secs_f64() * 1e3, (processor_time() - used) * 1e3))
    };
    println!("{} chunks, {QUERIES} queries", DOCUMENTS * CHUNKS_EACH);
    println!("the first search, which loads the vectors: {:.0} ms", time(Method::Fused, "first").await?.0);
    println!("method   ms: p50    p95    max | processor p50    p95");
    for method in [Method::Keyword, Method::Vector, Method::Fused] {
        let mut times = (Vec::new(), Vec::new());
        for query in &queries {
            times.extend([time(method, query).await?]);
        }
        let [wall, processor] = <[Vec<f64>; 2]>::from(times).map(|mut times| {
            times.sort_by(f64::total_cmp);
            [times[QUERIES / 2], times[QUERIES * 95 / 100], times[QUERIES - 1]]
        });
        let name = format!("{method:?}").to_lowercase();
        println!(
            "{name:<9} {:>6.1} {:>6.1} {:>6.1} | {:>13.1} {:>6.1}",
            wall[0], wall[1], wall[2], processor[0], processor[1]
        );
    }
    Ok(())
}
