//! How each event changes a board.

use std::sync::Arc;

use cairn_engine::{ElementOutcome, Event, StepRef};
use indexmap::IndexMap;

use crate::view::state::State;

const MAIN: &str = "main";

#[derive(Default)]
pub(crate) struct Board {
    pub(super) last_event: u64,
    /// Every step and map met so far, by its name in the journal.
    pub nodes: IndexMap<Arc<str>, Node>,
    pub milestones: Vec<Milestone>,
    /// A pass that ends at once, as after a rejection, leaves the picture of the pass before it.
    is_pass_new: bool,
}

/// A step or a map.
#[derive(Default)]
pub(crate) struct Node {
    pub phase: Arc<str>,
    /// The map that it lies in.
    pub within: Option<Arc<str>>,
    /// How many elements it has, if it is a map.
    pub elements: Option<u64>,
    pub cells: IndexMap<Arc<str>, Cell>,
}

/// A step for one key, or an element of a map.
#[derive(Clone, Default)]
pub(crate) struct Cell {
    pub state: State,
    /// Why it executed.
    pub reason: String,
    pub error: Option<String>,
    pub milliseconds: Option<u64>,
    /// The numbers of the events that began and ended its latest execution in this run.
    pub started_at: Option<u64>,
    pub ended_at: Option<u64>,
}

/// A line of a run's timeline.
pub(crate) enum Milestone {
    /// A step outside maps passed or failed.
    Step {
        name: Arc<str>,
        state: State,
        milliseconds: Option<u64>,
    },
    Map {
        name: Arc<str>,
        total: u64,
    },
    Asked {
        gate: String,
        title: String,
    },
    Notice(String),
    Log(String),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    /// The reused included.
    pub done: u64,
    pub reused: u64,
    pub failed: u64,
    pub skipped: u64,
    pub total: u64,
}

impl Node {
    /// The cells that the latest pass has reached.
    pub fn reached(&self) -> impl Iterator<Item = (&str, &Cell)> {
        self.cells.iter().filter(|(_, cell)| cell.state != State::Pending).map(|(key, cell)| (&**key, cell))
    }

    /// Its state as a whole, and its counts.
    pub fn summary(&self) -> (State, Counts) {
        let (mut state, mut counts) = (State::Pending, Counts::default());
        for (_, cell) in self.reached() {
            state = state.max(cell.state);
            counts.total += 1;
            counts.done += u64::from(matches!(cell.state, State::Done | State::Reused));
            counts.reused += u64::from(cell.state == State::Reused);
            counts.failed += u64::from(cell.state == State::Failed);
            counts.skipped += u64::from(cell.state == State::Skipped);
        }
        counts.total = self.elements.unwrap_or(counts.total);
        let state = match state {
            State::Failed if counts.done > 0 => State::Partial,
            State::Pending if self.elements == Some(0) => State::Skipped,
            other => other,
        };
        (state, counts)
    }
}

impl Board {
    pub(super) fn apply(&mut self, number: u64, event: Event) {
        match event {
            Event::PassStarted { .. } => {
                self.interrupt(State::Running);
                self.is_pass_new = true;
            }
            Event::MapStarted { phase, step, total } => {
                // Each resume passes through the maps before it again, which is no news.
                let is_known = self.nodes.get(&step).is_some_and(|map| map.elements == Some(total));
                self.node(&step, &phase).elements = Some(total);
                if !is_known {
                    self.milestones.push(Milestone::Map { name: step, total });
                }
            }
            Event::ElementEnded { phase, step, key, outcome } => {
                let cell = self.node(&step, &phase).cells.entry(key).or_default();
                cell.state = match outcome {
                    ElementOutcome::Reused if cell.started_at.is_none() => State::Reused,
                    ElementOutcome::Done | ElementOutcome::Reused => State::Done,
                    ElementOutcome::Failed => State::Failed,
                    ElementOutcome::Skipped => State::Skipped,
                };
            }
            Event::StepStarted { at, reason } => {
                let started = Cell { state: State::Running, started_at: Some(number), ..Cell::default() };
                *self.cell(&at) = Cell { reason, ..started.clone() };
                if let Some(element) = self.element(&at).filter(|element| element.state != State::Running) {
                    *element = started;
                }
            }
            Event::StepPassed { at, milliseconds } => self.end(number, &at, State::Done, Some(milliseconds)),
            Event::StepFailed { at, error, .. } => {
                self.element(&at).into_iter().for_each(|element| element.error = Some(error.clone()));
                self.cell(&at).error = Some(error);
                self.end(number, &at, State::Failed, None);
            }
            Event::StepSkipped { at, this_run } => {
                let cell = self.cell(&at);
                (cell.state, cell.error) = (if this_run { State::Done } else { State::Reused }, None);
            }
            Event::GatePassed { at, .. } => self.cell(&at).state = State::Done,
            Event::AwaitingHuman { gate, phase, title } => {
                self.node(&gate.as_str().into(), &phase.into()).cells.entry(MAIN.into()).or_default().state =
                    State::Waiting;
                self.milestones.push(Milestone::Asked { gate, title });
            }
            Event::RunEnded { .. } => {
                self.interrupt(State::Running);
                self.interrupt(State::Waiting);
            }
            Event::Notice { message } => self.milestones.push(Milestone::Notice(message)),
            Event::Log { text } => self.milestones.push(Milestone::Log(text)),
            Event::PhaseEntered { .. }
            | Event::StepRetrying { .. }
            | Event::FailureCollected { .. }
            | Event::Activity { .. } => {}
        }
    }

    fn all_cells(&mut self) -> impl Iterator<Item = &mut Cell> {
        self.nodes.values_mut().flat_map(|node| node.cells.values_mut())
    }

    fn interrupt(&mut self, state: State) {
        self.all_cells().filter(|cell| cell.state == state).for_each(|cell| cell.state = State::Stopped);
    }

    fn node(&mut self, name: &Arc<str>, phase: &Arc<str>) -> &mut Node {
        if std::mem::take(&mut self.is_pass_new) {
            self.all_cells().for_each(|cell| cell.state = State::Pending);
            self.nodes.values_mut().for_each(|node| node.elements = None);
        }
        self.nodes.entry(name.clone()).or_insert_with(|| Node { phase: phase.clone(), ..Node::default() })
    }

    fn cell(&mut self, at: &StepRef) -> &mut Cell {
        let node = self.node(&at.step, &at.phase);
        node.within.clone_from(&at.map);
        node.cells.entry(at.key.clone()).or_default()
    }

    /// A map that belongs to no phase tells of neither its start nor its elements' ends, and has no node.
    fn element(&mut self, at: &StepRef) -> Option<&mut Cell> {
        Some(self.nodes.get_mut(at.map.as_ref()?)?.cells.entry(at.key.clone()).or_default())
    }

    fn end(&mut self, number: u64, at: &StepRef, state: State, milliseconds: Option<u64>) {
        let cell = self.cell(at);
        (cell.state, cell.milliseconds) = (state, milliseconds);
        cell.ended_at.get_or_insert(number);
        if let Some((element, more)) = self.element(at).zip(milliseconds) {
            element.milliseconds = Some(element.milliseconds.unwrap_or_default() + more);
        }
        if at.map.is_none() {
            self.milestones.push(Milestone::Step { name: at.step.clone(), state, milliseconds });
        }
    }
}
