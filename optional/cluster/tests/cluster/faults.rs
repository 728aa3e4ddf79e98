//! One worker or server lost at a chosen moment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cairn_testkit::Hold;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::client::{Client, agent};
use crate::support::eventually;
use crate::support::fleet::{Fleet, Process};
use crate::support::servers::TEMPORAL;

/// A run whose first step is done, and whose worker waits for the second's reply. That reply is `first`, once the hold is
/// released; anyone who asks again is told `second` at once. The reply is then filed in a file and an entity.
struct Midway {
    fleet: Fleet,
    slow: Hold,
    admin: Client,
    item: Client,
    run: Client,
    _server: Process,
}

impl Midway {
    async fn reach() -> (Self, Process) {
        let (fleet, slow) = (Fleet::new(), Hold::new());
        fleet.model.on_call("ECHO", |call| json!({"text": call.argument()}));
        fleet.model.on("SLOW", [slow.then(json!({"text": "first"})), json!({"text": "second"}).into()]);
        let ((_server, admin), worker) = tokio::join!(fleet.server(), fleet.worker());
        let item = admin.item().await;
        let mut ask = agent("ask", "SLOW");
        ask["out"] = json!("reply.json");
        let record = json!({"type": "capability", "name": "record", "call": "create_entity", "type_name": "reply",
                            "args": {"text": "{steps.ask.text}"}, "on_duplicate": "create_new"});
        item.define(json!([agent("before", "ECHO <<once>>"), ask, record])).await;
        let run = item.start().await;
        fleet.model.until_calls(2).await;
        (Self { fleet, slow, admin, item, run, _server }, worker)
    }

    async fn ends_with(&self, reply: &str) {
        assert_eq!(self.run.rest().await["status"], "done");
        assert_eq!(self.item.get("/entities/reply").await.each("entities", "fields"), json!([{"text": reply}]));
        assert_eq!(self.item.get("/files/reply.json").await.ok(), json!({"text": reply}));
        assert_eq!(self.fleet.model.asked("ECHO"), ["once"]);
    }

    async fn everything(&self) -> (Vec<String>, BTreeMap<PathBuf, Vec<u8>>) {
        let mut records = vec![self.run.get("/stream").await.text()];
        for path in ["", "/runs", "/messages", "/entities/reply"] {
            records.push(self.item.get(path).await.text());
        }
        (records, files(&self.fleet.workspace_of(&self.item)))
    }
}

impl Drop for Midway {
    fn drop(&mut self) {
        self.slow.release();
    }
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let content = |path: PathBuf| {
        if path.is_dir() { files(&path) } else { [(path.clone(), std::fs::read(path).unwrap())].into() }
    };
    folder.read_dir().unwrap().flat_map(|child| content(child.unwrap().path())).collect()
}

#[tokio::test]
async fn a_killed_workers_run_continues_on_another() {
    let (midway, worker) = Midway::reach().await;
    drop(worker);
    let _successor = midway.fleet.worker().await;
    midway.ends_with("second").await;
}

#[tokio::test]
async fn a_stopped_worker_hands_its_run_on() {
    let (midway, worker) = Midway::reach().await;
    worker.stop().await;
    assert_eq!(midway.run.get("").await.ok()["status"], "pending");
    let _successor = midway.fleet.worker().await;
    midway.ends_with("second").await;
}

#[tokio::test]
async fn a_frozen_worker_that_wakes_changes_no_record_and_no_file() {
    let (midway, sleeper) = Midway::reach().await;
    sleeper.signal(Signal::STOP);
    midway.slow.release();
    let successor = midway.fleet.worker().await;
    midway.ends_with("second").await;
    successor.stop().await;
    let before = midway.everything().await;

    sleeper.signal(Signal::CONT);
    // Once it has done another run it has certainly seen its reply, and it is still of use.
    let another = midway.admin.item().await;
    another.define(json!([agent("a", "ECHO <<awake>>")])).await;
    assert_eq!(another.start().await.rest().await["status"], "done");
    sleeper.stop().await;
    assert!(midway.everything().await == before, "something changed");

    let _worker = midway.fleet.worker().await;
    let again = midway.item.start().await.rest().await;
    assert_eq!(again["phases"][0]["reused"], 3, "{again:#}");
}

#[tokio::test]
async fn a_lost_workers_run_can_be_cancelled() {
    let (midway, worker) = Midway::reach().await;
    drop(worker);
    midway.run.post("/cancel", Value::Null).await.ok();
    let _successor = midway.fleet.worker().await;
    assert_eq!(midway.run.rest().await["status"], "cancelled");
    assert_eq!(midway.fleet.model.calls().len(), 2);
}

#[tokio::test]
async fn a_run_outlasts_a_crash_of_the_database() {
    let (midway, _worker) = Midway::reach().await;
    midway.fleet.postgres.restart();
    midway.slow.release();
    assert_eq!(midway.run.rest().await["status"], "done");
    // The pass goes on if it did not meet the crash, and is made again if it did.
    let reply = midway.item.get("/files/reply.json").await.ok();
    midway.ends_with(reply["text"].as_str().unwrap()).await;
}

#[tokio::test]
async fn a_run_that_temporal_has_lost_is_queued_again() {
    let fleet = Fleet::new();
    let (server, admin) = fleet.server().await;
    let item = admin.item().await;
    item.define(json!([{"type": "agent", "name": "a", "prompt": "Anything", "out": "a.md"}])).await;
    let run = item.start().await;
    let workflow = format!("{}-0", run.id());
    let has_it = async || TEMPORAL.operate(&["workflow", "list"]).contains(&workflow);
    eventually("Temporal has the run", has_it).await;
    drop(server);
    TEMPORAL.operate(&["workflow", "terminate", "--workflow-id", &workflow]);

    let ((_server, admin), _worker) = tokio::join!(fleet.server(), fleet.worker());
    assert_eq!(admin.visiting(&run).rest().await["status"], "done");
}
