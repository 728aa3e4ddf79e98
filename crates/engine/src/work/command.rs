//! A command in the sandbox.

use cairn_language::Command;
use serde_json::{Value, json};

use super::checks::{self, Subject};
use crate::{CommandRequest, FurtherCheck, Ingredients, Services, StepContext, StepError, Task, Terms};

/// One command. Its result is `{exit_code, stdout}`, with `fields` if it has `outputs`.
#[derive(Debug, Clone)]
pub struct CommandWork<'a> {
    /// What to run.
    pub command: Command,
    /// Whether it may reach the network.
    pub network: bool,
    /// What it is held to.
    pub terms: Terms<'a>,
}

impl Task for CommandWork<'_> {
    fn terms(&self) -> &Terms<'_> {
        &self.terms
    }

    fn request(&self, _: &Services) -> Result<Ingredients, StepError> {
        Ok(Ingredients::default()
            .with_json("command", &self.command)
            .with_json("network", &self.network.then_some(true)))
    }

    async fn perform_with(
        &self,
        context: &StepContext,
        _previous: Option<&Value>,
        further_check: &FurtherCheck<'_>,
    ) -> Result<Value, StepError> {
        let mut attempt = 1;
        loop {
            let checked = match self.attempt(context).await {
                Ok(result) => further_check(&result).await.map(|()| result),
                failed => failed,
            };
            match checked {
                Err(StepError::Rejected(reason)) if attempt <= self.terms.retries => {
                    context.retrying(attempt + 1, &reason)
                }
                outcome => return outcome,
            }
            attempt += 1;
            context.trace().undo()?;
        }
    }
}

impl CommandWork<'_> {
    async fn attempt(&self, context: &StepContext) -> Result<Value, StepError> {
        let request = CommandRequest { command: &self.command, network: self.network, authored: true };
        let output = context.run_command(request).await?;
        checks::exit_code("the command", &output)?;
        let mut result = json!({"exit_code": output.exit_code, "stdout": output.stdout});
        if let Some(outputs) = &self.terms.outputs {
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
        checks::verify_all(&self.terms.checks, subject, context).await?;
        Ok(result)
    }
}
