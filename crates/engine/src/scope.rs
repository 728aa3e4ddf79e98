//! A workflow's handle on the pass: at the top level, or within one element of a map.

use std::sync::Arc;

use cairn_workspace::{ElementKey, FileError, FileErrorKind, Glob, WorkspacePath, Writer};
use serde_json::Value;

use crate::ledger::{Position, Removed};
use crate::map::Element;
use crate::pass::{Halt, Shared};
use crate::preview::Uncertainty;
use crate::{Action, Event, Failure, Interrupt, Journal, PlannedStep, RunFacts, Services, StepError, StepRef};

/// Where a step is journaled and counted.
#[derive(Debug, Clone)]
pub struct Place {
    /// Its name in the journal.
    pub step: Arc<str>,
    /// Its phase.
    pub phase: Arc<str>,
    /// Its key, if that is not the scope's.
    pub key: Option<ElementKey>,
}

/// Runs steps, maps and gates. Clones share the scope.
#[derive(Clone)]
pub struct Scope {
    pub(crate) pass: Arc<Shared>,
    pub(crate) element: Option<Arc<Element>>,
    pub(crate) uncertainty: Arc<Uncertainty>,
}

impl Scope {
    pub(crate) fn top(pass: Arc<Shared>) -> Self {
        Self { pass, element: None, uncertainty: Arc::default() }
    }

    /// The parsed input file.
    pub fn inputs(&self) -> &Value {
        &self.pass.inputs
    }

    /// The run.
    pub fn run(&self) -> &RunFacts {
        &self.pass.run
    }

    /// The workflow's journal.
    pub fn journal(&self) -> &Journal {
        &self.pass.journal
    }

    /// The run's services.
    pub fn services(&self) -> &Services {
        &self.pass.services
    }

    /// The key of this scope's steps.
    pub fn key(&self) -> ElementKey {
        self.element.as_ref().map_or_else(ElementKey::main, |element| element.key.clone())
    }

    /// Adds an event to the run.
    pub fn emit(&self, event: Event) {
        self.pass.events.emit(event);
    }

    /// Ends the run with this cause.
    pub fn abort(&self, cause: String) -> Interrupt {
        self.pass.halt(Halt::Fatal(cause))
    }

    /// A file's bytes, as they were before any step that the walk has yet to pass changed them.
    pub fn read(&self, path: &WorkspacePath) -> Result<Vec<u8>, FileError> {
        let real = self.pass.workspace.resolve(path)?;
        if self.pass.boundary.hides(&real) {
            return Err(FileError::new(path, FileErrorKind::Private));
        }
        self.ensure_reviewed(&real)?;
        self.pass.ledger.read(&self.here(), &real)
    }

    /// Starts the walk again if `path` has changed since a gate that it has passed covered it.
    pub(crate) fn ensure_reviewed(&self, path: &WorkspacePath) -> Result<(), FileError> {
        if self.pass.gates.changed_since_review(&self.pass.ledger, path, self.pass.workspace.state(path)?) {
            self.pass.halt(Halt::Restart);
            return Err(FileError::new(path, FileErrorKind::Unreviewed));
        }
        Ok(())
    }

    /// The files that match, sorted: without those that steps yet to be passed created, and with those that they removed
    /// in this run.
    pub fn find(&self, glob: &Glob) -> Result<Vec<WorkspacePath>, FileError> {
        let files = self.pass.find(&self.here(), glob, Removed::UntilTheRunEnds)?;
        if let Some(newcomer) = self.pass.gates.unreviewed_match(&self.pass.ledger, glob, &files) {
            self.pass.halt(Halt::Restart);
            return Err(FileError::new(newcomer, FileErrorKind::Unreviewed));
        }
        Ok(files)
    }

    /// Reports that the step at `place` failed before it could start.
    pub fn fail(&self, place: &Place, error: StepError) -> Interrupt {
        self.pass.enter_phase(&place.phase, self.element.is_some());
        self.failure(place, error, false)
    }

    pub(crate) fn failure(&self, place: &Place, error: StepError, started: bool) -> Interrupt {
        if let Err(halted) = self.pass.check_running() {
            return halted;
        }
        let at = self.step_ref(place);
        self.emit(Event::StepFailed { at: at.clone(), error: error.to_string(), started });
        match error {
            StepError::Fatal(cause) => self.abort(cause),
            StepError::Rejected(error) | StepError::Failed(error) => {
                self.pass.gates.note_failure(&at);
                if self.element.is_some() {
                    self.plan(place, Action::Run, || format!("it would fail: {error}"));
                }
                let (phase, step, key) = (at.phase.to_string(), at.step.to_string(), at.key.to_string());
                Interrupt::Failed(Box::new(Failure { phase, step, key, error }))
            }
        }
    }

    /// Adds a step to the preview, if this is one.
    pub(crate) fn plan(&self, place: &Place, outlook: Action, reason: impl FnOnce() -> String) {
        let Some(preview) = &self.pass.preview else { return };
        let (action, reason) = match (self.uncertainty.is_raised(), outlook) {
            (true, Action::Skip) => {
                (Action::Unknown, "it is up to date unless an earlier step changes what it uses".into())
            }
            (true, _) => (Action::Unknown, reason()),
            (false, outlook) => (outlook, reason()),
        };
        if outlook != Action::Skip {
            self.uncertainty.raise();
        }
        let StepRef { phase, step, key, .. } = self.step_ref(place);
        preview.push(PlannedStep { step, key, phase, action, outlook, reason });
    }

    pub(crate) fn key_of(&self, place: &Place) -> ElementKey {
        place.key.clone().unwrap_or_else(|| self.key())
    }

    pub(crate) fn step_ref(&self, place: &Place) -> StepRef {
        let frame = self.element.as_ref().map(|element| &element.frame);
        StepRef {
            phase: place.phase.clone(),
            step: place.step.clone(),
            key: self.key_of(place).text().clone(),
            map: frame.map(|frame| frame.name.clone()),
            folded: frame.is_some_and(|frame| frame.phase.as_ref() == Some(&place.phase)),
        }
    }

    pub(crate) fn position(&self, step: &Arc<str>, key: &ElementKey) -> Position {
        let writer =
            Writer { workflow: self.journal().workflow().clone(), step: step.clone(), key: key.text().clone() };
        Position { writer, element: self.element.clone() }
    }

    /// The position between steps.
    pub(crate) fn here(&self) -> Position {
        self.position(&"".into(), &self.key())
    }

    /// Takes away the outputs that `writers` made in earlier runs, because this pass will not run them.
    pub(crate) fn retire(&self, writers: &[Writer]) -> Result<(), Interrupt> {
        if self.pass.preview.is_some() || writers.is_empty() {
            return Ok(());
        }
        self.pass.ledger.retire(&self.here(), writers).map_err(|error| self.abort(error.to_string()))
    }
}
