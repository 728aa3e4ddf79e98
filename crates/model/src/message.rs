//! What is said to a model and what it answers, in no provider's format.

use std::ops::AddAssign;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One call to a model.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The system prompt; empty for none.
    pub system: String,
    /// The conversation so far, oldest first.
    pub messages: Vec<Message>,
    /// The tools that the model may call.
    pub tools: Vec<ToolDefinition>,
    /// A JSON Schema for the text of a reply that calls no tool.
    ///
    /// A model enforces it where it can and ignores it elsewhere, so the caller must also describe
    /// the shape in the prompt and verify the reply.
    pub schema: Option<Value>,
    /// The longest reply wanted; `None` leaves it to the model.
    pub max_output_tokens: Option<u32>,
}

impl Request {
    /// A conversation of one user message.
    pub fn prompt(text: impl Into<String>) -> Self {
        Self { messages: vec![Message::user(text)], ..Self::default() }
    }

    /// Every image in the conversation.
    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.messages.iter().flat_map(|message| match message {
            Message::User { images, .. } | Message::Tool(ToolResult { images, .. }) => &images[..],
            Message::Assistant(_) => &[],
        })
    }
}

/// One entry of a conversation.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// What the user, or a workflow in their place, said.
    User {
        /// The words.
        text: String,
        /// Pictures shown with them.
        images: Vec<Image>,
    },
    /// An earlier reply, to be passed back whole.
    Assistant(Reply),
    /// The outcome of one tool call of the reply before it.
    Tool(ToolResult),
}

impl Message {
    /// A user message without images.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new() }
    }

    /// An earlier reply of which only the text is known.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant(Reply { text: text.into(), ..Reply::default() })
    }
}

/// An encoded picture.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// `image/png`, `image/jpeg`, `image/gif` or `image/webp`; it must match the bytes.
    pub media_type: &'static str,
    /// The content of the image file.
    pub bytes: Bytes,
}

/// A tool as the model sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolDefinition {
    /// The name by which the model calls it.
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
    /// A JSON Schema of its arguments.
    pub parameters: Value,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    /// Pairs the call with its result; never empty.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments as the model wrote them, which may not be valid JSON; `{}` if it gave none.
    pub arguments: String,
}

/// What a tool answered.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolResult {
    /// The [`ToolCall::id`] that this answers.
    pub call_id: String,
    /// The answer, or what went wrong.
    pub text: String,
    /// Pictures that the tool returned.
    pub images: Vec<Image>,
    /// Whether the call failed.
    pub is_error: bool,
}

/// A whole reply. One that was cut off or refused is a [`ModelError`](crate::ModelError) instead.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// The answer, without any reasoning. It may be empty.
    pub text: String,
    /// Tools to run before asking again, whatever [`finish`](Self::finish) says.
    pub tool_calls: Vec<ToolCall>,
    /// What the provider needs back on the next call, such as signed reasoning.
    ///
    /// Only the model that made it can read it.
    pub payload: Option<Value>,
    /// Why the model stopped.
    pub finish: Finish,
    /// Tokens spent, if the server said.
    pub usage: Option<Usage>,
}

/// Why a model ended a whole reply.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Finish {
    /// It had no more to say.
    #[default]
    Stop,
    /// It waits for the results of its tool calls.
    ToolCalls,
    /// A reason peculiar to the server.
    Other(String),
}

/// Tokens spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Tokens read, cached ones included.
    pub input_tokens: u64,
    /// Tokens written, reasoning included.
    pub output_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
    }
}
