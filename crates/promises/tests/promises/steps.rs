//! Short ways to write steps.

use serde_json::{Value, json};

pub const NOTHING: [&str; 0] = [];

pub trait With {
    fn with(self, more: Value) -> Value;
}

impl With for Value {
    fn with(mut self, more: Value) -> Value {
        self.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self
    }
}

pub fn ask(name: &str, prompt: &str) -> Value {
    json!({"type": "agent", "name": name, "prompt": prompt, "outputs": {"text": "str"}, "retries": 0})
}

pub fn echo(name: &str, text: &str) -> Value {
    ask(name, &format!("ECHO <<{text}>>"))
}

pub fn reader(name: &str, path: &str) -> Value {
    ask(name, &format!("READ <<{path}>>"))
}

pub fn say(name: &str, text: &str, out: &str) -> Value {
    json!({"type": "agent", "name": name, "prompt": format!("SAY <<{text}>>"), "out": out, "retries": 0})
}

pub fn shell(name: &str, run: &str) -> Value {
    json!({"type": "sandbox", "name": name, "run": run})
}

pub fn each(name: &str, over: impl Into<Value>, steps: impl IntoIterator<Item = Value>) -> Value {
    json!({"type": "map", "name": name, "over": over.into(), "do": Value::from_iter(steps)})
}

pub fn gate(name: &str) -> Value {
    json!({"type": "gate", "name": name, "title": name})
}
