use cairn_store::{Database, StoreError, users};
use sea_query::Query;

use crate::{database, user};

async fn add_user(database: &Database, name: &'static str) -> Result<bool, StoreError> {
    database.write(move |transaction| users::create(transaction, &user(name))).await
}

#[tokio::test]
async fn a_lease_has_one_holder_and_each_attempt_a_higher_number() {
    let (_folder, database) = database();
    let first = database.try_lease("item").await.unwrap().unwrap();
    assert!(database.try_lease("item").await.unwrap().is_none());
    assert!(database.try_lease("another").await.unwrap().is_some());
    assert!(add_user(first.database(), "early").await.unwrap());

    let (attempt, left_behind) = (first.attempt(), first.database().clone());
    drop(first);
    let second = database.try_lease("item").await.unwrap().unwrap();
    assert!(second.attempt() > attempt && !second.took_over());
    assert!(matches!(add_user(&left_behind, "late").await, Err(StoreError::LeaseLost)));
}

#[tokio::test]
async fn a_holder_that_was_overtaken_changes_nothing_whatever_its_own_clock_says() {
    let (_folder, database) = database();
    let first = database.try_lease("item").await.unwrap().unwrap();
    // A renewal may come between the two calls.
    let second = loop {
        database
            .write(|transaction| transaction.execute(Query::update().table("leases").value("expires", 0)))
            .await
            .unwrap();
        if let Some(second) = database.try_lease("item").await.unwrap() {
            break second;
        }
    };
    assert!(second.took_over());
    assert!(matches!(add_user(first.database(), "late").await, Err(StoreError::LeaseLost)));
    assert!(!first.is_held());

    drop(first);
    assert!(add_user(second.database(), "successor").await.unwrap());
    let names: Vec<_> = database.read(users::list).await.unwrap().into_iter().map(|user| user.id.to_string()).collect();
    assert!(names.contains(&"successor".into()) && !names.contains(&"late".into()));
}
