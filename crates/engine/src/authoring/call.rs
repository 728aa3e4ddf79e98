//! A step that code has described and has yet to await.

use std::sync::Arc;
use std::time::Duration;

use cairn_language::{Check, Fit, OutputKind, Outputs, Requires};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Action, Callback, CapabilityCall, Error, Flow, Result, Shell, Turn, fail, shape};

/// What any kind of step can be told. Its JSON form is the definition's, but for `checks` and `key`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Its name in the journal; its phase's, if it has none.
    pub name: Option<String>,
    /// Its phase; the one named last, if it names none.
    pub phase: Option<String>,
    /// What tells it from other calls of that name in its scope.
    pub key: Option<String>,
    /// The fields that it gives.
    pub outputs: Option<Outputs>,
    /// Tests of the work.
    pub checks: Vec<Check>,
    /// Tests that code supplies. Each is given the result, and a failure is the feedback for the next attempt.
    #[serde(skip)]
    pub verifiers: Vec<Callback>,
    /// Globs of further dependencies.
    pub reads: Vec<String>,
    /// Whether a later run may reuse the result. By default it may, unless the step reaches what cannot be traced.
    pub cache: Option<bool>,
    /// How many more attempts follow one that falls short: by default 2 for a model, and else none.
    pub retries: Option<u32>,
    /// The time allowed: seconds, or a text such as `90s`.
    #[serde(deserialize_with = "duration")]
    pub timeout: Option<Duration>,
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let written = Value::deserialize(deserializer)?;
    let duration = match &written {
        Value::Null => return Ok(None),
        Value::String(text) => humantime::parse_duration(text).ok(),
        number => number.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
    };
    let fault =
        || serde::de::Error::custom(format!("{written} is not a timeout; give seconds, or a text such as `2h`"));
    duration.filter(|duration| !duration.is_zero()).map(Some).ok_or_else(fault)
}

/// A step. Awaiting it gives its result as the journal holds it; [`fields`](Self::fields) gives a typed one.
#[must_use = "a step does nothing until it is awaited"]
pub struct Call<A> {
    pub(super) flow: Flow,
    pub(super) action: A,
    pub(super) settings: Settings,
}

impl<A: Action> IntoFuture for Call<A> {
    type Output = Result<Value>;
    type IntoFuture = BoxFuture<'static, Result<Value>>;

    fn into_future(self) -> Self::IntoFuture {
        async move {
            self.flow.outside_functions("a step")?;
            self.action.run(&self.flow, self.settings).await
        }
        .boxed()
    }
}

/// Methods that change one thing each.
macro_rules! setters {
    ($($(#[$doc:meta])* fn $name:ident($call:ident $(, $argument:ident: $kind:ty)?) $body:block)*) => {$(
        $(#[$doc])*
        pub fn $name(self $(, $argument: $kind)?) -> Self {
            let mut $call = self;
            $body;
            $call
        }
    )*};
}

impl<A: Action> Call<A> {
    setters! {
        /// Names it in the journal.
        fn name(call, name: &str) { call.settings.name = Some(name.to_owned()) }
        /// Counts it in this phase, which is also its name if it has no other.
        fn phase(call, phase: &str) { call.settings.phase = Some(phase.to_owned()) }
        /// Tells it from other calls of its name, as a map's element would.
        fn key(call, key: impl ToString) { call.settings.key = Some(key.to_string()) }
        /// Says whether a later run may reuse the result.
        fn cache(call, cache: bool) { call.settings.cache = Some(cache) }
        /// Bounds its time.
        fn timeout(call, limit: Duration) { call.settings.timeout = Some(limit) }
    }

    async fn typed<T: DeserializeOwned>(self) -> Result<T> {
        Ok(serde_json::from_value(self.await?["fields"].take())?)
    }
}

/// What turns and commands have in common.
macro_rules! checked {
    ($($action:ty),*) => {$(
        impl Call<$action> {
            setters! {
                /// Declares the fields that it gives.
                fn outputs(call, outputs: Outputs) { call.settings.outputs = Some(outputs) }
                /// Adds a test of the work.
                fn check(call, check: Check) { call.settings.checks.push(check) }
                /// Makes it depend on the files that match.
                fn reads(call, glob: &str) { call.settings.reads.push(glob.to_owned()) }
                /// Allows this many more attempts after one that falls short.
                fn retries(call, retries: u32) { call.settings.retries = Some(retries) }
            }

            /// Adds a test that is given the result. The reason of a [`fail`] is the feedback for the next attempt.
            pub fn check_with<Checking>(mut self, test: impl Fn(Flow, Value) -> Checking + Send + Sync + 'static) -> Self
            where
                Checking: Future<Output = Result<()>> + Send + 'static,
            {
                let test = move |flow, result| test(flow, result).map(|passed| passed.map(|()| Value::Null));
                self.settings.verifiers.push(Callback::of_program(test));
                self
            }

            /// Runs it and gives its fields. Unless `outputs` were declared, they are those of `T`, whose comments say what
            /// each means. An attempt that does not deserialize is retried like any other.
            pub async fn fields<T: JsonSchema + DeserializeOwned>(mut self) -> Result<T> {
                if self.settings.outputs.is_none() {
                    self.settings.outputs = Some(shape::outputs_of::<T>().map_err(Error::Mistake)?);
                }
                self.settings.verifiers.push(deserializes::<T>());
                self.typed().await
            }
        }
    )*};
}

checked!(Turn, Shell);

fn deserializes<T: DeserializeOwned>() -> Callback {
    Callback::unhashed(Arc::new(|_, result: Value| {
        let fault = T::deserialize(&result["fields"]).err();
        std::future::ready(fault.map_or(Ok(Value::Null), |fault| fail(fault.to_string()))).boxed()
    }))
}

impl Call<Turn> {
    setters! {
        /// Offers exactly these tools. Without this, the model gets the profile's read-only tools.
        fn tools(call, tools: &[&str]) { call.action.tools = Some(tools.iter().map(ToString::to_string).collect()) }
        /// Puts a file in the prompt.
        fn attach(call, path: impl ToString) { call.action.attach.push(path.to_string()) }
        /// Allows an attachment that is too long to be cut.
        fn fit(call, fit: Fit) { call.action.fit = fit }
        /// Uses another of the operator's models.
        fn model(call, model: &str) { call.action.model = Some(model.to_owned()) }
        /// Writes the reply to this file.
        fn out(call, path: impl ToString) { call.action.out = Some(path.to_string()) }
        /// Names the format of the document.
        fn kind(call, kind: OutputKind) { call.action.kind = Some(kind) }
        /// Says what the document must hold.
        fn requires(call, requires: Requires) { call.action.requires = requires }
    }
}

impl Call<Shell> {
    setters! {
        /// Lets it reach the network. It then runs once in each run, unless it is told to `cache`.
        fn network(call) { call.action.network = true }
    }
}

impl Call<CapabilityCall> {
    /// Calls it and gives its fields.
    pub async fn fields<T: DeserializeOwned>(self) -> Result<T> {
        self.typed().await
    }
}
