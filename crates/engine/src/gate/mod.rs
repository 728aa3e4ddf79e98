//! Gates: nothing behind one executes unless a person approved what is there now.

mod evidence;
mod question;
mod review;

use std::collections::BTreeSet;
use std::sync::Arc;

use cairn_language::Outputs;
use cairn_workspace::{ElementKey, Fingerprint, Glob, Hasher, State, WorkspacePath};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use self::evidence::Items;
use self::question::Question;
pub use self::review::{Decision, DecisionError, DecisionRequest, PendingDecision, Reviews, Row, RowStatus};
pub(crate) use self::review::{REJECT, REVISE};
use crate::ledger::Ledger;
use crate::pass::Halt;
use crate::{Action, Entry, Event, Fields, Interrupt, Place, Scope, Seen, StepError, StepRef};

/// A question for a person. Its digest also covers the inputs, every step so far, and whatever was given to
/// [`Scope::cover`], [`Scope::cover_file`] and [`Scope::cover_glob`].
#[derive(Debug, Clone, Default)]
pub struct Gate {
    /// The question.
    pub title: String,
    /// What to review, unless there is a `table`.
    pub summary: Value,
    /// A map's outputs to review, whose elements can be excluded or corrected.
    pub table: Option<Table>,
    /// The choices on offer.
    pub allow: Vec<String>,
    /// Whether each `revise` is handed back in turn, for code that loops. If not, the gate just asks again.
    pub returns_revisions: bool,
}

/// A map's outputs under review.
#[derive(Debug, Clone, Default)]
pub struct Table {
    /// The key, value and version of each element that gave one.
    pub rows: Vec<(Arc<str>, Value, Option<Fingerprint>)>,
    /// The fields of a value.
    pub fields: Option<Outputs>,
}

/// What a person decided.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Verdict {
    /// The choice.
    pub choice: String,
    /// The note that came with it.
    pub input: String,
    /// The note of the last `revise` before it.
    pub feedback: String,
    /// The corrected fields of each element, by key; none for an element that is left out.
    pub amendments: FxHashMap<String, Option<Fields>>,
}

/// What one pass knows for its gates.
pub(crate) struct Gates {
    reviews: Reviews,
    collects: bool,
    state: Mutex<Collected>,
}

#[derive(Default)]
struct Collected {
    items: Items,
    files: BTreeSet<WorkspacePath>,
    globs: FxHashSet<String>,
    /// For each file that a passed gate covered: its state at that moment, and as the gate saw it.
    reviewed: FxHashMap<WorkspacePath, [State; 2]>,
    reviewed_globs: FxHashSet<String>,
    excluded: FxHashSet<String>,
    /// The earliest gate that was passed on an earlier run's approval.
    carried: Option<Question>,
    visits: FxHashMap<Arc<str>, usize>,
    /// Whether one of the steps so far executed in this run.
    has_new_work: bool,
}

impl Gates {
    pub fn new(reviews: Reviews, collects: bool) -> Self {
        Self { reviews, collects, state: Mutex::default() }
    }

    /// Notes that the walk has passed a step which executed in this run.
    pub fn note_new_work(&self) {
        if self.collects {
            self.state.lock().has_new_work = true;
        }
    }

    /// Adds a passed step to the evidence, and gives the hash of its result and of what it read.
    pub fn note_step(&self, at: &StepRef, entry: &Entry) -> Option<Fingerprint> {
        if !self.collects {
            return None;
        }
        let result = Fingerprint::of_json(&entry.result);
        let mut state = self.state.lock();
        state.items.insert(result_label(at), result);
        state.files.extend(entry.wrote.keys().cloned());
        let mut version = None;
        for (path, seen) in &entry.used.reads {
            if let Seen::Content(content) = seen {
                state.files.insert(path.clone());
                version.get_or_insert_with(Hasher::new).part(path.as_str()).part(content.to_string());
            }
        }
        Some(version.map_or(result, |mut version| version.fingerprint(result).finish()))
    }

    pub fn note_failure(&self, at: &StepRef) {
        if self.collects {
            self.state.lock().items.insert(result_label(at), Fingerprint::of("failed"));
        }
    }

    /// The notes of every `revise` at `gate` in `run`.
    pub fn revisions(&self, gate: &str, run: &str) -> Vec<String> {
        let decisions = self.reviews.of(gate).into_iter().flat_map(|review| &review.decisions);
        decisions.filter(|made| *made.run == *run && made.choice == REVISE).map(|made| made.input.clone()).collect()
    }

    /// How often `run` has been sent back, by any gate; none if the workflow has no gate.
    pub fn revisions_in(&self, run: &str) -> Option<usize> {
        self.collects.then(|| self.reviews.revisions_in(run))
    }

    pub fn drop_excluded(&self, elements: &mut [(ElementKey, bool)]) {
        let state = self.state.lock();
        if !state.excluded.is_empty() {
            elements.iter_mut().for_each(|(key, runs)| *runs &= !state.excluded.contains(&**key.text()));
        }
    }

    /// Whether something other than a step has changed `path` since a gate of this pass covered it.
    pub fn changed_since_review(&self, ledger: &Ledger, path: &WorkspacePath, present: State) -> bool {
        let reviewed = self.state.lock().reviewed.get(path).copied();
        reviewed.is_some_and(|states| !states.contains(&present) && !ledger.explains(path, present))
    }

    /// A file that has come to match `glob` since a gate of this pass covered that, and that no step made.
    pub fn unreviewed_match<'a>(
        &self,
        ledger: &Ledger,
        glob: &Glob,
        files: &'a [WorkspacePath],
    ) -> Option<&'a WorkspacePath> {
        let state = self.state.lock();
        let files = if state.reviewed_globs.contains(glob.as_str()) { files } else { &[] };
        files.iter().find(|path| !state.reviewed.contains_key(*path) && !ledger.knows(path))
    }

    /// There is work to do, so a gate that was passed on an earlier run's approval must ask after all.
    pub fn reopen_carried(&self, scope: &Scope) -> Option<Interrupt> {
        let question = self.state.lock().carried.take()?;
        match &scope.pass.preview {
            Some(preview) => {
                preview.reopen(&question.place.step);
                None
            }
            None => Some(question.ask(scope)),
        }
    }
}

fn result_label(at: &StepRef) -> String {
    match &*at.key {
        "main" => ["the result of `", &at.step, "`"].concat(),
        key => ["the result of `", &at.step, "` for `", key, "`"].concat(),
    }
}

impl Scope {
    /// Makes later gates cover something more. `label` is the subject of the sentence "… changed".
    pub fn cover(&self, label: &str, item: Fingerprint) {
        self.pass.gates.state.lock().items.insert(label.to_owned(), item);
    }

    /// Makes later gates cover what a file holds, or that it is missing.
    pub fn cover_file(&self, path: &WorkspacePath) {
        let real = self.pass.workspace.resolve(path).ok();
        let paths = [Some(path.clone()), real].into_iter().flatten().filter(|path| !path.is_in_journals());
        self.pass.gates.state.lock().files.extend(paths);
    }

    /// Makes later gates cover which files match `glob`, and what they hold.
    pub fn cover_glob(&self, glob: &Glob) -> Result<(), StepError> {
        if self.pass.gates.state.lock().globs.insert(glob.as_str().to_owned()) {
            let (files, _) = self.pass.glob_version(&self.here(), glob)?;
            let is_link =
                |path: &&WorkspacePath| self.pass.workspace.metadata(path).is_some_and(|found| found.is_symlink());
            files.iter().filter(is_link).for_each(|link| self.cover_file(link));
            self.pass.gates.state.lock().files.extend(files);
        }
        Ok(())
    }

    /// Gives a person's decision on `gate`, or pauses the run to ask for one.
    pub fn gate(&self, place: &Place, gate: Gate) -> Result<Verdict, Interrupt> {
        let (pass, gates) = (&self.pass, &self.pass.gates);
        pass.check_running()?;
        if self.element.is_some() {
            return Err(self.abort(format!("the gate `{}` stands inside a map; move it before or after", place.step)));
        }
        pass.enter_phase(&place.phase, false);
        let decisions = gates.reviews.of(&place.step).map_or(&[][..], |review| &review.decisions);
        let visit = *gates.state.lock().visits.entry(place.step.clone()).and_modify(|visit| *visit += 1).or_default();
        let is_ours = |made: &&Decision| made.run == pass.run.id;
        let revision = decisions.get(visit).filter(|made| gate.returns_revisions && made.choice == REVISE);
        let rejection = decisions.last().filter(|made| made.choice == REJECT);
        if let Some(decision) = revision.or(rejection).filter(is_ours) {
            return Ok(self.pass_gate(place, decision, decisions, FxHashMap::default()));
        }

        let revised = if gate.returns_revisions { visit } else { 0 };
        let question = Question::new(self, place, gate, revised).map_err(|error| self.failure(place, error, false))?;
        // An earlier run's note lasts as long as the draft that it answered, provided that it led to an approval.
        if let Some(revision) = revision {
            let was_approved = decisions.last().is_some_and(|made| ![REVISE, REJECT].contains(&&*made.choice));
            let is_same_draft = revision.digest == question.digest || !gates.state.lock().has_new_work;
            if was_approved && is_same_draft {
                return Ok(self.pass_gate(place, revision, decisions, FxHashMap::default()));
            }
            // The disk may hold a later draft than the one in question, and the code may have read that by itself.
            if pass.preview.is_none()
                && pass.ledger.put_back(&self.here()).map_err(|error| self.abort(error.to_string()))?
            {
                return Err(pass.halt(Halt::Restart));
            }
        }
        let approval = decisions.last().filter(|made| {
            ![REVISE, REJECT].contains(&&*made.choice)
                && made.digest == question.digest
                && pass.journal.shows_decision(&place.step, made)
                && !pass.preview.as_ref().is_some_and(|preview| preview.invalidates(&place.step, "main"))
        });
        let Some(approval) = approval else {
            if let Some(interrupt) = gates.reopen_carried(self) {
                return Err(interrupt);
            }
            self.plan(place, Action::Run, || "it asks for a decision".to_owned());
            return Err(if pass.preview.is_some() { Interrupt::Unknown } else { question.ask(self) });
        };
        let amendments = question.amendments(gates.reviews.of(&place.step));
        {
            let mut state = gates.state.lock();
            state.reviewed.extend(question.files.iter().cloned());
            state.reviewed_globs = state.globs.clone();
            state.excluded.extend(amendments.iter().filter(|(_, fields)| fields.is_none()).map(|(key, _)| key.clone()));
            if !is_ours(&approval) {
                state.carried.get_or_insert(question);
            }
        }
        Ok(self.pass_gate(place, approval, decisions, amendments))
    }

    fn pass_gate(
        &self,
        place: &Place,
        decision: &Decision,
        decisions: &[Decision],
        amendments: FxHashMap<String, Option<Fields>>,
    ) -> Verdict {
        let revision = Some(decision).into_iter().chain(decisions.iter().rev()).find(|made| made.choice == REVISE);
        let feedback = revision.map(|made| made.input.clone()).unwrap_or_default();
        let outcome = serde_json::json!([decision.choice, decision.input, amendments]);
        self.cover(&format!("the decision at `{}`", place.step), Fingerprint::of_json(&outcome));
        self.plan(place, Action::Skip, || "what it covers has been approved".to_owned());
        self.emit(Event::GatePassed { at: self.step_ref(place), choice: decision.choice.clone() });
        Verdict { choice: decision.choice.clone(), input: decision.input.clone(), feedback, amendments }
    }
}
