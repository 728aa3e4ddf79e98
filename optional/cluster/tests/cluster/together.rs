//! Several processes as one installation.

use cairn_testkit::Hold;
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::{agent, gate};
use crate::support::eventually;
use crate::support::fleet::Fleet;
use crate::support::servers::TEMPORAL;

#[tokio::test]
async fn one_server_streams_and_decides_a_run_made_through_another() {
    let (fleet, slow) = (Fleet::new(), Hold::new());
    fleet.model.on("SLOW", [slow.then(json!({"text": "at last"}))]);
    let ((_one, first), (_other, second), _worker) = tokio::join!(fleet.server(), fleet.server(), fleet.worker());
    let item = first.item().await;
    let copy = json!({"type": "sandbox", "name": "copy", "run": "echo {steps.a.text} > said.txt"});
    item.define(json!([agent("a", "SLOW"), gate(), copy])).await;
    let run = item.start().await;

    let mut stream = second.visiting(&run).request(Method::GET, "/stream").send().await.unwrap();
    let mut seen = String::new();
    while !seen.contains("step_started") {
        seen += str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
    }
    second.visiting(&item).write("late.md", "late").await.refused(409);
    slow.release();
    assert_eq!(run.rest().await["status"], "awaiting_human");
    eventually("the paused run has left Temporal", async || TEMPORAL.status(&format!("{}-0", run.id())) == "COMPLETED")
        .await;

    let (elsewhere, approval) = (second.visiting(&run), json!({"choice": "approve"}));
    let (one, other) = tokio::join!(run.post("/decisions", approval.clone()), elsewhere.post("/decisions", approval));
    assert_eq!((one.status.min(other.status) / 100, one.status.max(other.status)), (2, 409));
    seen += &stream.text().await.unwrap();
    assert!(seen.contains("run_ended"));
    assert_eq!(run.rest().await["status"], "done");
    assert_eq!(item.get("/files/said.txt").await.text(), "at last\n");
}

#[tokio::test]
async fn a_run_is_cancelled_in_the_queue_under_way_or_from_temporal() {
    let (fleet, slow) = (Fleet::new(), Hold::new());
    fleet.model.on("SLOW", [slow.then(json!({"text": "at last"}))]);
    let (_server, admin) = fleet.server().await;
    let item = admin.item().await;
    item.define(json!([agent("a", "SLOW")])).await;
    let queued = item.start().await;
    assert_eq!(queued.post("/cancel", Value::Null).await.ok()["status"], "cancelled");

    let _worker = fleet.worker().await;
    let under_way = item.start().await;
    fleet.model.until_calls(1).await;
    under_way.post("/cancel", Value::Null).await.ok();
    assert_eq!(under_way.rest().await["status"], "cancelled");

    let by_operator = item.start().await;
    fleet.model.until_calls(2).await;
    TEMPORAL.operate(&["workflow", "cancel", "--workflow-id", &format!("{}-0", by_operator.id())]);
    assert_eq!(by_operator.rest().await["status"], "cancelled");
    assert_eq!(fleet.model.calls().len(), 2);
    slow.release();
}

#[tokio::test]
async fn a_schedule_fires_by_temporals_clock() {
    let fleet = Fleet::new();
    fleet.model.on_call("ECHO", |call| json!({"text": call.argument()}));
    let ((_server, admin), _one, _other) = tokio::join!(fleet.server(), fleet.worker(), fleet.worker());
    let item = admin.item().await;
    let triggers = json!({"schedule": {"cron": "* * * * *", "timezone": "UTC"}});
    let definition = json!({"triggers": triggers, "steps": [agent("a", "ECHO <<{trigger.kind}>>")]});
    item.write(".workflows/w.json", definition.to_string()).await.ok();
    item.post("/triggers/w/arm", Value::Null).await.ok();
    fleet.model.until_calls(1).await;
    assert_eq!(fleet.model.asked("ECHO"), ["schedule"]);
    assert_eq!(item.get("/runs").await.each("runs", "trigger"), json!(["schedule"]));
}

#[tokio::test]
async fn a_wrong_setting_is_named_at_the_start_and_a_password_is_not() {
    let fleet = Fleet::new();
    let no_database = format!("{}-missing", fleet.postgres.new_database().replace("cairn@", "cairn:hunter2@"));
    for (variable, value, named) in [
        ("CAIRN_DATABASE", no_database.as_str(), "does not exist"),
        ("CAIRN_DATABASE", "mysql://cairn:hunter2@127.0.0.1/cairn", "CAIRN_DATABASE"),
        ("CAIRN_DATABASE", "", "CAIRN_DATABASE"),
        ("CAIRN_TEMPORAL", "", "CAIRN_TEMPORAL"),
        ("CAIRN_TEMPORAL_NAMESPACE", "missing", "missing"),
        ("CAIRN_DATA", "unmounted", "CAIRN_DATA"),
    ] {
        let ended = fleet.command(&["worker"]).env(variable, value).output().await.unwrap();
        let said = String::from_utf8(ended.stderr).unwrap();
        assert!(!ended.status.success() && said.contains(named) && !said.contains("hunter2"), "{variable}: {said}");
    }
}
