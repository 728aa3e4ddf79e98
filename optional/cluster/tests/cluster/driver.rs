//! What queries that were written for SQLite count on.

use std::path::Path;

use cairn_store::{Actor, StoreError, users};
use futures_util::future::join_all;

use crate::backing::Backing;

fn user(name: &str) -> Actor {
    Actor { id: name.into(), admin: false }
}

#[tokio::test]
async fn any_text_comes_back_and_sorts_by_its_bytes() {
    let database = Backing::new().database(Path::new(""));
    let (mut random, alphabet) = (fastrand::Rng::with_seed(11), Vec::from_iter("\0\u{1}\u{2}\u{3}aB_'\\$é良".chars()));
    let mut text = || String::from_iter((0..random.usize(..6)).map(|_| alphabet[random.usize(..alphabet.len())]));
    let mut names: Vec<String> = (0..1000).map(|_| text()).collect();
    let stored = names.clone();
    let storing = database
        .write(move |transaction| stored.iter().try_for_each(|name| users::create(transaction, &user(name)).map(drop)));
    storing.await.unwrap();
    names.push(Actor::first().id.to_string());
    names.sort();
    names.dedup();
    assert_eq!(Vec::from_iter(database.read(users::list).await.unwrap().iter().map(|user| user.id.to_string())), names);
}

#[tokio::test]
async fn writers_of_several_processes_take_turns_and_a_failure_spoils_no_other() {
    let backing = Backing::new();
    let processes = [(); 3].map(|()| backing.database(Path::new("")));
    let writes = (0..90).map(|number| {
        processes[number % 3].write(move |transaction| {
            let name = format!("user{}", users::list(transaction)?.len());
            assert!(users::create(transaction, &user(&name))?, "two writers saw the same count");
            if number % 2 == 0 {
                transaction.execute(&cairn_store::insert("migrations", [("version", 1.into())]))?;
            }
            Ok(())
        })
    });
    let outcomes: Vec<Result<(), StoreError>> = join_all(writes).await;
    assert_eq!(outcomes.iter().filter(|outcome| matches!(outcome, Err(StoreError::Duplicate(_)))).count(), 45);
    assert_eq!(processes[0].read(users::list).await.unwrap().len(), 1 + 45);
}
