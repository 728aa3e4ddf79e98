//! `call_tool`: a package's tool, called with no model.

use std::sync::Arc;

use async_trait::async_trait;
use cairn_agent::Tool;
use cairn_engine::{Capabilities, Fields, StepContext, StepError};
use cairn_language::catalog::CALL_TOOL;
use cairn_workspace::WorkspacePath;
use serde_json::{Value, json};

use crate::tool::{PackageTool, text_of};

pub(crate) struct WithCallTool {
    pub tools: Vec<Arc<PackageTool>>,
    pub others: Arc<dyn Capabilities>,
}

impl WithCallTool {
    async fn call_tool(&self, arguments: &Fields, context: &StepContext) -> Result<Fields, StepError> {
        let name = arguments.get("tool").and_then(Value::as_str).unwrap_or_default();
        let Some(tool) = self.tools.iter().find(|tool| tool.definition().name == name) else {
            let declared: Vec<_> = self.tools.iter().map(|tool| &tool.definition().name).collect();
            return Err(StepError::Failed(format!("no package of the profile has `{name}`; they have {declared:?}")));
        };
        if arguments.get("cache") != Some(&Value::Bool(true)) {
            context.trace().note_untraceable();
        }
        let result = tool.answer(arguments.get("args").and_then(Value::as_object).cloned().unwrap_or_default()).await?;
        let text = text_of(&result);
        if result.is_error == Some(true) {
            return Err(StepError::Failed(format!("the tool `{name}` failed: {text}")));
        }
        let data = match result.structured_content {
            Some(data @ Value::Object(_)) => data,
            Some(other) => json!({"result": other}),
            None => json!({}),
        };
        Ok(Fields::from_iter([("text".to_owned(), text.into()), ("data".to_owned(), data)]))
    }
}

#[async_trait]
impl Capabilities for WithCallTool {
    async fn call(&self, name: &str, arguments: &Fields, context: &StepContext) -> Result<Fields, StepError> {
        match name {
            CALL_TOOL => self.call_tool(arguments, context).await,
            _ => self.others.call(name, arguments, context).await,
        }
    }

    async fn still_holds(&self, name: &str, arguments: &Fields, fields: &Fields) -> Result<bool, StepError> {
        self.others.still_holds(name, arguments, fields).await
    }

    async fn collection_has(&self, collection: &str, path: &WorkspacePath) -> Result<bool, StepError> {
        self.others.collection_has(collection, path).await
    }

    async fn version(
        &self,
        resource: &str,
        workflow: &str,
        is_earlier: &(dyn for<'a> Fn(&'a str) -> bool + Send + Sync),
    ) -> Result<String, StepError> {
        self.others.version(resource, workflow, is_earlier).await
    }

    async fn keep_names(&self, workflow: &str, tables: Fields) {
        self.others.keep_names(workflow, tables).await;
    }

    async fn kept_names(&self, workflow: &str) -> Result<Fields, StepError> {
        self.others.kept_names(workflow).await
    }
}
