use cairn_runtime::{Actor, Dispatcher, Page};
use serde_json::json;

use super::{Bench, HOUR, NOTHING, cron, echo};
use crate::site::{gate, run};

#[tokio::test]
async fn it_fires_once_on_the_night_that_the_clocks_go_forward() {
    let mut bench = Bench::at("2026-03-28T12:00Z").await;
    let armed = bench.arm("w", cron("30 2 * * *"), &[echo("{trigger.time}")]).await;
    assert_eq!(armed[0].next, ["2026-03-29T03:00:00+02:00", "2026-03-30T02:30:00+02:00", "2026-03-31T02:30:00+02:00"]);
    assert_eq!(
        bench.every(600, 6 * 48).await,
        ["the tick of 2026-03-29 03:00 CEST", "the tick of 2026-03-30 02:30 CEST"]
    );
    assert_eq!(bench.site.model.asked("ECHO"), armed[0].next[..2]);
}

#[tokio::test]
async fn it_fires_once_on_the_night_that_they_go_back_even_across_restarts() {
    let mut bench = Bench::at("2026-10-24T23:00Z").await;
    bench.arm("w", cron("30 2 * * *"), &[echo("x")]).await;
    let mut fired = Vec::new();
    for _ in 0..16 {
        fired.extend(bench.every(900, 1).await);
        bench.restart().await;
    }
    fired.extend(bench.every(HOUR, 24).await);
    assert_eq!(fired, ["the tick of 2026-10-25 02:30 CEST", "the tick of 2026-10-26 02:30 CET"]);
}

#[tokio::test]
async fn downtime_is_caught_up_once_for_the_latest_tick_and_its_date() {
    let mut bench = Bench::at("2026-06-01T12:00Z").await;
    bench.arm("w", cron("0 0 * * MON"), &[echo("{run.date}/{run.week}")]).await;
    bench.restart().await;
    assert_eq!(
        bench.every(23 * 24 * HOUR, 1).await,
        ["the tick of 2026-06-22 00:00 CEST, in place of 2 that were missed"]
    );
    assert_eq!(bench.every(HOUR, 3).await, NOTHING);
    assert_eq!(bench.site.model.asked("ECHO"), ["2026-06-22/2026-W26"]);
}

#[tokio::test]
async fn a_clock_that_is_set_back_repeats_no_tick() {
    let mut bench = Bench::at("2026-06-01T12:30Z").await;
    bench.arm("w", cron("0 * * * *"), &[echo("x")]).await;
    assert_eq!(bench.every(HOUR, 2).await.len(), 2);
    assert_eq!([bench.every(-2 * HOUR, 1).await, bench.every(HOUR, 2).await].concat(), NOTHING);
    assert_eq!(bench.every(HOUR, 1).await, ["the tick of 2026-06-01 17:00 CEST"]);
}

#[tokio::test]
async fn an_edited_schedule_fires_for_neither_its_own_past_nor_the_old_times() {
    let mut bench = Bench::at("2026-06-01T00:00Z").await;
    bench.arm("w", cron("0 18 * * *"), &[echo("x")]).await;
    assert_eq!(bench.every(HOUR, 10).await, NOTHING);
    bench.define("w", cron("0 8 * * *"), &[echo("x")]).await;
    assert_eq!(bench.every(HOUR, 24).await, ["the tick of 2026-06-02 08:00 CEST"]);
}

#[tokio::test]
async fn a_deleted_schedule_stays_off_when_it_comes_back() {
    let mut bench = Bench::at("2026-06-01T00:30Z").await;
    bench.arm("removed", cron("0 * * * *"), &[echo("x")]).await;
    bench.arm("deleted", cron("0 * * * *"), &[echo("x")]).await;
    assert_eq!(bench.every(1, 1).await, NOTHING);
    bench.define("removed", json!({}), &[echo("x")]).await;
    bench.item.delete_file(".workflows/deleted.json").await.unwrap();
    assert_eq!(bench.every(HOUR, 2).await, NOTHING);
    let told = bench.runtime.notifications(&Actor::first(), Page::default()).await.unwrap();
    assert_eq!(told.iter().map(|told| told.topic.as_str()).collect::<Vec<_>>(), ["trigger_disarmed"; 2]);

    bench.define("deleted", cron("0 * * * *"), &[echo("x")]).await;
    assert_eq!(bench.every(HOUR, 2).await, NOTHING);
    assert_eq!(bench.listed().await[0].armed_by, None);
}

#[tokio::test]
async fn a_tick_that_finds_the_item_busy_is_skipped_and_shown() {
    let mut bench = Bench::at("2026-06-01T00:30Z").await;
    bench.arm("w", cron("0 * * * *"), &[gate("review")]).await;
    let paused = run(&bench.item).await;
    bench.after(HOUR).await;
    bench.decide("reject").await;
    assert_eq!(bench.every(60, 3).await, NOTHING);
    let [skipped] = &bench.listed().await[0].firings[..] else { panic!() };
    assert!(skipped.run_id.is_none() && skipped.skipped.as_ref().unwrap().contains(paused.id.as_str()));

    bench.every(HOUR, 30).await;
    assert_eq!(bench.listed().await[0].firings.len(), 20);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_servers_on_one_database_fire_each_tick_once() {
    let mut bench = Bench::at("2026-06-01T00:30Z").await;
    bench.arm("w", cron("0 * * * *"), &[echo("x")]).await;
    let mut other = Dispatcher::new(&bench.site.serve());
    for _ in 0..10 {
        bench.now += jiff::SignedDuration::from_hours(1);
        let (first, second) = tokio::join!(bench.dispatcher.poll(bench.now), other.poll(bench.now));
        let [firing] = &[first.unwrap(), second.unwrap()].concat()[..] else { panic!("not one firing") };
        bench.item.wait(firing.run_id.as_ref().unwrap(), None).await.unwrap();
    }
    assert_eq!(bench.item.runs(Page::default()).await.unwrap().len(), 10);
}
