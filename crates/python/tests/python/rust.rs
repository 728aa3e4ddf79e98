//! What only the Rust side of the authoring API has: types and closures.

use cairn_engine::authoring::{FileSet, Flow, Program, Result, Review, fail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{Bench, Expect, NOTHING, assert_says};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Rating {
    /// how urgent it is
    level: Level,
    stars: u8,
    tags: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Level {
    /// It can wait.
    Low,
    High,
}

async fn rate(wf: Flow, inputs: FileSet) -> Result<Value> {
    let files = wf.glob(inputs)?;
    let ratings = wf.map("rate", &files, |wf, file| wf.agent("RATE").attach(file).fields::<Rating>()).await?;
    let reviewed = wf.review(Review::new("review", "Go?"), &ratings)?;
    let stars: Vec<u8> = reviewed.rows.iter().map(|(_, rating)| rating.stars).collect();
    let sum = |wf: Flow, stars: Vec<u8>| async move { Ok(stars.iter().sum::<u8>() + wf.read_json::<u8>("bonus")?) };
    let total: u8 = wf.step("total", stars, sum).await?;
    let is_small = |_, result: Value| async move { if result["stdout"] == "99\n" { fail("too big") } else { Ok(()) } };
    Ok(wf.exec(["echo", &total.to_string()]).check_with(is_small).await?["stdout"].take())
}

#[tokio::test]
async fn types_give_outputs_and_closures_are_journaled() {
    let mut bench = Bench::new("");
    bench.program = Some(Program::new("w", rate).source("1"));
    let rating = |stars: u32| json!({"level": "low", "stars": stars, "tags": []});
    bench.model.on("RATE", [rating(300), rating(3)]);
    bench.write("uploads/a", "x");
    bench.write("bonus", "1");

    assert_eq!(bench.run().await.paused().summary, json!([{"level": "low", "stars": 3, "tags": []}]));
    let conversation = bench.model.calls()[1].text();
    assert_says(&conversation, &[r#""high""#, "how urgent it is", r#"{"type":"string"}"#, "expected u8"]);
    assert_eq!(bench.decide(json!({"choice": "approve", "edits": {"uploads/a": {"stars": 4}}})).await.done(), "5\n");
    bench.run().await.done();
    assert_eq!(bench.executed(), NOTHING);

    bench.write("bonus", "95");
    bench.run().await.paused();
    assert_eq!(bench.approve().await.failed(), "step `command` failed: too big");
}
