//! A run's progress: a fold over its events.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Activity, ElementOutcome, Ending, Event, Failure, StepRef, Usage};

/// Where a run stands.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    /// The phase entered last.
    pub current_phase: Option<String>,
    /// Every phase, in order.
    pub phases: Vec<PhaseProgress>,
    /// The elements that failed.
    pub failures: Vec<Failure>,
    /// Tokens, over all passes.
    pub usage: Usage,
    /// Steps that executed and passed, over all passes.
    pub steps_run: u64,
    /// Steps whose entries came from earlier runs.
    pub steps_reused: u64,
}

/// The counts of one phase: its steps, with a map's elements in place of the map.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PhaseProgress {
    /// Its id.
    pub id: String,
    /// Its title.
    pub title: String,
    /// Where it stands.
    pub status: PhaseStatus,
    /// Finished, the reused included.
    pub done: u64,
    /// Taken from the journal.
    pub reused: u64,
    /// Failed.
    pub failed: u64,
    /// Elements that were `null`.
    pub skipped: u64,
    /// Known so far.
    pub total: u64,
}

/// Where a phase stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PhaseStatus {
    /// Not reached yet.
    #[default]
    Pending,
    /// Under way.
    Running,
    /// Its gate is open.
    AwaitingHuman,
    /// Finished, perhaps with failed elements.
    Done,
    /// The run failed in it.
    Error,
    /// The run was stopped in it.
    Cancelled,
    /// The run ended without reaching it.
    Skipped,
}

impl PhaseProgress {
    fn count(&mut self, outcome: ElementOutcome) {
        match outcome {
            ElementOutcome::Done => self.done += 1,
            ElementOutcome::Reused => (self.done, self.reused) = (self.done + 1, self.reused + 1),
            ElementOutcome::Failed => self.failed += 1,
            ElementOutcome::Skipped => self.skipped += 1,
        }
    }

    fn is_complete(&self) -> bool {
        self.done + self.failed + self.skipped >= self.total
    }
}

impl Progress {
    /// Takes the next event into account.
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::PassStarted { phases } => {
                *self = Self { usage: self.usage, steps_run: self.steps_run, ..Self::default() };
                for phase in phases {
                    self.phase(&phase.id).title.clone_from(&phase.title);
                }
            }
            Event::PhaseEntered { phase } => self.enter(phase, PhaseStatus::Running),
            Event::MapStarted { phase, total, .. } => self.phase(phase).total += total,
            Event::ElementEnded { phase, outcome, .. } => self.phase(phase).count(*outcome),
            Event::StepStarted { at, .. } => self.count(at, true, None),
            Event::StepPassed { at, .. } => {
                self.steps_run += 1;
                self.count(at, false, Some(ElementOutcome::Done));
            }
            Event::StepFailed { at, started, .. } => self.count(at, !started, Some(ElementOutcome::Failed)),
            Event::StepSkipped { at, this_run } => {
                self.steps_reused += u64::from(!this_run);
                self.count(at, true, Some(ElementOutcome::Reused));
            }
            Event::GatePassed { at, .. } => self.count(at, true, Some(ElementOutcome::Done)),
            Event::FailureCollected { failure } => self.failures.push(failure.clone()),
            Event::Activity { activity: Activity::Usage { usage, .. }, .. } => self.usage += *usage,
            Event::AwaitingHuman { phase, .. } => self.pause(phase),
            Event::RunEnded { status, .. } => self.end(*status),
            Event::StepRetrying { .. } | Event::Activity { .. } | Event::Notice { .. } | Event::Log { .. } => {}
        }
    }

    /// A workflow written as code may use a phase that it never declared.
    fn phase(&mut self, id: &str) -> &mut PhaseProgress {
        let at = self.phases.iter().position(|phase| phase.id == id).unwrap_or_else(|| {
            self.phases.push(PhaseProgress { id: id.to_owned(), title: id.to_owned(), ..PhaseProgress::default() });
            self.phases.len() - 1
        });
        &mut self.phases[at]
    }

    fn enter(&mut self, id: &str, status: PhaseStatus) {
        for phase in self.phases.iter_mut().filter(|phase| phase.status == PhaseStatus::Running && phase.is_complete())
        {
            phase.status = PhaseStatus::Done;
        }
        self.phase(id).status = status;
        self.current_phase = Some(id.to_owned());
    }

    fn count(&mut self, at: &StepRef, is_new: bool, outcome: Option<ElementOutcome>) {
        if !at.folded {
            let phase = self.phase(&at.phase);
            phase.status = PhaseStatus::Running;
            phase.total += u64::from(is_new);
            outcome.into_iter().for_each(|outcome| phase.count(outcome));
        }
    }

    /// A gate that reopens does so from behind, so the phases entered since are waiting again.
    fn pause(&mut self, id: &str) {
        self.enter(id, PhaseStatus::AwaitingHuman);
        for phase in self.phases.iter_mut().filter(|phase| phase.status == PhaseStatus::Running) {
            phase.status = PhaseStatus::Pending;
        }
        for phase in self.phases.iter_mut().skip_while(|phase| phase.id != id).skip(1).filter(|phase| phase.total == 0)
        {
            phase.status = PhaseStatus::Pending;
        }
    }

    fn end(&mut self, ending: Ending) {
        for phase in &mut self.phases {
            let was_left = phase.is_complete() && self.current_phase.as_ref() != Some(&phase.id);
            phase.status = match (phase.status, ending) {
                (PhaseStatus::Pending, _) => PhaseStatus::Skipped,
                (PhaseStatus::Running | PhaseStatus::AwaitingHuman, Ending::Error) if !was_left => PhaseStatus::Error,
                (PhaseStatus::Running | PhaseStatus::AwaitingHuman, Ending::Cancelled) if !was_left => {
                    PhaseStatus::Cancelled
                }
                (PhaseStatus::Running | PhaseStatus::AwaitingHuman, _) => PhaseStatus::Done,
                (settled, _) => settled,
            };
        }
    }
}
