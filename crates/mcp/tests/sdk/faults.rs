use serde_json::json;

use crate::support::{Shop, agent, call};

#[track_caller]
fn assert_fails(outcome: Result<(), String>, expected: &[&str]) {
    let error = outcome.unwrap_err();
    assert!(expected.iter().all(|part| error.contains(part)), "{error}");
}

#[tokio::test]
async fn a_server_that_is_down_fails_its_step_by_name_and_no_other_workflow() {
    let (mut stopped, mut missing, mut broken) = (Shop::http(), Shop::stdio(), Shop::stdio());
    stopped.stop_server();
    missing.package["command"] = "./missing".into();
    broken.package["args"] = json!(["-c", "import no_such_module"]);
    for (mut shop, cause) in [(stopped, "refused"), (missing, "`./missing`"), (broken, "no_such_module")] {
        shop.model.on("ASK", ["fine"]);
        assert_fails(shop.run(json!([agent(json!(["shop__hang"]))])).await, &["`ask`", "package `shop`", cause]);
        assert!(shop.model.calls().is_empty());
        shop.run(json!([agent(json!(["read_file"]))])).await.unwrap();
    }
}

#[tokio::test]
async fn a_server_that_hangs_fails_its_step_by_name() {
    let (mut calling, mut starting) = (Shop::http(), Shop::stdio());
    starting.package["args"] = json!(["-c", "import signal; signal.pause()"]);
    for shop in [&mut calling, &mut starting] {
        shop.package["timeout"] = "1s".into();
        assert_fails(shop.run(json!([call("shop__hang", json!({}))])).await, &["`shop` gave no answer within 1s"]);
    }
}

#[tokio::test]
async fn a_crash_fails_one_element_and_the_server_starts_again() {
    let mut shop = Shop::stdio();
    let count = call("shop__stock_count", json!({"part": "{item}"}));
    shop.run(json!([{"type": "map", "over": ["crash", "pad"], "do": [count]}])).await.unwrap();
    let failed = std::fs::read_dir(shop.folder.path().join(".workflow/w/failed/step_call")).unwrap();
    let failures: Vec<_> = failed.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert!(matches!(&failures[..], [only] if only.contains("the stockroom is on fire")), "{failures:?}");
}

#[tokio::test]
async fn a_tool_that_refuses_or_is_not_there_fails_the_step() {
    let mut shop = Shop::http();
    for (tool, expected) in [
        ("shop__stock_count", "no such part"),
        ("shop__retired", "has no tool `retired`; its server offers: stock.count"),
        ("shop__undeclared", "no package of the profile has `shop__undeclared`"),
    ] {
        assert_fails(shop.run(json!([call(tool, json!({"part": "unknown"}))])).await, &[expected]);
    }
}
