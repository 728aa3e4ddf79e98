use std::sync::Arc;
use std::time::Duration;

use cairn_model::{ChatModel, Listener, ModelError, Models, ProviderSettings, Request, Silent};
use cairn_testkit::{Answer, Hold, Raw, ScriptedModel};
use futures_util::FutureExt;
use futures_util::future::join_all;
use tokio::sync::Notify;

use crate::support::{Heard, settings};

/// Two models of one provider.
fn models(server: &ScriptedModel, concurrency: Option<usize>) -> [Arc<dyn ChatModel>; 2] {
    let mut settings = settings("openai:a", &server.url());
    settings.listed.push("openai:b".into());
    settings.providers.insert("openai".into(), ProviderSettings { concurrency, ..ProviderSettings::default() });
    let models = Models::new(settings);
    ["openai:a", "openai:b"].map(|name| models.chat(Some(name)).unwrap())
}

#[derive(Default)]
struct Retried(Notify);

impl Listener for Retried {
    fn retrying(&self, _fault: &ModelError, _delay: Duration) {
        self.0.notify_one();
    }
}

#[tokio::test]
async fn a_rate_limit_pauses_every_call_to_the_provider() {
    let server = ScriptedModel::start();
    server.on("ASK", [Raw::error(429, "slow down").header("Retry-After", "600")]);
    let ([first, second], request) = (models(&server, None), Request::prompt("ASK"));
    let retried = Retried::default();
    tokio::select! {
        outcome = first.complete(&request, &retried) => panic!("it did not wait: {outcome:?}"),
        () = retried.0.notified() => {}
    }
    let heard = Heard::default();
    assert!(second.complete(&request, &heard).now_or_never().is_none());
    assert_eq!(*heard.waits.lock(), [true, false], "it waited, and dropping it ended the wait");
    assert_eq!(server.calls().len(), 1);
}

#[tokio::test]
async fn calls_beyond_the_bound_wait_their_turn() {
    let (server, hold) = (ScriptedModel::start(), Hold::new());
    server.on("ASK", [hold.then("ok")]);
    let (models, request) = (models(&server, Some(2)), Request::prompt("ASK"));
    let calls = join_all(models.iter().cycle().take(8).map(|model| model.complete(&request, &Silent)));
    let (replies, ()) = tokio::join!(calls, server.until_calls(2).map(|()| hold.release()));
    assert!(replies.iter().all(Result::is_ok));
    assert_eq!(server.peak(), 2);
}

#[tokio::test]
async fn a_fatal_error_stops_waiting_calls_and_a_repair_is_noticed() {
    let server = ScriptedModel::start();
    let wrong_key = || Answer::from(Raw::error(401, "wrong key"));
    server.on("ASK", [wrong_key(), wrong_key(), "ok".into()]);
    let ([model, _], request) = (models(&server, None), Request::prompt("ASK"));
    let many = || join_all((0..20).map(|_| model.complete(&request, &Silent)));
    model.complete(&request, &Silent).await.unwrap_err();
    assert!(many().await.iter().all(|outcome| matches!(outcome, Err(ModelError::Unauthorized { .. }))));
    assert_eq!(server.calls().len(), 2, "one call found out for all twenty");
    assert!(many().await.iter().all(Result::is_ok));
}
