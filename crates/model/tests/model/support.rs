use std::sync::Arc;
use std::time::Duration;

use cairn_model::{ChatModel, Listener, ModelError, ModelSettings, Models, Patience, Reply, Request};
use cairn_testkit::{Answer, ScriptedModel};
use parking_lot::Mutex;

pub const KEY: &str = "key-for-the-scripted-model";

pub fn settings(name: &str, url: &str) -> ModelSettings {
    ModelSettings {
        default: name.into(),
        url: Some(url.into()),
        key: Some(KEY.into()),
        patience: Patience { first_delay: Duration::from_micros(1), ..Patience::default() },
        environment: |_| None,
        ..ModelSettings::default()
    }
}

pub struct Fixture {
    pub server: ScriptedModel,
    pub model: Arc<dyn ChatModel>,
    pub heard: Heard,
}

impl Fixture {
    pub fn new<A: Into<Answer>>(name: &str, route: &str, answers: impl IntoIterator<Item = A>) -> Self {
        let server = ScriptedModel::start();
        server.on(route, answers);
        let model = Models::new(settings(name, &server.url())).chat(None).unwrap();
        Self { server, model, heard: Heard::default() }
    }

    pub fn openai<A: Into<Answer>>(answers: impl IntoIterator<Item = A>) -> Self {
        Self::new("openai:m", "/v1/chat/completions", answers)
    }

    pub async fn send(&self, request: &Request) -> Result<Reply, ModelError> {
        self.model.complete(request, &self.heard).await
    }

    pub async fn ask(&self) -> Result<Reply, ModelError> {
        self.send(&Request::prompt("hello")).await
    }
}

#[derive(Default)]
pub struct Heard {
    pub text: Mutex<String>,
    pub waits: Mutex<Vec<bool>>,
    pub delays: Mutex<Vec<Duration>>,
}

impl Listener for Heard {
    fn text(&self, piece: &str) {
        self.text.lock().push_str(piece);
    }

    fn waiting(&self, waiting: bool) {
        self.waits.lock().push(waiting);
    }

    fn retrying(&self, _fault: &ModelError, delay: Duration) {
        self.text.lock().clear();
        self.delays.lock().push(delay);
    }
}
