//! A step that searched runs again when, and only when, someone else changed what it searched.

use cairn_testkit::Answer;
use serde_json::{Value, json};

use crate::harness::{World, call, ingest};

fn find() -> Value {
    call("find", "search_collection", json!({"collection": "notes", "query": "turbine"}))
}

#[tokio::test]
async fn only_a_change_to_its_collection_makes_a_search_stale() {
    let world = World::new().await;
    let item = world.item().await;
    item.run(&[find()]).await;
    world.upload("other", "a.md", "turbine").await.unwrap();
    assert_eq!(item.run(&[find()]).await, 0);
    world.upload("notes", "a.md", "turbine").await.unwrap();
    assert_eq!(item.run(&[find()]).await, 1);
    assert_eq!(item.fields("find/main")["hits"][0]["path"], "a.md");
    world.upload("notes", "a.md", "turbine").await.unwrap();
    assert_eq!(item.run(&[find()]).await, 0);
    world.knowledge.purge(&world.admin, "notes", "a.md").await.unwrap();
    assert_eq!(item.run(&[find()]).await, 1);
}

#[tokio::test]
async fn an_earlier_step_makes_a_search_stale_and_a_later_one_does_not() {
    for (steps, after_edit) in [([ingest("notes", "a.md"), find()], 2), ([find(), ingest("notes", "a.md")], 1)] {
        let world = World::new().await;
        let item = world.item().await;
        item.write("a.md", "turbine");
        item.run(&steps).await;
        assert_eq!(item.run(&steps).await, 0);
        item.write("a.md", "turbine blade");
        assert_eq!(item.run(&steps).await, after_edit);
        assert_eq!(item.run(&steps).await, 0);

        // The same workflow in another item is someone else.
        let other = world.item().await;
        other.write("a.md", "another turbine");
        other.run(&steps).await;
        assert_eq!(item.run(&steps).await, 1);
    }
}

#[tokio::test]
async fn an_agent_depends_on_what_its_tools_looked_up() {
    let world = World::new().await;
    let item = world.item().await;
    let tools = [
        Answer::tool("ask_knowledge_base", json!({"question": "Why did the turbine fail?"})),
        Answer::tool("lookup_glossary", json!({"term": "cmp"})),
    ];
    world.model.on("ASK", [Answer::after_tools(tools, "done")]);
    let tools = ["ask_knowledge_base", "lookup_glossary"];
    let steps = [json!({"type": "agent", "name": "ask", "prompt": "ASK", "tools": tools, "out": "answer.md"})];
    item.run(&steps).await;
    assert_eq!(item.run(&steps).await, 0);

    let document = world.upload("other", "log.md", "The turbine lost a blade.").await.unwrap().doc_id;
    assert_eq!(item.run(&steps).await, 1);
    let card = json!({"collection": "notes", "keys": ["CMP"], "body": "Polishing.", "reference_doc_ids": [document]});
    world.knowledge.upsert_card(&world.admin, serde_json::from_value(card).unwrap()).await.unwrap();
    assert_eq!(item.run(&steps).await, 1);
    let results = world.model.calls().last().unwrap().results();
    assert!(results[0].starts_with("[1] log.md, line 1 (collection other)\nThe turbine lost a blade."), "{results:?}");
    assert_eq!(results[1], "# CMP\nKeys: CMP (collection notes)\nPolishing.\nDocuments: log.md");
}
