use cairn_runtime::{Actor, ErrorKind, ItemChange, Page, Role, StartRequest};

use crate::site::{Site, definition, gate, item_with, refusal, run};

#[tokio::test]
async fn a_stranger_sees_nothing_and_a_member_cannot_act_as_the_owner() {
    let site = Site::new();
    let runtime = site.serve();
    let item = item_with(&runtime, &[gate("review")]).await;
    let user = runtime.create_user(&Actor::first(), "Reviewer", false).await.unwrap();
    assert_eq!(refusal(runtime.create_user(&user, "friend", true).await), Some(ErrorKind::Forbidden));
    assert_eq!(refusal(runtime.create_token(&user, &Actor::first().id, "").await), Some(ErrorKind::Forbidden));
    assert_eq!(refusal(runtime.item(&user, &item.item().id).await), Some(ErrorKind::NotFound));

    item.set_member(&user.id, true).await.unwrap();
    let shared = runtime.item(&user, &item.item().id).await.unwrap();
    shared.set_watching(true).await.unwrap();
    let paused = run(&item).await;
    assert_eq!(runtime.notifications(&user, Page::default()).await.unwrap()[0].topic, "awaiting_human");
    assert_eq!(refusal(shared.delete().await), Some(ErrorKind::Forbidden));

    let mut stream = shared.events(&paused.id, 0).await.unwrap();
    item.set_member(&user.id, false).await.unwrap();
    assert_eq!(refusal(stream.next().await), Some(ErrorKind::NotFound));
    assert_eq!(runtime.runs(&user, None, Page::default()).await.unwrap(), []);
    let own = runtime.create_item(&user, "test", None, "Mine").await.unwrap();
    assert_eq!(refusal(own.run(&paused.id).await), Some(ErrorKind::NotFound));
    assert_eq!(refusal(own.cancel(&paused.id).await), Some(ErrorKind::NotFound));
}

#[tokio::test]
async fn a_workflow_is_bound_by_whoever_last_put_it_there() {
    let site = Site::new();
    let runtime = site.serve();
    let item = item_with(&runtime, &[gate("review")]).await;
    let user = runtime.create_user(&Actor::first(), "author", false).await.unwrap();
    item.set_member(&user.id, true).await.unwrap();
    let shared = runtime.item(&user, &item.item().id).await.unwrap();
    shared.write_file("drafts/w.json", definition(&[gate("mine")]).as_bytes()).await.unwrap();
    shared.delete_file(".workflows").await.unwrap();
    shared.move_file("drafts", ".workflows").await.unwrap();
    runtime.set_user_disabled(&Actor::first(), &user.id, true).await.unwrap();
    assert!(run(&item).await.error.unwrap().contains("`author` may no longer"));
}

#[tokio::test]
async fn a_closed_item_can_only_be_read() {
    let site = Site::new();
    let item = item_with(&site.serve(), &[gate("review")]).await;
    let close = || item.change(ItemChange { closed: Some(true), title: None });
    let paused = run(&item).await;
    assert_eq!(refusal(close().await), Some(ErrorKind::Conflict));
    item.cancel(&paused.id).await.unwrap();
    close().await.unwrap();
    assert_eq!(refusal(item.start(StartRequest::default()).await), Some(ErrorKind::Conflict));
    assert_eq!(refusal(item.write_file("a", b"").await), Some(ErrorKind::Conflict));
    assert_eq!(item.runs(Page::default()).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_new_configured_token_ends_the_old_one() {
    let site = Site::new();
    let (old, new) = ("the-old-token-0123", "the-new-token-0123");
    for (token, other) in [(old, new), (new, old), (old, new)] {
        let runtime = site.open(Role::Server, &[("token", token)]);
        assert!(runtime.ensure_first_token().await.unwrap().is_none());
        assert_eq!(runtime.authenticate(token).await.unwrap(), Some(Actor::first()));
        assert_eq!(runtime.authenticate(other).await.unwrap(), None);
    }
    let made = site.serve().ensure_first_token().await.unwrap().unwrap();
    assert!(site.serve().ensure_first_token().await.unwrap().is_none());
    assert_eq!(site.serve().authenticate(&made.secret).await.unwrap(), Some(Actor::first()));
}
