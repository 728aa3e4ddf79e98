//! A gate with its digest worked out, and how it is put to a person.

use cairn_workspace::{Fingerprint, Hasher, State, WorkspacePath};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::evidence::Evidence;
use super::review::{Amendment, Review};
use crate::journal::{APPROVED, SHOWN};
use crate::pass::Halt;
use crate::{Fields, Gate, Interrupt, PendingDecision, Place, Row, RowStatus, Scope, StepError};

pub(super) struct Question {
    pub place: Place,
    pub digest: Fingerprint,
    /// Each file covered, with its present state and the state in which the gate sees it.
    pub files: Vec<(WorkspacePath, [State; 2])>,
    gate: Gate,
    evidence: Evidence,
}

impl Question {
    pub fn new(scope: &Scope, place: &Place, gate: Gate, revised: usize) -> Result<Self, StepError> {
        let (pass, here) = (&scope.pass, scope.here());
        let (items, paths) = {
            let state = pass.gates.state.lock();
            (state.items.clone(), state.files.clone())
        };
        let mut evidence = Evidence { items, revised, ..Evidence::default() };
        let mut files = Vec::with_capacity(paths.len());
        for path in paths {
            // A file that cannot be read fails the step that needs it, not the review of all the others.
            let present = pass.workspace.state(&path).unwrap_or(State::Absent);
            let seen = pass.ledger.origin(&here, &path, present);
            let item = seen.content().unwrap_or_else(|| Fingerprint::of(seen.to_string()));
            evidence.items.insert(format!("`{path}`"), item);
            files.push((path, [present, seen]));
        }
        let mut summary = Hasher::new();
        summary.json(&gate.summary);
        for (key, value, work) in gate.table.iter().flat_map(|table| &table.rows) {
            let file =
                files.binary_search_by(|(path, _)| path.as_str().cmp(key)).ok().and_then(|at| files[at].1[1].content());
            let mut version = Hasher::new();
            work.iter().chain(&file).for_each(|part| _ = version.fingerprint(*part));
            let version = version.json(value).finish();
            summary.part(&**key).fingerprint(version);
            evidence.rows.insert(key.to_string(), version.short(24));
        }
        evidence.items.insert("the summary".to_owned(), summary.finish());
        evidence.items.insert("the title".to_owned(), Fingerprint::of(&gate.title));
        evidence.items.insert(format!("`{}`", pass.input_file), Fingerprint::of_json(&pass.inputs));
        Ok(Self { place: place.clone(), digest: evidence.digest(), files, gate, evidence })
    }

    /// The amendment of an element, unless the element has changed since it was made.
    fn amendment<'a>(&self, review: Option<&'a Review>, key: &str) -> Option<&'a Amendment> {
        review?.amendments.get(key).filter(|amendment| self.evidence.rows.get(key) == Some(&amendment.version))
    }

    pub fn amendments(&self, review: Option<&Review>) -> FxHashMap<String, Option<Fields>> {
        let keys = review.into_iter().flat_map(|review| review.amendments.keys());
        let current = keys.filter_map(|key| Some((key.clone(), self.amendment(review, key)?)));
        current.map(|(key, amendment)| (key, (!amendment.excluded).then(|| amendment.fields.clone()))).collect()
    }

    /// Pauses the run on this question.
    pub fn ask(mut self, scope: &Scope) -> Interrupt {
        let (journal, name) = (scope.journal(), self.place.step.clone());
        let approved: Option<Evidence> = journal.read_file(&journal.gate_file(&name, APPROVED));
        let shown = journal.write_file(&journal.gate_file(&name, SHOWN), &self.evidence);
        if let Err(error) = shown.and_then(|()| journal.withdraw_decision(&name)) {
            return scope.abort(error.to_string());
        }
        let Gate { title, mut summary, table, allow, .. } = std::mem::take(&mut self.gate);
        let (mut rows, mut fields) = (Vec::new(), None);
        if let Some(table) = table {
            let review = scope.pass.gates.reviews.of(&name);
            let row =
                |(key, value, _): (std::sync::Arc<str>, Value, _)| self.row(&key, value, review, approved.as_ref());
            let mut shown: Vec<(Row, Value)> = table.rows.into_iter().map(row).collect();
            shown.sort_by_key(|(row, _)| row.status == RowStatus::Unchanged);
            let values: Vec<Value>;
            (rows, values) = shown.into_iter().unzip();
            (summary, fields) = (values.into(), table.fields);
        }
        let changes = approved.map(|approved| self.evidence.changes_since(&approved)).unwrap_or_default();
        let (gate, phase) = (name.to_string(), self.place.phase.to_string());
        let pending =
            PendingDecision { gate, phase, title, summary, allow, digest: self.digest, rows, fields, changes };
        scope.pass.halt(Halt::Paused(Box::new(pending)))
    }

    fn row(&self, key: &str, mut value: Value, review: Option<&Review>, approved: Option<&Evidence>) -> (Row, Value) {
        let version = self.evidence.rows.get(key).cloned().unwrap_or_default();
        let status = match approved.and_then(|approved| approved.rows.get(key)) {
            None => RowStatus::New,
            Some(old) if *old == version => RowStatus::Unchanged,
            Some(_) => RowStatus::Changed,
        };
        let Amendment { excluded, fields, .. } = self.amendment(review, key).cloned().unwrap_or_default();
        let corrected = !fields.is_empty();
        if let Some(shown) = value.as_object_mut() {
            shown.extend(fields);
        }
        (Row { key: key.to_owned(), status, excluded, corrected, version }, value)
    }
}
