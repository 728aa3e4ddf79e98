//! Cairn with the benchmark's map written in Rust: `rust-map run map`.

use cairn::authoring::{Each, Flow, Program, Result};
use serde_json::Value;

// As in the `cairn` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Labelled {
    label: String,
}

async fn run(wf: Flow, _inputs: Value) -> Result<()> {
    let label = |wf: Flow, number: u32| wf.agent(format!("Label item {number}")).tools(&[]).fields::<Labelled>();
    wf.map(Each { concurrency: Some(64), .."all".into() }, 0..2_000, label).await.map(drop)
}

fn main() {
    cairn::main([Program::new("map", run).source(include_str!("map.rs"))])
}
