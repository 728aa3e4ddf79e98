//! From one machine to a cluster.

use cairn_testkit::Raw;
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::{Client, Reply, agent, gate};
use crate::support::eventually;
use crate::support::fleet::Fleet;

/// Texts about pumps point one way, and all others another.
fn embed(request: &Value) -> Raw {
    let vector = |text: &Value| if text.as_str().unwrap().contains("pump") { [0.6, 0.8, 0.0] } else { [0.0, 0.0, 1.0] };
    let texts = request["input"].as_array().unwrap().iter().enumerate();
    Raw::new(
        200,
        json!({"data": Vec::from_iter(texts.map(|(index, text)| json!({"index": index, "embedding": vector(text)})))}),
    )
}

async fn read_all(client: &Client, paths: &[String]) -> Vec<String> {
    let mut answers = Vec::new();
    for path in paths {
        let reply = client.get(path).await;
        assert_eq!(reply.status, 200, "{path}: {}", reply.text());
        answers.push(reply.text());
    }
    answers
}

async fn migrate(fleet: &Fleet, database: &str) -> Value {
    let ended = fleet.command(&["migrate"]).env("CAIRN_DATABASE", database).output().await.unwrap();
    serde_json::from_slice(&ended.stdout).unwrap()
}

#[tokio::test]
async fn an_installation_moves_whole_and_its_paused_run_goes_on() {
    let mut fleet = Fleet::new();
    fleet.model.on_call("ECHO", |call| json!({"text": call.argument()}));
    fleet.model.on_call("/embeddings", |call| embed(&call.body));
    fleet.settings.push(("CAIRN_EMBEDDER", "openai:scripted".into()));
    let is_of_cluster = |(name, _): &mut (&str, String)| matches!(*name, "CAIRN_DATABASE" | "CAIRN_TEMPORAL");
    let of_cluster: Vec<_> = fleet.settings.extract_if(.., is_of_cluster).collect();
    let database = &of_cluster[0].1.clone();

    let (server, admin) = fleet.server().await;
    admin.post("/users", json!({"name": "clerk"})).await.ok();
    let token = admin.post("/users/clerk/tokens", json!({})).await.ok();
    let clerk = admin.holding(token["secret"].as_str());
    for name in ["筆記", "gone"] {
        clerk.post("/kb/collections", json!({"name": name})).await.ok();
    }
    clerk.delete("/kb/collections/gone").await.ok();
    for (path, text) in [("a.md", "an old draft"), ("a.md", "the pump's seal"), ("B.md", "良率下降")] {
        let filing = clerk.request(Method::POST, &format!("/kb/collections/筆記/documents?path={path}"));
        Reply::to(filing.body(text)).await.ok();
    }
    let item = clerk.item().await;
    let card = json!({"collection": "筆記", "keys": ["seal"], "title": "Seal", "body": "zero \0 and \u{1}"});
    item.post("/capabilities/upsert_context_card", card).await.ok();
    let record = json!({"type": "capability", "name": "record", "call": "create_entity", "type_name": "paper",
                        "args": {"a": 1}, "on_duplicate": "create_new"});
    item.define(json!([agent("a", "ECHO <<before>>"), record, gate(), agent("b", "ECHO <<after>>")])).await;
    let run = item.run().await;
    let by_meaning = "/kb/search?q=hydropump&method=vector";
    let is_found = async || clerk.get(by_meaning).await.each("hits", "path") == json!(["a.md"]);
    eventually("the vectors are made", is_found).await;

    let of_item =
        ["", "/runs", "/messages", "/entities/paper", "/triggers"].map(|path| format!("{}{path}", item.prefix));
    let of_notes =
        ["documents", "documents/a.md/versions", "documents/a.md/content?version=1", "cards", "search?q=良率"];
    let mut paths = Vec::from(["/users", "/notifications", "/kb/collections", by_meaning].map(String::from));
    paths.extend(of_item.into_iter().chain(of_notes.map(|path| format!("/kb/collections/筆記/{path}"))));
    let before = read_all(&clerk, &paths).await;

    assert!(migrate(&fleet, database).await["error"].as_str().unwrap().contains("another process"));
    server.stop().await;
    let too_soon = fleet.command(&["serve"]).envs(of_cluster.clone()).output().await.unwrap();
    assert!(String::from_utf8(too_soon.stderr).unwrap().contains("cairn migrate"));
    let copied = migrate(&fleet, database).await;
    assert_eq!((&copied["rows"]["users"], &copied["rows"]["document_versions"]), (&json!(2), &json!(3)), "{copied}");
    assert!(migrate(&fleet, database).await["error"].as_str().unwrap().contains("already has records"));

    let without_database = fleet.command(&["user", "list"]).output().await.unwrap();
    assert!(String::from_utf8(without_database.stderr).unwrap().contains("belongs to a cluster"));

    fleet.settings.extend(of_cluster);
    let ((_server, admin), _worker) = tokio::join!(fleet.server(), fleet.worker());
    let clerk = admin.holding(token["secret"].as_str());
    assert_eq!(read_all(&clerk, &paths).await, before);
    clerk.post("/kb/collections", json!({"name": "new"})).await.ok();
    let run = clerk.visiting(&run);
    run.post("/decisions", json!({"choice": "approve"})).await.ok();
    assert_eq!(run.rest().await["status"], "done");
    assert_eq!(fleet.model.asked("ECHO"), ["after", "before"]);
    assert_eq!(clerk.visiting(&item).get("/entities/paper").await.each("entities", "number"), json!([1]));
}
