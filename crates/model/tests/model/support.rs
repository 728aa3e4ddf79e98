use std::sync::Arc;
use std::time::Duration;

use cairn_model::{
    ChatModel, Image, Listener, Message, ModelError, ModelSettings, Models, Patience, Reply, Request, ToolDefinition,
    ToolResult,
};
use cairn_testkit::{Answer, Raw, ScriptedModel, chunk};
use parking_lot::Mutex;
use serde_json::{Value, json};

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

    pub fn last_body(&self) -> Value {
        self.server.calls().pop().unwrap().body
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

/// A whole stream of these deltas.
pub fn deltas(deltas: impl IntoIterator<Item = Value>, finish: &str) -> Raw {
    let chunks = deltas.into_iter().map(|delta| chunk(delta, None));
    Raw::events(chunks.chain([chunk(json!({}), Some(finish))])).done()
}

pub fn with_tool(name: &str) -> Request {
    let tool =
        ToolDefinition { name: name.into(), description: "A tool.".into(), parameters: json!({"type": "object"}) };
    Request { tools: vec![tool], ..Request::prompt("hello") }
}

pub fn with_schema() -> Request {
    let properties = json!({"label": {"type": "string"}});
    let schema =
        json!({"type": "object", "properties": properties, "required": ["label"], "additionalProperties": false});
    Request { schema: Some(schema), ..Request::prompt("hello") }
}

pub fn image() -> Image {
    Image { media_type: "image/png", bytes: "png".into() }
}

/// The request that follows `reply`, with a result holding `images` for each of its calls.
pub fn following(mut request: Request, reply: &Reply, images: &[Image]) -> Request {
    request.messages.push(Message::Assistant(reply.clone()));
    request.messages.extend(reply.tool_calls.iter().map(|call| {
        Message::Tool(ToolResult {
            call_id: call.id.clone(),
            text: "done".into(),
            images: images.into(),
            is_error: false,
        })
    }));
    request
}
