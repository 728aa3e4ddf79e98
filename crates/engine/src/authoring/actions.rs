//! The kinds of step that code can call, and the work that each stands for.

use std::borrow::Cow;

use cairn_language::{Command, Fit, OutputKind, Requires, catalog, limits};
use cairn_workspace::{Glob, WorkspacePath};
use serde::Deserialize;
use serde_json::Value;

use super::work::{Checked, FunctionWork, Request};
use super::{Callback, Error, Flow, Result, Settings};
use crate::{AgentWork, CapabilityWork, CommandWork, Policy, Terms};

/// How many more attempts a model gets by default.
const AGENT_RETRIES: u32 = 2;

/// A kind of step.
pub trait Action: Send + 'static {
    /// Gives the step's result: from the journal, or by executing it.
    fn run(self, flow: &Flow, settings: Settings) -> impl Future<Output = Result<Value>> + Send;
}

/// One model turn. The fields are those of an `agent` step in a definition.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Turn {
    pub(super) prompt: String,
    pub(super) tools: Option<Vec<String>>,
    pub(super) model: Option<String>,
    pub(super) attach: Vec<String>,
    pub(super) fit: Fit,
    pub(super) out: Option<String>,
    pub(super) kind: Option<OutputKind>,
    pub(super) requires: Requires,
}

/// One command. The fields are those of a `sandbox` step in a definition.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shell {
    pub(super) run: Command,
    #[serde(default)]
    pub(super) network: bool,
}

/// One call of a capability: `{call, arguments}`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CapabilityCall {
    pub(super) call: String,
    pub(super) arguments: Value,
}

/// One call of a function, whose value is the step's result.
#[derive(Clone)]
pub struct Function {
    /// All that decides the value, apart from the function itself and the files that it reads.
    pub arguments: Value,
    /// The function. It is given `null`.
    pub body: Callback,
}

impl Action for Turn {
    async fn run(self, flow: &Flow, settings: Settings) -> Result<Value> {
        let has_outputs = settings.outputs.as_ref().is_some_and(|outputs| outputs.names().next().is_some());
        if self.out.is_none() && !has_outputs && settings.checks.is_empty() && settings.verifiers.is_empty() {
            let problem = "nothing would notice if this agent step did bad work; give it a `check`, `outputs` or `out`";
            return Err(Error::Mistake(problem.to_owned()));
        }
        let is_traceable = self.tools.iter().flatten().all(|name| catalog::tool(name).is_some());
        // The name of the document is computed, so it may be one of a series.
        let accumulates = self.out.is_some() && flow.scope.element.is_none();
        let work = AgentWork {
            prompt: self.prompt,
            tools: self.tools.map(Cow::Owned),
            model: self.model.map(Cow::Owned),
            attach: self.attach.iter().map(|path| WorkspacePath::new(path)).collect::<Result<_, _>>()?,
            fit: self.fit,
            out: self.out.as_deref().map(WorkspacePath::new).transpose()?,
            kind: self.kind,
            requires: self.requires,
            revision: None,
            terms: terms(&settings, AGENT_RETRIES, Policy { cache: is_traceable, accumulates, ..Policy::default() })?,
        };
        Request::new("agent", &settings).run(flow, &Checked::new(work, flow, &settings)?).await
    }
}

impl Action for Shell {
    async fn run(self, flow: &Flow, settings: Settings) -> Result<Value> {
        let terms = terms(&settings, 0, Policy { cache: !self.network, ..Policy::default() })?;
        let work = CommandWork { command: self.run, network: self.network, terms };
        Request::new("command", &settings).run(flow, &Checked::new(work, flow, &settings)?).await
    }
}

fn terms(settings: &Settings, usual_retries: u32, policy: Policy) -> Result<Terms<'_>> {
    Ok(Terms {
        outputs: settings.outputs.as_ref().map(Cow::Borrowed),
        checks: settings.checks.clone(),
        reads: settings.globs()?,
        retries: settings.retries.unwrap_or(usual_retries),
        policy,
    })
}

impl Action for CapabilityCall {
    async fn run(self, flow: &Flow, settings: Settings) -> Result<Value> {
        let capability = catalog::capability(&self.call).ok_or_else(|| {
            let names: Vec<&str> = catalog::CAPABILITIES.iter().map(|capability| capability.name).collect();
            Error::Mistake(format!("there is no capability `{}`; choose from {}", self.call, names.join(", ")))
        })?;
        if !flow.walk.program.allows(capability.name) {
            return Err(Error::Mistake(format!(
                "the profile does not allow `{}`; add it to `capabilities`",
                self.call
            )));
        }
        let arguments = capability.validate(&self.arguments).map_err(|fault| Error::Failed(fault.to_string()))?;
        let work = CapabilityWork { capability, arguments };
        let subject = capability.paths(&work.arguments).next().map(WorkspacePath::new).transpose()?;
        let request =
            Request { subject, has_effect: capability.has_effect, ..Request::new(capability.name, &settings) };
        request.run(flow, &work).await
    }
}

impl Action for Function {
    async fn run(self, flow: &Flow, settings: Settings) -> Result<Value> {
        let version = self.body.version(flow)?;
        let work = FunctionWork { flow, function: &self, version, reads: settings.globs()? };
        Request::new("function", &settings).run(flow, &work).await
    }
}

impl Settings {
    /// `usual` with what the author said instead.
    pub(super) fn adjust(&self, usual: Policy) -> Policy {
        let timeout = self.timeout.map(|timeout| timeout.min(limits::TIMEOUT));
        Policy { cache: self.cache.unwrap_or(usual.cache), timeout, ..usual }
    }

    fn globs(&self) -> Result<Vec<Glob>> {
        self.reads.iter().map(|pattern| Ok(Glob::new(pattern)?)).collect()
    }
}
