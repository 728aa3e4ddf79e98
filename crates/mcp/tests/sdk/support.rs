use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use async_trait::async_trait;
use cairn_agent::{Assistant, AssistantSettings};
use cairn_engine::{
    Boundary, Capabilities, CommandOutput, CommandRequest, Fields, Journal, Limits, Outcome, Pass, Reviews, RunFacts,
    Sandbox, Services, Spent, StepContext, StepError,
};
use cairn_language::{Environment, compile};
use cairn_mcp::{Declarations, Packages};
use cairn_model::{ModelSettings, Models};
use cairn_testkit::ScriptedModel;
use cairn_workspace::{Workspace, WorkspacePath};
use serde_json::{Value, json};
use tempfile::TempDir;

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sdk/server.py");

fn python() -> String {
    std::env::var("CAIRN_TEST_PYTHON").unwrap_or_else(|_| "python3".into())
}

/// A profile with the package `shop`, and a workspace.
pub struct Shop {
    pub model: ScriptedModel,
    pub folder: TempDir,
    pub package: Value,
    http: Option<Child>,
    runs: u32,
}

impl Shop {
    pub fn stdio() -> Self {
        Self::new(json!({"command": python(), "args": [SERVER]}), None)
    }

    pub fn http() -> Self {
        let mut server = Command::new(python()).args([SERVER, "http"]).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(server.stdout.take().unwrap()).lines().next();
        Self::new(json!({"url": url.expect("install tests/sdk/requirements.txt").unwrap()}), Some(server))
    }

    fn new(mut package: Value, http: Option<Child>) -> Self {
        package["tools"] = json!(["stock.count", "hang", "surroundings", "retired"]);
        Self { model: ScriptedModel::start(), folder: TempDir::new().unwrap(), package, http, runs: 0 }
    }

    pub fn stop_server(&mut self) {
        if let Some(mut server) = self.http.take() {
            server.kill().unwrap();
            server.wait().unwrap();
        }
    }

    fn workspace(&self) -> Arc<Workspace> {
        Arc::new(Workspace::open(self.folder.path()).unwrap())
    }

    pub fn result(&self, step: &str, key: &str) -> Option<Value> {
        Journal::open(self.workspace(), "w").unwrap().read(step, key).map(|entry| entry.result)
    }

    /// Makes a new run of these steps, and gives its error if it fails.
    pub async fn run(&mut self, steps: Value) -> Result<(), String> {
        let declarations: Declarations = serde_json::from_value(json!({"shop": self.package})).unwrap();
        let mut environment = Environment { trusted: true, ..Environment::new("w") };
        environment.tools.extend(declarations.tool_names());
        let plan = compile(&json!({"steps": steps}).to_string(), &environment).unwrap().plan;
        let packages = Packages::new(&declarations, self.folder.path());
        let models = ModelSettings { default: "openai:m".into(), url: Some(self.model.url()), ..Default::default() };
        let mut settings = AssistantSettings::new(Arc::new(Models::new(models)));
        settings.extra_tools.extend(packages.tools());
        let capabilities = packages.with_call_tool(Arc::new(Unused));
        self.runs += 1;
        let pass = Pass {
            workspace: self.workspace(),
            journal: "w".into(),
            run: RunFacts { id: self.runs.to_string().into(), date: Default::default(), trigger: json!({}) },
            input_file: WorkspacePath::new("input.json").unwrap(),
            boundary: Boundary::default(),
            profile: None,
            reviews: Reviews::default(),
            services: Services { agent: Arc::new(Assistant::new(settings)), sandbox: Arc::new(Unused), capabilities },
            limits: Limits::with_concurrency(1),
            spent: Spent::default(),
            events: Arc::new(|_| {}),
            stop: Default::default(),
        };
        match pass.execute(&plan).await.outcome {
            Outcome::Done(_) => Ok(()),
            Outcome::Failed(error) => Err(error),
            other => panic!("{other:?}"),
        }
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        self.stop_server();
    }
}

pub fn call(tool: &str, args: Value) -> Value {
    json!({"type": "capability", "name": "call", "call": "call_tool", "tool": tool, "args": args})
}

pub fn agent(tools: Value) -> Value {
    json!({"type": "agent", "name": "ask", "prompt": "ASK", "out": "answer.md", "tools": tools})
}

struct Unused;

#[async_trait]
impl Sandbox for Unused {
    async fn run(&self, _: CommandRequest<'_>, _: &StepContext) -> Result<CommandOutput, StepError> {
        unreachable!()
    }
}

#[async_trait]
impl Capabilities for Unused {
    async fn call(&self, _: &str, _: &Fields, _: &StepContext) -> Result<Fields, StepError> {
        unreachable!()
    }

    async fn still_holds(&self, _: &str, _: &Fields, _: &Fields) -> Result<bool, StepError> {
        unreachable!()
    }

    async fn collection_has(&self, _: &str, _: &WorkspacePath) -> Result<bool, StepError> {
        unreachable!()
    }

    async fn version(
        &self,
        _: &str,
        _: &str,
        _: &(dyn for<'a> Fn(&'a str) -> bool + Send + Sync),
    ) -> Result<String, StepError> {
        unreachable!()
    }
}
