use cairn_runtime::{Actor, ItemId, Role, Run, Status};

use crate::site::{Site, agent, item_with, rest, start};

/// Dropping a Tokio runtime ends its tasks where they stand, as a kill does.
fn until_killed<T>(life: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(life)
}

async fn start_and_reach_the_slow_step(site: &Site, role: Role) -> Run {
    let run = start(&item_with(&site.open(role, &[]), &[agent("a", "ECHO <<1>>"), agent("b", "SLOW")]).await).await;
    site.model.until_calls(2).await;
    run
}

async fn recovered(site: &Site, item: &ItemId, run: &Run) -> Run {
    let runtime = site.serve();
    assert_eq!(runtime.recover().await.unwrap(), 1);
    rest(&runtime.item(&Actor::first(), item).await.unwrap(), run).await
}

#[test]
fn a_killed_run_continues_and_repeats_no_finished_step() {
    let site = Site::new();
    let run = until_killed(start_and_reach_the_slow_step(&site, Role::Server));
    site.slow.release();
    assert_eq!(until_killed(recovered(&site, &run.item_id, &run)).status, Status::Done);
    assert_eq!(site.model.asked("ECHO"), ["1"]);
}

#[test]
fn a_server_leaves_a_run_killed_in_a_terminal_to_its_user() {
    let site = Site::new();
    until_killed(start_and_reach_the_slow_step(&site, Role::Terminal));
    assert_eq!(until_killed(site.serve().recover()).unwrap(), 0);
}

#[test]
fn a_run_that_keeps_dying_is_given_up() {
    let site = Site::new();
    let run = until_killed(start_and_reach_the_slow_step(&site, Role::Server));
    for calls in 3..=6 {
        until_killed(async {
            site.serve().recover().await.unwrap();
            site.model.until_calls(calls).await;
        });
    }
    assert!(until_killed(recovered(&site, &run.item_id, &run)).error.unwrap().contains("5 times in a row"));
}

#[tokio::test]
async fn a_shutdown_hands_its_runs_to_the_next_start() {
    let site = Site::new();
    let runtime = site.serve();
    let item = item_with(&runtime, &[agent("a", "SLOW")]).await;
    let run = start(&item).await;
    site.model.until_calls(1).await;
    runtime.shutdown().await;
    assert_eq!(rest(&item, &run).await.status, Status::Pending);
    site.slow.release();
    assert_eq!(recovered(&site, &run.item_id, &run).await.status, Status::Done);
}
