//! The read-only turn that turns an instruction into a proposal.

use std::borrow::Cow;
use std::sync::Arc;

use cairn_engine::{AgentWork, Pass, PlannedStep, StepContext, StepError, Task, Terms};
use cairn_language::{OutputField, Outputs, ValueType};
use cairn_workspace::decode_text;
use indexmap::{IndexMap, IndexSet};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::briefing::{abridged, describe_run, narrate};
use crate::run::Record;
use crate::workflows::Loaded;
use crate::{ItemHandle, Result, RuntimeError};

const RETRIES: u32 = 2;
/// The bytes of each part of the prompt. Together they leave room in the smallest model's context.
const PART_BYTES: usize = 4000;
const RECENT_MESSAGES: u32 = 12;
const KEYS_SHOWN: usize = 20;
/// Providers limit the length of an `enum`.
const MOST_CHOICES: usize = 100;

const TASK: &str = "A person wants to change a workflow run. Propose the smallest plan that does what they ask. A plan \
can rewrite input files, and can name steps to redo. A step whose inputs change is redone without being named. A plan \
cannot change the workflow or answer a gate.";

/// What the model proposes, before any check.
#[derive(Deserialize)]
pub(super) struct Proposal {
    pub rationale: String,
    pub input_edits: Vec<ProposedEdit>,
    pub invalidate: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct ProposedEdit {
    pub path: String,
    pub content: String,
}

/// The schema of an entry of `invalidate`. A small model makes names up unless it is held to the real ones.
fn step_names(planned: &[PlannedStep]) -> Value {
    let elements = planned.iter().filter(|planned| !matches!(&*planned.key, "main" | "*"));
    let elements = elements.map(|planned| format!("{}/{}", planned.step, planned.key));
    let names: IndexSet<_> = planned.iter().map(|planned| planned.step.to_string()).chain(elements).collect();
    match names.len() {
        1..=MOST_CHOICES => json!({"type": "string", "enum": Vec::from_iter(names)}),
        _ => json!({"type": "string"}),
    }
}

fn outputs(step_names: Value) -> Outputs {
    let field = |value_type: ValueType, description: &str, elements: Option<Value>| OutputField {
        description: Some(description.to_owned()),
        elements,
        ..value_type.into()
    };
    let edit = Outputs::from_iter([("path", ValueType::Str), ("content", ValueType::Str)]).json_schema();
    let edits = r#"each file to rewrite, as {"path": its path, "content": its whole new text as a string}"#;
    let steps = "the names of the steps to redo, often none; for one element, add a slash and its key";
    Outputs::from_iter([
        ("rationale", field(ValueType::Str, "one sentence that says what the plan does", None)),
        ("input_edits", field(ValueType::List, edits, Some(edit))),
        ("invalidate", field(ValueType::List, steps, Some(step_names))),
    ])
}

impl ItemHandle {
    /// Asks until a proposal passes every check, and is stored as the run's plan.
    pub(super) async fn ask_steerer(&self, record: &Record, instruction: &str) -> Result<()> {
        let (loaded, pass) = self.next_pass(record, &self.workspace()?).await?;
        let planned = {
            let _hold = self.runtime.hold(&self.item).await?;
            pass.clone().preview(&*loaded.workflow, &[]).await
        };
        let outputs = outputs(step_names(planned.as_deref().unwrap_or_default()));
        let steps = planned.map_or_else(|error| error, |planned| describe_steps(&planned));
        let prompt = self.briefing(record, &loaded, &pass, steps, instruction).await?;
        // With no `tools` named, a turn has the profile's read-only ones.
        let terms = Terms { outputs: Some(Cow::Owned(outputs)), retries: RETRIES, ..Terms::default() };
        let work = AgentWork { prompt, terms, ..AgentWork::default() };
        let context = StepContext::detached("steer", pass.workspace, pass.boundary, pass.services, Arc::new(|_| {}));
        let refusal = &Mutex::new(None);
        let check = |result: &Value| {
            let proposal = Proposal::deserialize(&result["fields"]);
            async move {
                let proposal =
                    proposal.map_err(|error| StepError::Rejected(format!("a list is malformed: {error}")))?;
                let offered = self.offer(&record.run.id, instruction, proposal).await;
                offered.unwrap_or_else(|error| Err(StepError::Fatal(refusal.lock().insert(error).to_string())))
            }
        };
        let outcome = self
            .runtime
            .within_limits(&context, work.perform_with(&context, None, &|result| Box::pin(check(result))))
            .await;
        outcome.map(drop).map_err(|error| {
            let refusal = refusal.lock().take();
            refusal.unwrap_or_else(|| RuntimeError::Invalid(format!("no steering plan was made: {error}")))
        })
    }

    async fn briefing(
        &self,
        record: &Record,
        loaded: &Loaded,
        pass: &Pass,
        steps: String,
        instruction: &str,
    ) -> Result<String> {
        let said = self.messages(None, Some(RECENT_MESSAGES)).await?;
        let said: Vec<_> =
            said.iter().map(|message| abridged(&narrate(message), PART_BYTES / 10).into_owned()).collect();
        let input = &pass.input_file;
        let inputs = match pass.workspace.read(input) {
            Ok(bytes) => decode_text(&bytes).map_or_else(|error| error.to_string(), Cow::into_owned),
            Err(error) => error.to_string(),
        };
        let unanswered = record.run.pending_steer.as_ref().map(|plan| plan.instruction.clone());
        let mut at_rest = record.clone();
        at_rest.drop_steer();
        let parts = [
            ("workflow", String::new(), loaded.source_text.to_string()),
            ("run", String::new(), describe_run(&at_rest.run)),
            ("transcript", String::new(), said.join("\n")),
            ("steps", String::new(), steps),
            ("file", format!(" path=\"{input}\""), inputs),
            ("replaced-instruction", String::new(), unanswered.unwrap_or_default()),
        ];
        let mut prompt = TASK.to_owned();
        for (tag, attributes, text) in parts.iter().filter(|(.., text)| !text.is_empty()) {
            prompt += &format!("\n\n<{tag}{attributes}>\n{}\n</{tag}>", abridged(text.trim_end(), PART_BYTES));
        }
        Ok(format!("{prompt}\n\nThe person says: {instruction}"))
    }
}

/// Each step's name, in order, with the first of its keys.
fn describe_steps(planned: &[PlannedStep]) -> String {
    let mut steps: IndexMap<&str, Vec<&str>> = IndexMap::new();
    planned.iter().for_each(|planned| steps.entry(&planned.step).or_default().push(&planned.key));
    let line = |(step, keys): (&str, Vec<&str>)| match keys[..] {
        ["main" | "*"] => step.to_owned(),
        _ => format!("{step} ({} keys: {})", keys.len(), keys[..keys.len().min(KEYS_SHOWN)].join(", ")),
    };
    steps.into_iter().map(line).collect::<Vec<_>>().join("\n")
}
