//! Classifies and summarises each upload, asks a person to review the plan, and then files the documents.

use std::collections::BTreeMap;

use cairn_engine::authoring::{Each, Fit, Flow, Program, Result, Review};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Filing {
    collection: Collection,
    /// a summary in one short sentence
    digest: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Collection {
    Finance,
    Legal,
    Engineering,
    People,
}

pub fn program() -> Program {
    Program::new("intake-rust", run)
        .title("File uploads into collections")
        .phase("classify", "Classify")
        .phase("review", "Review")
        .phase("file", "File")
        .source(include_str!("intake.rs"))
}

async fn run(wf: Flow, _inputs: Value) -> Result<Value> {
    let classify = |wf: Flow, path: String| {
        let turn = wf.agent("Classify this document and summarise it in one short sentence.").phase("classify");
        turn.attach(path).fit(Fit::Tokens(1000)).tools(&[]).fields::<Filing>()
    };
    let plans = wf.map(Each::in_phase("classify"), wf.glob("uploads/**/*")?, classify).await?;

    let reviewed = wf.review(Review::new("review", "File these documents?"), &plans)?;
    if !reviewed.decision.is_approved() {
        return Ok(json!({"filed": 0}));
    }

    let approved: BTreeMap<String, Filing> = reviewed.rows.into_iter().collect();
    let file = |wf: Flow, path: &String| {
        let Filing { collection, digest } = &approved[path];
        let arguments = json!({"collection": collection, "path": path, "digest": digest});
        wf.call("ingest_to_collection", arguments).phase("file").into_future()
    };
    let filed = wf.map(Each::in_phase("file"), approved.keys(), file).await?;
    Ok(json!({"filed": filed.iter().count()}))
}
