//! What the model is asked to write for a request.

use cairn_model::{Message, Request};
use llguidance::api::TopLevelGrammar;

use super::grammar;
use super::prompt::{self, Turn};
use super::sampler::Sampler;

/// The longest reply, unless the request says otherwise.
const REPLY_TOKENS: usize = 2048;

pub struct Order {
    pub turns: Vec<Turn>,
    pub grammar: TopLevelGrammar,
    /// The most tokens to write.
    pub limit: usize,
    pub sampler: Sampler,
    /// Whether the text is for a person to watch.
    pub shown: bool,
}

impl Order {
    /// The calls to make next, if any.
    pub fn calls(request: &Request) -> Self {
        Self::new(request, prompt::for_calls(request), grammar::calls(&request.tools), false)
    }

    pub fn answer(request: &Request) -> Self {
        Self::new(request, prompt::for_answer(request), grammar::answer(request.schema.as_ref()), true)
    }

    fn new(request: &Request, turns: Vec<Turn>, grammar: TopLevelGrammar, shown: bool) -> Self {
        // Asked to do better, a small model that always takes the likeliest token says the same again.
        let second_try = request.messages.iter().filter(|message| matches!(message, Message::User { .. })).count() > 1;
        let sampler = if second_try { Sampler::Random(fastrand::Rng::new()) } else { Sampler::Greedy };
        let limit = request.max_output_tokens.map_or(REPLY_TOKENS, |limit| limit as usize);
        Self { turns, grammar, limit, sampler, shown }
    }
}
