//! The embedded chat model: a request becomes a prompt and a grammar, and the scheduler writes it.

mod generation;
mod grammar;
mod llama;
mod order;
mod prompt;
mod sampler;
mod scheduler;
mod tools;
mod vocabulary;

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use async_trait::async_trait;
use cairn_model::{ChatModel, Finish, Listener, ModelError, Reply, Request, Usage, Waiting, estimate_tokens};
use llguidance::toktrie::{TokEnv, TokenizerEnv};
use llguidance::{Matcher, ParserFactory};
use tokio::sync::OnceCell;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use self::generation::{Ending, Event, Generation};
use self::llama::{Config, Llama};
use self::order::Order;
use self::vocabulary::Vocabulary;
use crate::background;
use crate::error::LoadError;
use crate::install::Installer;
use crate::weights::Weights;

pub struct LocalChat {
    installer: Installer,
    loaded: OnceCell<Arc<Loaded>>,
}

impl LocalChat {
    pub fn new(installer: Installer) -> Self {
        Self { installer, loaded: OnceCell::new() }
    }

    async fn loaded(&self, listener: &dyn Listener) -> Result<&Arc<Loaded>, ModelError> {
        let _waiting = (!self.loaded.initialized()).then(|| Waiting::begin(listener));
        let load = async {
            let folder = self.installer.install(check).await?;
            let name = self.name().to_owned();
            background::run(move |_| Loaded::open(name, &folder).map(Arc::new)).await
        };
        self.loaded.get_or_try_init(|| load).await.map_err(|error| error.of_model(self.name()))
    }

    /// Carries out `order`, and adds its tokens to `usage`.
    async fn write(&self, order: Order, listener: &dyn Listener, usage: &mut Usage) -> Result<String, ModelError> {
        let model = self.name().to_owned();
        let crashed = || LoadError::Crashed.of_model(self.name());
        let loaded = self.loaded(listener).await?.clone();
        let shown = order.shown;
        let mut waiting = Some(Waiting::begin(listener));
        let (prompt_length, mut events) =
            tokio::task::spawn_blocking(move || loaded.submit(order)).await.map_err(|_| crashed())??;
        usage.input_tokens += prompt_length as u64;

        let mut text = String::new();
        let ending = loop {
            match events.recv().await.ok_or_else(crashed)? {
                Event::Started => drop(waiting.take()),
                Event::Text(piece) => {
                    text += &piece;
                    if shown {
                        listener.text(&piece);
                    }
                }
                Event::Ended { ending, tokens } => {
                    usage.output_tokens += tokens as u64;
                    break ending;
                }
            }
        };
        match ending {
            Ending::Complete => Ok(text),
            Ending::CutOff => Err(ModelError::CutOff { model, usage: Some(*usage) }),
            Ending::Stuck(cause) => Err(unenforceable(model, &cause)),
        }
    }
}

#[async_trait]
impl ChatModel for LocalChat {
    fn name(&self) -> &str {
        &self.installer.name
    }

    async fn load(&self, listener: &dyn Listener) -> Result<(), ModelError> {
        self.loaded(listener).await.map(drop)
    }

    async fn complete(&self, request: &Request, listener: &dyn Listener) -> Result<Reply, ModelError> {
        if request.images().next().is_some() {
            return Err(ModelError::NoVision { model: self.name().to_owned() });
        }
        let mut usage = Usage::default();
        // A small model that is shown tools answers badly, or claims that it cannot. So it first
        // says only whether to call one, and then answers without seeing them.
        if !request.tools.is_empty() {
            let text = self.write(Order::calls(request), listener, &mut usage).await?;
            let tool_calls = tools::read_new_calls(&text, request);
            if !tool_calls.is_empty() {
                return Ok(Reply { tool_calls, finish: Finish::ToolCalls, usage: Some(usage), ..Reply::default() });
            }
        }
        let text = self.write(Order::answer(request), listener, &mut usage).await?;
        Ok(Reply { text, usage: Some(usage), ..Reply::default() })
    }

    fn context_window(&self) -> Option<usize> {
        self.loaded.get().map(|loaded| loaded.window)
    }

    fn count_tokens(&self, text: &str) -> usize {
        self.loaded.get().map_or_else(|| estimate_tokens(text), |loaded| loaded.vocabulary.encode(text).len())
    }

    fn may_see_images(&self) -> bool {
        false
    }
}

fn unenforceable(model: String, cause: &str) -> ModelError {
    let cause = cause.lines().next().unwrap_or_default();
    let detail = format!("the schema of its outputs or of a tool cannot be enforced ({cause}); simplify it");
    ModelError::Rejected { model, detail }
}

fn check(folder: &Path) -> Result<(), LoadError> {
    Vocabulary::read(folder, Config::read(folder)?.vocab_size).map(drop)
}

struct Loaded {
    name: String,
    window: usize,
    vocabulary: Arc<Vocabulary>,
    parsers: ParserFactory,
    scheduler: Sender<Generation>,
}

impl Loaded {
    fn open(name: String, folder: &Path) -> Result<Self, LoadError> {
        let config = Config::read(folder)?;
        let window = config.max_position_embeddings;
        let vocabulary = Arc::new(Vocabulary::read(folder, config.vocab_size)?);
        let mut parsers = ParserFactory::new_simple(&(vocabulary.clone() as TokEnv))
            .map_err(|cause| LoadError::Unsupported(format!("its tokens cannot follow a grammar: {cause}")))?;
        parsers.quiet();
        let scheduler = scheduler::start(Llama::new(config, &Weights::open(folder)?)?, vocabulary.clone());
        Ok(Self { name, window, vocabulary, parsers, scheduler })
    }

    /// Queues `order`, and gives the length of its prompt and its events. Dropping those cancels.
    fn submit(&self, order: Order) -> Result<(usize, UnboundedReceiver<Event>), ModelError> {
        let too_long = |tokens| ModelError::TooLong { model: self.name.clone(), tokens, window: Some(self.window) };
        // Megabytes that cannot fit however they are divided are not worth seconds of counting.
        let bytes: usize = order.turns.iter().map(|turn| turn.text.len()).sum();
        if bytes / self.vocabulary.tok_trie().max_token_len().max(1) > self.window {
            return Err(too_long(None));
        }
        let prompt = self.vocabulary.prompt(&order.turns);
        let length = prompt.len();
        if length >= self.window {
            return Err(too_long(Some(length)));
        }

        let parser = self.parsers.create_parser(order.grammar);
        let parser = parser.map_err(|cause| unenforceable(self.name.clone(), &cause.to_string()))?;
        let (sender, events) = unbounded_channel();
        let limit = order.limit.min(self.window - length);
        let generation = Generation::new(prompt, limit, Matcher::new(Ok(parser)), order.sampler, sender);
        self.scheduler.send(generation).map_err(|_| LoadError::Crashed.of_model(&self.name))?;
        Ok((length, events))
    }
}
