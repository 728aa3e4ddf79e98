use cairn_store::{Database, Sql, StoreError, users};
use tokio::task::JoinSet;

use crate::{database, user};

#[tokio::test]
async fn a_write_that_fails_or_panics_spoils_no_other_in_its_group() {
    let (folder, first) = database();
    let handles = [first, Database::open(folder.path()).unwrap()];
    let mut writes = JoinSet::new();
    for number in 0..60 {
        let database = handles[number % 2].clone();
        writes.spawn(async move {
            let write = database.write_durably(move |transaction| {
                users::create(transaction, &user(&format!("user{number}")))?;
                match number % 3 {
                    0 => Ok(()),
                    1 => Err(StoreError::Query("refused".into())),
                    _ => std::panic::resume_unwind(Box::new(())),
                }
            });
            write.await
        });
    }
    let mut kept = 0;
    while let Some(outcome) = writes.join_next().await {
        kept += usize::from(matches!(outcome, Ok(Ok(()))));
    }
    assert_eq!(kept, 20);
    assert_eq!(handles[0].read(users::list).await.unwrap().len(), 1 + kept);
}

#[tokio::test]
async fn a_full_disk_is_named_and_the_database_goes_on() {
    let (_folder, database) = database();
    let filled = database.write(|transaction| {
        transaction.each(&Sql::new("PRAGMA max_page_count = 200", []), |_| Ok(()))?;
        users::create(transaction, &user(&"x".repeat(1 << 20)))
    });
    assert!(matches!(filled.await, Err(StoreError::DiskFull(_))));
    assert!(database.write(|transaction| users::create(transaction, &user("small"))).await.unwrap());
}

#[tokio::test]
async fn a_write_that_fails_alone_leaves_nothing_and_reads_outlive_one_that_panics() {
    let (_folder, database) = database();
    let refused = database.write(|transaction| {
        users::create(transaction, &user("ann"))?;
        Err::<(), _>(StoreError::Query("refused".into()))
    });
    assert!(refused.await.is_err());
    let mut reads = JoinSet::new();
    for number in 0..200 {
        let database = database.clone();
        let work = move |connection: &cairn_store::Connection<'_>| match number % 10 {
            0 => std::panic::resume_unwind(Box::new(())),
            _ => users::list(connection),
        };
        reads.spawn(async move { database.read(work).await.unwrap().len() });
    }
    let mut counts = Vec::new();
    while let Some(outcome) = reads.join_next().await {
        counts.extend(outcome.ok());
    }
    assert_eq!(counts, [1; 180]);
}
