//! Sending what is stored, and trying again.

use std::time::Duration;

use cairn_store::deliveries::{self, Delivery};
use cairn_store::notifications::{self, Notification};
use cairn_store::{Actor, StoreError};
use futures_util::future::try_join_all;
use jiff::Timestamp;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, StatusCode, redirect};

use super::{WebhookAddress, WebhookSecret};
use crate::{Result, Runtime};

const TIMEOUT: Duration = Duration::from_secs(15);
/// The wait after each failed attempt. The first outlasts [`TIMEOUT`], so no two processes send one message at once.
const WAITS: [Duration; 9] = [
    Duration::from_secs(30),
    Duration::from_mins(5),
    Duration::from_mins(30),
    Duration::from_hours(2),
    Duration::from_hours(5),
    Duration::from_hours(10),
    Duration::from_hours(14),
    Duration::from_hours(20),
    Duration::from_hours(24),
];
const AT_ONCE: u64 = 100;

/// Why a receiver has not taken a message.
struct Failure {
    cause: String,
    /// Whether it has asked not to be sent the message again.
    is_final: bool,
}

impl Runtime {
    /// Sends the webhook's messages that are due at `now`, and counts those that were taken.
    pub async fn deliver_webhooks(&self, now: Timestamp) -> Result<usize> {
        let Some(secret) = &self.settings().webhook_secret else { return Ok(0) };
        let sending = self.settings().webhooks.iter().map(|address| self.deliver_to(address, secret, now));
        Ok(try_join_all(sending).await?.into_iter().sum())
    }

    /// It stops at the first failure, so that a receiver that is down costs one timeout and not one for each message.
    async fn deliver_to(&self, address: &WebhookAddress, secret: &WebhookSecret, now: Timestamp) -> Result<usize> {
        let name = address.name();
        let due = self.database().read(move |connection| deliveries::due(connection, &name, now, AT_ONCE)).await?;
        if due.is_empty() {
            return Ok(0);
        }
        let client = cairn_model::http_client().redirect(redirect::Policy::none()).timeout(TIMEOUT).build();
        let (began, mut taken) = (tokio::time::Instant::now(), 0);
        for delivery in due {
            let wait = WAITS.get(delivery.attempts as usize).copied();
            let next = now.checked_add(began.elapsed() + wait.unwrap_or(WAITS[0])).unwrap_or(now);
            let claimed = delivery.clone();
            if !self.database().write(move |transaction| deliveries::claim(transaction, &claimed, next)).await? {
                continue;
            }
            let sent = match &client {
                Ok(client) => send(client, address, secret, &delivery).await,
                Err(error) => Err(Failure { cause: error.to_string(), is_final: false }),
            };
            let Err(Failure { cause, is_final }) = sent else {
                self.finish_delivery(delivery, None).await?;
                taken += 1;
                continue;
            };
            let (origin, attempt) = (address.origin(), delivery.attempts + 1);
            tracing::warn!(%origin, attempt, %cause, "the webhook's receiver did not take a message");
            if is_final || wait.is_none() {
                let (title, body) =
                    (format!("Gave up on a message to {origin}"), format!("{cause}\n{}", delivery.payload));
                let notice = Notification::new(Actor::first().id, "webhook_failed", title, body);
                self.finish_delivery(delivery, Some(notice)).await?;
            }
            break;
        }
        Ok(taken)
    }

    async fn finish_delivery(&self, delivery: Delivery, notice: Option<Notification>) -> Result<()> {
        let finishing = self.database().write(move |transaction| {
            deliveries::delete(transaction, &delivery.id)?;
            notice.map(|notice| notifications::send(transaction, &notice, None)).transpose()?;
            Ok::<_, StoreError>(())
        });
        Ok(finishing.await?)
    }
}

async fn send(
    client: &Client,
    address: &WebhookAddress,
    secret: &WebhookSecret,
    delivery: &Delivery,
) -> Result<(), Failure> {
    // A receiver compares this with its own clock, to refuse replays.
    let timestamp = Timestamp::now().as_second();
    let request = client
        .post(address.0.clone())
        .header(CONTENT_TYPE, "application/json")
        .header("webhook-id", &delivery.id)
        .header("webhook-timestamp", timestamp)
        .header("webhook-signature", secret.sign(&delivery.id, timestamp, &delivery.payload))
        .body(delivery.payload.clone());
    match request.send().await.map(|response| response.status()) {
        Ok(status) if status.is_success() => Ok(()),
        Ok(status) => Err(Failure { cause: format!("it answered {status}"), is_final: status == StatusCode::GONE }),
        Err(error) => {
            let error = error.without_url();
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            Err(Failure { cause: causes.last().map(ToString::to_string).unwrap_or_default(), is_final: false })
        }
    }
}
