//! What the framework refuses is a problem document too.

use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::client::{Reply, agent};
use crate::site::Site;

#[tokio::test]
async fn unknown_routes_and_methods() {
    let site = Site::start().await;
    assert!(site.admin.get("/nowhere").await.refused(404).contains("/openapi.json"));
    let reply = site.admin.delete("/kb/collections").await;
    reply.refused(405);
    assert!(reply.header("allow").contains("POST"));
}

#[tokio::test]
async fn bodies_and_queries_of_the_wrong_form() {
    let site = Site::start().await;
    let send = |media_type: &str, body: String| {
        Reply::to(site.admin.request(Method::POST, "/a/test/items").header("content-type", media_type).body(body))
    };
    send("text/plain", "{}".into()).await.refused(415);
    send("application/json", "{".into()).await.refused(400);
    assert!(send("application/json", " ".repeat(17 << 20)).await.refused(413).contains("16 MiB"));
    assert!(site.admin.post("/a/test/items", json!({"title": 1})).await.refused(422).contains("title"));
    assert!(site.admin.post("/a/test/items", json!({"titel": "t"})).await.refused(422).contains("titel"));
    assert!(site.admin.get("/notifications?limit=-1").await.refused(400).contains("limit"));
}

#[tokio::test]
async fn an_upload_past_the_limit_is_refused_before_it_is_sent() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    for line in [format!("PUT {}/files/big", item.prefix), format!("POST {}/run", item.prefix)] {
        let token = item.token.as_ref().unwrap();
        let head = format!(
            "{line} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {token}\r\n\
             Content-Type: multipart/form-data; boundary=B\r\nContent-Length: {}\r\n\r\n",
            2u64 << 30
        );
        let mut connection = TcpStream::connect(item.origin.trim_start_matches("http://")).await.unwrap();
        connection.write_all(head.as_bytes()).await.unwrap();
        let status = BufReader::new(connection).lines().next_line().await.unwrap().unwrap();
        assert!(status.contains("413"), "{status}");
    }
}

#[tokio::test]
async fn an_invalid_definition_lists_its_faults_with_their_places() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([agent("a", "{steps.ghost.text}")])).await;
    let reply = item.call(Method::POST, "/run").await;
    assert!(reply.refused(422).contains("ghost"));
    let problem: serde_json::Value = serde_json::from_slice(&reply.body).unwrap();
    assert_eq!(problem["problems"][0]["line"], 1);
}
