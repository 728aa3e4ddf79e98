//! An item's files.

use std::io::{Cursor, Read};

use reqwest::Method;
use serde_json::json;

use crate::client::{Reply, agent};
use crate::site::Site;

#[tokio::test]
async fn bytes_come_back_as_they_were_written() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    let mut random = fastrand::Rng::with_seed(1);
    for size in [0, 1, 70_000, 20 << 20] {
        let mut bytes = vec![0; size];
        random.fill(&mut bytes);
        item.write("週報/a b%25.bin", bytes.clone()).await.ok();
        assert!(item.get("/files/週報/a b%25.bin").await.body == bytes, "{size}");
    }
    assert_eq!(item.get("/files?folder=週報").await.each("files", "path"), json!(["週報/a b%.bin"]));
}

#[tokio::test]
async fn files_are_listed_moved_and_deleted() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.write("in/a.md", "alpha").await.ok();
    item.write("in/deep/b.md", "b").await.ok();
    assert_eq!(item.get("/files?folder=in").await.each("files", "kind"), json!(["file", "folder"]));
    assert_eq!(item.get("/files?folder=in&recursive=true").await.each("files", "size"), json!([5, 0, 1]));

    item.post("/move", json!({"from": "in/a.md", "to": "in/deep/b.md"})).await.refused(409);
    item.post("/move", json!({"from": "in", "to": "in/deep/in"})).await.refused(409);
    item.post("/move", json!({"from": "in/a.md", "to": "out/a.md"})).await.ok();
    assert_eq!(item.get("/files/out/a.md").await.text(), "alpha");
    item.get("/files/in/a.md").await.refused(404);

    item.delete("/files/in").await.ok();
    item.delete("/files/out/a.md").await.ok();
    item.delete("/files/out/a.md").await.refused(404);
    item.get("/files?folder=in").await.refused(404);
}

#[tokio::test]
async fn a_path_that_cannot_be_a_file_is_refused() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.write("folder/file", "x").await.ok();
    for (path, status) in [("..%2Fx", 400), ("%2Fx", 400), ("a%00", 400), ("%FF", 400), (&"n".repeat(300), 400)] {
        item.write(path, "x").await.refused(status);
        item.get(&format!("/files/{path}")).await.refused(status);
    }
    item.write("folder", "x").await.refused(400);
    item.write("folder/file/beneath", "x").await.refused(400);
    assert_eq!(item.get("/files/folder/file").await.text(), "x");
}

#[tokio::test]
async fn an_uploaded_page_is_never_shown_as_one() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    for name in ["a.html", "a.SVG", "a.xhtml", "a.xml", "a.js", "a", "a%22%0D%0A.htm"] {
        item.write(name, "<script>alert(1)</script>").await.ok();
        let file = item.get(&format!("/files/{name}")).await;
        assert_eq!(file.header("content-type"), "application/octet-stream");
        assert!(file.header("content-disposition").starts_with("attachment;"));
        assert!(file.header("content-security-policy").starts_with("sandbox;"));
        assert_eq!(file.header("x-content-type-options"), "nosniff");
    }
}

#[tokio::test]
async fn a_folder_is_exported_without_the_journal() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([agent("a", "ECHO <<1>>")])).await;
    item.run().await;
    item.write("out/報告.md", "良率").await.ok();
    let archive = |reply: Reply| zip::ZipArchive::new(Cursor::new(reply.body)).unwrap();

    let mut text = String::new();
    archive(item.get("/export?folder=out").await).by_name("報告.md").unwrap().read_to_string(&mut text).unwrap();
    assert_eq!(text, "良率");
    let whole = archive(item.get("/export").await);
    assert_eq!(whole.len(), 2);
    assert!(whole.index_for_name(".workflows/w.json").and(whole.index_for_name("out/報告.md")).is_some());
    item.get("/export?folder=ghost").await.refused(404);
}

#[tokio::test]
async fn nothing_changes_while_a_run_executes() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.write("a.md", "x").await.ok();
    item.define(json!([agent("a", "SLOW")])).await;
    let run = item.start().await;
    site.model.until_calls(1).await;
    item.write("a.md", vec![0; 8 << 20]).await.refused(409);
    item.delete("/files/a.md").await.refused(409);
    item.post("/move", json!({"from": "a.md", "to": "b.md"})).await.refused(409);
    assert_eq!(item.get("/files/a.md").await.text(), "x");
    run.call(Method::POST, "/cancel").await.ok();
    item.write("a.md", "y").await.ok();
}
