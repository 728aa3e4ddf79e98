//! What a turn and a command have in common: each is attempted until it meets its terms.

use std::borrow::Cow;

use cairn_language::{Check, Outputs};
use cairn_workspace::Glob;
use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{Ingredients, Policy, Services, StepContext, StepError, Work};

/// What a turn or a command is held to, and how it is run.
#[derive(Debug, Clone, Default)]
pub struct Terms<'a> {
    /// The fields that it gives.
    pub outputs: Option<Cow<'a, Outputs>>,
    /// Further tests of the work.
    pub checks: Vec<Check>,
    /// Further dependencies.
    pub reads: Vec<Glob>,
    /// How many more attempts follow one that falls short.
    pub retries: u32,
    /// How it is run.
    pub policy: Policy,
}

/// A test that code supplies. It is given the result of each attempt that met the [`Terms`], and
/// [`StepError::Rejected`] from it counts as from any other check.
pub type FurtherCheck<'a> = dyn Fn(&Value) -> BoxFuture<'a, Result<(), StepError>> + Sync + 'a;

/// A turn or a command. Each is [`Work`].
pub trait Task: Sync {
    /// What it is held to.
    fn terms(&self) -> &Terms<'_>;

    /// The ingredients that say what is asked.
    fn request(&self, services: &Services) -> Result<Ingredients, StepError>;

    /// Adds the ingredients that describe its document, if it writes one.
    fn with_document(&self, ingredients: Ingredients) -> Ingredients {
        ingredients
    }

    /// Makes attempts until one meets the terms and `further_check`.
    fn perform_with(
        &self,
        context: &StepContext,
        previous: Option<&Value>,
        further_check: &FurtherCheck<'_>,
    ) -> impl Future<Output = Result<Value, StepError>> + Send;
}

impl<T: Task> Work for T {
    fn ingredients(&self, services: &Services) -> Result<Ingredients, StepError> {
        // The order is part of the hash in every journal.
        let Terms { outputs, checks, reads, .. } = self.terms();
        let asked = self.request(services)?.with_json("outputs", outputs);
        Ok(self.with_document(asked).with_json("check", checks).with_reads(reads))
    }

    fn policy(&self) -> Policy {
        Policy { takes_slot: true, ..self.terms().policy }
    }

    fn reads(&self) -> &[Glob] {
        &self.terms().reads
    }

    fn accepts(&self, result: &Value) -> bool {
        self.terms().outputs.as_ref().is_none_or(|outputs| outputs.verify(&result["fields"]).is_ok())
    }

    fn perform(
        &self,
        context: &StepContext,
        previous: Option<&Value>,
    ) -> impl Future<Output = Result<Value, StepError>> + Send {
        self.perform_with(context, previous, &|_| Box::pin(async { Ok(()) }))
    }
}
