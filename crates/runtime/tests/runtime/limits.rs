use cairn_runtime::{Actor, Page, Role, Status};
use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};

use crate::site::{Site, agent, gate, item_with, rest, run, start};

#[tokio::test]
async fn runs_over_the_cap_wait_and_a_paused_run_holds_no_turn() {
    let site = Site::new();
    let runtime = site.open(Role::Server, &[("max_runs", "1")]);
    let first = item_with(&runtime, &[agent("a", "SLOW"), gate("review")]).await;
    let second = item_with(&runtime, &[agent("a", "ECHO <<1>>")]).await;
    start(&first).await;
    site.model.until_calls(1).await;
    let withdrawn = start(&second).await;
    assert_eq!(second.cancel(&withdrawn.id).await.unwrap().status, Status::Cancelled);
    let queued = start(&second).await;
    assert_eq!(second.run(&queued.id).await.unwrap().status, Status::Pending);
    site.slow.release();
    assert_eq!(rest(&second, &queued).await.status, Status::Done);
    assert_eq!(site.model.asked("ECHO"), ["1"]);
}

#[tokio::test]
async fn each_budget_ends_the_run_by_name_and_notifies() {
    for (setting, value, variable) in [
        ("max_steps", "1", "CAIRN_MAX_STEPS"),
        ("max_tokens", "1", "CAIRN_MAX_TOKENS"),
        ("max_cost", "0.5", "CAIRN_MAX_COST"),
    ] {
        let site = Site::new();
        site.put("config/config.toml", "[prices]\n\"openai:scripted\" = { input = 1000000, output = 0 }");
        let runtime = site.open(Role::Server, &[(setting, value)]);
        let failed = run(&item_with(&runtime, &[agent("a", "ECHO"), agent("b", "SLOW")]).await).await;
        assert!(failed.error.as_ref().is_some_and(|error| error.contains(variable)), "{failed:?}");
        assert_eq!(runtime.notifications(&Actor::first(), Page::default()).await.unwrap()[0].topic, "run_failed");
    }
}

#[tokio::test]
async fn retention_spares_active_runs_folders_and_the_latest() {
    let site = Site::new();
    let runtime = site.open(Role::Server, &[("retain_last", "1"), ("retain_for", "30d")]);
    let folder = runtime.folder(site.put("work/note.md", "mine").parent().unwrap()).await.unwrap();
    let paused = item_with(&runtime, &[gate("review")]).await;
    run(&paused).await;
    let (surplus, _latest) = (item_with(&runtime, &[]).await, item_with(&runtime, &[]).await);
    for (hours, deleted) in [(0, 0), (2, 1), (24 * 31, 1)] {
        assert_eq!(
            runtime.apply_retention(Timestamp::now() + SignedDuration::from_hours(hours)).await.unwrap(),
            deleted
        );
    }
    let left = runtime.items(&Actor::first(), None, Page::default()).await.unwrap();
    assert_eq!(Vec::from_iter(left.iter().map(|item| &item.id)), [&paused.item().id, &folder.item().id]);
    assert!(!site.home.path().join("data/workspaces").join(surplus.item().id.as_str()).exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn many_items_triggered_at_once_all_finish() {
    let site = Site::new();
    let (runtime, steps) = (site.open(Role::Server, &[("max_runs", "4")]), [agent("a", "ECHO")]);
    let items = join_all((0..40).map(|_| item_with(&runtime, &steps))).await;
    assert!(join_all(items.iter().map(run)).await.iter().all(|run| run.status == Status::Done));
    assert!(site.model.peak() <= 4);
}
