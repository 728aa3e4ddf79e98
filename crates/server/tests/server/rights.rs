//! Every route of the OpenAPI document, asked by someone who has no right to what it names.
//!
//! A new route fails here until its parameters and a body that it would accept are added below.

use std::collections::BTreeMap;

use cairn_server::openapi;
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::{Client, Reply, gate};
use crate::site::Site;

/// In every title, name and text of the owner's.
const SECRET: &str = "zanzibar";

const PUBLIC: [&str; 2] = ["get_health", "get_openapi"];

/// What any user may do. None of it may show anything of the owner's.
const FOR_ANY_USER: [&str; 12] = [
    "create_collection",
    "create_item",
    "get_me",
    "list_all_items",
    "list_all_runs",
    "list_apps",
    "list_collections",
    "list_items",
    "list_notifications",
    "list_profiles",
    "list_users",
    "search_everything",
];

fn body(operation: &str, known: &BTreeMap<&str, String>) -> Value {
    match operation {
        "call_capability" => json!({"collection": SECRET, "query": SECRET}),
        "change_item" | "create_item" => json!({"title": "mine"}),
        "change_user" => json!({"disabled": true}),
        "confirm_steer" => json!({"approve": true}),
        "create_collection" | "create_user" | "rename_collection" => json!({"name": "mine"}),
        "create_token" => json!({}),
        "decide" => json!({"choice": "approve"}),
        "mark_seen" => json!({"id": known["notification"]}),
        "move_document" => json!({"to": SECRET}),
        "move_file" => json!({"from": "a.md", "to": "b.md"}),
        "redo_step" => json!({"step": "ticket"}),
        "restore_version" => json!({"version": 1}),
        "send_message" => json!({"content": "mine"}),
        "share_collection" => json!({"role": "editor"}),
        "steer_run" => json!({"instruction": "mine"}),
        "upsert_card" => json!({"keys": ["key"], "title": "mine", "body": "mine"}),
        _ => panic!("give `{operation}` a body here"),
    }
}

/// Gives the owner one of everything, and the value of each parameter that names it.
async fn furnish(owner: &Client) -> BTreeMap<&'static str, String> {
    let item = owner.item().await;
    item.send(Method::PATCH, "", json!({"title": SECRET})).await.ok();
    item.write("a.md", SECRET).await.ok();
    owner.post("/kb/collections", json!({"name": SECRET})).await.ok();
    let card = json!({"keys": [SECRET], "title": SECRET, "body": SECRET});
    let card = owner.post(&format!("/kb/collections/{SECRET}/cards"), card).await.ok();
    let ingest = json!({"collection": SECRET, "path": "a.md"});
    let filed = item.post("/capabilities/ingest_to_collection", ingest).await.ok();
    let ticket =
        json!({"type": "capability", "name": "ticket", "call": "create_entity", "type_name": "issue", "args": {}});
    item.define(json!([ticket, gate()])).await;
    let run = item.run().await;
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let fixed = [
        ("call", "search_collection"),
        ("collection", SECRET),
        ("item", item.id()),
        ("key", "main"),
        ("path", "a.md"),
        ("q", SECRET),
        ("run", run.id()),
        ("slug", "test"),
        ("template", "weekly-report"),
        ("type_name", "issue"),
        ("user", "owner"),
        ("workflow", "w"),
    ];
    let found = [
        ("card", text(&card["card_id"])),
        ("document", text(&filed["doc_id"])),
        ("notification", text(&owner.get("/notifications").await.each("notifications", "id")[0])),
        ("token", text(&owner.get("/users/owner/tokens").await.each("tokens", "id")[0])),
    ];
    fixed.map(|(name, value)| (name, value.to_owned())).into_iter().chain(found).collect()
}

struct Operation {
    name: String,
    method: Method,
    url: String,
    body: Option<Value>,
}

fn operations(known: &BTreeMap<&str, String>) -> Vec<Operation> {
    let mut operations = Vec::new();
    for (path, by_method) in openapi()["paths"].as_object().unwrap() {
        for (method, operation) in by_method.as_object().unwrap() {
            let mut url = format!("{path}?");
            for parameter in operation["parameters"].as_array().into_iter().flatten() {
                let name = parameter["name"].as_str().unwrap();
                let value = || known.get(name).unwrap_or_else(|| panic!("give `{name}` a value here"));
                if parameter["in"] == "path" {
                    url = url.replace(&format!("{{{name}}}"), value());
                } else if parameter["required"] == true {
                    url += &format!("{name}={}&", value());
                }
            }
            let name = operation["operationId"].as_str().unwrap().to_owned();
            let body = operation["requestBody"]["content"].get("application/json").map(|_| body(&name, known));
            operations.push(Operation { name, method: method.to_uppercase().parse().unwrap(), url, body });
        }
    }
    operations
}

impl Operation {
    async fn by(&self, user: &Client) -> Reply {
        match &self.body {
            Some(body) => user.send(self.method.clone(), &self.url, body.clone()).await,
            None => user.call(self.method.clone(), &self.url).await,
        }
    }
}

/// All that the owner can read. Each success also shows that a stranger's 404 is not a mistake in the URL.
async fn view(owner: &Client, operations: &[Operation]) -> Vec<String> {
    let mut seen = Vec::new();
    let is_stable = |name: &str| !["stream_events", "get_metrics"].contains(&name);
    for operation in operations.iter().filter(|operation| operation.method == Method::GET && is_stable(&operation.name))
    {
        let reply = operation.by(owner).await;
        assert_eq!(reply.status, 200, "{}: {}", operation.name, reply.text());
        seen.push(reply.text());
    }
    seen
}

#[tokio::test]
async fn a_stranger_can_see_and_change_nothing() {
    let site = Site::start().await;
    let (owner, stranger) = (site.user("owner").await, site.user("stranger").await);
    let known = furnish(&owner).await;
    let operations = operations(&known);
    let before = view(&owner, &operations).await;
    for operation in operations.iter().filter(|operation| !PUBLIC.contains(&&*operation.name)) {
        let (name, reply) = (&*operation.name, operation.by(&stranger).await);
        if FOR_ANY_USER.contains(&name) {
            let shown = reply.ok().to_string();
            assert!(!shown.contains(SECRET) && !shown.contains(&known["item"]), "{name}: {shown}");
        } else {
            // That a user exists is no secret; that an item or a collection does, is.
            let status = if operation.url.starts_with("/users") || name == "get_metrics" { 403 } else { 404 };
            assert_eq!(reply.status, status, "{name}: {}", reply.text());
            assert!(!reply.refused(status).contains("no such route"), "{name}");
        }
    }
    assert_eq!(view(&owner, &operations).await, before);
}

#[tokio::test]
async fn without_a_token_only_the_public_routes_answer() {
    let site = Site::start().await;
    for operation in operations(&furnish(&site.user("owner").await).await) {
        for token in [None, Some("wrong")] {
            let reply = operation.by(&site.admin.holding(token)).await;
            assert_eq!(reply.status, if PUBLIC.contains(&&*operation.name) { 200 } else { 401 }, "{}", operation.name);
        }
    }
}

#[tokio::test]
async fn an_item_of_ones_own_is_no_way_into_anothers_things() {
    let site = Site::start().await;
    let known = furnish(&site.user("owner").await).await;
    let mine = site.user("stranger").await.item().await;
    for operation in operations(&known).iter().filter(|operation| operation.url.contains(&known["run"])) {
        let url = operation.url.replace(&known["item"], mine.id());
        let through_mine =
            Operation { url, name: String::new(), method: operation.method.clone(), body: operation.body.clone() };
        through_mine.by(&mine.visiting(&site.admin)).await.refused(404);
    }
    mine.write("a.md", "mine").await.ok();
    let ingest = json!({"collection": SECRET, "path": "a.md"});
    assert!(mine.post("/capabilities/ingest_to_collection", ingest).await.refused(422).contains("no collection"));
    mine.define(json!([{"type": "capability", "call": "search_collection", "collection": SECRET, "query": "a"}])).await;
    assert_eq!(mine.run().await.rest().await["status"], "error");
}
