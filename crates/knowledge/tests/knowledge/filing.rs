//! Which document a filed path becomes, and when its receipt holds.

use serde_json::json;

use crate::harness::{World, call, each, ingest};

#[tokio::test]
async fn filing_again_replaces_the_document_and_keeps_the_earlier_version() {
    let world = World::new().await;
    let (item, steps) = (world.item().await, [ingest("notes", "a.md")]);
    item.write("a.md", "the compressor failed");
    item.run(&steps).await;
    let first = item.fields("file/main");
    assert_eq!(first["action"], "created");
    assert_eq!(item.run(&steps).await, 0);

    item.write("a.md", "the turbine failed");
    item.run(&steps).await;
    let second = item.fields("file/main");
    assert_eq!((&second["action"], &second["doc_id"]), (&json!("replaced"), &first["doc_id"]));
    assert_eq!(world.search("notes", "turbine").await, ["a.md"]);
    assert_eq!(world.search("notes", "compressor").await, [""; 0]);
    assert_eq!(
        world.knowledge.content(&world.admin, "notes", "a.md", Some(1)).await.unwrap(),
        b"the compressor failed"
    );

    item.lose_receipts();
    item.run(&steps).await;
    assert_eq!(item.fields("file/main")["action"], "unchanged");
    assert_eq!(world.knowledge.versions(&world.admin, "notes", "a.md").await.unwrap().len(), 2);
}

#[tokio::test]
async fn the_same_step_filing_elsewhere_moves_the_document() {
    let world = World::new().await;
    let item = world.item().await;
    item.write("a.md", "turbine");
    item.run(&[ingest("notes", "a.md")]).await;
    let id = item.fields("file/main")["doc_id"].take();
    item.run(&[ingest("other", "a.md")]).await;
    assert_eq!((&item.fields("file/main")["action"], &item.fields("file/main")["doc_id"]), (&json!("moved"), &id));
    assert_eq!(world.search("notes", "turbine").await, [""; 0]);
    assert_eq!(world.search("other", "turbine").await, ["a.md"]);
}

#[tokio::test]
async fn a_reclassified_file_moves_even_if_its_position_has_shifted() {
    let world = World::new().await;
    let (item, steps) = (world.item().await, [each("{inputs.plan}", ingest("{item.to}", "{item.path}"))]);
    item.write("a.md", "alpha");
    item.write("b.md", "beta");
    item.write("input.json", json!({"plan": [{"path": "b.md", "to": "notes"}]}));
    item.run(&steps).await;
    item.write("input.json", json!({"plan": [{"path": "a.md", "to": "notes"}, {"path": "b.md", "to": "other"}]}));
    item.run(&steps).await;
    assert_eq!((world.paths("notes").await, world.paths("other").await), (vec!["a.md".into()], vec!["b.md".into()]));
}

#[tokio::test]
async fn one_file_can_be_filed_in_several_collections_on_purpose() {
    let world = World::new().await;
    let (item, steps) = (world.item().await, [each("{inputs.to}", ingest("{item}", "a.md"))]);
    item.write("a.md", "alpha");
    for to in [json!(["notes"]), json!(["notes", "other"]), json!(["other", "notes"])] {
        item.write("input.json", json!({"to": to}));
        item.run(&steps).await;
        assert_eq!(item.run(&steps).await, 0);
        for collection in to.as_array().unwrap() {
            assert_eq!(world.paths(collection.as_str().unwrap()).await, ["a.md"], "{to}");
        }
    }
}

#[tokio::test]
async fn moving_onto_its_own_copy_loses_no_version() {
    let world = World::new().await;
    let item = world.item().await;
    let copy = call("copy", "ingest_to_collection", json!({"collection": "other", "path": "a.md"}));
    item.write("a.md", "first");
    item.run(&[copy]).await;
    item.write("a.md", "second");
    item.run(&[ingest("notes", "a.md")]).await;
    item.run(&[ingest("other", "a.md")]).await;
    assert_eq!(world.paths("notes").await, [""; 0]);
    assert_eq!(world.search("other", "second").await, ["a.md"]);
    assert_eq!(world.knowledge.content(&world.admin, "other", "a.md", Some(1)).await.unwrap(), b"first");
}

#[tokio::test]
async fn other_items_files_of_one_name_are_kept_beside_each_other() {
    let world = World::new().await;
    let steps = [ingest("notes", "in/scan.md")];
    let mut items = Vec::new();
    for text in ["one", "two", "three", "four", "one"] {
        let item = world.item().await;
        item.write("in/scan.md", text);
        items.push(item);
    }
    items[0].run(&steps).await;
    tokio::join!(items[1].run(&steps), items[2].run(&steps), items[3].run(&steps), items[4].run(&steps));
    assert_eq!(world.paths("notes").await, ["in/scan (2).md", "in/scan (3).md", "in/scan (4).md", "in/scan.md"]);
    assert_eq!(items[1].fields("file/main")["action"], "kept_beside");
    assert_eq!(items[4].fields("file/main")["action"], "unchanged");
    for item in &items {
        assert_eq!(item.run(&steps).await, 0);
    }

    // The item that shared the first one's document keeps its text, without having to run again.
    items[0].write("in/scan.md", "changed");
    items[0].run(&steps).await;
    assert_eq!(world.search("notes", "one").await, ["in/scan (5).md"]);
    assert_eq!(items[4].run(&steps).await, 1);
    assert_eq!(world.search("notes", "one").await, ["in/scan (5).md"]);
}

#[tokio::test]
async fn replace_takes_over_a_strangers_document() {
    let world = World::new().await;
    world.upload("notes", "a.md", "old").await.unwrap();
    let (item, mut step) = (world.item().await, ingest("notes", "a.md"));
    step["replace"] = json!(true);
    item.write("a.md", "new");
    item.run(&[step]).await;
    assert_eq!(world.paths("notes").await, ["a.md"]);
    let versions = world.knowledge.versions(&world.admin, "notes", "a.md").await.unwrap();
    assert_eq!(Vec::from_iter(versions.into_iter().map(|each| each.source_item)), [Some(item.id.clone()), None]);
}

#[tokio::test]
async fn a_purged_document_is_filed_again_but_a_persons_move_is_kept() {
    let world = World::new().await;
    let (item, steps) = (world.item().await, [ingest("notes", "a.md")]);
    item.write("a.md", "alpha");
    item.run(&steps).await;
    world.knowledge.purge(&world.admin, "notes", "a.md").await.unwrap();
    assert_eq!(item.run(&steps).await, 1);
    world.knowledge.move_document(&world.admin, "notes", "a.md", "other").await.unwrap();
    assert_eq!(item.run(&steps).await, 0);
    world.knowledge.delete_collection(&world.admin, "other").await.unwrap();
    assert_eq!(item.run(&steps).await, 1);
}

#[tokio::test]
async fn what_cannot_be_filed_says_why_and_leaves_the_earlier_document() {
    let world = World::new().await;
    let item = world.item().await;
    item.write("a.md", "alpha");
    item.run(&[ingest("notes", "a.md")]).await;
    assert!(item.failure(&[ingest("typo", "a.md")]).await.contains("no collection `typo`"));
    assert!(item.failure(&[ingest("notes", "absent.md")]).await.contains("absent.md"));
    for empty in [" \n\n", ",,\n,,\n"] {
        item.write("a.md", empty);
        assert!(item.failure(&[ingest("notes", "a.md")]).await.contains("holds no text"));
    }
    assert_eq!(world.search("notes", "alpha").await, ["a.md"]);
}

#[tokio::test]
async fn a_file_that_is_refused_keeps_out_none_that_are_filed_with_it() {
    let world = World::new().await;
    let item = world.item().await;
    item.write("a.md", "alpha");
    item.write("input.json", json!({"into": ["notes", "typo", "other"]}));
    let mut all_at_once = each("{inputs.into}", ingest("{item}", "a.md"));
    all_at_once["concurrency"] = json!(3);
    assert!(item.failure(&[all_at_once]).await.contains("no collection `typo`"));
    for collection in ["notes", "other"] {
        assert_eq!(world.search(collection, "alpha").await, ["a.md"]);
    }
}
