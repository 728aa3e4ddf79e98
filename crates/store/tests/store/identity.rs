use cairn_store::notifications::{self, Notification};
use cairn_store::{Actor, Page, Result, new_secret, tokens, users};

use crate::{database, user};

#[tokio::test]
async fn a_token_works_until_it_is_revoked_or_its_user_is_disabled() -> Result<()> {
    let (_folder, database) = database();
    let scenario = database.write(|transaction| {
        let (reader, secret) = (user("reader"), new_secret());
        users::create(transaction, &reader)?;
        let token = tokens::create(transaction, &reader.id, "laptop", &secret)?;
        assert_eq!(tokens::authenticate(transaction, "guess")?, None);
        users::set_disabled(transaction, &reader.id, true)?;
        assert_eq!(tokens::authenticate(transaction, &secret)?, None);
        users::set_disabled(transaction, &reader.id, false)?;
        assert!(!tokens::revoke(transaction, &Actor::first().id, &token.id)?);
        assert_eq!(tokens::authenticate(transaction, &secret)?, Some(reader.clone()));
        assert!(tokens::revoke(transaction, &reader.id, &token.id)?);
        assert_eq!(tokens::authenticate(transaction, &secret)?, None);
        Ok(())
    });
    scenario.await
}

#[tokio::test]
async fn notifications_are_sent_once_for_a_key_and_paged_newest_first() -> Result<()> {
    let (_folder, database) = database();
    let scenario = database.write(|transaction| {
        let recipient = Actor::first().id;
        for (title, key) in [("a", Some("key")), ("repeat", Some("key")), ("b", None), ("c", None)] {
            let notification = Notification::new(recipient.clone(), "topic", title, "");
            assert_eq!(notifications::send(transaction, &notification, key)?, title != "repeat");
        }
        let first = notifications::list(transaction, &recipient, &Page { before: None, limit: Some(2) })?;
        let rest =
            notifications::list(transaction, &recipient, &Page { before: Some(first[1].id.clone()), limit: None })?;
        let titles: Vec<_> = first.iter().chain(&rest).map(|notification| notification.title.as_str()).collect();
        assert_eq!(titles, ["c", "b", "a"]);
        Ok(())
    });
    scenario.await
}
