//! Counters for an operator's dashboard.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cairn_engine::{Activity, Event};
use cairn_store::runs;

use crate::{Result, Runtime};

/// How things stand. Steps and tokens count from the start of this process.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Metrics {
    /// The stored runs in each status that has any.
    pub runs: BTreeMap<String, u64>,
    /// Steps that executed and passed.
    pub steps_passed: u64,
    /// Steps that failed.
    pub steps_failed: u64,
    /// Steps whose entries were reused.
    pub steps_reused: u64,
    /// Attempts that followed one that fell short.
    pub retries: u64,
    /// Tokens sent to models.
    pub input_tokens: u64,
    /// Tokens received from them.
    pub output_tokens: u64,
    /// Model turns and commands under way.
    pub slots_in_use: u64,
}

#[derive(Default)]
pub(crate) struct Counters {
    steps_passed: AtomicU64,
    steps_failed: AtomicU64,
    steps_reused: AtomicU64,
    retries: AtomicU64,
    input_tokens: AtomicU64,
    output_tokens: AtomicU64,
}

impl Counters {
    pub fn count(&self, event: &Event) {
        let (counter, amount) = match event {
            Event::StepPassed { .. } => (&self.steps_passed, 1),
            Event::StepFailed { .. } => (&self.steps_failed, 1),
            Event::StepSkipped { .. } => (&self.steps_reused, 1),
            Event::StepRetrying { .. } => (&self.retries, 1),
            Event::Activity { activity: Activity::Usage { usage, .. }, .. } => {
                self.input_tokens.fetch_add(usage.input_tokens, Relaxed);
                (&self.output_tokens, usage.output_tokens)
            }
            _ => return,
        };
        counter.fetch_add(amount, Relaxed);
    }
}

impl Runtime {
    /// The counters. It reads the records, so it also shows that they can be read.
    pub async fn metrics(&self) -> Result<Metrics> {
        let (counters, limits) = (&self.0.counters, &self.0.limits);
        Ok(Metrics {
            runs: self.database().read(runs::count_by_status).await?.into_iter().collect(),
            steps_passed: counters.steps_passed.load(Relaxed),
            steps_failed: counters.steps_failed.load(Relaxed),
            steps_reused: counters.steps_reused.load(Relaxed),
            retries: counters.retries.load(Relaxed),
            input_tokens: counters.input_tokens.load(Relaxed),
            output_tokens: counters.output_tokens.load(Relaxed),
            slots_in_use: limits.concurrency.saturating_sub(limits.slots.available_permits()) as u64,
        })
    }
}
