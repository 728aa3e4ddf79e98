use cairn_store::items::{self, Item, Relation};
use cairn_store::runs::{self, Record};
use cairn_store::{ItemId, Page, Result, RunId, StoreError, Transaction, events, messages, new_id};
use serde::{Deserialize, Serialize};

use crate::{database, user};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Run(RunId, ItemId, bool);

impl Record for Run {
    fn id(&self) -> &RunId {
        &self.0
    }
    fn item(&self) -> &ItemId {
        &self.1
    }
    fn status(&self) -> &'static str {
        if self.2 { "running" } else { "done" }
    }
    fn is_active(&self) -> bool {
        self.2
    }
}

/// Runs a scenario on an item of the user `owner` and its active run.
async fn with_run(scenario: fn(&Transaction<'_>, Run) -> Result<()>) {
    let (_folder, database) = database();
    let now = jiff::Timestamp::now();
    let item = Item {
        id: new_id().into(),
        app: "app".into(),
        profile: "default".into(),
        title: "Title".into(),
        folder: None,
        owner: "owner".into(),
        created: now,
        updated: now,
        closed: false,
    };
    let prepared = database.write(move |transaction| {
        items::save(transaction, &item)?;
        let run = Run(new_id().into(), item.id, true);
        runs::create(transaction, &run, Some("key"))?;
        scenario(transaction, run)
    });
    prepared.await.unwrap();
}

#[tokio::test]
async fn an_item_has_one_active_run_and_one_run_for_a_key() {
    with_run(|transaction, first| {
        let second = Run(new_id().into(), first.1.clone(), true);
        assert!(matches!(runs::create(transaction, &second, None), Err(StoreError::Duplicate(_))));
        runs::update(transaction, &Run(first.0, first.1, false))?;
        assert!(matches!(runs::create(transaction, &second, Some("key")), Err(StoreError::Duplicate(_))));
        runs::create(transaction, &second, None)?;
        assert_eq!(runs::active(transaction, &second.1)?, Some(second));
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn only_the_owner_and_members_find_an_item_and_its_runs() {
    with_run(|transaction, run| {
        items::relate(transaction, &run.1, &"member".into(), Relation::Member, true)?;
        items::relate(transaction, &run.1, &"watcher".into(), Relation::Watcher, true)?;
        for (name, found) in [("owner", 1), ("member", 1), ("watcher", 0), ("stranger", 0)] {
            assert_eq!(items::list(transaction, &user(name), None, &Page::default())?.len(), found);
            assert_eq!(runs::open_to::<Run>(transaction, &user(name), Some("running"), &Page::default())?.len(), found);
        }
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn events_resume_inside_a_batch_and_go_with_their_item() {
    with_run(|transaction, run| {
        events::append(transaction, &run.0, b"a\nb\n")?;
        events::append(transaction, &run.0, b"c\nd\ne\n")?;
        let batch = events::next(transaction, &run.0, 3)?.unwrap();
        assert_eq!(batch.after(3).collect::<Vec<_>>(), [(4, "d"), (5, "e")]);
        assert_eq!(events::next(transaction, &run.0, u64::MAX)?, None);
        items::delete(transaction, &run.1)?;
        assert_eq!(events::next(transaction, &run.0, 0)?, None);
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn a_conversation_is_read_back_from_its_end() {
    with_run(|transaction, run| {
        messages::append(transaction, &run.1, &['a', 'b'])?;
        messages::append(transaction, &run.1, &['c'])?;
        assert_eq!(messages::latest::<char>(transaction, &run.1, None, 2)?, [(2, 'b'), (3, 'c')]);
        assert_eq!(messages::latest::<char>(transaction, &run.1, Some(2), 2)?, [(1, 'a')]);
        Ok(())
    })
    .await;
}
