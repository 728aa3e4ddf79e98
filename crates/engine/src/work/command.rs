//! A command in the sandbox.

use std::borrow::Cow;

use cairn_language::{Check, Command, Outputs};
use cairn_workspace::Glob;
use serde_json::{Value, json};

use super::checks::{self, Subject};
use crate::{CommandRequest, Ingredients, Policy, Services, StepContext, StepError, Work};

/// One command. Its result is `{exit_code, stdout}`, with `fields` if it has `outputs`.
#[derive(Debug, Clone)]
pub struct CommandWork<'a> {
    /// What to run.
    pub command: Command,
    /// Whether it may reach the network.
    pub network: bool,
    /// The fields that it gives.
    pub outputs: Option<Cow<'a, Outputs>>,
    /// Further tests of the work.
    pub checks: Vec<Check>,
    /// Further dependencies.
    pub reads: Vec<Glob>,
    /// How many more attempts follow one that fails.
    pub retries: u32,
    /// How it is run.
    pub policy: Policy,
}

impl Work for CommandWork<'_> {
    fn ingredients(&self, _: &Services) -> Result<Ingredients, StepError> {
        Ok(Ingredients::default()
            .with_json("command", &self.command)
            .with_json("network", &self.network.then_some(true))
            .with_json("outputs", &self.outputs)
            .with_json("check", &self.checks)
            .with_json("reads", &super::patterns(&self.reads)))
    }

    fn policy(&self) -> Policy {
        Policy { takes_slot: true, ..self.policy }
    }

    fn reads(&self) -> &[Glob] {
        &self.reads
    }

    fn accepts(&self, result: &Value) -> bool {
        super::fits(self.outputs.as_deref(), result)
    }

    async fn perform(&self, context: &StepContext, previous: Option<&Value>) -> Result<Value, StepError> {
        self.perform_with(context, previous, |_| async { Ok(()) }).await
    }
}

impl CommandWork<'_> {
    /// Runs the command with one more check, as [`AgentWork::perform_with`](crate::AgentWork::perform_with) does a turn.
    pub async fn perform_with<Checking: Future<Output = Result<(), StepError>>>(
        &self,
        context: &StepContext,
        _previous: Option<&Value>,
        further_check: impl Fn(&Value) -> Checking,
    ) -> Result<Value, StepError> {
        let mut attempt = 1;
        loop {
            let checked = match self.attempt(context).await {
                Ok(result) => further_check(&result).await.map(|()| result),
                failed => failed,
            };
            match checked {
                Err(StepError::Rejected(reason)) if attempt <= self.retries => context.retrying(attempt + 1, &reason),
                outcome => return outcome,
            }
            attempt += 1;
            context.trace().undo()?;
        }
    }

    async fn attempt(&self, context: &StepContext) -> Result<Value, StepError> {
        let request = CommandRequest { command: &self.command, network: self.network, authored: true };
        let output = context.run_command(request).await?;
        checks::exit_code("the command", &output)?;
        let mut result = json!({"exit_code": output.exit_code, "stdout": output.stdout});
        if let Some(outputs) = &self.outputs {
            let (source, text) =
                output.output_file.as_ref().map_or(("its output", &output.stdout), |file| ("$CAIRN_OUTPUT", file));
            let value = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                StepError::Rejected(format!(
                    "{source} is not one JSON object: {error}; print only the object, or write it to $CAIRN_OUTPUT"
                ))
            })?;
            let fields = outputs
                .verify(&value)
                .map_err(|fault| StepError::Rejected(format!("{source} does not fit `outputs`: {fault}")))?;
            result["fields"] = fields.into();
        }
        let subject = Subject { task: None, text: &output.stdout, model: None };
        checks::verify_all(&self.checks, subject, context).await?;
        Ok(result)
    }
}
