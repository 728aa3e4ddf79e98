//! A reply while it arrives, and the judgement of how it ended.

use serde_json::Value;

use super::tools;
use crate::transport::Fault;
use crate::{Finish, Listener, Message, ModelError, Reply, Request, ToolCall, Usage};

const THINK: &str = "<think>";
const END_THINK: &str = "</think>";

pub(super) struct Draft<'a> {
    pub model: &'a str,
    request: &'a Request,
    listener: &'a dyn Listener,
    text: String,
    /// Whether any reasoning at the front of the text is over, so that the rest may be shown.
    answering: bool,
    pub calls: Vec<ToolCall>,
    pub refusal: String,
    pub reason: Option<String>,
    pub usage: Option<Usage>,
}

impl<'a> Draft<'a> {
    pub fn new(model: &'a str, request: &'a Request, listener: &'a dyn Listener) -> Self {
        Self {
            model,
            request,
            listener,
            text: String::new(),
            answering: false,
            calls: Vec::new(),
            refusal: String::new(),
            reason: None,
            usage: None,
        }
    }

    pub fn push_text(&mut self, piece: &str) {
        let searched = self.text.floor_char_boundary(self.text.len().saturating_sub(END_THINK.len()));
        self.text.push_str(piece);
        let visible = if self.answering {
            piece
        } else if self.text.trim_start().starts_with(THINK) {
            let Some((_, answer)) = self.text[searched..].split_once(END_THINK) else { return };
            answer.trim_start()
        } else if THINK.starts_with(self.text.trim_start()) {
            return;
        } else {
            &self.text
        };
        self.answering = true;
        if !visible.is_empty() {
            self.listener.text(visible);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.calls.is_empty()
    }

    /// The reply, unless it was cut off or refused: then it is none, however whole it looks.
    pub fn finish(mut self, payload: Option<Value>) -> Result<Reply, Fault> {
        let model = || self.model.to_owned();
        let refused = |detail: &str| Fault::Final(ModelError::Refused { model: model(), detail: detail.into() });
        let finish = match self.reason.as_deref() {
            _ if !self.refusal.is_empty() => return Err(refused(&self.refusal)),
            Some("content_filter" | "refusal") => {
                return Err(refused("the provider's content filter stopped the reply"));
            }
            Some("length" | "max_tokens" | "model_length" | "model_context_window_exceeded" | "pause_turn") => {
                return Err(Fault::Final(ModelError::CutOff { model: model(), usage: self.usage }));
            }
            Some("error" | "abort" | "insufficient_system_resource") => return Err(Fault::ended_early()),
            _ if !self.calls.is_empty() => Finish::ToolCalls,
            None | Some("stop" | "end_turn") => Finish::Stop,
            Some(other) => Finish::Other(other.to_owned()),
        };
        for call in &mut self.calls {
            tools::complete(call, &self.request.tools);
        }
        self.text.drain(..self.text.len() - without_reasoning(&self.text).len());
        Ok(Reply { text: self.text, tool_calls: self.calls, payload, finish, usage: self.usage })
    }
}

/// Drops one leading block of reasoning, and never a later one: an answer may quote the tags.
fn without_reasoning(text: &str) -> &str {
    let opened = text.trim_start().starts_with(THINK);
    match text.split_once(END_THINK) {
        Some((_, answer)) if opened => answer.trim_start(),
        // Some chat templates put the opening tag into the prompt.
        Some((before, answer)) if answer.starts_with('\n') && !before.contains(THINK) => answer.trim_start(),
        None if opened => "",
        _ => text,
    }
}

/// The bytes of text that `request` sends. No tokenizer makes more tokens than that of them.
pub(super) fn prompt_bytes(request: &Request) -> usize {
    let messages = request.messages.iter().map(|message| match message {
        Message::User { text, .. } => text.len(),
        Message::Tool(result) => result.text.len(),
        Message::Assistant(reply) => {
            reply.text.len() + reply.tool_calls.iter().map(|call| call.arguments.len()).sum::<usize>()
        }
    });
    request.system.len() + messages.sum::<usize>()
}
