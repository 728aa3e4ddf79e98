//! What an executing step may use, and how it reports.

use std::sync::Arc;
use std::time::Duration;

use cairn_workspace::{ElementKey, Fingerprint, Workspace};

use crate::map::Element;
use crate::pass::Shared;
use crate::stopwatch::Stopwatch;
use crate::trace::Dependency;
use crate::{
    Activity, Boundary, CommandOutput, CommandRequest, Event, EventSink, Fields, Scope, Services, StepError, StepRef,
    Trace, Usage,
};

/// One execution of a step. Clones share it.
#[derive(Clone)]
pub struct StepContext(Arc<Inner>);

struct Inner {
    at: StepRef,
    trace: Trace,
    services: Services,
    events: Arc<dyn EventSink>,
    stopwatch: Stopwatch,
    within: Option<(Arc<Shared>, Caller)>,
    element: Option<Arc<Element>>,
}

/// Who calls a capability: what makes a repeated call the same call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    /// The workflow's journal name.
    pub workflow: Arc<str>,
    /// The run's id.
    pub run: Arc<str>,
    /// The step's name in the journal.
    pub step: Arc<str>,
    /// The element's key, or `main`.
    pub key: Arc<str>,
    /// Whether the key names the same thing in every run, as a path or a `key_by` field does and a position does not.
    pub stable_key: bool,
    /// Whether the item for which the step last executed under this key has moved on, taking its effects with it.
    pub is_successor: bool,
}

/// Stops the step's clock while it lives.
#[must_use = "the wait ends when this is dropped"]
pub struct Waiting(StepContext);

impl StepContext {
    pub(crate) fn within(scope: &Scope, at: StepRef, trace: Trace, stable_key: bool, is_successor: bool) -> Self {
        let Scope { pass, element, .. } = scope;
        let (workflow, run) = (pass.journal.workflow().clone(), pass.run.id.clone());
        let caller = Caller { workflow, run, step: at.step.clone(), key: at.key.clone(), stable_key, is_successor };
        Self::new(at, trace, pass.services.clone(), pass.events.clone(), Some((pass.clone(), caller)), element.clone())
    }

    /// A context for work outside any run, such as a chat turn or a direct call of a capability. Nothing is journaled,
    /// but the boundary holds and a file is saved before it is replaced. Its events name the step `label`.
    pub fn detached(
        label: &str,
        workspace: Arc<Workspace>,
        boundary: Boundary,
        services: Services,
        events: Arc<dyn EventSink>,
    ) -> Self {
        let at = StepRef { phase: label.into(), step: label.into(), key: "main".into(), map: None, folded: false };
        Self::new(at, Trace::detached(workspace, boundary), services, events, None, None)
    }

    fn new(
        at: StepRef,
        trace: Trace,
        services: Services,
        events: Arc<dyn EventSink>,
        within: Option<(Arc<Shared>, Caller)>,
        element: Option<Arc<Element>>,
    ) -> Self {
        Self(Arc::new(Inner {
            at,
            trace,
            services,
            events,
            stopwatch: Stopwatch::starting_at(Duration::ZERO),
            within,
            element,
        }))
    }

    /// The same execution, for one of the many capability calls that a command may make. Only its arguments tell that
    /// call from the others.
    pub fn one_of_many_calls(&self, arguments: &Fields) -> Self {
        let Inner { at, trace, services, events, within, element, .. } = &*self.0;
        let within = within.clone().map(|(pass, caller)| {
            let name = Fingerprint::of_json(&arguments.clone().into()).short(16);
            let key = ElementKey::new(&caller.key).slot(&name).text().clone();
            (pass, Caller { key, stable_key: false, ..caller })
        });
        Self::new(at.clone(), trace.clone(), services.clone(), events.clone(), within, element.clone())
    }

    /// The step's only way to files.
    pub fn trace(&self) -> &Trace {
        &self.0.trace
    }

    /// The run's services.
    pub fn services(&self) -> &Services {
        &self.0.services
    }

    /// Which step of which run this is; none outside a run.
    pub fn caller(&self) -> Option<&Caller> {
        self.0.within.as_ref().map(|(_, caller)| caller)
    }

    /// What stands for the caller's key throughout this run, if that key holds a position in a list, which may shift.
    pub fn seat(&self) -> Option<String> {
        let (pass, caller) = self.0.within.as_ref()?;
        Some(self.0.element.as_ref()?.seated(pass, &caller.key)).filter(|seat| *seat != *caller.key)
    }

    /// Adds to the step's transcript.
    pub fn report(&self, activity: Activity) {
        self.0.events.emit(Event::Activity { at: self.0.at.clone(), activity });
    }

    /// Reports that attempt number `attempt` follows one that fell short for `reason`.
    pub fn retrying(&self, attempt: u32, reason: &str) {
        self.0.events.emit(Event::StepRetrying { at: self.0.at.clone(), attempt, reason: reason.to_owned() });
    }

    /// Fails if the run has no tokens left for another call to a model.
    pub fn check_budget(&self) -> Result<(), StepError> {
        self.0.within.as_ref().map_or(Ok(()), |(pass, _)| pass.check_tokens())
    }

    /// Counts one call to `model` toward the run's usage and budget.
    pub fn charge(&self, model: &Arc<str>, usage: Usage) {
        self.report(Activity::Usage { model: model.clone(), usage });
        if let Some((pass, _)) = &self.0.within {
            pass.spent.lock().usage += usage;
        }
    }

    /// Begins a wait for a turn at something shared. It counts toward no timeout.
    pub fn wait(&self) -> Waiting {
        self.adjust_waiting(1);
        Waiting(self.clone())
    }

    fn adjust_waiting(&self, change: isize) {
        self.0.stopwatch.adjust(0, change);
        if let Some((pass, _)) = &self.0.within {
            pass.stopwatch.adjust(0, change);
        }
    }

    /// Gives up on `work` once the step has taken `limit`, not counting its waits.
    pub async fn timed<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, StepError>>,
    ) -> Result<T, StepError> {
        tokio::select! {
            biased;
            outcome = work => outcome,
            () = self.0.stopwatch.reaches(limit) => Err(StepError::Failed(format!(
                "it took longer than its timeout of {}; raise the step's `timeout` or CAIRN_STEP_TIMEOUT",
                humantime::format_duration(limit)
            ))),
        }
    }

    pub(crate) fn stopwatch(&self) -> &Stopwatch {
        &self.0.stopwatch
    }

    /// Runs a command in the run's sandbox, on this step's trace.
    pub async fn run_command(&self, request: CommandRequest<'_>) -> Result<CommandOutput, StepError> {
        let output = self.0.services.sandbox.run(request, self).await;
        self.0.trace.settle()?;
        if output.as_ref().is_ok_and(|output| !output.traced) {
            self.0.trace.note_untraceable();
        }
        output
    }

    /// Calls a capability or knowledge tool, on this step's trace.
    pub async fn call(&self, name: &str, arguments: &Fields) -> Result<Fields, StepError> {
        self.0.services.capabilities.call(name, arguments, self).await
    }

    /// Makes the step depend on something outside the workspace, by a name that
    /// [`Capabilities::version`](crate::Capabilities::version) understands and that reads well in "`name` changed".
    /// Call it before reading, so that a change in between makes the step stale.
    pub async fn depend_on(&self, resource: &str) -> Result<(), StepError> {
        if let Some((pass, _)) = &self.0.within
            && let Some(position) = self.0.trace.position()
        {
            let version = pass.resource_version(position, resource).await?;
            self.0.trace.depend(Dependency::Resource(resource.to_owned(), version));
        }
        Ok(())
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.adjust_waiting(-1);
    }
}
