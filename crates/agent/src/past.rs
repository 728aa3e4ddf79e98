//! What was said before a dialogue began. Unlike the rest of a prompt, it may be shortened: the oldest goes first.

use cairn_model::{ChatModel, Message, Request};

use crate::attachments::{fixed_tokens, usable};

/// More costs much on every turn, and adds little.
const MOST_TOKENS: usize = 100_000;

/// One earlier message to the model, with its reply.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Exchange {
    /// What the model was told.
    pub said: String,
    /// What it answered; it may be empty.
    pub reply: String,
}

/// The exchanges that stand at the start of a request's messages, two messages each.
#[derive(Default)]
pub(crate) struct Past {
    kept: usize,
    pub left_out: usize,
}

impl Past {
    pub fn begin(exchanges: Vec<Exchange>, request: &mut Request) -> Self {
        let kept = exchanges.len();
        // Some servers refuse an empty message, and some chat templates insist that roles alternate.
        let reply = |reply: String| if reply.trim().is_empty() { "[No reply.]".to_owned() } else { reply };
        let pair = |past: Exchange| [Message::user(past.said), Message::assistant(reply(past.reply))];
        request.messages = exchanges.into_iter().flat_map(pair).collect();
        Self { kept, left_out: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.kept == 0
    }

    /// Leaves out what the model is known to have no room for.
    pub fn fit(&mut self, model: &dyn ChatModel, request: &mut Request) {
        let tokens = |messages: &[Message]| messages.iter().map(|one| model.count_tokens(text_of(one))).sum::<usize>();
        let (past, present) = request.messages.split_at(self.kept * 2);
        let window = model.context_window().map_or(MOST_TOKENS, |window| usable(window).min(MOST_TOKENS));
        let room = window.checked_sub(fixed_tokens(model, request) + tokens(present));
        let newest_first = past.chunks(2).rev().scan(room, |room, exchange| {
            *room = room.and_then(|room| room.checked_sub(tokens(exchange)));
            *room
        });
        self.leave_out(self.kept - newest_first.count(), request);
    }

    /// Leaves out the older half, after the model refused the prompt as too long.
    pub fn halve(&mut self, request: &mut Request) {
        self.leave_out(self.kept.div_ceil(2), request);
    }

    fn leave_out(&mut self, count: usize, request: &mut Request) {
        if count > 0 && self.left_out == 0 {
            request.system += "\n\nThe start of this conversation is left out for lack of room. Do not guess at it.";
        }
        request.messages.drain(..count * 2);
        self.kept -= count;
        self.left_out += count;
    }
}

fn text_of(message: &Message) -> &str {
    match message {
        Message::User { text, .. } => text,
        Message::Assistant(reply) => &reply.text,
        Message::Tool(result) => &result.text,
    }
}
