//! Search by keyword.

use cairn_knowledge::{ErrorKind, Search, Upload};

use crate::harness::{World, found, upload};

#[tokio::test]
async fn what_people_type_is_found() {
    let world = World::new().await;
    world.upload("notes", "in/weekly-report.md", "本週蝕刻機台良率下降。Pad glazing on PN-4471.").await.unwrap();
    world.upload("notes", "b.md", "午餐菜單。The lunch is at noon, in room PN-12 or 4471.").await.unwrap();
    let typed = [
        "良率",
        "蝕",
        "蝕刻機台",
        "為什麼良率下降",
        "PN-4471",
        "ＰＮ４４７１",
        "the glazed pads",
        "pad\" (glazing*",
        "weekly",
    ];
    for query in typed {
        assert_eq!(world.search("notes", query).await, ["in/weekly-report.md"], "{query}");
    }
    for query in ["", "  ", "\"", "*", "NOT", "terms:x", "率良", "PN-447", "md"] {
        assert_eq!(world.search("notes", query).await, [""; 0], "{query}");
    }
}

#[tokio::test]
async fn no_query_is_an_error_until_it_is_too_long() {
    let world = World::new().await;
    world.upload("notes", "a.md", "a 1.2 良").await.unwrap();
    let pieces = ["a", "1", ".", "-", "\"", "'", "(", "*", "^", "+", ":", " OR ", " NEAR(", "\0", "良", "\u{301}", " "];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..200 {
        let query: String = (0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert!(world.search("notes", &query).await.len() <= 1);
    }
    let longest: String = ('一'..).take(4000).collect();
    world.upload("notes", "long.md", &longest).await.unwrap();
    assert_eq!(world.search("notes", &longest).await, ["long.md"]);
    assert_eq!(world.search("notes", &"a1".repeat(2000)).await, [""; 0]);
    let error = world.knowledge.search(&world.admin, &Search::new(None, &(longest + "x"))).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
}

#[tokio::test]
async fn a_hit_has_its_place_and_a_snippet() {
    let world = World::new().await;
    let text = "Nothing to report today.\n\n".repeat(100) + "The turbine failed.\n";
    let file = Upload { digest: Some("A breakdown".to_owned()), ..upload("notes", "log.md", &text) };
    world.knowledge.ingest(&world.admin, file).await.unwrap();
    let best =
        async |query| world.knowledge.search(&world.admin, &Search::new(None, query)).await.unwrap().hits.remove(0);

    let hit = best("turbines").await;
    let line: usize = hit.place.unwrap().strip_prefix("line ").unwrap().parse().unwrap();
    assert_eq!(line + hit.text.lines().count() - 1, 201);
    assert!(hit.snippet.ends_with("The turbine failed."));
    assert_eq!(Vec::from_iter(hit.fragments.iter().filter(|it| it.matched).map(|it| &it.text)), ["turbine"]);
    assert_eq!(best("breakdown").await.place.unwrap(), "digest");
}

#[tokio::test]
async fn a_long_document_does_not_crowd_out_the_others() {
    let world = World::new().await;
    let paragraph = format!("pump pump {}\n\n", "x".repeat(300));
    world.upload("notes", "long.md", &paragraph.repeat(5000)).await.unwrap();
    world.upload("notes", "short.md", "A pump, among many other things that this sentence speaks of.").await.unwrap();
    world.upload("notes", "rarer.md", &paragraph.replace("pump pump", "seal valve").repeat(100)).await.unwrap();
    world.upload("notes", "both.md", "seal pump").await.unwrap();
    assert_eq!(world.search("notes", "pump").await.len(), 3);
    // `pump` is too common to choose candidates here, but it still adds to their scores.
    assert_eq!(world.search("notes", "pump seal").await, ["both.md", "rarer.md"]);
    let passages = Search { limit: 3, per_document: 2, ..Search::new(None, "pump") };
    assert_eq!(found(&world.knowledge, &passages).await[..2], ["long.md", "long.md"]);
}

#[tokio::test]
async fn another_process_finds_a_document_at_once() {
    let world = World::new().await;
    let other = world.reopen(None);
    world.upload("notes", "a.md", "turbine").await.unwrap();
    assert_eq!(found(&other, &Search::new(None, "turbine")).await, ["a.md"]);
}
