//! Benchmarks of the knowledge base: `cargo run --release --example search -- recall|latency|ingest [AT_ONCE]`.

mod corpus;
mod ingest;
mod latency;
mod recall;

use std::sync::Arc;

use cairn_convert::Converter;
use cairn_embedded::{DEFAULT_EMBEDDER, LocalModels};
use cairn_knowledge::{Knowledge, Upload};
use cairn_model::{Embedder, LocalProvider};
use cairn_store::{Actor, Database};
use futures_util::{StreamExt, TryStreamExt, stream};
use tempfile::TempDir;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const COLLECTION: &str = "bench";

// As in the `cairn` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> Result {
    match std::env::args().nth(1).as_deref() {
        Some("recall") => recall::run().await,
        Some("latency") => latency::run().await,
        Some("ingest") => ingest::run().await,
        _ => Err("name one of: recall, latency, ingest".into()),
    }
}

fn real_embedder() -> Result<Arc<dyn Embedder>> {
    Ok(LocalModels::from_environment().embedder(DEFAULT_EMBEDDER)?)
}

/// A new data folder with one collection.
async fn open(embedder: Option<Arc<dyn Embedder>>) -> Result<(Knowledge, TempDir)> {
    let folder = TempDir::new()?;
    let knowledge = Knowledge::new(Database::open(folder.path())?, Converter::new(), embedder);
    knowledge.create_collection(&Actor::first(), COLLECTION).await?;
    Ok((knowledge, folder))
}

/// Files each text as `NUMBER.md`, this many at once.
async fn file_all(knowledge: &Knowledge, texts: &[String], at_once: usize) -> Result {
    let actor = &Actor::first();
    let file = |(number, text): (usize, &String)| {
        let (collection, bytes) = (COLLECTION.to_owned(), text.clone().into_bytes());
        async move {
            let upload =
                Upload { collection, path: format!("{number}.md").parse()?, bytes, digest: None, replace: false };
            knowledge.ingest(actor, upload).await?;
            Ok(())
        }
    };
    stream::iter(texts.iter().enumerate()).map(file).buffer_unordered(at_once).try_collect().await
}

/// The processor time that every thread has used so far, in seconds.
fn processor_time() -> f64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
