//! The engine with the real agent and sandbox, for tests that need no runtime. Those in this crate test its promises.
//!
//! It must not know the records or the knowledge base, which have tests of their own.

use std::sync::Arc;

use async_trait::async_trait;
use cairn_agent::{Assistant, AssistantSettings};
use cairn_engine::{Capabilities, Event, EventSink, Fields, Limits, Pass, RunFacts, Services, StepContext, StepError};
use cairn_model::{ModelSettings, Models};
use cairn_sandbox::LocalSandbox;
use cairn_testkit::ScriptedModel;
use cairn_workspace::{Workspace, WorkspacePath};
use parking_lot::Mutex;
use serde_json::json;

/// A scripted model that answers `ECHO <<x>>` with `{"text": "x"}`.
pub fn echoing_model() -> ScriptedModel {
    let model = ScriptedModel::start();
    model.on_call("ECHO", |call| json!({"text": call.argument()}));
    model
}

/// The real agent, talking to `model`, the real sandbox, and no capability.
pub fn services(model: &ScriptedModel) -> Services {
    let (default, url) = ("openai:scripted".into(), Some(model.url()));
    let models = Models::new(ModelSettings { default, url, environment: |_| None, ..ModelSettings::default() });
    Services {
        agent: Arc::new(Assistant::new(AssistantSettings::new(Arc::new(models)))),
        sandbox: Arc::new(LocalSandbox::new(cairn_sandbox::Settings::default())),
        capabilities: Arc::new(NoCapabilities),
    }
}

/// The first pass of a run of the workflow `w`, with nothing decided and nothing spent.
pub fn first_pass(workspace: Arc<Workspace>, run: RunFacts, services: Services, events: &Events) -> Pass {
    Pass {
        workspace,
        journal: "w".into(),
        run,
        input_file: WorkspacePath::new("input.json").expect("it is a plain name"),
        boundary: Default::default(),
        profile: None,
        reviews: Default::default(),
        services,
        limits: Limits::with_concurrency(4),
        spent: Default::default(),
        events: Arc::new(events.clone()),
        stop: Default::default(),
    }
}

/// Keeps a pass's events. Clones share them.
#[derive(Clone, Default)]
pub struct Events(Arc<Mutex<Vec<Event>>>);

impl Events {
    /// Forgets those so far.
    pub fn clear(&self) {
        self.0.lock().clear();
    }

    /// What `pick` takes from them, in order.
    pub fn pick<T, All: FromIterator<T>>(&self, pick: impl Fn(&Event) -> Option<T>) -> All {
        self.0.lock().iter().filter_map(pick).collect()
    }
}

impl EventSink for Events {
    fn emit(&self, event: Event) {
        self.0.lock().push(event);
    }
}

struct NoCapabilities;

#[async_trait]
impl Capabilities for NoCapabilities {
    async fn call(&self, name: &str, _: &Fields, _: &StepContext) -> Result<Fields, StepError> {
        Err(StepError::Fatal(format!("`{name}` is not available here")))
    }

    async fn still_holds(&self, _: &str, _: &Fields, _: &Fields) -> Result<bool, StepError> {
        Ok(false)
    }

    async fn collection_has(&self, _: &str, _: &WorkspacePath) -> Result<bool, StepError> {
        Ok(false)
    }

    async fn version(
        &self,
        _: &str,
        _: &str,
        _: &(dyn for<'a> Fn(&'a str) -> bool + Send + Sync),
    ) -> Result<String, StepError> {
        Ok(String::new())
    }
}
