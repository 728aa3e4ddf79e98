use std::fs::File;

use cairn_testkit::Answer;
use serde_json::json;

use crate::support::{Shop, agent, call};

#[tokio::test]
async fn a_model_gets_the_tools_of_its_step_as_the_server_describes_them() {
    for mut shop in [Shop::stdio(), Shop::http()] {
        let calls = [json!({}), json!({"part": "unknown"}), json!({"part": "墊片"})];
        let calls = calls.map(|arguments| Answer::tool("shop__stock_count", arguments));
        shop.model.on("ASK", [Answer::after_tools(calls, "seven")]);
        shop.run(json!([agent(json!(["shop__stock_count"]))])).await.unwrap();

        let last = shop.model.calls().pop().unwrap();
        assert_eq!(last.tools(), ["shop__stock_count"]);
        let offered = &last.body["tools"][0]["function"];
        assert_eq!(offered["description"], "Count a part in the stockroom.");
        assert_eq!(offered["parameters"]["required"], json!(["part"]));
        let results = last.results();
        assert!(results[0].starts_with("Error:") && results[1].contains("no such part"), "{results:?}");
        assert!(results[2].contains("墊片") && results[2].contains('7'), "{results:?}");
    }
}

#[tokio::test]
async fn a_step_that_called_a_tool_is_never_reused_by_a_later_run() {
    let mut shop = Shop::http();
    shop.model.on("ASK", [Answer::after_tools([Answer::tool("shop__stock_count", json!({"part": "a"}))], "seven")]);
    let mut step = agent(json!(["shop__stock_count"]));
    step["cache"] = true.into();
    shop.run(json!([step])).await.unwrap();
    shop.run(json!([step])).await.unwrap();
    assert_eq!(shop.model.calls().len(), 4);
}

#[tokio::test]
async fn call_tool_calls_in_each_run_unless_it_is_cached() {
    let mut shop = Shop::http();
    let mut step = call("shop__stock_count", json!({"part": "pad"}));
    for (cache, number) in [(false, 1), (false, 2), (true, 3), (true, 3)] {
        step["cache"] = cache.into();
        shop.run(json!([step])).await.unwrap();
        let data = &shop.result("call", "main").unwrap()["fields"]["data"];
        assert_eq!(*data, json!({"part": "pad", "count": 7, "call": number}));
    }
    assert!(shop.model.calls().is_empty());
}

#[tokio::test]
async fn a_server_starts_only_when_needed_and_ends_with_its_run() {
    let mut shop = Shop::stdio();
    let lock = shop.folder.path().join("alive.lock");
    shop.model.on("ASK", ["nothing to look up"]);
    shop.run(json!([agent(json!(["read_file"]))])).await.unwrap();
    assert!(!lock.exists());

    shop.run(json!([call("shop__stock_count", json!({"part": "pad"}))])).await.unwrap();
    tokio::task::spawn_blocking(|| File::open(lock)?.lock()).await.unwrap().unwrap();
}

#[tokio::test]
async fn a_server_gets_the_declared_secrets_and_no_others() {
    let (mut stdio, mut http) = (Shop::stdio(), Shop::http());
    stdio.package["env"] = json!({"SHOP_REGION": "north"});
    stdio.package["pass_env"] = json!(["CARGO_PKG_NAME"]);
    http.package["token_env"] = "CARGO_PKG_NAME".into();
    let mut seen = Vec::new();
    for shop in [&mut stdio, &mut http] {
        shop.run(json!([call("shop__surroundings", json!({}))])).await.unwrap();
        seen.push(shop.result("call", "main").unwrap()["fields"]["text"].as_str().unwrap().to_owned());
    }
    assert!(seen[0].contains("SHOP_REGION") && seen[0].contains("CARGO_PKG_NAME"), "{seen:?}");
    assert!(!seen[0].contains("CARGO_MANIFEST_DIR"), "{seen:?}");
    assert_eq!(seen[1], "Bearer cairn-mcp");
}
