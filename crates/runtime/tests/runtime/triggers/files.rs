use cairn_runtime::WorkflowName;
use serde_json::json;

use super::{Bench, NOTHING, command, echo};
use crate::site::{gate, read, run};

const NOW: &str = "2026-06-01T00:00Z";

#[tokio::test]
async fn a_file_that_is_still_being_copied_holds_back_the_run() {
    let mut bench = Bench::at(NOW).await;
    bench.put("uploads/before.txt", "there already");
    bench.arm("w", json!({"files": {}}), &[echo("{trigger.kind}:{trigger.files}")]).await;
    assert_eq!(bench.every(10, 3).await, NOTHING);
    bench.put("uploads/small.txt", "whole");
    for length in 1..10 {
        bench.put("uploads/scans/large.txt", &"x".repeat(length));
        assert_eq!(bench.every(2, 2).await, NOTHING);
    }
    assert_eq!(bench.every(2, 9).await, ["`uploads/scans/large.txt` and 1 more"]);
    assert_eq!(bench.site.model.asked("ECHO"), [r#"files:["uploads/scans/large.txt","uploads/small.txt"]"#]);
}

#[tokio::test]
async fn only_new_content_in_a_watched_file_counts() {
    let mut bench = Bench::at(NOW).await;
    let gone = bench.put("inbox/gone.csv", "1");
    bench.put("inbox/a.csv", "1");
    bench.arm("w", json!({"files": {"glob": "inbox/*", "settle": "1s"}}), &[echo("x")]).await;
    for path in ["inbox/a.csv", "inbox/.DS_Store", "inbox/~$a.xlsx", "inbox/b.csv.part", "uploads/other.csv"] {
        bench.put(path, "1");
    }
    std::fs::remove_file(gone).unwrap();
    assert_eq!(bench.every(1, 4).await, NOTHING);
    bench.put("inbox/a.csv", "22");
    bench.restart().await;
    assert_eq!(bench.every(1, 4).await, ["`inbox/a.csv`"]);
}

#[tokio::test]
async fn files_that_arrive_during_a_review_start_one_run_afterwards() {
    let mut bench = Bench::at(NOW).await;
    bench.arm("w", json!({"files": {}}), &[gate("review")]).await;
    run(&bench.item).await;
    for name in ["a", "b", "c"] {
        bench.put(&format!("uploads/{name}"), name);
        assert_eq!(bench.every(10, 2).await, NOTHING);
    }
    bench.decide("reject").await;
    assert_eq!(bench.every(10, 4).await, ["`uploads/a` and 2 more"]);
    bench.decide("reject").await;
    assert_eq!(bench.every(10, 4).await, NOTHING);
}

#[tokio::test]
async fn what_a_workflow_wrote_or_moved_never_starts_it() {
    let mut bench = Bench::at(NOW).await;
    let tidy = "mkdir -p uploads/done && mv uploads/a.txt uploads/done/ && echo {run.id} > uploads/log.txt";
    bench.arm("w", json!({"files": {}}), &[command(tidy)]).await;
    bench.put("uploads/a.txt", "a");
    assert_eq!(bench.every(10, 8).await, ["`uploads/a.txt`"]);
    assert_eq!(read(&bench.item, "uploads/done/a.txt").await.as_deref(), Some("a"));
    bench.put("uploads/a.txt", "a");
    assert_eq!(bench.every(10, 8).await, ["`uploads/a.txt`"]);
}

#[tokio::test]
async fn a_file_that_a_failed_step_put_back_is_no_arrival() {
    let mut bench = Bench::at(NOW).await;
    let failing = json!({"type": "map", "over": "uploads/*", "do": [command("mv {item} elsewhere; exit 1")]});
    bench.arm("w", json!({"files": {}}), &[failing, echo("x")]).await;
    bench.put("uploads/a.txt", "a");
    bench.dispatcher.poll(bench.now).await.unwrap();
    bench.now += jiff::SignedDuration::from_secs(5);
    let started = bench.dispatcher.poll(bench.now).await.unwrap().remove(0).run_id.unwrap();
    assert_eq!(bench.item.wait(&started, None).await.unwrap().progress.failures.len(), 1);
    assert_eq!(read(&bench.item, "uploads/a.txt").await.as_deref(), Some("a"));
    assert_eq!(bench.every(10, 4).await, NOTHING);
}

#[tokio::test]
async fn a_watch_fires_without_arming_anything() {
    let mut bench = Bench::at(NOW).await;
    bench.define("w", json!(null), &[echo("{trigger.files}")]).await;
    let mut watch = bench.item.watch(WorkflowName::Only, bench.now).await.unwrap();
    bench.put("uploads/a", "a");
    assert_eq!(bench.every(10, 3).await, NOTHING);
    assert!(bench.listed().await.is_empty());
    assert_eq!(watch.poll(bench.now).await.unwrap(), []);
    let fired = watch.poll(bench.now + jiff::SignedDuration::from_secs(1)).await.unwrap();
    assert_eq!(fired[0].cause, "`uploads/a`");
}
