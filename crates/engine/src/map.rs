//! The same steps for many elements at once. An element that fails is collected, and the rest go on.

use std::sync::Arc;

use cairn_workspace::{ElementKey, Fingerprint, WorkspacePath, Writer};
use futures_util::{StreamExt, stream};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashSet;

use crate::journal::{Found, ReadAhead};
use crate::pass::Shared;
use crate::preview::Uncertainty;
use crate::{ElementOutcome, Entry, Event, Interrupt, Lineup, Scope};

/// What the elements of one map share.
pub(crate) struct Frame {
    pub name: Arc<str>,
    pub phase: Option<Arc<str>>,
    pub stable_keys: bool,
    lineup: Option<Arc<Lineup>>,
    /// The element in which the map stands.
    outer: Option<Arc<Element>>,
    steps: RwLock<FxHashSet<Arc<str>>>,
    unchecked: Mutex<Vec<WorkspacePath>>,
}

impl Frame {
    pub fn holds(&self, step: &str) -> bool {
        self.steps.read().contains(step)
    }

    pub fn steps(&self) -> Vec<Arc<str>> {
        self.steps.read().iter().cloned().collect()
    }

    /// The seat of the element in which the map stands.
    fn around(&self, pass: &Shared) -> String {
        self.outer.as_ref().map(|outer| outer.seated(pass, outer.key.text())).unwrap_or_default()
    }

    /// Code does not declare its steps; each joins when an element first reaches it.
    pub fn admit(&self, step: &Arc<str>) {
        if !self.holds(step) {
            self.steps.write().insert(step.clone());
        }
    }
}

pub(crate) struct Element {
    pub frame: Arc<Frame>,
    pub key: ElementKey,
    index: usize,
    work: Mutex<Work>,
}

#[derive(Default)]
struct Work {
    passed: Vec<Arc<str>>,
    outputs: Vec<WorkspacePath>,
    /// How many of the outputs have been put back.
    checked: usize,
    executed: bool,
    version: Option<Fingerprint>,
    read_ahead: Found,
}

impl Element {
    pub fn is_sibling_of(self: &Arc<Self>, other: &Arc<Self>) -> bool {
        Arc::ptr_eq(&self.frame, &other.frame) && !Arc::ptr_eq(self, other)
    }

    /// Whether `key` is its own, or that of one of several calls that code makes within it.
    pub fn owns(&self, key: &str) -> bool {
        ElementKey::lineage(key).any(|key| *key == **self.key.text())
    }

    /// `key`, which it [owns](Self::owns), with the seat of the item in place of each position.
    pub fn seated(&self, pass: &Shared, key: &str) -> String {
        let Frame { lineup, outer, .. } = &*self.frame;
        let Some(lineup) = lineup else {
            return outer.as_ref().map_or_else(|| key.to_owned(), |outer| outer.seated(pass, key));
        };
        let around = self.frame.around(pass);
        let within = key.strip_prefix(&**self.key.text()).unwrap_or(key);
        format!("{around}#{}{within}", lineup.seat(pass, &around, self.index))
    }

    /// The seat of its item and of each around it, in the maps that are keyed by position.
    pub fn seats(&self, pass: &Shared) -> Vec<String> {
        self.positions().map(|(it, lineup)| lineup.seat(pass, &it.frame.around(pass), it.index).to_owned()).collect()
    }

    /// Whether an item that had one of these [seats](Self::seats) here now stands elsewhere in its list.
    pub fn has_lost(&self, pass: &Shared, seats: &[String]) -> bool {
        seats.iter().zip(self.positions()).any(|(seat, (it, lineup))| {
            lineup.index_of(pass, &it.frame.around(pass), seat).is_some_and(|index| index != it.index)
        })
    }

    fn positions(&self) -> impl Iterator<Item = (&Self, &Lineup)> {
        let elements = std::iter::successors(Some(self), |element| element.frame.outer.as_deref());
        elements.filter_map(|element| Some((element, element.frame.lineup.as_deref()?)))
    }

    /// An element to which every real one is a sibling.
    pub fn outside(&self) -> Arc<Self> {
        Arc::new(Self {
            frame: self.frame.clone(),
            key: ElementKey::new("\0"),
            index: self.index,
            work: Mutex::default(),
        })
    }

    /// One of its steps passed. `evidence` is given if a gate may need it.
    pub fn note_step(&self, step: &Arc<str>, executed: bool, evidence: Option<Fingerprint>) {
        let mut work = self.work.lock();
        work.passed.push(step.clone());
        work.executed |= executed;
        work.version = match (work.version, evidence) {
            (Some(so_far), Some(more)) => Some(Fingerprint::of([*so_far.as_bytes(), *more.as_bytes()].as_flattened())),
            (so_far, more) => so_far.or(more),
        };
    }

    /// The entry of one of its steps, if that was read ahead.
    pub fn take_entry(&self, step: &str) -> Option<Entry> {
        let found = &mut self.work.lock().read_ahead;
        Some(found.swap_remove(found.iter().position(|(name, _)| **name == *step)?).1)
    }

    pub fn add_outputs<'a>(&self, outputs: impl Iterator<Item = &'a WorkspacePath>) {
        self.work.lock().outputs.extend(outputs.cloned());
    }

    pub fn outputs(&self) -> Vec<WorkspacePath> {
        self.work.lock().outputs.clone()
    }

    pub fn take_unchecked(&self) -> Vec<WorkspacePath> {
        let mut work = self.work.lock();
        let unchecked = work.outputs[work.checked..].to_vec();
        work.checked = work.outputs.len();
        unchecked
    }
}

/// What a map is to run over.
#[derive(Debug, Clone)]
pub struct MapSetup {
    /// Its name in events.
    pub name: Arc<str>,
    /// The phase that counts its elements. Without one, each step counts in its own.
    pub phase: Option<Arc<str>>,
    /// Each element's key, all different, and whether it is to run.
    pub elements: Vec<(ElementKey, bool)>,
    /// Whether a key names the same thing in every run.
    pub stable_keys: bool,
    /// The items, if the keys are their positions.
    pub lineup: Option<Arc<Lineup>>,
    /// The names of the steps inside, if they are known. Outputs that they made for other keys are retired.
    pub steps: Vec<Arc<str>>,
}

/// A map that has begun. Each element is [entered](Self::enter) and [left](Self::leave), then the map is
/// [finished](Self::finish); [`run`](Self::run) does all of that.
pub struct Map {
    outer: Scope,
    frame: Arc<Frame>,
    elements: Vec<(ElementKey, bool)>,
    declared: Vec<Arc<str>>,
    uncertainty: Uncertainty,
    comes_again: bool,
}

/// What an element gave.
#[derive(Debug, Clone)]
pub struct Finished<T> {
    /// Its value.
    pub value: T,
    /// The hash of its steps' results and of the files that they read, in a workflow with gates.
    pub version: Option<Fingerprint>,
}

impl Scope {
    /// Begins a map. An element that a reviewer excluded does not run.
    pub fn map(&self, setup: MapSetup) -> Result<Map, Interrupt> {
        self.pass.check_running()?;
        let MapSetup { name, phase, mut elements, stable_keys, lineup, steps } = setup;
        self.pass.gates.drop_excluded(&mut elements);
        let known = RwLock::new(steps.iter().cloned().collect());
        let outer = self.element.clone();
        let frame =
            Arc::new(Frame { name, phase, stable_keys, lineup, outer, steps: known, unchecked: Mutex::default() });
        frame.lineup.iter().for_each(|lineup| lineup.follow(&self.pass, || frame.around(&self.pass)));
        if let Some(phase) = &frame.phase {
            self.pass.enter_phase(phase, self.element.is_some());
            self.emit(Event::MapStarted {
                phase: phase.clone(),
                step: frame.name.clone(),
                total: elements.len() as u64,
            });
        }
        let mut writers = self.pass.ledger.writers(|writer| frame.holds(&writer.step));
        if !writers.is_empty() {
            let running: FxHashSet<&str> =
                elements.iter().filter(|(_, runs)| *runs).map(|(key, _)| &**key.text()).collect();
            writers.retain(|writer| !ElementKey::lineage(&writer.key).any(|key| running.contains(key)));
            self.retire(&writers)?;
        }
        self.pass.ledger.pass_steps([], Vec::new());
        Ok(Map {
            outer: self.clone(),
            frame,
            elements,
            declared: steps,
            uncertainty: Uncertainty::default(),
            comes_again: false,
        })
    }
}

impl Map {
    /// Code may begin the same map again with other elements, so the walk is not past its steps for all keys.
    pub(crate) fn expect_again(&mut self) {
        self.comes_again = true;
    }

    /// The scope of element `index`, unless it is to be skipped.
    pub fn enter(&self, index: usize) -> Option<Scope> {
        let (key, runs) = self.elements.get(index)?;
        if !runs {
            self.announce(key, ElementOutcome::Skipped);
            return None;
        }
        let uncertainty = Arc::new(Uncertainty::default());
        if self.outer.uncertainty.is_raised() {
            uncertainty.raise();
        }
        let element = Element { frame: self.frame.clone(), key: key.clone(), index, work: Mutex::default() };
        Some(Scope { pass: self.outer.pass.clone(), element: Some(Arc::new(element)), uncertainty })
    }

    /// Ends an element that gave a value, gave nothing to collect, or was interrupted. Only a halt is passed on.
    pub fn leave<T>(
        &self,
        scope: &Scope,
        ended: Result<Option<T>, Interrupt>,
    ) -> Result<Option<Finished<T>>, Interrupt> {
        let Some(element) = &scope.element else { return Ok(None) };
        scope.pass.check_running()?;
        if scope.uncertainty.is_raised() {
            self.uncertainty.raise();
        }
        self.frame.unchecked.lock().extend(element.take_unchecked());
        let (executed, version) = {
            let work = element.work.lock();
            (work.executed, work.version)
        };
        let (outcome, value) = match ended {
            Err(Interrupt::Halted) => return Err(Interrupt::Halted),
            Err(Interrupt::Failed(failure)) => {
                scope.emit(Event::FailureCollected { failure: *failure });
                scope.retire(&self.unreached(scope, element))?;
                (ElementOutcome::Failed, None)
            }
            Ok(None) | Err(Interrupt::Unknown) => (ElementOutcome::Skipped, None),
            Ok(value) => (if executed { ElementOutcome::Done } else { ElementOutcome::Reused }, value),
        };
        self.announce(&element.key, outcome);
        Ok(value.map(|value| Finished { value, version }))
    }

    fn unreached(&self, scope: &Scope, element: &Element) -> Vec<Writer> {
        let work = element.work.lock();
        let unreached = self.declared.iter().filter(|step| !work.passed.contains(step));
        unreached.map(|step| scope.position(step, &element.key).writer).collect()
    }

    fn announce(&self, key: &ElementKey, outcome: ElementOutcome) {
        if let Some(phase) = self.frame.phase.clone() {
            self.outer.emit(Event::ElementEnded {
                phase,
                step: self.frame.name.clone(),
                key: key.text().clone(),
                outcome,
            });
        }
    }

    /// Moves the walk past the map.
    pub fn finish(&self) {
        if self.uncertainty.is_raised() {
            self.outer.uncertainty.raise();
        }
        let steps: Vec<_> = self.frame.steps.read().iter().filter(|_| !self.comes_again).cloned().collect();
        self.outer.pass.ledger.pass_steps(steps, std::mem::take(&mut self.frame.unchecked.lock()));
    }

    /// Runs `element` for each index, at most `concurrency` at once, and gives what each gave, in order.
    pub async fn run<T, Running: Future<Output = Result<Option<T>, Interrupt>>>(
        &self,
        concurrency: Option<usize>,
        element: impl Fn(usize, Scope) -> Running,
    ) -> Result<Vec<Option<Finished<T>>>, Interrupt> {
        let pass = &self.outer.pass;
        // A preview lists the steps in order.
        let most = if pass.preview.is_some() { 1 } else { pass.limits.concurrency.max(1) };
        let element = &element;
        let mut read_ahead = ReadAhead::start(&pass.journal, &self.declared, &self.elements);
        let indices = (0..self.elements.len()).map(|index| (index, read_ahead.as_mut().map(ReadAhead::next)));
        let one = move |(index, found): (usize, Option<Found>)| async move {
            let Some(scope) = self.enter(index) else { return Ok((index, None)) };
            scope.element.iter().zip(found).for_each(|(element, found)| element.work.lock().read_ahead = found);
            let ended = element(index, scope.clone()).await;
            self.leave(&scope, ended).map(|finished| (index, finished))
        };
        let mut running = stream::iter(indices).map(one).buffer_unordered(concurrency.unwrap_or(most).clamp(1, most));
        let mut results: Vec<_> = self.elements.iter().map(|_| None).collect();
        while let Some(ended) = running.next().await {
            let (index, finished) = ended?;
            results[index] = finished;
            // Elements that are reused never wait, and would otherwise keep a stop and other runs from their turn.
            tokio::task::coop::consume_budget().await;
        }
        self.finish();
        Ok(results)
    }
}
