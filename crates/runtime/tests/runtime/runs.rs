use cairn_runtime::{Actor, ErrorKind, ItemHandle, Page, Run, Said, StartRequest, Status, WorkflowName};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::site::{Site, agent, choice, gate, item_with, refusal, rest, run, start};

async fn event_types(item: &ItemHandle, run: &Run, after: u64) -> Vec<(u64, String)> {
    let (mut stream, mut types) = (item.events(&run.id, after).await.unwrap(), Vec::new());
    while let Some(events) = stream.next().await.unwrap() {
        let kind = |json: &str| serde_json::from_str::<Value>(json).unwrap()["type"].as_str().unwrap().to_owned();
        types.extend(events.iter().map(|event| (event.id, kind(&event.json))));
    }
    types
}

#[tokio::test]
async fn a_run_pauses_is_decided_and_leaves_nothing_for_the_next() {
    let site = Site::new();
    let runtime = site.serve();
    let item = item_with(&runtime, &[agent("a", "ECHO <<1>>"), gate("review"), agent("b", "ECHO <<2>>")]).await;
    let paused = run(&item).await;
    assert_eq!(paused.pending_decision.as_ref().unwrap().title, "review");
    assert_eq!(refusal(item.start(StartRequest::default()).await), Some(ErrorKind::Conflict));
    assert_eq!(refusal(item.decide(&paused.id, choice("maybe")).await), Some(ErrorKind::Invalid));
    let done = rest(&item, &item.decide(&paused.id, choice("approve")).await.unwrap()).await;
    assert_eq!((done.status, done.decisions[0].decision.by.as_str()), (Status::Done, "admin"));
    assert!(
        item.preview(WorkflowName::Only).await.unwrap().iter().all(|step| step.action == cairn_engine::Action::Skip)
    );
    assert_eq!(run(&item).await.status, Status::Done);
    assert_eq!(site.model.asked("ECHO"), ["1", "2"]);
    assert_eq!(runtime.notifications(&Actor::first(), Page::default()).await.unwrap()[0].run_id, Some(paused.id));
}

#[tokio::test(flavor = "multi_thread")]
async fn of_simultaneous_starts_and_decisions_in_two_processes_one_wins() {
    let site = Site::new();
    let here = item_with(&site.serve(), &[gate("first"), gate("second")]).await;
    let there = site.serve().item(&Actor::first(), &here.item().id).await.unwrap();
    let callers = || [&here, &there].into_iter().cycle().take(8);
    let started = join_all(callers().map(|item| item.start(StartRequest::default()))).await;
    let [run] = &Vec::from_iter(started.into_iter().flatten())[..] else { panic!("not exactly one run started") };
    let digest = rest(&here, run).await.pending_decision.map(|pending| pending.digest.to_string());
    let approval = || cairn_engine::DecisionRequest { digest: digest.clone(), ..choice("approve") };
    let decided = join_all(callers().map(|item| item.decide(&run.id, approval()))).await;
    assert_eq!(decided.iter().flatten().count(), 1);
    assert_eq!(rest(&here, run).await.pending_decision.unwrap().title, "second");
}

#[tokio::test]
async fn one_idempotency_key_is_one_run() {
    let site = Site::new();
    let item = item_with(&site.serve(), &[agent("a", "SLOW")]).await;
    let keyed = || item.start(StartRequest { idempotency_key: Some("key".into()), ..StartRequest::default() });
    let first = keyed().await.unwrap();
    site.model.until_calls(1).await;
    assert_eq!(keyed().await.unwrap().id, first.id);
    site.slow.release();
    rest(&item, &first).await;
    assert_eq!(keyed().await.unwrap().id, first.id);
}

#[tokio::test]
async fn a_stream_is_the_same_live_late_and_resumed() {
    let site = Site::new();
    let item = item_with(&site.serve(), &[agent("a", "SLOW")]).await;
    let run = start(&item).await;
    let release = async {
        item.events(&run.id, 0).await.unwrap().next().await.unwrap();
        site.slow.release();
    };
    let (live, ()) = tokio::join!(event_types(&item, &run, 0), release);
    assert_eq!(live.last().unwrap(), &(live.len() as u64, "run_ended".to_owned()));
    let restarted = site.serve().item(&Actor::first(), &run.item_id).await.unwrap();
    assert_eq!(event_types(&restarted, &run, 2).await, live[2..]);
}

#[tokio::test]
async fn a_run_is_cancelled_from_another_process_and_at_a_gate() {
    let site = Site::new();
    let item = item_with(&site.serve(), &[agent("a", "ECHO <<1>>"), agent("b", "SLOW"), gate("review")]).await;
    let executing = start(&item).await;
    site.model.until_calls(2).await;
    let elsewhere = site.serve().item(&Actor::first(), &executing.item_id).await.unwrap();
    assert!(elsewhere.is_busy().await.unwrap());
    assert_eq!(elsewhere.cancel(&executing.id).await.unwrap().status, Status::Cancelled);
    site.slow.release();
    let paused = run(&item).await;
    assert_eq!(item.cancel(&paused.id).await.unwrap().pending_decision, None);
    assert_eq!(event_types(&item, &paused, 0).await.pop().unwrap().1, "run_ended");
    assert_eq!(site.model.asked("ECHO"), ["1"]);
}

#[tokio::test]
async fn elements_have_sub_logs_and_one_can_be_redone() {
    let site = Site::new();
    let map = json!({"type": "map", "name": "all", "phase": "p", "over": {"range": 3}, "do": [agent("one", "ECHO <<{item}>>")]});
    let item = item_with(&site.serve(), &[agent("first", "ECHO <<x>>"), map]).await;
    let done = run(&item).await;
    let said: Vec<_> = item.messages(None, None).await.unwrap().into_iter().map(|message| message.said).collect();
    assert!(matches!(&said[..], [Said::User { .. }, Said::Assistant { .. }, Said::Map { total: 3 }]), "{said:?}");
    let log = item.sub_log(&done.id, "1").await.unwrap();
    assert_eq!((log.len(), &log[1].said), (2, &Said::Assistant { content: json!({"text": "1"}).to_string() }));
    site.model.asked("ECHO");
    assert_eq!(refusal(item.redo(&done.id, "ghost", None).await), Some(ErrorKind::NotFound));
    let again = rest(&item, &item.redo(&done.id, "one", Some("2")).await.unwrap()).await;
    assert_eq!((&again.id, again.status), (&done.id, Status::Done));
    assert_eq!(site.model.asked("ECHO"), ["2"]);
    for (key, count) in [(Some("1"), 1), (None, 3)] {
        rest(&item, &item.redo(&done.id, "all", key).await.unwrap()).await;
        assert_eq!(site.model.asked("ECHO").len(), count);
    }
}

#[tokio::test]
async fn the_pieces_of_a_reply_are_stored_together_and_in_order() {
    let site = Site::new();
    let reply = json!({"text": "0123456789".repeat(500)}).to_string();
    let pieces = reply.chars().map(|piece| cairn_testkit::chunk(json!({"content": piece}), None));
    let end = cairn_testkit::chunk(json!({}), Some("stop"));
    site.model.on("LONG", [cairn_testkit::Raw::events(pieces.chain([end])).done()]);
    let item = item_with(&site.serve(), &[agent("a", "LONG")]).await;
    let run = run(&item).await;
    let texts = item.events_of_key(&run.id, "main").await.unwrap().into_iter().filter_map(|event| match event {
        cairn_engine::Event::Activity { activity: cairn_engine::Activity::Text { text }, .. } => Some(text),
        _ => None,
    });
    let texts: Vec<_> = texts.collect();
    assert!(texts.concat() == reply && texts.len() < reply.len() / 2, "{} events", texts.len());
}
