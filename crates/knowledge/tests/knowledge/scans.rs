//! Documents with pages that only a vision model can read.

use cairn_knowledge::Search;
use cairn_testkit::Raw;
use serde_json::json;

use crate::harness::{World, call, each, ingest};

const CHAT: &str = "/chat/completions";

#[tokio::test]
async fn a_scan_is_found_by_what_the_model_read_on_its_page() {
    let world = World::new().await;
    let item = world.item().await;
    world.model.on(CHAT, ["The turbine failed."]);
    item.add_sample("scan.pdf");
    item.run(&[ingest("notes", "scan.pdf")]).await;
    let hits = world.knowledge.search(&world.admin, &Search::new(None, "turbine")).await.unwrap().hits;
    assert_eq!(hits[0].place.as_deref(), Some("page 1"));
}

#[tokio::test]
async fn without_vision_the_pages_with_text_are_filed_and_the_rest_are_named() {
    let world = World::new().await;
    let item = world.item().await;
    world.model.on(CHAT, [Raw::error(400, "image input is not supported")]);
    item.add_sample("scan.pdf");
    item.add_sample("part-scanned.pdf");
    assert!(item.failure(&[each("*.pdf", ingest("notes", "{item}"))]).await.contains("scanned page"));
    assert_eq!(world.paths("notes").await, ["part-scanned.pdf"]);
    assert_eq!(item.fields("file/part-scanned.pdf")["unread_pages"], json!([2]));
}

#[tokio::test]
async fn pages_that_were_left_unread_are_read_by_the_next_model() {
    for is_same_item in [true, false] {
        let world = World::new().await;
        let (first, second) = (world.item().await, world.item().await);
        let steps = [ingest("notes", "p.pdf"), call("cut", "split_document", json!({"path": "p.pdf", "to": "parts"}))];
        world.model.on(CHAT, [Raw::error(400, "image input is not supported")]);
        [&first, &second].into_iter().for_each(|item| item.add_sample_as("part-scanned.pdf", "p.pdf"));
        first.run(&steps).await;
        assert_eq!(first.run(&steps).await, 0);

        *world.model_name.lock() = "sighted";
        world.model.on(CHAT, ["The zeppelin failed."]);
        let item = if is_same_item { &first } else { &second };
        assert_eq!(item.run(&steps).await, 2);
        assert_eq!(world.search("notes", "zeppelin").await, ["p.pdf"]);
        assert!(item.read("parts/0001.md").contains("zeppelin"));
        assert_eq!(item.run(&steps).await, 0);
    }
}

#[tokio::test]
async fn a_scanned_version_is_restored_with_what_the_model_read() {
    let world = World::new().await;
    let item = world.item().await;
    world.model.on(CHAT, ["The turbine failed."]);
    item.add_sample("scan.pdf");
    item.run(&[ingest("notes", "scan.pdf")]).await;
    world.knowledge.restore(&world.admin, "notes", "scan.pdf", 1).await.unwrap();
    // A move onto the item's other document renumbers the versions.
    let mut second = ingest("other", "scan.pdf");
    second["name"] = json!("second");
    item.run(&[second]).await;
    world.model.on(CHAT, ["The compressor leaks."]);
    item.add_sample_as("part-scanned.pdf", "scan.pdf");
    item.run(&[ingest("other", "scan.pdf")]).await;
    for version in 1..=3 {
        assert_eq!(world.knowledge.restore(&world.admin, "other", "scan.pdf", version).await.unwrap().path, "scan.pdf");
        assert_eq!(world.search("other", "turbine").await, ["scan.pdf"], "version {version}");
    }
}

#[tokio::test]
async fn a_scan_is_split_by_what_the_model_read() {
    let world = World::new().await;
    let item = world.item().await;
    world.model.on(CHAT, ["The turbine failed."]);
    item.add_sample("scan.pdf");
    item.run(&[call("cut", "split_document", json!({"path": "scan.pdf", "to": "parts"}))]).await;
    assert!(item.read("parts/0001.md").starts_with("[page 1]\nThe turbine failed."));
}
