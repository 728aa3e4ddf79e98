//! Chat and steering over HTTP.

use reqwest::Method;
use serde_json::{Value, json};

use crate::client::{Reply, agent, gate};
use crate::site::Site;

#[tokio::test]
async fn a_turn_is_queued_or_streamed_and_can_be_stopped() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    site.model.on("HELLO", ["hello\n\nthere"]);
    let request = item.request(Method::POST, "/messages").header("accept", "text/event-stream");
    let request = request.header("content-type", "application/json").body(json!({"content": "HELLO"}).to_string());
    let stream = Reply::to(request).await.text();
    let data = stream.lines().filter_map(|line| line.strip_prefix("data: "));
    let events: Vec<Value> = data.map(|data| serde_json::from_str(data).unwrap()).collect();
    assert_eq!(events.iter().filter_map(|event| event["text"].as_str()).collect::<String>(), "hello\n\nthere");
    assert_eq!(events.last(), Some(&json!({"type": "ended", "stopped": false, "error": null})));

    for ahead in 0..2 {
        let queued = item.post("/messages", json!({"content": "SLOW"})).await;
        assert_eq!((queued.status, queued.ok()), (202, json!({"ahead": ahead})));
    }
    assert_eq!(item.call(Method::POST, "/messages/stop").await.ok(), json!({"stopped": 2}));
    let roles = item.get("/messages").await.each("messages", "role");
    assert_eq!(roles, json!(["user", "assistant", "user", "notice", "user", "notice"]));
    item.post("/messages", json!({"content": ""})).await.refused(422);
}

#[tokio::test]
async fn a_plan_survives_a_restart_and_is_answered_once() {
    let mut site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([agent("a", "ECHO <<a>>"), gate()])).await;
    let run = item.run().await;
    site.model.on("STEER", [json!({"rationale": "again", "input_edits": [], "invalidate": ["a"]})]);
    let plan = run.post("/steer", json!({"instruction": "STEER"})).await.ok()["pending_steer"].clone();
    assert_eq!(plan["rerun"][0], "a");

    site.restart().await;
    let run = site.admin.visiting(&run);
    run.post("/steer/confirm", json!({"approve": true, "plan": "another"})).await.refused(409);
    let resumed = run.post("/steer/confirm?wait=60s", json!({"approve": true, "plan": plan["id"]})).await.ok();
    assert!(resumed["pending_decision"].is_object() && resumed["pending_steer"].is_null(), "{resumed}");
    assert_eq!(site.model.asked("ECHO"), ["a", "a"]);
    run.post("/steer/confirm", json!({"approve": true})).await.refused(409);
}
