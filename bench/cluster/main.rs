//! How a cluster scales, and how soon it makes up for a lost worker. Run it with `scripts/test-cluster --measure`.

#[allow(dead_code)]
#[path = "../../crates/server/tests/server/client.rs"]
mod client;
#[allow(dead_code)]
#[path = "../../optional/cluster/tests/cluster/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use cairn_testkit::Hold;
use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::json;
use tokio::sync::mpsc::unbounded_channel;

use self::client::{Client, agent};
use self::support::fleet::Fleet;

const RUNS: usize = 120;
const RUNS_EACH: usize = 4;
const REPLY: Duration = Duration::from_secs(1);
const TRIALS: usize = 5;
const BACKLOG: usize = 150;

#[tokio::main]
async fn main() {
    let (one, three) = (batch(1).await, batch(3).await);
    println!("{RUNS} runs of two replies of {REPLY:?}, {RUNS_EACH} at a time on each worker");
    println!("  one worker {one:.1?}, three {three:.1?}: {:.2} times as fast", one.div_duration_f64(three));
    for (lost, signal) in [("killed", Signal::KILL), ("frozen", Signal::STOP)] {
        let mut waits = Vec::new();
        for _ in 0..TRIALS {
            waits.push(loss(signal).await);
        }
        waits.sort();
        println!("from a worker being {lost} until another asks the model, with {BACKLOG} runs queued: {waits:.1?}");
    }
    println!("from the request to the end of a run of one instant step, median: {:.1?}", latency().await);
}

async fn finish(item: &Client) {
    let run = item.start().await;
    while run.rest().await["status"] != "done" {}
}

fn slow_fleet() -> Fleet {
    let mut fleet = Fleet::new();
    fleet.settings.push(("CAIRN_MAX_RUNS", RUNS_EACH.to_string()));
    fleet.model.on_call("SLOW", |_| {
        std::thread::sleep(REPLY);
        json!({"text": "at last"})
    });
    fleet
}

async fn slow_items(admin: &Client, count: usize) -> Vec<Client> {
    let mut items = Vec::new();
    for number in 0..count {
        items.push(admin.item().await);
        items[number].define(json!([agent("a", "SLOW"), agent("b", "SLOW again")])).await;
    }
    items
}

async fn batch(workers: usize) -> Duration {
    let fleet = slow_fleet();
    let ((_server, admin), _workers) = tokio::join!(fleet.server(), join_all((0..workers).map(|_| fleet.worker())));
    let items = slow_items(&admin, RUNS).await;
    let began = Instant::now();
    join_all(items.iter().map(finish)).await;
    began.elapsed()
}

async fn loss(signal: Signal) -> Duration {
    let (fleet, held, (asked, mut askings)) = (slow_fleet(), Hold::new(), unbounded_channel());
    let waiting = held.clone();
    fleet.model.on_call("WATCHED", move |_| {
        asked.send(()).unwrap();
        waiting.wait();
        "too late"
    });
    let ((_server, admin), lost) = tokio::join!(fleet.server(), fleet.worker());
    let (item, queued) = (admin.item().await, slow_items(&admin, BACKLOG).await);
    item.define(json!([agent("a", "WATCHED")])).await;
    item.start().await;
    askings.recv().await;
    let _others = tokio::join!(fleet.worker(), fleet.worker(), join_all(queued.iter().map(Client::start)));
    lost.signal(signal);
    let began = Instant::now();
    askings.recv().await;
    held.release();
    began.elapsed()
}

async fn latency() -> Duration {
    let fleet = Fleet::new();
    let ((_server, admin), _worker) = tokio::join!(fleet.server(), fleet.worker());
    let item = admin.item().await;
    item.define(json!([{"type": "agent", "name": "a", "prompt": "Anything", "out": "a.md", "cache": false}])).await;
    let mut times = Vec::new();
    for _ in 0..41 {
        let began = Instant::now();
        finish(&item).await;
        times.push(began.elapsed());
    }
    times.sort();
    times[times.len() / 2]
}
