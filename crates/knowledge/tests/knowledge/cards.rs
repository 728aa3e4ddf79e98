//! Context cards and their lookup.

use cairn_knowledge::Card;
use cairn_store::Page;
use serde_json::{Value, json};

use crate::harness::{World, call, ingest};

async fn upsert(world: &World, mut draft: Value) -> cairn_knowledge::Result<String> {
    draft["collection"] = json!("notes");
    world.knowledge.upsert_card(&world.admin, serde_json::from_value(draft).unwrap()).await
}

async fn cards(world: &World) -> Vec<Card> {
    world.knowledge.cards(&world.admin, "notes", &Page::default()).await.unwrap()
}

#[tokio::test]
async fn a_lookup_is_exact_but_for_case_width_and_spacing() {
    let world = World::new().await;
    upsert(&world, json!({"keys": ["PN-4471", "", "pn-4471", "polishing pad"], "body": "b"})).await.unwrap();
    assert_eq!(cards(&world).await[0].keys, ["PN-4471", "polishing pad"]);
    for (term, found) in
        [("ｐｎ－４４７１", 1), ("PN–4471", 1), (" Polishing  Pad", 1), ("PN-447", 0), ("pad", 0), ("%", 0)]
    {
        assert_eq!(world.knowledge.lookup(&world.admin, None, term).await.unwrap().len(), found, "{term}");
    }
}

#[tokio::test]
async fn an_update_keeps_what_it_leaves_out() {
    let world = World::new().await;
    let document = world.upload("other", "a.md", "x").await.unwrap().doc_id;
    let first = json!({"keys": ["A", "B"], "title": "Pad", "body": "first", "reference_doc_ids": [document]});
    let id = upsert(&world, first).await.unwrap();
    assert_eq!(upsert(&world, json!({"keys": ["C", "b"], "body": "second"})).await.unwrap(), id);
    let [card] = <[Card; 1]>::try_from(cards(&world).await).unwrap();
    assert_eq!((&*card.title, &*card.body, card.reference_doc_ids), ("Pad", "second", vec![document]));

    upsert(&world, json!({"keys": ["C"], "body": "second", "reference_doc_ids": []})).await.unwrap();
    assert_eq!(cards(&world).await[0].reference_doc_ids, [""; 0]);
}

#[tokio::test]
async fn a_faulty_card_changes_nothing() {
    let world = World::new().await;
    upsert(&world, json!({"keys": ["A"], "body": "first"})).await.unwrap();
    let error = upsert(&world, json!({"keys": ["A"], "body": "second", "reference_doc_ids": ["nope"]})).await;
    assert!(error.unwrap_err().to_string().contains("`nope`"));
    assert!(upsert(&world, json!({"keys": [" "], "body": "b"})).await.unwrap_err().to_string().contains("0 keys"));
    assert_eq!(Vec::from_iter(cards(&world).await.into_iter().map(|card| card.body)), ["first"]);
}

#[tokio::test]
async fn a_run_repairs_a_deleted_card_and_a_purged_link() {
    let world = World::new().await;
    let item = world.item().await;
    let card = json!({"collection": "notes", "keys": ["A"], "body": "b", "reference_doc_ids": ["{steps.file.doc_id}"]});
    let steps = [ingest("notes", "a.md"), call("card", "upsert_context_card", card)];
    item.write("a.md", "x");
    item.run(&steps).await;
    assert_eq!(item.run(&steps).await, 0);
    world.knowledge.delete_card(&world.admin, "notes", &cards(&world).await[0].id).await.unwrap();
    assert_eq!(item.run(&steps).await, 1);
    world.knowledge.purge(&world.admin, "notes", "a.md").await.unwrap();
    assert_eq!(cards(&world).await[0].reference_doc_ids, [""; 0]);
    assert_eq!(item.run(&steps).await, 2);
    assert_eq!(json!(cards(&world).await[0].reference_doc_ids), json!([item.fields("file/main")["doc_id"]]));
}
