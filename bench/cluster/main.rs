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

use self::client::{Client, agent};
use self::support::fleet::Fleet;

const RUNS: usize = 120;
const RUNS_EACH: usize = 4;
const REPLY: Duration = Duration::from_secs(1);
const TRIALS: usize = 5;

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
        println!("from a worker being {lost} until another asks the model: {waits:.1?}");
    }
    println!("from the request to the end of a run of one instant step, median: {:.1?}", latency().await);
}

async fn finish(item: &Client) {
    let run = item.start().await;
    while run.rest().await["status"] != "done" {}
}

async fn batch(workers: usize) -> Duration {
    let mut fleet = Fleet::new();
    fleet.settings.push(("CAIRN_MAX_RUNS", RUNS_EACH.to_string()));
    fleet.model.on_call("SLOW", |_| {
        std::thread::sleep(REPLY);
        json!({"text": "at last"})
    });
    let ((_server, admin), _workers) = tokio::join!(fleet.server(), join_all((0..workers).map(|_| fleet.worker())));
    let mut items = Vec::new();
    for number in 0..RUNS {
        items.push(admin.item().await);
        items[number].define(json!([agent("a", "SLOW"), agent("b", "SLOW again")])).await;
    }
    let began = Instant::now();
    join_all(items.iter().map(finish)).await;
    began.elapsed()
}

async fn loss(signal: Signal) -> Duration {
    let (fleet, slow) = (Fleet::new(), Hold::new());
    fleet.model.on("SLOW", [slow.then("too late")]);
    let ((_server, admin), lost) = tokio::join!(fleet.server(), fleet.worker());
    let item = admin.item().await;
    item.define(json!([agent("a", "SLOW")])).await;
    item.start().await;
    fleet.model.until_calls(1).await;
    let _others = tokio::join!(fleet.worker(), fleet.worker());
    lost.signal(signal);
    let began = Instant::now();
    fleet.model.until_calls(2).await;
    slow.release();
    began.elapsed()
}

async fn latency() -> Duration {
    let fleet = Fleet::new();
    let ((_server, admin), _worker) = tokio::join!(fleet.server(), fleet.worker());
    let item = admin.item().await;
    item.define(json!([{"type": "agent", "prompt": "Anything", "cache": false}])).await;
    let mut times = Vec::new();
    for _ in 0..41 {
        let began = Instant::now();
        finish(&item).await;
        times.push(began.elapsed());
    }
    times.sort();
    times[times.len() / 2]
}
