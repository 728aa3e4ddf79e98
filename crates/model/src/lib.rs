//! Language models behind one provider-neutral interface: [`ChatModel`] and [`Embedder`].
//! [`Models`] finds them by name.
//!
//! This crate knows wire formats, transport retries and rate limits. It must not know about
//! workflows, workspaces or what a tool does.

mod chat;
mod client;
mod embedder;
mod error;
mod local;
mod message;
mod providers;
mod registry;
mod transport;
mod wire;

pub use chat::{ChatModel, Listener, Silent, Waiting, estimate_tokens};
pub use client::http_client;
pub use embedder::Embedder;
pub use error::{ModelError, Severity};
pub use local::LocalProvider;
pub use message::{Finish, Image, Message, Reply, Request, ToolCall, ToolDefinition, ToolResult, Usage};
pub use registry::{Key, ModelSettings, Models, ProviderSettings};
pub use transport::Patience;
