//! A function and its manifest, as a workflow.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use cairn_language::Phase;
use cairn_workspace::{Fingerprint, WorkspacePath};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::names::Names;
use super::{DEFAULT_PHASE, Error, Flow, Result, Walk};
use crate::{Interrupt, RunFacts, Scope, Workflow};

/// What is known of a workflow written as code without running it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    /// What people see; the id if there is none.
    pub title: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// A short label for lists.
    pub tag: Option<String>,
    /// What to prepare before running it.
    pub hint: Option<String>,
    /// Its phases, in order.
    #[serde(deserialize_with = "phases")]
    pub phases: Vec<Phase>,
    /// What [`Flow::config`] gives.
    pub config: Value,
    /// The input file, if it is not `input.json` in the upload folder.
    pub input_json: Option<WorkspacePath>,
    /// What may start it, as a definition's `triggers`.
    pub triggers: Option<Value>,
}

impl Default for Manifest {
    fn default() -> Self {
        let (title, description, tag, hint) = Default::default();
        Self { title, description, tag, hint, phases: Vec::new(), config: json!({}), input_json: None, triggers: None }
    }
}

fn phases<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Phase>, D::Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Written {
        id: String,
        title: Option<String>,
    }

    let phase = |Written { id, title }| Phase { title: title.unwrap_or_else(|| id.clone()), id };
    Ok(Vec::deserialize(deserializer)?.into_iter().map(phase).collect())
}

type Body = dyn Fn(Flow, Value) -> BoxFuture<'static, Result<Value>> + Send + Sync;

/// A workflow whose control flow is a function. It is cheap to clone.
#[derive(Clone)]
pub struct Program {
    id: Arc<str>,
    manifest: Arc<Manifest>,
    source: Option<Fingerprint>,
    uploads: Option<WorkspacePath>,
    capabilities: Option<Vec<String>>,
    reads_clock: bool,
    body: Arc<Body>,
}

impl std::fmt::Debug for Program {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Program").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Program {
    /// `run` is given the parsed input file, which is `{}` if there is none, and returns the run's result.
    pub fn new<Inputs, Output, Running>(id: &str, run: impl Fn(Flow, Inputs) -> Running + Send + Sync + 'static) -> Self
    where
        Inputs: DeserializeOwned,
        Output: Serialize,
        Running: Future<Output = Result<Output>> + Send + 'static,
    {
        let body = move |flow: Flow, inputs: Value| {
            let file = flow.scope.pass.input_file.clone();
            let running = serde_json::from_value(inputs).map(|inputs| run(flow, inputs));
            let running = running.map_err(|error| Error::Mistake(format!("`{file}` does not fit: {error}")));
            async move { Ok(serde_json::to_value(running?.await?)?) }.boxed()
        };
        Self {
            id: id.into(),
            manifest: Arc::default(),
            source: None,
            uploads: None,
            capabilities: None,
            reads_clock: true,
            body: Arc::new(body),
        }
    }

    /// Its id, which names its journal.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What it declares.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Replaces the whole manifest.
    pub fn with_manifest(self, manifest: Manifest) -> Self {
        Self { manifest: Arc::new(manifest), ..self }
    }

    /// Sets what people see.
    pub fn title(mut self, title: &str) -> Self {
        Arc::make_mut(&mut self.manifest).title = Some(title.to_owned());
        self
    }

    /// Declares the next phase.
    pub fn phase(mut self, id: &str, title: &str) -> Self {
        Arc::make_mut(&mut self.manifest).phases.push(Phase { id: id.to_owned(), title: title.to_owned() });
        self
    }

    /// Sets what [`Flow::config`] gives.
    pub fn config(mut self, config: Value) -> Self {
        Arc::make_mut(&mut self.manifest).config = config;
        self
    }

    /// Gives its source, usually by `include_str!`. When that changes, approvals lapse and journaled functions run again.
    /// By default it is the whole executable.
    pub fn source(self, source: impl AsRef<[u8]>) -> Self {
        Self { source: Some(Fingerprint::of(source)), ..self }
    }

    /// Names the upload folder, if that is not the folder of the input file.
    pub fn uploads(self, folder: WorkspacePath) -> Self {
        Self { uploads: Some(folder), ..self }
    }

    /// Refuses every capability but these, if any are given.
    pub fn limit_to(self, capabilities: Option<Vec<String>>) -> Self {
        Self { capabilities, ..self }
    }

    /// Says whether it may find out the date without [`Flow::run`], as is assumed. If so, the files that it made on other
    /// days stay, since they may be named for those days.
    pub fn reads_clock(self, reads_clock: bool) -> Self {
        Self { reads_clock, ..self }
    }

    pub(super) fn allows(&self, capability: &str) -> bool {
        self.capabilities.as_ref().is_none_or(|allowed| allowed.iter().any(|name| name == capability))
    }

    pub(super) fn version(&self) -> Result<Fingerprint> {
        static EXECUTABLE: LazyLock<std::io::Result<(Fingerprint, u64)>> =
            LazyLock::new(|| Fingerprint::of_reader(std::fs::File::open(std::env::current_exe()?)?));
        let unreadable = |error| Error::Mistake(format!("the executable cannot be read: {error}; give `source`"));
        self.source.map_or_else(|| Ok(EXECUTABLE.as_ref().map_err(unreadable)?.0), Ok)
    }

    pub(super) fn upload_folder(&self, scope: &Scope) -> WorkspacePath {
        self.uploads.clone().or_else(|| scope.pass.input_file.parent()).unwrap_or_else(WorkspacePath::root)
    }
}

#[async_trait]
impl Workflow for Program {
    fn phases(&self) -> Vec<Phase> {
        self.manifest.phases.clone()
    }

    fn occasion(&self, run: &RunFacts, inputs: &Value) -> Value {
        json!({"inputs": inputs, "date": self.reads_clock.then_some(run.date)})
    }

    async fn walk(&self, scope: Scope) -> Result<Value, Interrupt> {
        let (claims, gates, is_dated) = Default::default();
        let walk = Arc::new(Walk { program: self.clone(), names: Names::open(&scope), claims, gates, is_dated });
        let first_phase = self.manifest.phases.first().map_or(DEFAULT_PHASE, |phase| &phase.id);
        let phase = Arc::new(Arc::<str>::from(first_phase).into());
        let flow = Flow { scope: scope.clone(), walk: walk.clone(), phase, inside: None };
        let _ending = Ending(&walk);
        match (self.body)(flow, scope.inputs().clone()).await {
            Ok(result) => walk.claims.sweep(&scope).map(|()| result),
            Err(Error::Halted) => Err(Interrupt::Halted),
            Err(Error::Unknown) => Err(Interrupt::Unknown),
            Err(error) => Err(scope.abort(error.to_string())),
        }
    }
}

/// A pause drops the walk, so what must follow it happens on drop.
struct Ending<'a>(&'a Walk);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.names.save();
    }
}
