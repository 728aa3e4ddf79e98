//! Writing a workflow with the agent: the `author-workflow` skill and the `save_workflow` tool.

use std::sync::Arc;

use async_trait::async_trait;
use cairn_engine::{StepContext, StepError};
use cairn_language::{Diagnostic, Environment, catalog, compile, reference_for};
use cairn_model::ToolDefinition;
use serde_json::Value;

use crate::{AssistantSettings, Skills, Tool, ToolError, ToolOutput, definition};

const TOOL: &str = "save_workflow";

/// Where a workspace's own workflows are kept.
#[async_trait]
pub trait WorkflowShelf: Send + Sync {
    /// Stores a valid definition as the work of the person who is chatting, and gives its path.
    async fn put(&self, id: &str, source: &str) -> Result<String, StepError>;
}

/// Lets an assistant write workflows that compile in `environment`, if its ceiling allows `save_workflow`.
///
/// This is for chat alone: a step must not change what later runs execute.
pub fn equip_for_authoring(
    settings: &mut AssistantSettings,
    skills: &mut Skills,
    environment: Environment,
    shelf: Arc<dyn WorkflowShelf>,
) {
    if settings.ceiling.as_ref().is_some_and(|ceiling| !ceiling.iter().any(|name| name == TOOL)) {
        return;
    }
    // An id must be stated, since it names the file.
    let mut environment = Environment { trusted: false, default_id: String::new(), ..environment };
    environment.capabilities.retain(|name| name != catalog::CALL_TOOL);
    let environment = Arc::new(environment);
    let grammar = Arc::clone(&environment);
    skills.add("author-workflow", "How to design a workflow with the user, write it and save it.", move || {
        format!("{}\n{}", include_str!("authoring.md"), reference_for(&grammar))
    });
    let declared = catalog::tool(TOOL).expect("it is in the catalog");
    settings.extra_tools.push(Arc::new(SaveWorkflow {
        environment,
        shelf,
        declared,
        definition: definition(declared),
    }));
}

struct SaveWorkflow {
    environment: Arc<Environment>,
    shelf: Arc<dyn WorkflowShelf>,
    declared: &'static catalog::Tool,
    definition: ToolDefinition,
}

#[async_trait]
impl Tool for SaveWorkflow {
    fn definition(&self) -> &ToolDefinition {
        &self.definition
    }

    async fn call(&self, mut arguments: Value, _: &StepContext) -> Result<ToolOutput, ToolError> {
        // Models often give the object itself in place of its text.
        if let Some(definition) = arguments.get_mut("definition").filter(|definition| definition.is_object()) {
            *definition = format!("{definition:#}\n").into();
        }
        let arguments = self.declared.validate(&arguments)?;
        let source = arguments["definition"].as_str().unwrap_or_default();
        let refuse = |problems| ToolError::ForModel(format!("nothing was saved. Correct all of this:{problems}"));
        let compiled = compile(source, &self.environment).map_err(|problems| refuse(listed(&problems)))?;
        if compiled.plan.id.is_empty() {
            return Err(refuse("\n- the definition needs an `id`, which names its file".to_owned()));
        }
        let path = self.shelf.put(&compiled.plan.id, source).await?;
        Ok(format!("Saved as `{path}`. It has not been run; the user starts it.{}", listed(&compiled.warnings)).into())
    }
}

fn listed(problems: &[Diagnostic]) -> String {
    problems.iter().flat_map(|problem| ["\n- ".to_owned(), problem.to_string()]).collect()
}
