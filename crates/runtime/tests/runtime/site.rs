//! One installation: a data folder, an app and a model.

use std::path::PathBuf;

use cairn_engine::DecisionRequest;
use cairn_runtime::{Actor, ErrorKind, ItemHandle, Options, Result, Role, Run, Runtime, Settings, StartRequest};
use cairn_testkit::{Answer, Hold, ScriptedModel};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The model echoes the argument of `ECHO`, and that of `SLOW` once `slow` is released.
pub struct Site {
    pub home: TempDir,
    pub model: ScriptedModel,
    pub slow: Hold,
}

impl Drop for Site {
    fn drop(&mut self) {
        self.slow.release();
    }
}

impl Site {
    pub fn new() -> Self {
        let site = Self { home: TempDir::new().unwrap(), model: ScriptedModel::start(), slow: Hold::new() };
        let echo = || Answer::with(|call| json!({"text": call.argument()}));
        site.model.on("ECHO", [echo()]);
        site.model.on("SLOW", [site.slow.then(echo())]);
        site.put("apps/test/profiles/default/_profile.json", "{}");
        site
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn open(&self, role: Role, flags: &[(&str, &str)]) -> Runtime {
        Runtime::open(self.settings(flags), Options { role, ..Options::default() }).unwrap()
    }

    pub fn settings(&self, flags: &[(&str, &str)]) -> Settings {
        let within = |name| self.home.path().join(name);
        let flag = |name: &str| match (flags.iter().find(|flag| flag.0 == name), name) {
            (Some((_, value)), _) => Some((*value).to_owned()),
            (_, "data") => Some(within("data").display().to_string()),
            (_, "apps") => Some(within("apps").display().to_string()),
            (_, "model") => Some("openai:scripted".into()),
            (_, "model_url") => Some(self.model.url()),
            (_, "embedder") => Some("none".into()),
            _ => None,
        };
        Settings::resolve(&flag, &|_| None, Some(within("config/config.toml"))).unwrap()
    }

    pub fn serve(&self) -> Runtime {
        self.open(Role::Server, &[])
    }
}

pub fn agent(name: &str, prompt: &str) -> Value {
    json!({"type": "agent", "name": name, "phase": "p", "prompt": prompt, "outputs": {"text": "str"}, "retries": 0})
}

pub fn gate(name: &str) -> Value {
    json!({"type": "gate", "name": name, "phase": "p", "title": name})
}

pub fn definition(steps: &[Value]) -> String {
    json!({"steps": steps}).to_string()
}

/// An item whose one workflow, `w`, has these steps.
pub async fn item_with(runtime: &Runtime, steps: &[Value]) -> ItemHandle {
    let item = runtime.create_item(&Actor::first(), "test", None, "Test").await.unwrap();
    item.write_file(".workflows/w.json", definition(steps).as_bytes()).await.unwrap();
    item
}

pub async fn start(item: &ItemHandle) -> Run {
    item.start(StartRequest::default()).await.unwrap()
}

pub async fn rest(item: &ItemHandle, run: &Run) -> Run {
    item.wait(&run.id, None).await.unwrap()
}

pub async fn run(item: &ItemHandle) -> Run {
    rest(item, &start(item).await).await
}

pub fn choice(choice: &str) -> DecisionRequest {
    DecisionRequest { choice: choice.into(), ..DecisionRequest::default() }
}

pub async fn read(item: &ItemHandle, path: &str) -> Option<String> {
    item.open_file(path).await.ok().map(|(file, _)| std::io::read_to_string(file).unwrap())
}

pub fn refusal<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}
