//! Notifications that a workflow sends.

use cairn_store::notifications::{self, Notification};
use cairn_store::{Transaction, UserId, users};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Cause, Identity};
use crate::{KnowledgeError, Result};

/// How often the same message may be sent, by the run's date.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Window {
    Daily,
    Weekly,
    Monthly,
}

#[derive(Serialize, Deserialize)]
struct Message {
    recipient: Option<UserId>,
    topic: Option<String>,
    title: Option<String>,
    body: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Dispatch {
    args: Message,
    pub window: Option<Window>,
}

#[derive(Serialize)]
pub(crate) struct Outcome {
    sent: bool,
    /// What [`within_window`] needs to tell whether this message is still sent.
    message: String,
}

/// The identity of a message within the window that holds `today`.
pub(crate) fn within_window(message: &str, window: Option<Window>, today: Date) -> Identity {
    let period = window.map_or("", |window| match window {
        Window::Daily => "%F",
        Window::Weekly => "%G-W%V",
        Window::Monthly => "%Y-%m",
    });
    Identity(format!("{message}{}", today.strftime(period)))
}

pub(crate) fn send(
    transaction: &Transaction<'_>,
    cause: &Cause<'_>,
    mut call: Dispatch,
    today: Date,
) -> Result<Outcome> {
    let recipient = call.args.recipient.get_or_insert_with(|| cause.user.clone()).clone();
    users::find(transaction, &recipient)?.ok_or_else(|| KnowledgeError::NoUser(recipient.to_string()))?;
    let Identity(message) = Identity::of_arguments(cause.caller, json!(["message", call.args]));
    let same_arguments = within_window(&message, call.window, today);
    let subject = json!(["message", recipient]);

    let mut is_new = same_arguments.recall(transaction, cause.item)?.is_none();
    same_arguments.note(transaction, cause.item, 0)?;
    if let Some(same_run) = Identity::of_run(cause, &subject).filter(|_| is_new) {
        is_new = Identity::recall_in_run(transaction, cause, &subject)?.is_none();
        same_run.note(transaction, cause.item, 0)?;
    }
    if is_new {
        let Message { topic, title, body, .. } = call.args;
        let topic = topic.unwrap_or_else(|| "workflow".to_owned());
        let title = title.unwrap_or_else(|| topic.clone());
        let notification = Notification {
            sender: Some(cause.user.clone()),
            item_id: Some(cause.item.clone()),
            run_id: cause.run.cloned(),
            ..Notification::new(recipient, topic, title, body.unwrap_or_default())
        };
        notifications::send(transaction, &notification, None)?;
    }
    Ok(Outcome { sent: is_new, message })
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_window_ends_with_its_day_week_or_month() {
        let thursday = date(2026, 12, 31);
        for (window, last, next) in [
            (Window::Daily, thursday, date(2027, 1, 1)),
            (Window::Weekly, date(2027, 1, 3), date(2027, 1, 4)),
            (Window::Monthly, date(2026, 12, 1), date(2027, 1, 1)),
        ] {
            let on = |day| within_window("m", Some(window), day);
            assert_eq!(on(thursday), on(last));
            assert_ne!(on(thursday), on(next));
        }
        assert_eq!(within_window("m", None, thursday), within_window("m", None, date(2030, 1, 1)));
    }
}
