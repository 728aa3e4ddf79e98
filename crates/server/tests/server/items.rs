//! Apps, and an item from its making to its deletion.

use reqwest::Method;
use serde_json::json;

use crate::client::gate;
use crate::site::Site;

#[tokio::test]
async fn a_broken_profile_is_named_and_stops_no_other() {
    let site = Site::start().await;
    site.profile("torn", "{");
    assert!(site.admin.get("/apps").await.each("apps", "slug").as_array().unwrap().contains(&json!("test")));
    let listed = site.admin.get("/a/test/profiles").await;
    assert_eq!((listed.each("profiles", "name"), listed.each("broken", "name")), (json!(["default"]), json!(["torn"])));
    site.admin.post("/a/test/items", json!({"profile": "torn"})).await.refused(422);
    site.admin.post("/a/ghost/items", json!({})).await.refused(404);
}

#[tokio::test]
async fn an_item_is_listed_closed_and_deleted() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    assert_eq!(site.admin.get("/a/test/items").await.each("items", "id"), json!([item.id()]));
    site.admin.get(&format!("/a/other/items/{}", item.id())).await.refused(404);
    item.define(json!([gate()])).await;
    item.send(Method::PATCH, "", json!({"closed": true})).await.ok();
    item.write("a.md", "x").await.refused(409);
    item.call(Method::POST, "/run").await.refused(409);
    item.send(Method::PATCH, "", json!({"closed": false})).await.ok();

    let run = item.run().await;
    item.delete("").await.refused(409);
    run.call(Method::POST, "/cancel").await.ok();
    item.delete("").await.ok();
    run.get("").await.refused(404);
    assert_eq!(site.admin.get("/items").await.ok()["items"], json!([]));
}

#[tokio::test]
async fn a_member_works_in_an_item_but_does_not_own_it() {
    let site = Site::start().await;
    let (item, user) = (site.admin.item().await, site.user("clerk").await);
    let shared = user.visiting(&item);
    item.call(Method::PUT, "/members/clerk").await.ok();
    shared.call(Method::PUT, "/watch").await.ok();
    assert_eq!(item.get("/members").await.ok(), json!({"owner": "admin", "members": ["clerk"], "watchers": ["clerk"]}));
    item.define(json!([gate()])).await;
    let run = item.run().await;
    assert_eq!(user.get("/notifications").await.each("notifications", "run_id"), json!([run.id()]));
    user.visiting(&run).post("/decisions", json!({"choice": "approve"})).await.ok();
    assert_eq!(run.rest().await["decisions"][0]["by"], "clerk");

    shared.delete("").await.refused(403);
    shared.call(Method::PUT, "/members/admin").await.refused(403);
    shared.delete("/members/clerk").await.ok();
    shared.get("").await.refused(404);
}

#[tokio::test]
async fn a_template_is_copied_if_the_profile_can_run_it() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    let copy = "/workflow-templates/image-to-knowledge/copy";
    item.call(Method::POST, copy).await.ok();
    item.call(Method::POST, copy).await.refused(409);
    item.call(Method::POST, &format!("{copy}?overwrite=true")).await.ok();
    item.call(Method::POST, "/workflow-templates/ghost/copy").await.refused(404);

    site.profile("default", r#"{"tools": []}"#);
    assert!(item.get("/workflow-templates").await.ok().to_string().contains("read_image"));
    item.call(Method::POST, &format!("{copy}?overwrite=true")).await.refused(422);
}

#[tokio::test]
async fn an_intake_item_finds_its_collections_on_a_fresh_server() {
    let site = Site::start().await;
    for _ in 0..2 {
        site.admin.post("/a/intake/items", json!({})).await.ok();
    }
    let names = site.admin.get("/kb/collections").await.each("collections", "name");
    assert_eq!(names, json!(["engineering", "finance", "legal", "people"]));
}
