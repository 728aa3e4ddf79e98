//! Many runs on two servers and three workers, while workers are killed and frozen and the database crashes.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::client::{Client, Reply, gate};
use crate::support::fleet::{Fleet, Process};

const RUNS: usize = 200;
const DOCUMENTS: [&str; 2] = ["a", "b"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    /// For longer than a lease lasts.
    LongFreeze,
    ShortFreeze,
    DatabaseCrash,
}

/// With `create_new`, only Cairn's own care keeps a repeat from making a second entity.
fn steps(number: usize) -> Value {
    let name = format!("{number}-{{item}}");
    let effects = json!([
        {"type": "agent", "name": "draft", "prompt": format!("SLOW <<{name}>>"), "out": format!("{name}.md")},
        {"type": "capability", "name": "file", "call": "ingest_to_collection", "collection": "papers", "path": format!("{name}.md")},
        {"type": "capability", "name": "record", "call": "create_entity", "type_name": "paper",
         "args": {"name": name}, "on_duplicate": "create_new"},
        {"type": "capability", "name": "announce", "call": "send_notification", "args": {"topic": "filed", "title": name}},
    ]);
    let first = json!({"type": "agent", "name": "plan", "prompt": format!("SLOW <<{number}>>"), "out": "plan.md"});
    json!([first, gate(), {"type": "map", "name": "filing", "over": DOCUMENTS, "do": effects}])
}

/// Asks again while the database is down, as a client should.
async fn patiently(ask: impl AsyncFn() -> Reply) -> Reply {
    loop {
        match ask().await {
            Reply { status: 503, .. } => sleep(Duration::from_millis(200)).await,
            reply => return reply,
        }
    }
}

/// Starts a run through one server, and sees it through its gate to its end on the other.
async fn see_through(item: &Client, other: &Client) -> Client {
    let start =
        async || Reply::to(item.request(Method::POST, "/run?workflow_id=w").header("idempotency-key", "once")).await;
    let run = other.visiting(&item.run_of(&patiently(start).await));
    loop {
        let state = patiently(async || run.get("?wait=60s").await).await.ok();
        match state["status"].as_str().unwrap() {
            "pending" | "running" => {}
            "awaiting_human" => drop(run.post("/decisions", json!({"choice": "approve"})).await),
            status => {
                assert!(status == "done" && state["failures"] == json!([]), "{state:#}");
                assert_eq!(state["decisions"].as_array().unwrap().len(), 1, "{state:#}");
                return run;
            }
        }
    }
}

/// Each kind of fault in turn, at random moments and to random workers, until the runs are over.
async fn rage(fleet: &Fleet, workers: &mut [Process], is_over: &Cell<bool>) -> BTreeMap<Fault, usize> {
    let seed = std::env::var("CAIRN_CHAOS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut random, mut counts) = (Rng::with_seed(seed), BTreeMap::new());
    let faults = [Fault::Kill, Fault::DatabaseCrash, Fault::ShortFreeze, Fault::Kill, Fault::LongFreeze];
    for fault in faults.into_iter().cycle() {
        sleep(Duration::from_millis(random.u64(500..3000))).await;
        if is_over.get() {
            break;
        }
        *counts.entry(fault).or_default() += 1;
        let worker = &mut workers[random.usize(..workers.len())];
        match fault {
            Fault::Kill => {
                worker.signal(Signal::KILL);
                *worker = fleet.worker().await;
            }
            Fault::LongFreeze | Fault::ShortFreeze => {
                worker.signal(Signal::STOP);
                sleep(Duration::from_millis(random.u64(if fault == Fault::LongFreeze {
                    7000..9000
                } else {
                    500..4000
                })))
                .await;
                worker.signal(Signal::CONT);
            }
            Fault::DatabaseCrash => fleet.postgres.restart(),
        }
    }
    counts
}

#[tokio::test]
async fn every_run_finishes_with_each_effect_once() {
    let mut fleet = Fleet::new();
    fleet.settings.push(("CAIRN_MAX_RUNS", "4".into()));
    fleet.model.on_call("SLOW", |call| {
        std::thread::sleep(Duration::from_millis(500));
        format!("About {}", call.argument())
    });
    let ((_one, first), (_other, second)) = tokio::join!(fleet.server(), fleet.server());
    let mut workers = join_all([(); 3].map(|()| fleet.worker())).await;
    first.post("/kb/collections", json!({"name": "papers"})).await.ok();
    let (servers, mut items) = ([&first, &second], Vec::new());
    for number in 0..RUNS {
        items.push(servers[number % 2].item().await);
        items[number].define(steps(number)).await;
    }

    let is_over = Cell::new(false);
    let running = async {
        let runs =
            join_all(items.iter().enumerate().map(|(number, item)| see_through(item, servers[1 - number % 2]))).await;
        is_over.set(true);
        runs
    };
    let (runs, faults) = tokio::join!(running, rage(&fleet, &mut workers, &is_over));
    println!("{RUNS} runs, {} model calls, {faults:?}", fleet.model.calls().len());
    assert_eq!(faults.len(), 4, "the runs ended before every kind of fault had struck");

    let mut names = Vec::new();
    for (number, (item, run)) in items.iter().zip(runs).enumerate() {
        let own = DOCUMENTS.map(|document| format!("{number}-{document}"));
        let entities = item.get("/entities/paper").await.each("entities", "fields");
        assert_eq!(sorted(entities.as_array().unwrap().iter().map(|fields| &fields["name"])), own);
        assert_eq!(item.get(&format!("/files/{}.md", own[0])).await.text().trim(), format!("About {}", own[0]));
        assert_eq!(run.get("/stream").await.text().matches("\"run_ended\"").count(), 1);
        names.extend(own);
    }
    names.sort();
    let notifications = first.get("/notifications?limit=1000").await.ok();
    let filed = notifications["notifications"].as_array().unwrap().iter().filter(|each| each["topic"] == "filed");
    assert_eq!(sorted(filed.map(|each| &each["title"])), names);
    let documents = second.get("/kb/collections/papers/documents?limit=1000").await;
    assert_eq!(documents.each("documents", "version"), json!(vec![1; names.len()]));
}

fn sorted<'a>(texts: impl Iterator<Item = &'a Value>) -> Vec<String> {
    let mut texts: Vec<_> = texts.map(|text| text.as_str().unwrap().to_owned()).collect();
    texts.sort();
    texts
}
