//! Telling people that a run needs them.

use std::collections::BTreeSet;

use cairn_store::items::{self, Relation};
use cairn_store::notifications::{self, Notification};
use cairn_store::{Transaction, users};

use super::{Record, Status};
use crate::Result;

/// Notifies the owner, the watchers and the run's user if it failed, ended with failed elements or waits for a person.
pub(super) fn about(transaction: &Transaction<'_>, record: &Record) -> Result<()> {
    let run = &record.run;
    let failures = &run.progress.failures;
    let (topic, happened, body) = match (run.status, &run.pending_decision, failures.first()) {
        (Status::Error, ..) => ("run_failed", "failed".to_owned(), run.error.clone().unwrap_or_default()),
        (Status::Done, _, Some(first)) => (
            "elements_failed",
            format!("finished, but {} of its elements failed", failures.len()),
            format!("`{}`: {}", first.key, first.error),
        ),
        (Status::AwaitingHuman, Some(pending), _) => {
            ("awaiting_human", "waits for you".to_owned(), pending.title.clone())
        }
        _ => return Ok(()),
    };
    let Some(item) = items::find(transaction, &run.item_id)? else { return Ok(()) };
    let mut recipients = BTreeSet::from([item.owner.clone(), run.captured_user.clone()]);
    recipients.extend(items::related(transaction, &item.id, Relation::Watcher)?);
    for recipient in recipients {
        let Some(actor) = users::actor(transaction, &recipient)? else { continue };
        if items::find_for(transaction, &actor, &item.id)?.is_none() {
            continue;
        }
        // Walking up to the same question again is no news.
        let question = run
            .pending_decision
            .as_ref()
            .map(|pending| format!("gate/{}/{}/{}/{recipient}", run.id, run.decisions.len(), pending.digest));
        let title = format!("{}: `{}` {happened}", item.title, run.workflow_id);
        let notification = Notification {
            item_id: Some(item.id.clone()),
            run_id: Some(run.id.clone()),
            ..Notification::new(recipient, topic, title, &body)
        };
        notifications::send(transaction, &notification, question.as_deref())?;
    }
    Ok(())
}
