//! Who may do what with a collection, by hand and through a workflow.

use cairn_knowledge::{CardDraft, ErrorKind, Role, Search};
use cairn_store::{Actor, Page};
use cairn_testkit::Answer;
use serde_json::json;

use crate::harness::{World, call, ingest, upload};

fn card(collection: &str, links: &[&str]) -> CardDraft {
    let card = json!({"collection": collection, "keys": ["PN-1"], "body": "classified", "reference_doc_ids": links});
    serde_json::from_value(card).unwrap()
}

async fn with_secret() -> (World, Actor) {
    let world = World::new().await;
    world.upload("notes", "secret.md", "classified turbine").await.unwrap();
    world.knowledge.upsert_card(&world.admin, card("notes", &[])).await.unwrap();
    let bob = world.user("bob").await;
    world.knowledge.create_collection(&bob, "own").await.unwrap();
    (world, bob)
}

/// How each way of reading, of editing and of owning `notes` fails. Those that are allowed take effect.
async fn attempts(world: &World, user: &Actor) -> [Vec<Option<ErrorKind>>; 3] {
    let (knowledge, page) = (&world.knowledge, Page::default());
    let reading = vec![
        knowledge.collection(user, "notes").await.err(),
        knowledge.members(user, "notes").await.err(),
        knowledge.documents(user, "notes", &page).await.err(),
        knowledge.document(user, "notes", "secret.md").await.err(),
        knowledge.versions(user, "notes", "secret.md").await.err(),
        knowledge.content(user, "notes", "secret.md", None).await.err(),
        knowledge.search(user, &Search::new(Some("notes"), "turbine")).await.err(),
        knowledge.cards(user, "notes", &page).await.err(),
        knowledge.lookup(user, Some("notes"), "PN-1").await.err(),
    ];
    knowledge.ingest(user, upload("own", "mine.md", "mine")).await.unwrap();
    let card_id = knowledge.upsert_card(&world.admin, card("notes", &[])).await.unwrap();
    let editing = vec![
        knowledge.ingest(user, upload("notes", "b.md", "beta")).await.err(),
        knowledge.restore(user, "notes", "secret.md", 1).await.err(),
        knowledge.upsert_card(user, card("notes", &[])).await.err(),
        knowledge.delete_card(user, "notes", &card_id).await.err(),
        knowledge.move_document(user, "own", "mine.md", "notes").await.err(),
        knowledge.move_document(user, "notes", "secret.md", "own").await.err(),
        knowledge.purge(user, "notes", "b.md").await.err(),
    ];
    let owning = vec![
        knowledge.share(user, "notes", &user.id, Some(Role::Owner)).await.err(),
        knowledge.rename_collection(user, "notes", "Notes").await.err(),
        knowledge.delete_collection(user, "notes").await.err(),
    ];
    [reading, editing, owning].map(|errors| errors.into_iter().map(|error| error.map(|error| error.kind())).collect())
}

#[tokio::test]
async fn each_role_may_do_exactly_its_share() {
    let (hidden, forbidden) = (Some(ErrorKind::NotFound), Some(ErrorKind::Forbidden));
    for (role, expected) in [
        (None, [hidden, hidden, hidden]),
        (Some(Role::Reader), [None, forbidden, forbidden]),
        (Some(Role::Editor), [None, None, forbidden]),
        (Some(Role::Owner), [None, None, None]),
    ] {
        let (world, bob) = with_secret().await;
        world.knowledge.share(&world.admin, "notes", &bob.id, role).await.unwrap();
        for (outcomes, expected) in attempts(&world, &bob).await.iter().zip(expected) {
            assert!(outcomes.iter().all(|outcome| *outcome == expected), "{role:?}: {outcomes:?}");
        }
    }
}

#[tokio::test]
async fn looking_everywhere_leaves_out_what_is_not_shared() {
    let (world, bob) = with_secret().await;
    let knowledge = &world.knowledge;
    // The hidden collection lies between two that he may read.
    world.upload("other", "secret.md", "classified turbine").await.unwrap();
    knowledge.purge(&world.admin, "notes", "secret.md").await.unwrap();
    knowledge.share(&world.admin, "notes", &bob.id, Some(Role::Reader)).await.unwrap();
    assert_eq!(knowledge.search(&bob, &Search::new(None, "turbine")).await.unwrap().hits, []);

    knowledge.share(&world.admin, "notes", &bob.id, None).await.unwrap();
    assert_eq!(Vec::from_iter(knowledge.collections(&bob).await.unwrap().into_iter().map(|it| it.name)), ["own"]);
    assert_eq!(knowledge.lookup(&bob, None, "PN-1").await.unwrap(), []);

    let secret = knowledge.document(&world.admin, "other", "secret.md").await.unwrap().id;
    assert!(knowledge.document(&bob, "own", &secret).await.is_err());
    assert!(knowledge.upsert_card(&bob, card("own", &[&secret])).await.is_err());
    knowledge.upsert_card(&world.admin, card("own", &[&secret])).await.unwrap();
    assert_eq!(knowledge.lookup(&bob, None, "PN-1").await.unwrap()[0].reference_doc_ids, [""; 0]);
}

#[tokio::test]
async fn a_workflow_has_only_the_rights_of_both_its_user_and_its_editor() {
    let (world, bob) = with_secret().await;
    let mut edited_by_bob = world.item().await;
    edited_by_bob.editor = Some(bob.clone());
    let tools = [
        Answer::tool("ask_knowledge_base", json!({"question": "turbine"})),
        Answer::tool("ask_knowledge_base", json!({"question": "turbine", "collection": "notes"})),
        Answer::tool("lookup_glossary", json!({"term": "PN-1"})),
    ];
    world.model.on("ASK", [Answer::after_tools(tools, "nothing")]);
    for item in [world.item_of(&bob).await, edited_by_bob] {
        item.write("a.md", "alpha");
        for step in [
            ingest("notes", "a.md"),
            call("find", "search_collection", json!({"collection": "notes", "query": "turbine"})),
            call("card", "upsert_context_card", json!({"collection": "notes", "keys": ["k"], "body": "b"})),
        ] {
            assert!(item.failure(&[step]).await.contains("no collection `notes`"));
        }
        let tools = ["ask_knowledge_base", "lookup_glossary"];
        item.run(&[json!({"type": "agent", "name": "ask", "prompt": "ASK", "tools": tools, "out": "answer.md"})]).await;
    }
    let calls = world.model.calls();
    assert_eq!(calls.last().unwrap().results().len(), 3);
    assert!(calls.iter().all(|call| !call.text().contains("classified")));
}

#[tokio::test]
async fn a_search_is_not_reused_once_the_right_to_it_is_gone() {
    let (world, bob) = with_secret().await;
    world.knowledge.share(&world.admin, "notes", &bob.id, Some(Role::Reader)).await.unwrap();
    let item = world.item_of(&bob).await;
    let steps = [call("find", "search_collection", json!({"collection": "notes", "query": "turbine"}))];
    item.run(&steps).await;
    world.knowledge.share(&world.admin, "notes", &bob.id, None).await.unwrap();
    assert!(item.failure(&steps).await.contains("no collection `notes`"));
}
