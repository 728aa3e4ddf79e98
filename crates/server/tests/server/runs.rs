//! Watching, deciding, stopping and redoing runs.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;

use crate::client::{agent, gate};
use crate::site::Site;

#[tokio::test]
async fn a_wait_that_runs_out_gives_the_run_as_it_stands() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([agent("a", "SLOW")])).await;
    let run = item.start().await;
    site.model.until_calls(1).await;
    for wait in ["1ms", "0"] {
        assert_eq!(run.get(&format!("?wait={wait}")).await.ok()["status"], "running");
    }
    assert!(run.get("?wait=soon").await.refused(400).contains("30s"));
    site.slow.release();
    assert_eq!(run.rest().await["status"], "done");
}

#[tokio::test]
async fn a_trigger_can_wait_for_its_result() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([agent("a", "ECHO <<1>>")])).await;
    assert_eq!(item.call(Method::POST, "/run?wait=60s").await.ok()["status"], "done");
}

#[tokio::test]
async fn runs_are_paged_newest_first() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([agent("a", "ECHO <<1>>")])).await;
    let (first, second, third) = (item.run().await, item.run().await, item.run().await);
    let page = item.get("/runs?limit=2").await;
    assert_eq!(page.each("runs", "id"), json!([third.id(), second.id()]));
    let rest = item.get(&format!("/runs?limit=2&before={}", page.ok()["next"].as_str().unwrap())).await;
    assert_eq!((rest.each("runs", "id"), &rest.ok()["next"]), (json!([first.id()]), &json!(null)));
    site.admin.item().await.get(&format!("/runs/{}", first.id())).await.refused(404);
}

#[tokio::test]
async fn a_preview_says_what_would_run_and_a_redo_runs_it() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([agent("a", "ECHO <<a>>"), agent("b", "ECHO <<b>>")])).await;
    assert_eq!(item.get("/workflows").await.each("workflows", "id"), json!(["w"]));
    assert_eq!(item.get("/plan").await.each("steps", "action")[0], "run");
    let run = item.run().await;
    assert_eq!(item.get("/plan?workflow_id=w").await.each("steps", "action"), json!(["skip", "skip"]));
    site.model.asked("ECHO");
    run.post("/redo", json!({"step": "ghost"})).await.refused(404);
    assert_eq!(item.run_of(&run.post("/redo", json!({"step": "b"})).await).rest().await["status"], "done");
    assert_eq!(site.model.asked("ECHO"), ["b"]);
}

#[tokio::test]
async fn of_simultaneous_decisions_one_wins() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([gate(), agent("a", "ECHO <<once>>")])).await;
    let run = item.run().await;
    run.post("/decisions", json!({"choice": "maybe"})).await.refused(422);
    run.post("/decisions", json!({"choice": "approve", "digest": "stale"})).await.refused(409);
    let replies = join_all((0..6).map(|_| run.post("/decisions", json!({"choice": "approve"})))).await;
    let mut statuses: Vec<u16> = replies.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409]);
    assert_eq!(run.rest().await["status"], "done");
    assert_eq!(site.model.asked("ECHO"), ["once"]);
}

#[tokio::test]
async fn a_pause_notifies_and_can_be_cancelled() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([gate()])).await;
    let run = item.run().await;
    assert_eq!(site.admin.get("/notifications").await.each("notifications", "run_id"), json!([run.id()]));
    site.admin.post("/notifications/seen", json!({})).await.ok();
    assert_eq!(site.admin.get("/notifications").await.each("notifications", "seen"), json!([true]));
    assert_eq!(run.call(Method::POST, "/cancel").await.ok()["status"], "cancelled");
    run.post("/decisions", json!({"choice": "approve"})).await.refused(409);
}

#[tokio::test]
async fn steps_speak_in_the_conversation_and_elements_in_their_own_logs() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    let map = json!({"type": "map", "over": ["left", "right"], "do": [agent("one", "ECHO <<{item}-hand>>")]});
    item.define(json!([agent("a", "ECHO <<top>>"), map])).await;
    let run = item.run().await;
    let conversation = item.get("/messages").await.ok().to_string();
    assert!(conversation.contains("<<top>>") && !conversation.contains("-hand"), "{conversation}");
    let log = run.get("/log?key=0").await.ok().to_string();
    assert!(log.contains("left-hand") && !log.contains("right-hand") && !log.contains("<<top>>"), "{log}");
}
