use cairn_runtime::{StartRequest, WorkflowName};
use serde_json::{Value, json};

use super::{Bench, NOTHING, command, echo};
use crate::site::rest;

const NOW: &str = "2026-06-01T00:00Z";

fn create(type_name: &str, title: &str) -> Value {
    json!({"type": "capability", "call": "create_entity", "type_name": type_name, "args": {"title": title}})
}

fn update(number: Value, title: &str) -> Value {
    json!({"type": "capability", "call": "update_entity", "type_name": "issue", "number": number, "args": {"title": title}})
}

fn on(type_name: &str) -> Value {
    json!({"entity": {"type_name": type_name}})
}

async fn by_hand(bench: &Bench, steps: &[Value]) {
    bench.define("hand", json!(null), steps).await;
    let request = StartRequest { workflow: WorkflowName::Id("hand".into()), ..StartRequest::default() };
    assert_eq!(rest(&bench.item, &bench.item.start(request).await.unwrap()).await.error, None);
}

#[tokio::test]
async fn each_changed_entity_starts_one_run_even_after_a_restart() {
    let mut bench = Bench::at(NOW).await;
    bench.arm("w", on("Issue"), &[echo("{trigger.entity.number}:{trigger.entity.fields.title}")]).await;
    by_hand(&bench, &[create("issue", "a"), create("order", "x"), create("issue", "b"), update(json!(1), "c")]).await;
    bench.restart().await;
    assert_eq!(bench.every(1, 5).await, ["Issue 1 was created", "Issue 2 was created"]);
    assert_eq!(bench.site.model.asked("ECHO"), ["1:c", "2:b"]);
}

#[tokio::test]
async fn only_the_listed_changes_count() {
    let mut bench = Bench::at(NOW).await;
    bench.arm("w", json!({"entity": {"type_name": "issue", "on": ["updated"]}}), &[echo("x")]).await;
    by_hand(&bench, &[create("issue", "a"), update(json!(1), "a")]).await;
    assert_eq!(bench.every(1, 3).await, NOTHING);
    by_hand(&bench, &[update(json!(1), "b")]).await;
    assert_eq!(bench.every(1, 3).await, ["issue 1 was updated"]);
}

#[tokio::test]
async fn a_workflow_does_not_answer_its_own_change() {
    let mut bench = Bench::at(NOW).await;
    bench.arm("w", on("issue"), &[update(json!("{trigger.entity.number}"), "{run.id}")]).await;
    by_hand(&bench, &[create("issue", "a")]).await;
    assert_eq!(bench.every(1, 6).await, ["issue 1 was created"]);
}

#[tokio::test]
async fn a_loop_through_files_and_entities_stops_where_it_closes() {
    let mut bench = Bench::at(NOW).await;
    bench.arm("a", json!({"files": {}}), &[create("issue", "{run.id}")]).await;
    bench.arm("b", on("issue"), &[command("echo {run.id} > uploads/reply")]).await;
    bench.put("uploads/first", "x");
    let closed = "`uploads/reply` skipped: its own run led to this change: `a`, then `b`";
    assert_eq!(bench.every(10, 12).await, ["`uploads/first`", "issue 1 was created", closed]);
}

#[tokio::test]
async fn a_chain_has_eight_runs_at_most() {
    let mut bench = Bench::at(NOW).await;
    for link in 0..10 {
        bench.arm(&format!("w{link}"), on(&format!("t{link}")), &[create(&format!("t{}", link + 1), "x")]).await;
    }
    by_hand(&bench, &[create("t0", "x")]).await;
    let told = bench.every(1, 12).await;
    assert_eq!(told.len(), 8, "{told:?}");
    assert!(told[7].starts_with("t7 1 was created skipped: a chain has 8 runs at most"), "{told:?}");
}

#[tokio::test]
async fn a_loop_through_a_command_that_is_not_traced_is_broken() {
    let mut bench = Bench::with(NOW, &[("sandbox", "none")]).await;
    bench.arm("w", json!({"files": {}}), &[command("echo x > uploads/{run.id}")]).await;
    bench.put("uploads/first", "x");
    let told = bench.every(10, 40).await;
    assert!(matches!(told.len(), 1..=9), "{told:?}");
}
