//! Cairn's side of `compare.py`: embeds the JSON list of texts on stdin, and prints timings and vectors.

use std::error::Error;
use std::time::Instant;

use cairn_embedded::LocalModels;
use cairn_model::LocalProvider;
use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let texts: Vec<String> = serde_json::from_reader(std::io::stdin().lock())?;
    let embedder = LocalModels::from_environment().embedder("")?;

    let start = Instant::now();
    embedder.embed(&["warm up".to_owned()]).await?;
    let loading = start.elapsed().as_secs_f64();

    let start = Instant::now();
    let vectors = embedder.embed(&texts).await?;
    println!("{}", json!({"loading": loading, "seconds": start.elapsed().as_secs_f64(), "vectors": vectors}));
    Ok(())
}
