//! A database that Cairn 0.1.0 wrote: two versions of one document, and one run of `for_each_row` over `pump` and `fan`.

use serde_json::json;
use tempfile::TempDir;

use super::effects::{bodies, for_each_row, issues};
use crate::harness::World;

const ITEM: &str = "01mbbra19xrnqew804t7jwf26z";
const RUN: &str = "01mbbra1aa9eh3e2cx14wydr50";

fn world() -> World {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("cairn.db"), include_bytes!("../fixtures/0.1.0.db")).unwrap();
    World::open(folder)
}

#[tokio::test]
async fn its_documents_are_found_and_restored() {
    let world = world();
    assert_eq!(world.search("notes", "turbine").await, ["a.md"]);
    for (version, found, gone) in [(1, "compressor", "turbine"), (2, "turbine", "compressor")] {
        world.knowledge.restore(&world.admin, "notes", "a.md", version).await.unwrap();
        assert_eq!(world.search("notes", found).await, ["a.md"]);
        assert_eq!(world.search("notes", gone).await, [""; 0]);
    }
}

#[tokio::test]
async fn its_effects_are_recognised_in_a_later_run_and_in_their_own() {
    let world = world();
    let item = world.known_item(ITEM.into(), &world.admin);
    for (run, rows) in [("later", ["fan", "pump"]), (RUN, ["pump", "fan, revised"])] {
        item.write("input.json", json!({"rows": rows}));
        assert_eq!(item.pass(run, &for_each_row()).await.executed, 4);
    }
    assert_eq!(issues(&world, &item).await, json!([{"about": "pump"}, {"about": "fan, revised"}]));
    assert_eq!(bodies(&world).await, ["pump", "fan"]);
}
