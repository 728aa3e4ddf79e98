use cairn_runtime::{Actor, ErrorKind, ItemChange, ItemHandle, Page, WorkflowName};
use serde_json::json;

use super::{Bench, HOUR, NOTHING, cron, define, echo};
use crate::site::refusal;

const NOW: &str = "2026-06-01T00:30Z";

async fn member(bench: &Bench) -> ItemHandle {
    let user = bench.runtime.create_user(&Actor::first(), "member", false).await.unwrap();
    bench.item.set_member(&user.id, true).await.unwrap();
    bench.runtime.item(&user, &bench.item.item().id).await.unwrap()
}

#[tokio::test]
async fn nothing_runs_before_it_is_armed_or_after_it_is_disarmed() {
    let mut bench = Bench::at(NOW).await;
    bench.define("w", json!(null), &[echo("x")]).await;
    assert_eq!(refusal(bench.item.arm(WorkflowName::Only, bench.now).await), Some(ErrorKind::Invalid));
    bench.define("w", cron("0 * * * *"), &[echo("x")]).await;
    assert_eq!(bench.every(HOUR, 2).await, NOTHING);
    bench.item.arm(WorkflowName::Only, bench.now).await.unwrap();
    assert_eq!(bench.every(HOUR, 1).await, ["the tick of 2026-06-01 05:00 CEST"]);
    assert_eq!(bench.item.disarm("w").await.unwrap(), 1);
    assert_eq!(bench.every(HOUR, 2).await, NOTHING);
}

#[tokio::test]
async fn it_runs_as_whoever_armed_it_while_they_may_use_the_item() {
    let mut bench = Bench::at(NOW).await;
    bench.define("w", cron("0 * * * *"), &[echo("x")]).await;
    let member = member(&bench).await;
    member.arm(WorkflowName::Only, bench.now).await.unwrap();
    let started = bench.after(HOUR).await.remove(0).run_id.unwrap();
    let run = bench.item.run(&started).await.unwrap();
    assert_eq!((&run.captured_user, run.trigger.as_str()), (&member.actor().id, "schedule"));

    assert_eq!(bench.every(HOUR / 2 - 1, 1).await, NOTHING);
    bench.item.set_member(&member.actor().id, false).await.unwrap();
    assert_eq!(bench.every(1, 3).await, NOTHING);
    assert!(bench.listed().await[0].suspended.as_ref().unwrap().contains("`member` may no longer"));
}

#[tokio::test]
async fn another_users_edit_never_runs_in_my_name_until_i_accept_it() {
    let mut bench = Bench::at(NOW).await;
    bench.arm("w", cron("0 * * * *"), &[echo("mine")]).await;
    define(&member(&bench).await, "w", cron("0 * * * *"), &[echo("theirs")]).await;
    assert_eq!(bench.every(HOUR, 3).await, NOTHING);
    let told = bench.runtime.notifications(&Actor::first(), Page::default()).await.unwrap();
    assert!(matches!(&told[..], [only] if only.body.contains("`member` has edited")), "{told:?}");
    assert_eq!(bench.item.arm(WorkflowName::Only, bench.now).await.unwrap()[0].suspended, None);
    assert_eq!(bench.every(1, 3).await.len(), 1);
    assert_eq!(bench.site.model.asked("ECHO"), ["theirs"]);
}

#[tokio::test]
async fn a_broken_definition_or_a_closed_item_only_suspends_it() {
    let mut bench = Bench::at(NOW).await;
    bench.arm("w", cron("0 * * * *"), &[echo("x")]).await;
    bench.put(".workflows/w.json", "{");
    assert_eq!(bench.every(HOUR, 2).await, NOTHING);
    assert!(bench.listed().await[0].suspended.as_ref().unwrap().contains("not a valid workflow"));
    bench.define("w", cron("0 * * * *"), &[echo("x")]).await;
    for (closed, runs) in [(true, 0), (false, 1)] {
        bench.item.change(ItemChange { closed: Some(closed), title: None }).await.unwrap();
        assert_eq!(bench.every(60, 3).await.len(), runs);
    }
}
