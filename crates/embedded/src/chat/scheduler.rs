//! The thread that runs the model for all callers.
//!
//! Writing a token means fetching every weight from memory, which takes as long for several
//! replies as for one. So each pass advances every reply under way, and reads a part of one prompt.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use llguidance::toktrie::TokenizerEnv;

use super::generation::Generation;
use super::llama::{Context, Llama, Reading};
use super::vocabulary::Vocabulary;

/// The most replies under way, and the most finished contexts kept.
const BATCH: usize = 8;

/// The most tokens of one conversation in a pass, which bounds the delay of a cancellation.
const PART: usize = 64;

/// The tokens that all contexts may hold together before a request has to wait. One alone may
/// exceed it.
const TOKENS_IN_MEMORY: usize = 8192;

/// How long an idle model keeps finished contexts.
const IDLE: Duration = Duration::from_secs(60);

/// Starts the thread, which ends once the sender is dropped.
pub fn start(model: Llama, vocabulary: Arc<Vocabulary>) -> Sender<Generation> {
    let (sender, arrivals) = channel();
    let scheduler =
        Scheduler { model, vocabulary, queue: VecDeque::new(), active: Vec::new(), finished: VecDeque::new() };
    std::thread::spawn(move || scheduler.run(&arrivals));
    sender
}

struct Active {
    generation: Generation,
    context: Context,
}

struct Scheduler {
    model: Llama,
    vocabulary: Arc<Vocabulary>,
    queue: VecDeque<Generation>,
    active: Vec<Active>,
    /// Oldest first. The next prompt often begins like one of these, or continues it.
    finished: VecDeque<Context>,
}

impl Scheduler {
    fn run(mut self, arrivals: &Receiver<Generation>) {
        loop {
            if self.active.is_empty() && self.queue.is_empty() {
                match arrivals.recv_timeout(IDLE) {
                    Ok(generation) => self.queue.push_back(generation),
                    Err(RecvTimeoutError::Timeout) => self.finished.clear(),
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
            self.queue.extend(arrivals.try_iter());
            self.finished.extend(
                self.active.extract_if(.., |active| active.generation.is_cancelled()).map(|active| active.context),
            );
            self.admit();
            if !self.active.is_empty() {
                self.pass();
            }
        }
    }

    /// Starts the next request if there is room. It waits until the prompt before it has been
    /// read, so that it can copy what the two share.
    fn admit(&mut self) {
        while self.queue.pop_front_if(|generation| generation.is_cancelled()).is_some() {}
        let reading =
            self.active.iter().any(|active| active.context.tokens().len() < active.generation.prompt_length());
        let held: usize = self.active.iter().map(|active| active.generation.tokens().len()).sum();
        let has_room = |next: &mut Generation| {
            held == 0 || (!reading && self.active.len() < BATCH && held + next.tokens().len() <= TOKENS_IN_MEMORY)
        };
        let Some(mut generation) = self.queue.pop_front_if(has_room) else { return };
        if let Some(ending) = generation.start(self.vocabulary.tok_trie()) {
            return generation.end(ending);
        }

        // The last token is read in any case, since only that gives logits.
        let context = self.longest_known_prefix(&generation.tokens()[..generation.tokens().len() - 1]);
        let room = TOKENS_IN_MEMORY.saturating_sub(held + generation.tokens().len());
        while self.finished.len() > BATCH || self.finished.iter().map(|kept| kept.tokens().len()).sum::<usize>() > room
        {
            self.finished.pop_front();
        }
        self.active.push(Active { generation, context });
    }

    fn longest_known_prefix(&self, tokens: &[u32]) -> Context {
        let shared = |context: &Context| context.tokens().iter().zip(tokens).take_while(|(a, b)| a == b).count();
        let known = self.active.iter().map(|active| &active.context).chain(&self.finished);
        match known.max_by_key(|context| shared(context)) {
            Some(context) => context.prefix(shared(context)),
            None => self.model.empty_context(),
        }
    }

    fn pass(&mut self) {
        let mut batch: Vec<_> = self
            .active
            .iter_mut()
            .map(|Active { generation, context }| {
                let unread = &generation.tokens()[context.tokens().len()..];
                Reading { context, tokens: &unread[..unread.len().min(PART)], predict: unread.len() <= PART }
            })
            .collect();
        // From inside the pool, each of a pass's hundreds of parallel loops starts without a hand-over.
        let mut predictions = rayon::scope(|_| self.model.read(&mut batch)).into_iter();

        for mut active in std::mem::take(&mut self.active) {
            let caught_up = active.context.tokens().len() == active.generation.tokens().len();
            let logits = if caught_up { predictions.next() } else { None };
            match logits.and_then(|logits| active.generation.advance(&logits, self.vocabulary.tok_trie())) {
                Some(ending) => {
                    active.generation.end(ending);
                    self.finished.push_back(active.context);
                }
                None => self.active.push(active),
            }
        }
    }
}
