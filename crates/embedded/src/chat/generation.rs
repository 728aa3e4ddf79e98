//! One reply as it is written.

use llguidance::Matcher;
use llguidance::toktrie::TokTrie;
use tokio::sync::mpsc::UnboundedSender;

use super::sampler::Sampler;

pub enum Event {
    /// The model has turned to this reply.
    Started,
    Text(String),
    Ended {
        ending: Ending,
        tokens: usize,
    },
}

pub enum Ending {
    Complete,
    /// The reply reached its limit.
    CutOff,
    /// The grammar gave up, for this reason.
    Stuck(String),
}

pub struct Generation {
    /// The prompt, and then the reply so far.
    tokens: Vec<u32>,
    prompt_length: usize,
    /// The most tokens of the reply.
    limit: usize,
    matcher: Matcher,
    sampler: Sampler,
    /// The start of a character whose end lies in the next token.
    unsent: Vec<u8>,
    events: UnboundedSender<Event>,
}

impl Generation {
    pub fn new(
        prompt: Vec<u32>,
        limit: usize,
        matcher: Matcher,
        sampler: Sampler,
        events: UnboundedSender<Event>,
    ) -> Self {
        Self { prompt_length: prompt.len(), tokens: prompt, limit, matcher, sampler, unsent: Vec::new(), events }
    }

    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    pub fn prompt_length(&self) -> usize {
        self.prompt_length
    }

    /// Whether the caller has gone.
    pub fn is_cancelled(&self) -> bool {
        self.events.is_closed()
    }

    /// Begins the reply with what the grammar dictates, so that it is read with the prompt.
    pub fn start(&mut self, trie: &TokTrie) -> Option<Ending> {
        self.send(Event::Started);
        self.write_forced(trie)
    }

    /// Writes the next token, and any that the grammar dictates after it.
    pub fn advance(&mut self, logits: &[f32], trie: &TokTrie) -> Option<Ending> {
        let allowed = match self.matcher.compute_mask_or_eos() {
            Ok(mask) => mask.to_list(),
            Err(cause) => return Some(Ending::Stuck(cause.to_string())),
        };
        let Some(token) = self.sampler.choose(logits, allowed, &self.tokens[self.prompt_length..]) else {
            return Some(Ending::Stuck("no token fits".to_owned()));
        };
        if token == trie.eos_token() {
            return Some(Ending::Complete);
        }
        if let Err(cause) = self.matcher.consume_token(token) {
            return Some(Ending::Stuck(cause.to_string()));
        }
        self.write(&[token], trie);
        self.write_forced(trie)
    }

    pub fn end(&self, ending: Ending) {
        self.send(Event::Ended { ending, tokens: self.tokens.len() - self.prompt_length });
    }

    fn write_forced(&mut self, trie: &TokTrie) -> Option<Ending> {
        if !self.matcher.is_stopped() {
            let forced = self.matcher.consume_ff_tokens();
            self.write(&forced, trie);
        }
        if let Some(cause) = self.matcher.get_error() {
            Some(Ending::Stuck(cause))
        } else if self.tokens.len() - self.prompt_length > self.limit {
            Some(Ending::CutOff)
        } else {
            self.matcher.is_stopped().then_some(Ending::Complete)
        }
    }

    fn write(&mut self, tokens: &[u32], trie: &TokTrie) {
        self.tokens.extend(tokens);
        self.unsent.extend(trie.decode_ext(tokens, false));
        // The grammar admits only UTF-8, so what is not valid yet will be.
        let text = self.unsent.utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned();
        if !text.is_empty() {
            self.unsent.drain(..text.len());
            self.send(Event::Text(text));
        }
    }

    fn send(&self, event: Event) {
        // A caller that has gone is noticed before the next pass.
        self.events.send(event).ok();
    }
}
