//! The OpenAPI document.

use std::path::Path;
use std::{env, fs};

use cairn_server::openapi;
use serde_json::Value;

use crate::site::Site;

#[test]
fn the_stored_document_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schema/openapi.json");
    let generated = format!("{:#}\n", openapi());
    if env::var_os("CAIRN_REGENERATE").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(
        fs::read_to_string(&path).is_ok_and(|stored| stored == generated),
        "schema/openapi.json is stale; run `CAIRN_REGENERATE=1 cargo test -p cairn-server description`"
    );
}

#[test]
fn every_reference_resolves_and_every_operation_has_its_own_name() {
    let document = openapi();
    let text = document.to_string();
    for rest in text.split("\"$ref\":\"#").skip(1) {
        let pointer = rest.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
    let operations =
        document["paths"].as_object().unwrap().values().flat_map(|path| path.as_object().unwrap().values());
    let mut names: Vec<&str> =
        operations.map(|operation| &operation["operationId"]).filter_map(Value::as_str).collect();
    names.sort_unstable();
    assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
}

#[tokio::test]
async fn it_is_served_to_anyone() {
    let site = Site::start().await;
    assert_eq!(site.admin.holding(None).get("/openapi.json").await.ok(), openapi());
}
