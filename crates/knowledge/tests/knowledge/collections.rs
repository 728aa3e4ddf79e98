//! Looking after collections and documents by hand.

use cairn_knowledge::{ErrorKind, Role};
use cairn_store::Page;

use crate::harness::World;

#[tokio::test]
async fn a_name_is_one_line_and_unique_whatever_its_case() {
    let World { knowledge, admin, .. } = &World::new().await;
    for name in ["", " ", "a/b", "..", "a\nb", &"x".repeat(201)] {
        assert_eq!(knowledge.create_collection(admin, name).await.unwrap_err().kind(), ErrorKind::Invalid, "{name}");
    }
    assert_eq!(knowledge.create_collection(admin, "NOTES").await.unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(knowledge.rename_collection(admin, "other", "Notes").await.unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(knowledge.create_collection(admin, " 製程 'log' ").await.unwrap().name, "製程 'log'");
}

#[tokio::test]
async fn documents_follow_a_rename_and_do_not_outlive_a_deletion() {
    let world = World::new().await;
    world.upload("other", "a.md", "turbine").await.unwrap();
    assert_eq!(world.knowledge.rename_collection(&world.admin, "other", "log").await.unwrap().documents, 1);
    assert_eq!(world.search("log", "turbine").await, ["a.md"]);
    world.knowledge.delete_collection(&world.admin, "log").await.unwrap();
    assert_eq!(world.knowledge.create_collection(&world.admin, "log").await.unwrap().documents, 0);
    assert_eq!(world.search("log", "turbine").await, [""; 0]);
}

#[tokio::test]
async fn handing_a_collection_over_leaves_the_last_owner_an_editor() {
    let world = World::new().await;
    let (ann, bob) = (world.user("ann").await, world.user("bob").await);
    world.knowledge.create_collection(&ann, "log").await.unwrap();
    assert!(world.knowledge.share(&ann, "log", &"nobody".into(), Some(Role::Reader)).await.is_err());
    assert!(world.knowledge.share(&ann, "log", &ann.id, None).await.is_err());
    world.knowledge.share(&ann, "log", &bob.id, Some(Role::Owner)).await.unwrap();
    let members = world.knowledge.members(&ann, "log").await.unwrap().into_iter().map(|it| (it.user, it.role));
    assert_eq!(Vec::from_iter(members), [(bob.id, Role::Owner), (ann.id, Role::Editor)]);
}

#[tokio::test]
async fn restoring_adds_a_version_and_search_follows() {
    let world = World::new().await;
    world.upload("notes", "cafe\u{301}.md", "compressor").await.unwrap();
    world.upload("notes", "café.md", "turbine").await.unwrap();
    let restored = world.knowledge.restore(&world.admin, "notes", "café.md", 1).await.unwrap();
    assert_eq!(restored.latest.version, 3);
    assert_eq!(world.search("notes", "compressor").await, ["café.md"]);
    assert_eq!(world.search("notes", "turbine").await, [""; 0]);
    assert_eq!(world.knowledge.content(&world.admin, "notes", &restored.id, Some(2)).await.unwrap(), b"turbine");
    let error = world.knowledge.restore(&world.admin, "notes", "café.md", 9).await.unwrap_err();
    assert!(error.to_string().contains("version 9"));
}

#[tokio::test]
async fn a_move_never_displaces_a_document() {
    let world = World::new().await;
    world.upload("notes", "a.md", "compressor").await.unwrap();
    world.upload("other", "a.md", "turbine").await.unwrap();
    let error = world.knowledge.move_document(&world.admin, "notes", "a.md", "other").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Conflict);
    assert_eq!(world.search("notes", "compressor").await, ["a.md"]);
}

#[tokio::test]
async fn documents_come_in_pages_newest_first() {
    let world = World::new().await;
    for path in ["a", "b", "c"] {
        world.upload("notes", path, "x").await.unwrap();
    }
    let page = async |before| world.knowledge.documents(&world.admin, "notes", &Page { before, limit: Some(2) }).await;
    let first = page(None).await.unwrap();
    let second = page(Some(first[1].id.clone())).await.unwrap();
    assert_eq!(Vec::from_iter(first.iter().chain(&second).map(|document| &document.path)), ["c", "b", "a"]);
}

#[tokio::test]
async fn a_second_user_of_a_profiles_collections_gets_no_rights_and_both_are_told() {
    let world = World::new().await;
    let (ann, bob, names) =
        (world.user("ann").await, world.user("bob").await, ["finance".to_owned(), "legal".to_owned()]);
    let told = async |user: &cairn_store::Actor| {
        let user = user.id.clone();
        let sent = world
            .database
            .read(move |connection| cairn_store::notifications::list(connection, &user, &Default::default()));
        sent.await.unwrap().into_iter().map(|message| message.title).collect::<Vec<_>>()
    };
    for user in [&ann, &ann, &bob] {
        world.knowledge.provide_collections(user, &names, "The intake").await.unwrap();
    }
    assert_eq!(world.knowledge.collections(&bob).await.unwrap(), []);
    assert_eq!(told(&ann).await, ["bob needs to file into `finance`, `legal`"]);

    for name in &names {
        world.knowledge.share(&ann, name, &bob.id, Some(cairn_knowledge::Role::Editor)).await.unwrap();
    }
    world.knowledge.provide_collections(&bob, &names, "The intake").await.unwrap();
    assert_eq!(told(&bob).await, ["The intake cannot file into `finance`, `legal` yet"]);
}
