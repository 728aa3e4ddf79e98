//! Search by meaning, with an embedder that is scripted over HTTP.

use cairn_knowledge::{Method, Search};
use cairn_testkit::{Call, Raw};
use serde_json::{Value, json};

use crate::harness::{World, found, upload};

/// Texts about one subject share a direction. The model `mirror` has the directions the other way round.
fn embeddings(call: &Call) -> Raw {
    let subjects = [["pump", "幫浦"], ["lunch", "午餐"], ["leave", "休假"]];
    let embed = |(index, text): (usize, &Value)| {
        let mut vector = [0.0; 4];
        let subject = subjects.iter().position(|words| words.iter().any(|word| text.as_str().unwrap().contains(word)));
        vector[subject.unwrap_or(3)] = 1.0;
        if call.body["model"] == "mirror" {
            vector[..2].reverse();
        }
        json!({"index": index, "embedding": vector})
    };
    Raw::new(200, json!({"data": Vec::from_iter(call.body["input"].as_array().unwrap().iter().enumerate().map(embed))}))
}

async fn filed_without_vectors() -> World {
    let world = World::new().await;
    world.model.on_call("/embeddings", embeddings);
    world.upload("notes", "pump.md", "幫浦漏水").await.unwrap();
    world.upload("notes", "menu.md", "午餐菜單 PN-4471").await.unwrap();
    world
}

fn in_notes(query: &str) -> Search {
    Search::new(Some("notes"), query)
}

fn texts_embedded(world: &World) -> usize {
    world.model.calls().iter().map(|call| call.body["input"].as_array().unwrap().len()).sum()
}

#[tokio::test]
async fn missing_vectors_are_made_after_a_restart_and_only_once() {
    let world = filed_without_vectors().await;
    let knowledge = world.reopen(Some("plain"));
    assert_eq!(found(&knowledge, &in_notes("幫浦")).await, ["pump.md"]);
    assert_eq!(texts_embedded(&world), 0);
    knowledge.finish_vectors().await.unwrap();
    world.reopen(Some("plain")).finish_vectors().await.unwrap();
    assert_eq!(texts_embedded(&world), 2);

    assert_eq!(found(&knowledge, &in_notes("lunch")).await, ["menu.md"]);
    assert_eq!(found(&knowledge, &Search { method: Method::Keyword, ..in_notes("lunch") }).await, [""; 0]);
    assert_eq!(found(&knowledge, &in_notes("leave")).await, [""; 0]);
}

#[tokio::test]
async fn another_embedder_never_sees_the_first_ones_vectors() {
    let world = filed_without_vectors().await;
    world.reopen(Some("plain")).finish_vectors().await.unwrap();
    let mirror = world.reopen(Some("mirror"));
    assert_eq!(found(&mirror, &in_notes("lunch")).await, [""; 0]);
    mirror.finish_vectors().await.unwrap();
    assert_eq!(found(&mirror, &in_notes("lunch")).await, ["menu.md"]);
}

#[tokio::test]
async fn vectors_follow_their_document_whichever_process_changes_it() {
    let world = filed_without_vectors().await;
    let knowledge = world.reopen(Some("plain"));
    knowledge.finish_vectors().await.unwrap();
    assert_eq!(found(&knowledge, &in_notes("lunch")).await, ["menu.md"]);

    let before = texts_embedded(&world);
    world.knowledge.move_document(&world.admin, "notes", "menu.md", "other").await.unwrap();
    knowledge.finish_vectors().await.unwrap();
    assert_eq!(texts_embedded(&world), before);
    assert_eq!(found(&knowledge, &in_notes("lunch")).await, [""; 0]);
    assert_eq!(found(&knowledge, &Search::new(None, "lunch")).await, ["menu.md"]);

    knowledge.ingest(&world.admin, upload("other", "menu.md", "休假規定")).await.unwrap();
    knowledge.finish_vectors().await.unwrap();
    assert_eq!(found(&knowledge, &Search::new(None, "lunch")).await, [""; 0]);
    assert_eq!(found(&knowledge, &Search::new(None, "leave")).await, ["menu.md"]);
    world.knowledge.purge(&world.admin, "other", "menu.md").await.unwrap();
    assert_eq!(found(&knowledge, &Search::new(None, "leave")).await, [""; 0]);
}

#[tokio::test]
async fn a_broken_embedder_is_named_and_keywords_still_work() {
    let world = filed_without_vectors().await;
    let knowledge = world.reopen(Some("plain"));
    knowledge.finish_vectors().await.unwrap();
    world.model.on("/embeddings", [Raw::error(401, "wrong key")]);
    knowledge.ingest(&world.admin, upload("notes", "new.md", "turbine")).await.unwrap();
    assert!(knowledge.finish_vectors().await.unwrap_err().to_string().contains("wrong key"));
    let answer = knowledge.search(&world.admin, &in_notes("turbine")).await.unwrap();
    assert_eq!(answer.hits[0].path, "new.md");
    assert!(answer.warning.unwrap().contains("wrong key"));
}
