//! From a call to `run_step`, and the work that only code can ask for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cairn_language::Check;
use cairn_workspace::{ElementKey, Fingerprint, Glob, WorkspacePath};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::identity::Claim;
use super::names::TOP_LEVEL;
use super::{Flow, Function, Result, Settings};
use crate::work::checks;
use crate::{Ingredients, Place, Policy, Scope, Services, StepContext, StepError, Task, Work};

type Code = dyn Fn(Flow, Value) -> BoxFuture<'static, Result<Value>> + Send + Sync;

/// Code that a step calls. What it reads and writes through the handle that it is given belongs to that step.
#[derive(Clone)]
pub struct Callback {
    version: Version,
    code: Arc<Code>,
}

#[derive(Clone, Copy)]
enum Version {
    Stated(Fingerprint),
    OfTheProgram,
    /// It tests only what the step's other ingredients already say.
    Irrelevant,
}

impl Callback {
    /// `version` is part of the step's hash, so it must change whenever `code` would behave differently.
    pub fn new<Running>(version: Fingerprint, code: impl Fn(Flow, Value) -> Running + Send + Sync + 'static) -> Self
    where
        Running: Future<Output = Result<Value>> + Send + 'static,
    {
        Self { version: Version::Stated(version), ..Self::of_program(code) }
    }

    pub(super) fn of_program<Running>(code: impl Fn(Flow, Value) -> Running + Send + Sync + 'static) -> Self
    where
        Running: Future<Output = Result<Value>> + Send + 'static,
    {
        Self { version: Version::OfTheProgram, code: Arc::new(move |flow, value| code(flow, value).boxed()) }
    }

    pub(super) fn unhashed(code: Arc<Code>) -> Self {
        Self { version: Version::Irrelevant, code }
    }

    pub(super) fn version(&self, flow: &Flow) -> Result<Option<Fingerprint>> {
        match self.version {
            Version::Stated(version) => Ok(Some(version)),
            Version::OfTheProgram => flow.walk.program.version().map(Some),
            Version::Irrelevant => Ok(None),
        }
    }

    async fn call(&self, flow: &Flow, context: &StepContext, value: Value) -> Result<Value, StepError> {
        let returned = (self.code)(Flow { inside: Some(context.clone()), ..flow.clone() }, value).await;
        context.trace().settle()?;
        returned.map_err(super::Error::into_step_error)
    }
}

/// What decides a call's place in the journal.
pub(super) struct Request<'a> {
    /// Also its name, if it has no other and names no phase.
    pub kind: &'static str,
    pub settings: &'a Settings,
    /// The file that it is about, which is then its key.
    pub subject: Option<WorkspacePath>,
    pub has_effect: bool,
}

impl<'a> Request<'a> {
    pub fn new(kind: &'static str, settings: &'a Settings) -> Self {
        Self { kind, settings, subject: None, has_effect: false }
    }

    pub async fn run(self, flow: &Flow, work: &impl Work) -> Result<Value> {
        let (scope, settings) = (&flow.scope, self.settings);
        let frame = scope.element.as_ref().map(|element| &element.frame);
        let wanted = settings.name.as_deref().or(settings.phase.as_deref()).unwrap_or(self.kind);
        let step = flow.walk.names.resolve(frame.map_or(TOP_LEVEL, |frame| &frame.name), self.kind, wanted);
        let own_key = settings.key.as_deref().or(self.subject.as_ref().map(WorkspacePath::as_str));
        let key = own_key.map_or_else(|| scope.key(), |text| key_within(scope, text));
        let mut place = Place { step, phase: flow.phase(settings.phase.as_deref()), key: Some(key.clone()) };

        let ingredients = work.ingredients(scope.services()).map_err(|error| scope.fail(&place, error))?;
        let mut policy = settings.adjust(work.policy());
        policy.accumulates |= flow.is_dated();
        let is_rooted = self.has_effect && key == scope.key() && frame.is_some_and(|frame| frame.stable_keys);
        let (hash, accumulates) = (ingredients.hash(), policy.accumulates);
        let key =
            flow.walk.claims.claim(scope, &Claim { step: &place.step, key: &key, hash, accumulates, is_rooted })?;
        place.key = Some(key).filter(|key| *key != scope.key());

        let placed = Placed { scope, place, work, ingredients, policy, is_executing: AtomicBool::new(false) };
        let result = scope.run_step(&placed.place, &placed).await;
        placed.is_executing.store(false, Ordering::Relaxed);
        Ok(result?)
    }
}

/// The key for `text` in a scope: within an element, beneath the element's own.
pub(super) fn key_within(scope: &Scope, text: &str) -> ElementKey {
    match &scope.element {
        None => ElementKey::new(text),
        Some(element) if **element.key.text() == *text => element.key.clone(),
        Some(element) => element.key.child(text),
    }
}

/// Work whose ingredients and policy are settled.
struct Placed<'a, W> {
    scope: &'a Scope,
    place: Place,
    work: &'a W,
    ingredients: Ingredients,
    policy: Policy,
    is_executing: AtomicBool,
}

impl<W: Work> Work for Placed<'_, W> {
    fn ingredients(&self, _: &Services) -> Result<Ingredients, StepError> {
        Ok(self.ingredients.clone())
    }

    fn policy(&self) -> Policy {
        self.policy
    }

    fn reads(&self) -> &[Glob] {
        self.work.reads()
    }

    fn accepts(&self, result: &Value) -> bool {
        self.work.accepts(result)
    }

    async fn still_holds(&self, services: &Services, result: &Value) -> Result<bool, StepError> {
        self.work.still_holds(services, result).await
    }

    async fn perform(&self, context: &StepContext, previous: Option<&Value>) -> Result<Value, StepError> {
        self.is_executing.store(true, Ordering::Relaxed);
        self.work.perform(context, previous).await
    }
}

/// Code may give up on a step and go on, and later steps must not find its half-done writes.
impl<W> Drop for Placed<'_, W> {
    fn drop(&mut self) {
        if *self.is_executing.get_mut() {
            let position = self.scope.position(&self.place.step, &self.scope.key_of(&self.place));
            if let Err(error) = self.scope.pass.ledger.abandon(&position) {
                self.scope.abort(error.to_string());
            }
        }
    }
}

/// A turn or a command with the tests that code supplies.
pub(super) struct Checked<'a, W> {
    work: W,
    flow: &'a Flow,
    verifiers: &'a [Callback],
    versions: Vec<Fingerprint>,
}

impl<'a, W> Checked<'a, W> {
    pub fn new(work: W, flow: &'a Flow, settings: &'a Settings) -> Result<Self> {
        let versions = settings.verifiers.iter().filter_map(|verifier| verifier.version(flow).transpose());
        Ok(Self { work, flow, verifiers: &settings.verifiers, versions: versions.collect::<Result<_>>()? })
    }

    async fn verify(&self, context: &StepContext, result: Option<Value>) -> Result<(), StepError> {
        for verifier in self.verifiers {
            verifier.call(self.flow, context, result.clone().unwrap_or_default()).await?;
        }
        Ok(())
    }
}

impl<W: Task> Work for Checked<'_, W> {
    fn ingredients(&self, services: &Services) -> Result<Ingredients, StepError> {
        Ok(self.work.ingredients(services)?.with_json("check function", &self.versions))
    }

    fn policy(&self) -> Policy {
        self.work.policy()
    }

    fn reads(&self) -> &[Glob] {
        self.work.reads()
    }

    fn accepts(&self, result: &Value) -> bool {
        self.work.accepts(result)
    }

    async fn perform(&self, context: &StepContext, previous: Option<&Value>) -> Result<Value, StepError> {
        let is_needed = !self.verifiers.is_empty();
        let verify = |result: &Value| self.verify(context, is_needed.then(|| result.clone())).boxed();
        self.work.perform_with(context, previous, &verify).await
    }
}

pub(super) struct FunctionWork<'a> {
    pub flow: &'a Flow,
    pub function: &'a Function,
    pub version: Option<Fingerprint>,
    pub reads: Vec<Glob>,
}

impl Work for FunctionWork<'_> {
    fn ingredients(&self, _: &Services) -> Result<Ingredients, StepError> {
        Ok(Ingredients::default()
            .with_json("code", &self.version)
            .with("arguments", Fingerprint::of_json(&self.function.arguments))
            .with_reads(&self.reads))
    }

    fn policy(&self) -> Policy {
        Policy::default()
    }

    fn reads(&self) -> &[Glob] {
        &self.reads
    }

    async fn perform(&self, context: &StepContext, _: Option<&Value>) -> Result<Value, StepError> {
        self.function.body.call(self.flow, context, Value::Null).await
    }
}

/// A check that stands alone.
pub(super) async fn verify(flow: &Flow, check: Check) -> Result<()> {
    match (&flow.inside, &check) {
        (Some(context), _) => Ok(checks::verify_alone(&check, context).await?),
        // A look at a collection is as cheap as a look at the journal, and only the former can be trusted.
        (None, Check::CollectionHas { collection, path }) => {
            Ok(checks::collection_has(collection, path, flow.scope.services()).await?)
        }
        (None, _) => Request::new("check", &Settings::default()).run(flow, &CheckWork(check)).await.map(drop),
    }
}

struct CheckWork(Check);

impl Work for CheckWork {
    fn ingredients(&self, _: &Services) -> Result<Ingredients, StepError> {
        Ok(Ingredients::default().with_json("check", &self.0))
    }

    fn policy(&self) -> Policy {
        Policy { takes_slot: matches!(self.0, Check::Exec { .. }), ..Policy::default() }
    }

    async fn perform(&self, context: &StepContext, _: Option<&Value>) -> Result<Value, StepError> {
        checks::verify_alone(&self.0, context).await.map(|()| Value::Null)
    }
}
