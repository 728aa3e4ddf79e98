//! A chat-completions server on loopback whose answers a test scripts.
//!
//! It runs on threads of its own, so blocking tests, async tests and child processes can all use
//! it. It must not know any of the product's types: tests meet the product at the wire.
//!
//! ```text
//! let model = ScriptedModel::start();
//! model.on("PLAN", [Answer::tool("read_file", json!({"path": "a.md"})), json!({"label": "bug"}).into()]);
//! model.on_call("ECHO", |call| json!({"text": call.argument()}));
//! // Point the product at `model.url()` and prompt it with "ECHO <<a.md>>".
//! assert_eq!(model.asked("ECHO"), ["a.md"]);
//! ```

mod answer;
mod call;
mod connection;
mod script;

pub use answer::{Answer, Hold, Raw, chunk};
pub use call::{Call, text_of};
pub use script::ScriptedModel;
