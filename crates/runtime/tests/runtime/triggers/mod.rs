//! Triggers, by a clock that the tests turn.

mod chains;
mod files;
mod rights;
mod schedules;

use cairn_runtime::{Actor, Dispatcher, Firing, ItemHandle, Runtime, TriggerStatus, WorkflowName};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::site::Site;

/// An item on a server whose triggers are polled by hand.
struct Bench {
    runtime: Runtime,
    item: ItemHandle,
    dispatcher: Dispatcher,
    now: Timestamp,
    site: Site,
}

impl Bench {
    async fn at(now: &str) -> Self {
        Self::with(now, &[]).await
    }

    async fn with(now: &str, flags: &[(&str, &str)]) -> Self {
        let site = Site::new();
        let runtime = site.open(cairn_runtime::Role::Server, flags);
        let item = runtime.create_item(&Actor::first(), "test", None, "Test").await.unwrap();
        Self { dispatcher: Dispatcher::new(&runtime), runtime, item, now: now.parse().unwrap(), site }
    }

    async fn define(&self, id: &str, triggers: Value, steps: &[Value]) {
        define(&self.item, id, triggers, steps).await;
    }

    async fn arm(&self, id: &str, triggers: Value, steps: &[Value]) -> Vec<TriggerStatus> {
        self.define(id, triggers, steps).await;
        self.item.arm(WorkflowName::Id(id.into()), self.now).await.unwrap()
    }

    /// Writes as a file manager would, unknown to Cairn.
    fn put(&self, path: &str, content: &str) -> std::path::PathBuf {
        self.site.put(&format!("data/workspaces/{}/{path}", self.item.item().id), content)
    }

    /// Polls once, `seconds` later, and lets the runs that start come to rest.
    async fn after(&mut self, seconds: i64) -> Vec<Firing> {
        self.now += SignedDuration::from_secs(seconds);
        let firings = self.dispatcher.poll(self.now).await.unwrap();
        for run in firings.iter().filter_map(|firing| firing.run_id.as_ref()) {
            let run = self.item.wait(run, None).await.unwrap();
            assert_eq!(run.error, None);
        }
        firings
    }

    /// Polls `count` times, and says what happened.
    async fn every(&mut self, seconds: i64, count: usize) -> Vec<String> {
        let mut told = Vec::new();
        for _ in 0..count {
            told.extend(self.after(seconds).await.into_iter().map(|firing| match firing.skipped {
                Some(reason) => format!("{} skipped: {reason}", firing.cause),
                None => firing.cause,
            }));
        }
        told
    }

    async fn restart(&mut self) {
        self.runtime.shutdown().await;
        self.runtime = self.site.serve();
        self.item = self.runtime.item(&Actor::first(), &self.item.item().id).await.unwrap();
        self.dispatcher = Dispatcher::new(&self.runtime);
    }

    async fn listed(&self) -> Vec<TriggerStatus> {
        self.item.triggers(None, self.now).await.unwrap()
    }

    async fn decide(&self, choice: &str) {
        let run = self.item.active_run().await.unwrap().unwrap();
        self.item.decide(&run.id, crate::site::choice(choice)).await.unwrap();
        self.item.wait(&run.id, None).await.unwrap();
    }
}

async fn define(item: &ItemHandle, id: &str, triggers: Value, steps: &[Value]) {
    let text = json!({"triggers": triggers, "steps": steps}).to_string();
    item.write_file(&format!(".workflows/{id}.json"), text.as_bytes()).await.unwrap();
}

fn cron(pattern: &str) -> Value {
    json!({"schedule": {"cron": pattern, "timezone": "Europe/Berlin"}})
}

fn echo(text: &str) -> Value {
    crate::site::agent("echo", &format!("ECHO <<{text}>>"))
}

fn command(run: &str) -> Value {
    json!({"type": "sandbox", "run": run, "cache": false})
}

const NOTHING: [&str; 0] = [];
const HOUR: i64 = 3600;
