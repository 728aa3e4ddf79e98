//! The state that all the steps of one pass share.

use std::sync::{Arc, OnceLock};

use cairn_workspace::{FileError, Fingerprint, Glob, Hasher, Workspace, WorkspacePath};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::gate::Gates;
use crate::journal::Scribe;
use crate::ledger::{Ledger, Position, Removed};
use crate::preview::Preview;
use crate::stopwatch::Stopwatch;
use crate::{
    Boundary, Event, EventSink, Interrupt, Journal, Limits, Pass, PendingDecision, RunFacts, Services, Spent,
    StepError, Workflow,
};

/// Why a pass ends before its workflow does.
pub(crate) enum Halt {
    Paused(Box<PendingDecision>),
    Fatal(String),
    /// A reviewed file changed after its gate was passed, so the gate must be met again.
    Restart,
}

pub(crate) struct Shared {
    pub workspace: Arc<Workspace>,
    pub profile: Option<Arc<Workspace>>,
    pub boundary: Arc<Boundary>,
    pub input_file: WorkspacePath,
    pub inputs: Value,
    pub run: RunFacts,
    pub journal: Journal,
    pub scribe: Scribe,
    pub ledger: Ledger,
    pub gates: Gates,
    pub services: Services,
    pub limits: Limits,
    pub events: Arc<dyn EventSink>,
    pub preview: Option<Preview>,
    pub spent: Mutex<Spent>,
    pub stopwatch: Stopwatch,
    pub halted: CancellationToken,
    /// Whether the journal held any record of a failure when the pass began; it saves each step a look.
    pub knows_failures: bool,
    /// Steps that had no entry when the pass began, in a walk that meets each key once; it saves them another look.
    pub never_run: OnceLock<FxHashSet<Arc<str>>>,
    halt: Mutex<Option<Halt>>,
    phases: Mutex<Phases>,
}

#[derive(Default)]
struct Phases {
    entered: FxHashSet<Arc<str>>,
    current: Option<Arc<str>>,
}

impl Shared {
    /// Reads the inputs and the history and, unless this is a preview, undoes what a killed process left half-done.
    pub fn open(pass: &Pass, workflow: &dyn Workflow, preview: Option<Preview>) -> Result<Arc<Self>, StepError> {
        let inputs = pass.read_inputs()?;
        let journal = Journal::open(pass.workspace.clone(), &pass.journal)?;
        let occasion = Fingerprint::of_json(&workflow.occasion(&pass.run, &inputs)).short(16);
        let ledger = Ledger::open(journal.clone(), pass.run.id.clone(), occasion.into(), pass.events.clone())?;
        if preview.is_none() {
            ledger.recover()?;
        }
        let mut boundary = pass.boundary.clone();
        boundary.protected.push(pass.input_file.clone());
        // Were the input file or the definition a link, a step could change it under its other name.
        let targets = boundary.protected.iter().filter_map(|path| pass.workspace.resolve(path).ok());
        let targets: Vec<_> = targets.filter(|target| !boundary.protected.contains(target)).collect();
        boundary.protected.extend(targets);
        Ok(Arc::new(Self {
            workspace: pass.workspace.clone(),
            profile: pass.profile.clone(),
            boundary: Arc::new(boundary),
            input_file: pass.input_file.clone(),
            inputs,
            run: pass.run.clone(),
            knows_failures: journal.has_failures(),
            journal,
            scribe: Scribe::new(pass.workspace.clone()),
            ledger,
            gates: Gates::new(pass.reviews.clone(), workflow.has_gates()),
            services: pass.services.clone(),
            limits: pass.limits.clone(),
            events: pass.events.clone(),
            preview,
            spent: pass.spent.into(),
            stopwatch: Stopwatch::starting_at(pass.spent.time),
            halted: CancellationToken::new(),
            never_run: OnceLock::new(),
            halt: Mutex::default(),
            phases: Mutex::default(),
        }))
    }

    /// Undoes the steps that were cut short, and stores the history.
    pub fn close(&self) -> Result<(), FileError> {
        self.halted.cancel();
        self.scribe.finish();
        self.ledger.close()
    }

    /// Ends the pass. The first reason stands.
    pub fn halt(&self, reason: Halt) -> Interrupt {
        self.halt.lock().get_or_insert(reason);
        self.halted.cancel();
        Interrupt::Halted
    }

    pub fn take_halt(&self) -> Option<Halt> {
        self.halt.lock().take()
    }

    pub fn check_running(&self) -> Result<(), Interrupt> {
        if self.halted.is_cancelled() { Err(Interrupt::Halted) } else { Ok(()) }
    }

    /// Elements interleave, so within a map a phase is announced only the first time.
    pub fn enter_phase(&self, phase: &Arc<str>, in_map: bool) {
        let mut phases = self.phases.lock();
        if phases.current.as_ref() != Some(phase) && (phases.entered.insert(phase.clone()) || !in_map) {
            phases.current = Some(phase.clone());
            self.events.emit(Event::PhaseEntered { phase: phase.clone() });
        }
    }

    /// Counts one more executed step, if the budgets allow it.
    pub fn spend_step(&self) -> Result<(), StepError> {
        self.check_tokens()?;
        let mut spent = self.spent.lock();
        if spent.steps >= self.limits.max_steps {
            return Err(over_budget(self.limits.max_steps, "steps", "CAIRN_MAX_STEPS"));
        }
        spent.steps += 1;
        Ok(())
    }

    pub fn check_tokens(&self) -> Result<(), StepError> {
        match self.limits.max_tokens {
            Some(limit) if self.spent.lock().usage.total() >= limit => {
                Err(over_budget(limit, "tokens", "CAIRN_MAX_TOKENS"))
            }
            _ => Ok(()),
        }
    }

    /// The files that match `glob` at `position`, without the input file and what is private.
    pub fn find(&self, position: &Position, glob: &Glob, keep: Removed) -> Result<Vec<WorkspacePath>, FileError> {
        let mut files = self.ledger.find(position, glob, keep)?;
        files.retain(|path| !self.boundary.hides(path) && (*path != self.input_file || glob.literal().is_some()));
        Ok(files)
    }

    /// The files that a step depends on through `glob`, and the hash of their names.
    pub fn glob_version(
        &self,
        position: &Position,
        glob: &Glob,
    ) -> Result<(Vec<WorkspacePath>, Fingerprint), FileError> {
        let files = self.find(position, glob, Removed::Always)?;
        let mut names = Hasher::new();
        files.iter().for_each(|path| _ = names.part(path.as_str()));
        Ok((files, names.finish()))
    }

    pub async fn resource_version(&self, position: &Position, resource: &str) -> Result<String, StepError> {
        let is_earlier = |step: &str| self.ledger.is_behind(position, step);
        self.services.capabilities.version(resource, self.journal.workflow(), &is_earlier).await
    }

    /// The state of a file in the profile's folder, or the hash of the names in a folder there.
    pub fn profile_version(&self, path: &WorkspacePath) -> String {
        let Some(profile) = &self.profile else { return String::new() };
        let target = profile.resolve(path).unwrap_or_else(|_| path.clone());
        match profile.list(&target) {
            Ok(children) => {
                let names = children.iter().map(|child| child.path.name()).filter(|name| !Glob::is_litter(name));
                Fingerprint::of(names.collect::<Vec<_>>().join("/")).to_string()
            }
            Err(_) => profile.state(&target).map(|state| state.to_string()).unwrap_or_default(),
        }
    }
}

fn over_budget(limit: u64, unit: &str, setting: &str) -> StepError {
    StepError::Fatal(format!("the run used its budget of {limit} {unit}; raise {setting}, or run again to continue"))
}
