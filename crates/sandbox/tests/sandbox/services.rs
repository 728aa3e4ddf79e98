//! Services of which only the sandbox works.

use std::sync::Arc;

use async_trait::async_trait;
use cairn_engine::{Agent, AgentSetup, Capabilities, Conversation, Fields, Sandbox, Services, StepContext, StepError};
use cairn_workspace::WorkspacePath;

pub fn only(sandbox: Arc<dyn Sandbox>) -> Services {
    Services { agent: Arc::new(Absent), sandbox, capabilities: Arc::new(Absent) }
}

struct Absent;

fn absent<T>() -> Result<T, StepError> {
    Err(StepError::Fatal("only commands are available".into()))
}

impl Agent for Absent {
    fn setup(&self, _: Option<&str>, _: Option<&[String]>) -> Result<AgentSetup, StepError> {
        absent()
    }

    fn converse(&self, _: &AgentSetup) -> Result<Box<dyn Conversation>, StepError> {
        absent()
    }
}

#[async_trait]
impl Capabilities for Absent {
    async fn call(&self, _: &str, _: &Fields, _: &StepContext) -> Result<Fields, StepError> {
        absent()
    }

    async fn still_holds(&self, _: &str, _: &Fields, _: &Fields) -> Result<bool, StepError> {
        absent()
    }

    async fn collection_has(&self, _: &str, _: &WorkspacePath) -> Result<bool, StepError> {
        absent()
    }

    async fn version(
        &self,
        _: &str,
        _: &str,
        _: &(dyn for<'a> Fn(&'a str) -> bool + Send + Sync),
    ) -> Result<String, StepError> {
        absent()
    }
}
