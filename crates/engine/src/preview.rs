//! What a pass would do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What would become of one step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PlannedStep {
    /// Its name in the journal.
    pub step: Arc<str>,
    /// Its element's key, `main`, or `*` where the elements are not known yet.
    pub key: Arc<str>,
    /// Its phase.
    pub phase: Arc<str>,
    /// What would happen. Behind a step that must run, that is unknown.
    pub action: Action,
    /// What would happen if the steps before it changed no file.
    pub outlook: Action,
    /// Why.
    pub reason: String,
}

/// What would happen to a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// It would execute; a gate would ask.
    Run,
    /// Its entry would be reused; a gate would be passed.
    Skip,
    /// That depends on a result that is not known yet.
    Unknown,
}

pub(crate) struct Preview {
    invalidated: Vec<String>,
    steps: Mutex<Vec<PlannedStep>>,
}

/// Set once a step in a scope would not be skipped.
#[derive(Default)]
pub(crate) struct Uncertainty(AtomicBool);

impl Uncertainty {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Preview {
    pub fn new(invalidated: &[String]) -> Self {
        Self { invalidated: invalidated.to_vec(), steps: Mutex::default() }
    }

    pub fn invalidates(&self, step: &str, key: &str) -> bool {
        self.invalidated.iter().any(|name| name == step || name.split_once('/') == Some((step, key)))
    }

    pub fn push(&self, step: PlannedStep) {
        self.steps.lock().push(step);
    }

    /// A gate that was listed as passed asks after all.
    pub fn reopen(&self, gate: &str) {
        if let Some(step) = self.steps.lock().iter_mut().find(|step| *step.step == *gate) {
            (step.action, step.outlook) = (Action::Run, Action::Run);
            step.reason = "there is work behind it, so it asks again".to_owned();
        }
    }

    pub fn take(&self) -> Vec<PlannedStep> {
        std::mem::take(&mut self.steps.lock())
    }
}
