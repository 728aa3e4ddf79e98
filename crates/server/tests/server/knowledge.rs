//! Collections, documents, cards, capabilities and entities.

use reqwest::Method;
use serde_json::json;

use crate::client::{Client, Reply};
use crate::site::Site;

async fn collection(user: &Client, name: &str) -> Client {
    user.post("/kb/collections", json!({"name": name})).await.ok();
    user.beneath(&format!("/kb/collections/{name}"))
}

async fn file(collection: &Client, path: &str, text: &'static str) -> Reply {
    Reply::to(collection.request(Method::POST, &format!("/documents?path={path}")).body(text)).await
}

#[tokio::test]
async fn a_document_is_filed_replaced_restored_moved_and_purged() {
    let site = Site::start().await;
    let (notes, archive) = (collection(&site.admin, "筆記").await, collection(&site.admin, "archive").await);
    file(&notes, "in/a.html", "<p>the compressor failed</p>").await.ok();
    let filed = file(&notes, "in/a.html", "<p>the turbine failed</p>").await.ok();
    let at = format!("/documents/{}", filed["doc_id"].as_str().unwrap());
    let document = notes.beneath(&at);
    assert_eq!(notes.get("/documents/in%2Fa.html").await.ok(), document.get("").await.ok());
    assert_eq!(document.get("/versions").await.ok()["versions"].as_array().unwrap().len(), 2);
    let first = document.get("/content?version=1").await;
    assert_eq!(first.text(), "<p>the compressor failed</p>");
    assert_eq!(first.header("content-type"), "application/octet-stream");
    assert_eq!(notes.get("/search?q=compressor").await.ok()["hits"], json!([]));

    document.post("/restore", json!({"version": 1})).await.ok();
    assert_eq!(notes.get("/search?q=compressor").await.each("hits", "path"), json!(["in/a.html"]));
    document.post("/move", json!({"to": "archive"})).await.ok();
    assert_eq!(notes.get("/documents").await.ok()["documents"], json!([]));
    assert_eq!(site.admin.get("/kb/search?q=compressor").await.each("hits", "collection"), json!(["archive"]));
    archive.delete(&at).await.ok();
    archive.get(&at).await.refused(404);
    file(&notes, "broken.pdf", "%PDF-1.7 cut short").await.refused(422);
}

#[tokio::test]
async fn a_role_bounds_what_a_member_may_do() {
    let site = Site::start().await;
    let notes = collection(&site.admin, "notes").await;
    let shared = site.user("clerk").await.visiting(&notes);
    notes.send(Method::PUT, "/members/clerk", json!({"role": "reader"})).await.ok();
    shared.get("/documents").await.ok();
    file(&shared, "a.md", "text").await.refused(403);
    notes.send(Method::PUT, "/members/clerk", json!({"role": "editor"})).await.ok();
    file(&shared, "a.md", "text").await.ok();
    shared.delete("").await.refused(403);
    notes.delete("/members/clerk").await.ok();
    shared.get("/documents").await.refused(404);

    site.admin.post("/kb/collections", json!({"name": "Notes"})).await.refused(409);
    notes.send(Method::PATCH, "", json!({"name": "minutes"})).await.ok();
    site.admin.delete("/kb/collections/minutes").await.ok();
    assert_eq!(site.admin.get("/kb/collections").await.ok()["collections"], json!([]));
}

#[tokio::test]
async fn a_card_is_found_by_its_key() {
    let site = Site::start().await;
    let notes = collection(&site.admin, "notes").await;
    let card = notes.post("/cards", json!({"keys": ["PN-4471"], "title": "Pad", "body": "glazes"})).await.ok();
    assert_eq!(notes.get("/cards?key=pn-4471").await.each("cards", "body"), json!(["glazes"]));
    assert_eq!(notes.get("/cards?key=other").await.ok()["cards"], json!([]));
    notes.delete(&format!("/cards/{}", card["card_id"].as_str().unwrap())).await.ok();
    assert_eq!(notes.get("/cards").await.ok()["cards"], json!([]));
}

#[tokio::test]
async fn a_capability_is_called_within_its_profiles_ceiling() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    let ticket = json!({"type_name": "issue", "args": {"title": "Pump leaks"}});
    for _ in 0..2 {
        assert_eq!(item.post("/capabilities/create_entity", ticket.clone()).await.ok()["number"], 1);
    }
    assert_eq!(item.get("/entities/issue").await.each("entities", "number"), json!([1]));
    assert!(item.post("/capabilities/create_entity", json!({})).await.refused(422).contains("type_name"));
    item.post("/capabilities/ghost", json!({})).await.refused(404);
    site.profile("default", r#"{"capabilities": []}"#);
    item.post("/capabilities/create_entity", ticket).await.refused(403);
}
