use cairn_runtime::{Actor, Page, Role, Runtime, Settings};
use cairn_testkit::{Call, Raw, ScriptedModel};
use jiff::{SignedDuration, Timestamp};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use standardwebhooks::Webhook;

use crate::site::{Site, agent, choice, gate, item_with, rest, run};

const SECRET: &str = "whsec_YSBrZXkgdGhhdCBvbmx5IHRoZXNlIHRlc3RzIHVzZQ==";

fn receiver(answers: impl IntoIterator<Item = Raw>) -> ScriptedModel {
    let receiver = ScriptedModel::start();
    receiver.on("/hook", answers);
    receiver
}

fn statuses(statuses: &[u16]) -> ScriptedModel {
    receiver(statuses.iter().map(|status| Raw::new(*status, "")))
}

fn open(site: &Site, role: Role, receivers: &[&ScriptedModel]) -> Runtime {
    let urls: Vec<_> = receivers.iter().map(|receiver| format!("{}/hook", receiver.url())).collect();
    site.open(role, &[("webhooks", &urls.join(",")), ("webhook_secret", SECRET)])
}

fn in_minutes(minutes: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_mins(minutes)
}

fn verified(call: &Call) -> &Value {
    let (headers, verifier) = (
        HeaderMap::try_from(&call.headers.clone().into_iter().collect::<std::collections::HashMap<_, _>>()).unwrap(),
        Webhook::new(SECRET).unwrap(),
    );
    verifier.verify(call.body.to_string().as_bytes(), &headers).unwrap();
    assert!(verifier.verify(b"{}", &headers).is_err());
    &call.body
}

#[tokio::test]
async fn a_signed_message_is_retried_across_a_restart_until_it_is_taken() {
    let (site, receiver) = (Site::new(), statuses(&[500, 503, 204]));
    let runtime = open(&site, Role::Server, &[&receiver]);
    let done = run(&item_with(&runtime, &[agent("a", "ECHO x")]).await).await;
    assert_eq!(runtime.deliver_webhooks(in_minutes(0)).await.unwrap(), 0);
    runtime.shutdown().await;

    let runtime = open(&site, Role::Server, &[&receiver]);
    for (minutes, taken, calls) in [(0, 0, 1), (2, 0, 2), (4, 0, 2), (10, 1, 3), (10_000, 0, 3)] {
        let delivered = runtime.deliver_webhooks(in_minutes(minutes)).await.unwrap();
        assert_eq!((delivered, receiver.calls().len()), (taken, calls), "after {minutes} minutes");
    }
    let calls = receiver.calls();
    for call in &calls {
        assert_eq!(call.headers["webhook-id"], calls[0].headers["webhook-id"]);
        assert_eq!(verified(call)["type"], "run.ended");
        let (item, run) = (&done.item_id, &done.id);
        let data = json!({"app": "test", "item_id": item, "run_id": run, "workflow_id": "w", "trigger": "manual",
            "status": "done", "gate": null, "failed_elements": 0});
        assert_eq!(call.body["data"], data);
    }
}

#[tokio::test]
async fn a_pause_and_a_failure_reach_each_address_without_any_text() {
    let (site, first, second) = (Site::new(), statuses(&[200]), statuses(&[200]));
    let runtime = open(&site, Role::Terminal, &[&first, &second]);
    let mut review = gate("review");
    review["title"] = "confidential".into();
    let item =
        item_with(&runtime, &[review, json!({"type": "sandbox", "name": "s", "run": "echo confidential >&2; exit 1"})])
            .await;
    let paused = run(&item).await;
    assert_eq!(runtime.deliver_webhooks(in_minutes(0)).await.unwrap(), 2);
    item.decide(&paused.id, choice("approve")).await.unwrap();
    assert!(rest(&item, &paused).await.error.unwrap().contains("confidential"));
    runtime.shutdown().await;
    for calls in [first.calls(), second.calls()] {
        let told: Vec<_> =
            calls.iter().map(verified).map(|body| json!([body["type"], body["data"]["status"]])).collect();
        assert_eq!(told, [json!(["run.paused", "awaiting_human"]), json!(["run.ended", "error"])]);
        assert!(calls.iter().all(|call| !call.body.to_string().contains("confidential")));
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_in_the_end_an_administrator_is_told() {
    let (site, elsewhere) = (Site::new(), statuses(&[200]));
    let redirecting = receiver([Raw::new(307, "").header("location", &format!("{}/hook", elsewhere.url()))]);
    let gone = statuses(&[410]);
    let runtime = open(&site, Role::Server, &[&redirecting, &gone]);
    run(&item_with(&runtime, &[agent("a", "ECHO x")]).await).await;
    for day in 0..15 {
        assert_eq!(runtime.deliver_webhooks(in_minutes(day * 25 * 60)).await.unwrap(), 0);
    }
    assert_eq!([&redirecting, &gone, &elsewhere].map(|receiver| receiver.calls().len()), [10, 1, 0]);
    let told = runtime.notifications(&Actor::first(), Page::default()).await.unwrap();
    assert_eq!(told.iter().filter(|told| told.topic == "webhook_failed" && !told.title.contains("/hook")).count(), 2);
}

#[tokio::test]
async fn an_address_that_is_no_longer_listed_gets_nothing() {
    let (site, old, new) = (Site::new(), statuses(&[200]), statuses(&[200]));
    run(&item_with(&open(&site, Role::Server, &[&old]), &[agent("a", "ECHO x")]).await).await;
    assert_eq!(open(&site, Role::Server, &[&new]).deliver_webhooks(in_minutes(1)).await.unwrap(), 0);
    assert!(old.calls().is_empty() && new.calls().is_empty());
}

#[test]
fn settings_that_could_not_work_are_refused_without_being_repeated() {
    let cases = [
        ("http://127.0.0.1/private", "", "SECRET"),
        ("ftp://127.0.0.1/private", SECRET, "URL"),
        ("", "private", "Base64"),
    ];
    for (addresses, secret, cause) in cases {
        let given = [("data", "data"), ("webhooks", addresses), ("webhook_secret", secret)];
        let flag =
            |name: &str| given.iter().find(|flag| flag.0 == name && !flag.1.is_empty()).map(|flag| flag.1.to_owned());
        let message = Settings::resolve(&flag, &|_| None, None).err().unwrap().to_string();
        assert!(message.contains(cause) && !message.contains("private"), "{message}");
    }
}
