//! A run's events as they happen.

use reqwest::{Method, Response};
use serde_json::{Value, json};

use crate::client::{Client, Reply, agent, gate};
use crate::site::Site;

fn events(text: &str) -> Vec<(u64, Value)> {
    let event = |block: &str| {
        let (id, data) = block.strip_prefix("id: ")?.split_once("\ndata: ")?;
        Some((id.parse().unwrap(), serde_json::from_str(data).unwrap()))
    };
    text.split("\n\n").filter_map(event).collect()
}

async fn after(run: &Client, id: impl ToString) -> Reply {
    Reply::to(run.request(Method::GET, "/stream").header("last-event-id", id.to_string())).await
}

async fn read_until(stream: &mut Response, wanted: &str) -> String {
    let mut text = String::new();
    while !(text.contains(wanted) && text.ends_with("\n\n")) {
        text += str::from_utf8(&stream.chunk().await.unwrap().expect("the stream is open")).unwrap();
    }
    text
}

#[tokio::test]
async fn a_live_watcher_and_a_late_one_see_the_same_events() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([agent("a", "SLOW"), gate(), agent("b", "ECHO <<two\nlines>>")])).await;
    let run = item.start().await;
    let mut stream = run.request(Method::GET, "/stream").send().await.unwrap();
    let mut live = read_until(&mut stream, "step_started").await;
    site.slow.release();
    live += &read_until(&mut stream, "awaiting_human").await;
    run.post("/decisions", json!({"choice": "approve"})).await.ok();
    live += &stream.text().await.unwrap();

    let live = events(&live);
    assert_eq!(live, events(&run.get("/stream").await.text()));
    assert!(live.iter().map(|(id, _)| *id).eq(1..=live.len() as u64));
    assert_eq!(live.last().unwrap().1["type"], "run_ended");
    for seen in 0..live.len() {
        assert_eq!(events(&after(&run, seen).await.text()), live[seen..]);
    }
    assert_eq!(after(&run, live.len()).await.status, 204);
    after(&run, "last").await.refused(400);
}

#[tokio::test]
async fn a_watcher_who_never_reads_holds_no_run_up() {
    let site = Site::start().await;
    site.model.on("LONG", [json!({"text": "x".repeat(400_000)})]);
    let item = site.admin.item().await;
    let map = json!({"type": "map", "over": Vec::from_iter(0..30), "do": [agent("one", "LONG {item}")]});
    item.define(json!([gate(), map])).await;
    let run = item.run().await;
    let stream = run.request(Method::GET, "/stream").send().await.unwrap();
    run.post("/decisions", json!({"choice": "approve"})).await.ok();
    assert_eq!(run.rest().await["status"], "done");
    assert_eq!(stream.text().await.unwrap().matches("\"element_ended\"").count(), 30);
}

#[tokio::test]
async fn stopping_closes_streams_and_the_next_server_continues_the_run() {
    let mut site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([agent("a", "ECHO <<once>>"), agent("b", "SLOW")])).await;
    let run = item.start().await;
    let mut stream = run.request(Method::GET, "/stream").send().await.unwrap();
    let mut seen = read_until(&mut stream, "SLOW").await;
    site.restart().await;
    seen += &stream.text().await.unwrap();
    site.slow.release();

    let run = site.admin.visiting(&run);
    seen += &after(&run, events(&seen).last().unwrap().0).await.text();
    assert_eq!(events(&seen), events(&run.get("/stream").await.text()));
    assert_eq!(run.rest().await["status"], "done");
    assert_eq!(site.model.asked("ECHO"), ["once"]);
}

#[tokio::test]
async fn a_stream_ends_with_its_token() {
    let site = Site::start().await;
    let user = site.user("clerk").await;
    let item = user.item().await;
    item.define(json!([gate(), agent("a", "ECHO <<private>>")])).await;
    let run = item.run().await;
    let mut stream = run.request(Method::GET, "/stream").send().await.unwrap();
    read_until(&mut stream, "awaiting_human").await;
    let tokens = user.get("/users/clerk/tokens").await.each("tokens", "id");
    user.delete(&format!("/users/clerk/tokens/{}", tokens[0].as_str().unwrap())).await.ok();
    site.admin.visiting(&run).post("/decisions", json!({"choice": "approve"})).await.ok();
    assert_eq!(events(&stream.text().await.unwrap()), []);
}
