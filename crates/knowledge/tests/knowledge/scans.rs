//! Documents with pages that only a vision model can read.

use cairn_knowledge::Search;
use cairn_testkit::Raw;
use serde_json::json;

use crate::harness::{World, each, ingest};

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
