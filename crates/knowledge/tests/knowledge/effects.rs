//! Entities and messages happen once, whatever becomes of a receipt.

use cairn_store::{Page, notifications};
use serde_json::{Value, json};

use crate::harness::{Item, World, call, each};

fn create(args: Value) -> Value {
    call("make", "create_entity", json!({"type_name": "issue", "args": args}))
}

fn patch(name: &str, args: Value) -> Value {
    call(name, "update_entity", json!({"type_name": "issue", "number": 1, "args": args}))
}

fn notify(body: &str) -> Value {
    call("tell", "send_notification", json!({"args": {"topic": "report", "body": body}}))
}

/// Their fields, by number.
pub async fn issues(world: &World, item: &Item<'_>) -> Value {
    let entities = world.knowledge.entities(&world.admin, &item.id, "issue", &Page::default()).await.unwrap();
    entities.into_iter().rev().map(|entity| Value::from(entity.fields)).collect()
}

pub async fn bodies(world: &World) -> Vec<String> {
    let user = world.admin.id.clone();
    let sent = world.database.read(move |connection| notifications::list(connection, &user, &Page::default()));
    sent.await.unwrap().into_iter().rev().map(|message| message.body).collect()
}

/// An entity and a message for each of the input's `rows`, keyed by position.
pub fn for_each_row() -> [Value; 1] {
    let mut map = each("{inputs.rows}", create(json!({"about": "{item}"})));
    map["do"].as_array_mut().unwrap().push(notify("{item}"));
    [map]
}

#[tokio::test]
async fn a_lost_receipt_repeats_nothing_and_new_arguments_overwrite_nothing() {
    let world = World::new().await;
    let item = world.item().await;
    for week in ["1", "2", "1"] {
        let steps = [create(json!({"week": week})), notify(week)];
        item.run(&steps).await;
        assert_eq!(item.run(&steps).await, 0);
        item.lose_receipts();
        assert_eq!(item.run(&steps).await, 2);
        assert_eq!(item.fields("make/main")["created"], false);
        assert_eq!(item.fields("tell/main")["sent"], false);
    }
    assert_eq!(issues(&world, &item).await, json!([{"week": "1"}, {"week": "2"}]));
    assert_eq!(bodies(&world).await, ["1", "2"]);
}

#[tokio::test]
async fn a_revise_changes_only_what_its_own_run_made() {
    let world = World::new().await;
    let item = world.item().await;
    let steps = |text: &str| [create(json!({"text": text})), notify(text)];
    for text in ["draft", "revised"] {
        item.pass("first", &steps(text)).await;
    }
    assert_eq!(issues(&world, &item).await, json!([{"text": "revised"}]));
    assert_eq!(bodies(&world).await, ["draft"]);

    item.lose_receipts();
    for text in ["revised", "next week"] {
        item.pass("second", &steps(text)).await;
    }
    assert_eq!(issues(&world, &item).await, json!([{"text": "revised"}, {"text": "next week"}]));
    assert_eq!(bodies(&world).await, ["draft", "next week"]);
}

#[tokio::test]
async fn a_keyed_element_has_its_own_entity_across_runs() {
    for (on_duplicate, key_by, expected) in [
        ("update", true, json!([{"n": 2, "by": "ann"}])),
        ("skip", true, json!([{"n": 1, "by": "ann"}])),
        ("create_new", true, json!([{"n": 1, "by": "ann"}, {"n": 2}])),
        ("update", false, json!([{"n": 1, "by": "ann"}, {"n": 2}])),
    ] {
        let world = World::new().await;
        let (item, mut step) = (world.item().await, create(json!({"n": "{item.n}"})));
        step["on_duplicate"] = json!(on_duplicate);
        let mut steps = [each("{inputs.rows}", step)];
        if key_by {
            steps[0]["key_by"] = json!("id");
        }
        item.write("input.json", json!({"rows": [{"id": "a", "n": 1}]}));
        item.run(&steps).await;
        item.run(&[patch("assign", json!({"by": "ann"}))]).await;
        item.write("input.json", json!({"rows": [{"id": "a", "n": 2}]}));
        item.run(&steps).await;
        item.lose_receipts();
        item.run(&steps).await;
        assert_eq!(issues(&world, &item).await, expected, "{on_duplicate} {key_by}");
    }
}

#[tokio::test]
async fn patches_merge_and_a_repeated_one_undoes_no_later_change() {
    let world = World::new().await;
    let item = world.item().await;
    item.run(&[create(json!({"state": "new", "old": 1, "by": {"name": "ann"}}))]).await;
    let steps = [patch("open", json!({"state": "open", "old": null, "by": {"team": "cmp"}}))];
    item.pass("crashed", &steps).await;
    item.run(&[patch("close", json!({"state": "closed"}))]).await;
    item.lose_receipts();
    item.pass("crashed", &steps).await;
    assert_eq!(issues(&world, &item).await, json!([{"state": "closed", "by": {"name": "ann", "team": "cmp"}}]));
}

#[tokio::test]
async fn entities_belong_to_their_item() {
    let world = World::new().await;
    let (first, second) = (world.item().await, world.item().await);
    first.run(&[create(json!({}))]).await;
    assert!(second.failure(&[patch("change", json!({}))]).await.contains("no `issue` number 1"));
    second.run(&[create(json!({}))]).await;
    assert_eq!(second.fields("make/main"), json!({"number": 1, "created": true, "action": "created"}));
    let stranger = world.user("bob").await;
    assert_eq!(world.knowledge.entities(&stranger, &first.id, "issue", &Page::default()).await.unwrap(), []);
}

#[tokio::test]
async fn a_message_to_nobody_fails() {
    let world = World::new().await;
    let step = call("tell", "send_notification", json!({"args": {"recipient": "nobody"}}));
    assert!(world.item().await.failure(&[step]).await.contains("no user `nobody`"));
}

#[tokio::test]
async fn an_edited_call_without_a_name_keeps_its_entities() {
    let world = World::new().await;
    let item = world.item().await;
    item.write("in/a.md", "alpha");
    for state in ["new", "open", "closed"] {
        let mut steps = [notify("{item}"), create(json!({"state": state}))];
        steps.iter_mut().for_each(|step| _ = step.as_object_mut().unwrap().shift_remove("name"));
        item.run(&[json!({"type": "map", "over": "in/*", "do": steps})]).await;
        assert_eq!(issues(&world, &item).await, json!([{"state": state}]));
    }
}

#[tokio::test]
async fn a_list_that_shifts_within_a_run_leaves_each_element_its_effects() {
    let world = World::new().await;
    let item = world.item().await;
    for rows in [&["pump", "fan"][..], &["valve", "pump", "fan"], &["fan", "seal"], &["belt", "pump"]] {
        item.write("input.json", json!({"rows": rows}));
        item.pass("paused", &for_each_row()).await;
    }
    let all = ["pump", "fan", "valve", "seal", "belt"];
    assert_eq!(issues(&world, &item).await, json!(all.map(|about| json!({"about": about}))));
    assert_eq!(bodies(&world).await, all);
}

#[tokio::test]
async fn steps_without_names_keep_their_effects_when_the_journal_is_deleted() {
    let world = World::new().await;
    let item = world.item().await;
    item.write("in/a.md", "alpha");
    let (first, added) = (create(json!({"kind": "first"})), create(json!({"kind": "added"})));
    for mut steps in [vec![first.clone(), notify("once")], vec![added, notify("once"), first.clone()], vec![first]] {
        steps.iter_mut().for_each(|step| _ = step.as_object_mut().unwrap().shift_remove("name"));
        item.run(&[json!({"type": "map", "over": "in/*", "do": steps})]).await;
        item.lose_receipts();
    }
    assert_eq!(issues(&world, &item).await, json!([{"kind": "first"}, {"kind": "added"}]));
    assert_eq!(bodies(&world).await, ["once"]);
}

#[tokio::test]
async fn a_window_goes_by_the_date_of_the_run() {
    let world = World::new().await;
    let (mut item, mut steps) = (world.item().await, [notify("due")]);
    steps[0]["window"] = json!("weekly");
    for (day, executed) in [(6, 1), (12, 0), (13, 1), (13, 0)] {
        item.date = jiff::civil::date(2020, 1, day);
        assert_eq!(item.run(&steps).await, executed, "on day {day}");
    }
    assert_eq!(bodies(&world).await, ["due", "due"]);
}
