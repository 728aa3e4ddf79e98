//! Telling other systems that a run has paused or ended, by the Standard Webhooks convention.
//!
//! A message is stored with the change that it reports, and sent afterwards until its receiver takes it. It holds ids,
//! names and counts: a title or an error may quote a document, and so stays behind the API.

mod address;
mod delivery;
mod secret;

use cairn_store::{Transaction, deliveries, items};
use cairn_workspace::Fingerprint;
use jiff::Timestamp;
use serde_json::json;

pub use self::address::WebhookAddress;
pub use self::secret::WebhookSecret;
use crate::Result;
use crate::run::Record;

/// Stores a message about a run that has just come to rest, for each of the run's addresses.
pub(crate) fn report(transaction: &Transaction<'_>, record: &Record) -> Result<()> {
    if record.webhooks.is_empty() {
        return Ok(());
    }
    let (run, now) = (&record.run, Timestamp::now());
    let gate = run.pending_decision.as_ref();
    let payload = json!({
        "type": if run.status.has_ended() { "run.ended" } else { "run.paused" },
        "timestamp": now,
        "data": {
            "app": items::find(transaction, &run.item_id)?.map(|item| item.app),
            "item_id": run.item_id,
            "run_id": run.id,
            "workflow_id": run.workflow_id,
            "trigger": record.facts.trigger["kind"],
            "status": run.status,
            "gate": gate.map(|pending| &pending.gate),
            "failed_elements": run.progress.failures.len(),
        },
    });
    for address in &record.webhooks {
        // Walking up to the same question again gives the same id, by which a receiver knows that it is no news.
        let identity = json!([address, run.id, run.ended, run.decisions.len(), gate.map(|pending| &pending.digest)]);
        let id = format!("msg_{}", Fingerprint::of_json(&identity));
        deliveries::enqueue(transaction, &id, address, &payload.to_string(), now)?;
    }
    Ok(())
}
