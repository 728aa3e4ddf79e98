//! Triggers that the server fires by its own clock.

use serde_json::{Value, json};

use crate::client::agent;
use crate::site::Site;

#[tokio::test]
async fn an_armed_workflow_starts_when_a_file_is_uploaded() {
    let site = Site::start().await;
    let item = site.user("owner").await.item().await;
    let definition =
        json!({"triggers": {"files": {"settle": "1ms"}}, "steps": [agent("a", "ECHO <<{trigger.files.0}>>")]});
    item.write(".workflows/w.json", definition.to_string()).await.ok();
    assert_eq!(item.get("/triggers").await.each("triggers", "armed_by"), json!([null]));
    item.post("/triggers/missing/arm", Value::Null).await.refused(404);
    assert_eq!(item.post("/triggers/w/arm", Value::Null).await.each("triggers", "armed_by"), json!(["owner"]));

    item.write("uploads/a.md", "a").await.ok();
    site.model.until_calls(1).await;
    assert_eq!(site.model.asked("ECHO"), ["uploads/a.md"]);
    let run = &item.get("/runs").await.ok()["runs"][0];
    assert_eq!(run["trigger"], "files");
    assert_eq!(item.get("/triggers").await.ok()["triggers"][0]["firings"][0]["run_id"], run["id"]);

    item.post("/triggers/w/disarm", Value::Null).await.ok();
    assert_eq!(item.get("/triggers").await.each("triggers", "armed_by"), json!([null]));
}
