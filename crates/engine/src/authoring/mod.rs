//! Workflows written as code. Control flow is the host language's; each step goes through a [`Flow`] to the same journal,
//! checks and gates as a `workflow.json`.
//!
//! ```
//! use cairn_engine::authoring::{Flow, Program, Result};
//! use serde_json::Value;
//!
//! async fn run(wf: Flow, _inputs: Value) -> Result<usize> {
//!     let files = wf.glob("uploads/*")?;
//!     let summaries = wf.map("summaries", &files, |wf, file| async move {
//!         wf.agent("Summarise this.").attach(file).out(format!("summaries/{file}.md")).await
//!     });
//!     Ok(summaries.await?.iter().count())
//! }
//!
//! let program = Program::new("summarise", run);
//! ```
//!
//! The function runs again from the top on every resume, so what it does outside a step must be safe to repeat.

mod actions;
mod call;
mod error;
mod files;
mod gate;
mod identity;
mod map;
mod names;
mod program;
mod shape;
mod work;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use cairn_language::{Check, Command, Fit, OutputKind, Outputs, Requires};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::actions::{Action, CapabilityCall, Function, Shell, Turn};
pub use self::call::{Call, Settings};
pub use self::error::{Error, Result, fail};
pub use self::files::FileSet;
pub use self::gate::{Decided, Review, Reviewed};
use self::identity::Claims;
pub use self::map::{Each, Element, Mapped};
use self::names::Names;
pub use self::program::{Manifest, Program};
pub use self::work::Callback;
use crate::{Event, RunFacts, Scope, StepContext};

/// The phase of a workflow that names none.
const DEFAULT_PHASE: &str = "main";

/// A workflow's handle on its run: at the top level, in one element of a map, or inside a function that a step calls.
///
/// It is cheap to clone. Use the one that a closure is given, because that is how a step learns its element and how a
/// function's reads are recorded.
#[derive(Clone)]
pub struct Flow {
    scope: Scope,
    walk: Arc<Walk>,
    /// The phase named last in this scope.
    phase: Arc<Mutex<Arc<str>>>,
    /// The step whose function or check this handle was given to.
    inside: Option<StepContext>,
}

/// What all the handles of one pass share.
struct Walk {
    program: Program,
    names: Names,
    claims: Claims,
    gates: gate::Ledger,
    /// Whether the code has looked at which run this is, and so may name its files for it.
    is_dated: AtomicBool,
}

impl Flow {
    /// The manifest's `config`.
    pub fn config(&self) -> &Value {
        &self.walk.program.manifest().config
    }

    /// The run's id, date and trigger. Steps called after this keep the files that they made in earlier runs, so that
    /// this week's report does not replace last week's.
    pub fn run(&self) -> &RunFacts {
        self.walk.is_dated.store(true, Ordering::Relaxed);
        self.scope.run()
    }

    /// The time that a step has unless it names its own.
    pub fn step_timeout(&self) -> Duration {
        self.scope.pass.limits.step_timeout
    }

    /// Adds a line to the run's log.
    pub fn log(&self, text: impl Into<String>) {
        self.scope.emit(Event::Log { text: text.into() });
    }

    /// One model turn. It needs `out`, `outputs`, [`fields`](Call::fields) or a check.
    pub fn agent(&self, prompt: impl Into<String>) -> Call<Turn> {
        self.submit(Turn { prompt: prompt.into(), ..Turn::default() }, Settings::default())
    }

    /// A script for `sh`, in the sandbox. Pass anything that the author did not write to [`exec`](Self::exec) instead.
    pub fn shell(&self, script: impl Into<String>) -> Call<Shell> {
        self.submit(Shell { run: Command::Shell(script.into()), network: false }, Settings::default())
    }

    /// A program and its arguments, in the sandbox. No shell sees them.
    pub fn exec(&self, words: impl IntoIterator<Item = impl ToString>) -> Call<Shell> {
        let run = Command::Argv(words.into_iter().map(|word| word.to_string()).collect());
        self.submit(Shell { run, network: false }, Settings::default())
    }

    /// One call of a capability from the [catalog](cairn_language::catalog::CAPABILITIES).
    pub fn call(&self, capability: impl Into<String>, arguments: Value) -> Call<CapabilityCall> {
        self.submit(CapabilityCall { call: capability.into(), arguments }, Settings::default())
    }

    /// A journaled function. It is called again only if `arguments`, a file that it read through its handle or the
    /// program's source has changed, so it should capture nothing else that can.
    pub async fn step<Arguments, Value, Running>(
        &self,
        name: &str,
        arguments: Arguments,
        function: impl Fn(Self, Arguments) -> Running + Send + Sync + 'static,
    ) -> Result<Value>
    where
        Arguments: Serialize + Clone + Send + Sync + 'static,
        Value: Serialize + DeserializeOwned,
        Running: Future<Output = Result<Value>> + Send + 'static,
    {
        let hashed = serde_json::to_value(&arguments)?;
        let body = Callback::new(self.walk.program.version()?, move |flow, _| {
            let running = function(flow, arguments.clone());
            async move { Ok(serde_json::to_value(running.await?)?) }
        });
        let result = self.submit(Function { arguments: hashed, body }, Settings::default()).name(name).await?;
        Ok(serde_json::from_value(result)?)
    }

    /// Any kind of step, from its parts.
    pub fn submit<A: Action>(&self, action: A, settings: Settings) -> Call<A> {
        Call { flow: self.clone(), action, settings }
    }

    /// Fails unless `check` passes now.
    pub async fn check(&self, check: Check) -> Result<()> {
        work::verify(self, check).await
    }

    /// `named`, which later calls in this scope then default to; or else that default.
    fn phase(&self, named: Option<&str>) -> Arc<str> {
        let mut phase = self.phase.lock();
        if let Some(named) = named.filter(|named| **named != **phase) {
            *phase = named.into();
        }
        phase.clone()
    }

    /// Steps, maps and gates cannot nest in a function: reusing its result would skip them.
    fn outside_functions(&self, what: &str) -> Result<()> {
        self.scope.pass.check_running()?;
        match self.inside {
            None => Ok(()),
            Some(_) => Err(Error::Mistake(format!(
                "{what} cannot be inside a journaled function or a check; call it before or after"
            ))),
        }
    }

    fn is_dated(&self) -> bool {
        self.walk.is_dated.load(Ordering::Relaxed)
    }
}
