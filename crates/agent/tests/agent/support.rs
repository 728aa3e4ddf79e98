use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use cairn_agent::{Assistant, AssistantSettings, Dialogue};
use cairn_engine::{
    Activity, Agent, Ask, Boundary, Capabilities, CommandOutput, CommandRequest, Conversation, Event, Fields, Reply,
    Sandbox, Services, StepContext, StepError,
};
use cairn_language::{Command, Fit};
use cairn_model::{ModelSettings, Models, Patience};
use cairn_testkit::{Answer, Call, ScriptedModel};
use cairn_workspace::{Workspace, WorkspacePath};
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

pub struct Fixture {
    pub model: ScriptedModel,
    pub assistant: Arc<Assistant>,
    pub context: StepContext,
    pub activities: Arc<Mutex<Vec<Activity>>>,
    pub root: PathBuf,
    _folder: TempDir,
}

impl Fixture {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    pub fn with(adjust: impl FnOnce(&mut AssistantSettings)) -> Self {
        let (model, folder) = (ScriptedModel::start(), TempDir::new().unwrap());
        let root = folder.path().join("workspace");
        fs::create_dir(&root).unwrap();
        let mut settings = AssistantSettings::new(Arc::new(Models::new(ModelSettings {
            default: "openai:scripted".into(),
            url: Some(model.url()),
            patience: Patience { first_delay: Duration::from_micros(1), ..Patience::default() },
            environment: |_| None,
            ..ModelSettings::default()
        })));
        adjust(&mut settings);
        let assistant = Arc::new(Assistant::new(settings));
        let services = Services { agent: assistant.clone(), sandbox: Arc::new(Parrot), capabilities: Arc::new(Parrot) };
        let activities = Arc::<Mutex<Vec<_>>>::default();
        let events = {
            let activities = activities.clone();
            Arc::new(move |event| {
                if let Event::Activity { activity, .. } = event {
                    activities.lock().push(activity);
                }
            })
        };
        let workspace = Arc::new(Workspace::open(&root).unwrap());
        let context = StepContext::detached("test", workspace, Boundary::default(), services, events);
        Self { model, assistant, context, activities, root, _folder: folder }
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Puts one of the converter's sample documents in the workspace.
    pub fn sample(&self, name: &str) {
        let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../convert/tests/fixtures");
        self.write(name, fs::read(samples.join(name)).unwrap());
    }

    pub fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.root.join(path)).ok()
    }

    pub fn dialogue(&self, tools: &[&str]) -> Dialogue {
        let tools: Vec<_> = tools.iter().map(ToString::to_string).collect();
        self.assistant.dialogue(&self.assistant.setup(None, Some(&tools)).unwrap()).unwrap()
    }

    pub async fn say(&self, dialogue: &mut Dialogue, text: &str) -> Result<Reply, StepError> {
        dialogue.ask(Ask { text, ..Ask::default() }, &self.context).await
    }

    pub async fn attach(&self, paths: &[&str], fit: Fit) -> Result<Reply, StepError> {
        let attach: Vec<_> = paths.iter().map(|path| WorkspacePath::new(path).unwrap()).collect();
        let ask = Ask { text: "ASK", attach: &attach, closing: "Be brief.", fit, outputs: None };
        self.dialogue(&[]).ask(ask, &self.context).await
    }

    /// Has the model call one tool, and gives what the model was told.
    pub async fn try_tool(&self, name: &str, arguments: Value) -> Result<String, StepError> {
        self.model.on("USE", [Answer::tool(name, arguments), "done".into()]);
        self.say(&mut self.dialogue(&[name]), "USE").await?;
        Ok(self.last_call().results().remove(0))
    }

    pub async fn tool(&self, name: &str, arguments: Value) -> String {
        self.try_tool(name, arguments).await.unwrap()
    }

    pub fn last_call(&self) -> Call {
        self.model.calls().pop().unwrap()
    }
}

/// Stands for the services beyond this crate: it repeats what it is given, or fails as it is told to.
struct Parrot;

fn repeat(text: &str) -> Result<String, StepError> {
    match text {
        "fail" => Err(StepError::Failed("as told".into())),
        "end the run" => Err(StepError::Fatal("as told".into())),
        _ => Ok(text.into()),
    }
}

#[async_trait]
impl Sandbox for Parrot {
    async fn run(&self, request: CommandRequest<'_>, _: &StepContext) -> Result<CommandOutput, StepError> {
        assert!(!request.network && !request.authored, "a model's command gets no network and no credential");
        let Command::Shell(script) = request.command else { panic!("a model writes scripts") };
        Ok(CommandOutput {
            exit_code: 3,
            stdout: repeat(script)?,
            stderr: "oops".into(),
            output_file: None,
            traced: true,
        })
    }
}

#[async_trait]
impl Capabilities for Parrot {
    async fn call(&self, name: &str, arguments: &Fields, _: &StepContext) -> Result<Fields, StepError> {
        let first = repeat(arguments.values().next().unwrap().as_str().unwrap())?;
        Ok(Fields::from_iter([("text".into(), format!("{name}: {first}").into())]))
    }

    async fn still_holds(&self, _: &str, _: &Fields, _: &Fields) -> Result<bool, StepError> {
        unreachable!("only the engine asks")
    }

    async fn collection_has(&self, _: &str, _: &WorkspacePath) -> Result<bool, StepError> {
        unreachable!("only the engine asks")
    }

    async fn version(
        &self,
        _: &str,
        _: &str,
        _: &(dyn for<'a> Fn(&'a str) -> bool + Send + Sync),
    ) -> Result<String, StepError> {
        unreachable!("only the engine asks")
    }
}
