//! People's decisions. The run's owner stores them outside the workspace, where no step or upload can forge one.

use std::collections::BTreeMap;
use std::sync::Arc;

use cairn_language::Outputs;
use cairn_workspace::{FileError, Fingerprint};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::evidence::Evidence;
use crate::journal::SHOWN;
use crate::{Fields, Journal};

pub(crate) const REVISE: &str = "revise";
pub(crate) const REJECT: &str = "reject";

/// The question that a paused run puts to a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PendingDecision {
    /// The gate's name in the journal.
    pub gate: String,
    /// Its phase.
    pub phase: String,
    /// The question.
    pub title: String,
    /// What to review: a value, a file's text, or an object of several files' texts. With `rows`, one value for each.
    pub summary: Value,
    /// The choices on offer.
    pub allow: Vec<String>,
    /// The hash of all that an approval covers.
    #[schema(value_type = String)]
    pub digest: Fingerprint,
    /// If the summary is a map's outputs, its elements in the same order: new and changed ones first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<Row>,
    /// The fields of a row, which a correction must fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub fields: Option<Outputs>,
    /// What differs from the last approval, one sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
}

/// One element under review.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Row {
    /// Its key.
    pub key: String,
    /// How it compares with the last approval.
    pub status: RowStatus,
    /// Whether a reviewer has left it out.
    pub excluded: bool,
    /// Whether the summary shows a reviewer's corrections.
    pub corrected: bool,
    /// Changes when the element does, which ends its exclusion and corrections.
    pub version: String,
}

/// How an element compares with the last approval.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RowStatus {
    /// It was not there.
    New,
    /// It was different.
    Changed,
    /// It was the same.
    Unchanged,
}

/// A person's answer, as they give it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionRequest {
    /// One of the choices on offer.
    pub choice: String,
    /// A note; for `revise`, the feedback.
    #[serde(default)]
    pub input: Option<String>,
    /// The digest that the person was shown. An approval with another one is refused.
    #[serde(default)]
    pub digest: Option<String>,
    /// Keys to leave out, besides those left out before. An empty list takes back every exclusion.
    #[serde(default)]
    pub exclude: Option<Vec<String>>,
    /// Keys whose exclusion is taken back.
    #[serde(default)]
    pub include: Vec<String>,
    /// Corrected fields by key, besides earlier corrections. `null` or `{}` takes back a key's corrections.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub edits: BTreeMap<String, Option<Fields>>,
}

/// A decision, as it is recorded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Decision {
    /// What was chosen.
    pub choice: String,
    /// The note that came with it.
    pub input: String,
    /// The digest that it answers.
    #[schema(value_type = String)]
    pub digest: Fingerprint,
    /// The run in which it was made.
    pub run: Arc<str>,
    /// Who made it.
    pub by: String,
    /// When.
    pub at: jiff::Timestamp,
}

/// Why an answer was not taken.
#[derive(Debug, thiserror::Error)]
pub enum DecisionError {
    /// The person was shown something other than what is waiting.
    #[error("what is waiting for review has changed since it was shown; look at it again")]
    StaleDigest,
    /// The choice, an exclusion or a correction does not fit the question.
    #[error("{0}")]
    Invalid(String),
    /// The decision could not be written to the journal.
    #[error(transparent)]
    File(#[from] FileError),
}

/// The decisions on one workflow in one workspace, by gate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reviews(BTreeMap<String, Review>);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Review {
    /// Those of the last run in which the gate was answered, oldest first.
    pub decisions: Vec<Decision>,
    pub amendments: BTreeMap<String, Amendment>,
}

/// What a reviewer did to one version of one element.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Amendment {
    pub version: String,
    pub excluded: bool,
    pub fields: Fields,
}

impl Reviews {
    pub(crate) fn revisions_in(&self, run: &str) -> usize {
        let decisions = self.0.values().flat_map(|review| &review.decisions);
        decisions.filter(|made| *made.run == *run && made.choice == REVISE).count()
    }

    /// Takes `by`'s answer to the question that `run` waits on, and notes it in the journal. The caller must then store
    /// these reviews, after a sync of the workspace, and resume the run. On an error nothing has changed.
    pub fn decide(
        &mut self,
        journal: &Journal,
        run: &str,
        pending: &PendingDecision,
        request: &DecisionRequest,
        by: &str,
    ) -> Result<Decision, DecisionError> {
        let choice = request.choice.as_str();
        if !pending.allow.iter().any(|allowed| allowed == choice) {
            return Err(DecisionError::Invalid(format!(
                "`{choice}` is not on offer; choose {}",
                pending.allow.join(" or ")
            )));
        }
        let goes_on = ![REJECT, REVISE].contains(&choice);
        if goes_on && request.digest.as_ref().is_some_and(|shown| *shown != pending.digest.to_string()) {
            return Err(DecisionError::StaleDigest);
        }
        let mut review = self.0.get(&pending.gate).cloned().unwrap_or_default();
        review.amend(pending, request).map_err(DecisionError::Invalid)?;
        let decision = Decision {
            choice: choice.to_owned(),
            input: request.input.clone().unwrap_or_default(),
            digest: pending.digest,
            run: run.into(),
            by: by.to_owned(),
            at: jiff::Timestamp::now(),
        };
        // The notes that led to this question are now this run's, whichever run they were given in.
        let shown: Option<Evidence> = journal.read_file(&journal.gate_file(&pending.gate, SHOWN));
        for earlier in review.decisions.iter_mut().take(shown.map_or(0, |shown| shown.revised)) {
            earlier.run = decision.run.clone();
        }
        journal.write_decision(&pending.gate, &decision, goes_on)?;
        review.decisions.retain(|earlier| *earlier.run == *run && earlier.choice == REVISE);
        review.decisions.push(decision.clone());
        self.0.insert(pending.gate.clone(), review);
        Ok(decision)
    }

    /// Takes back the rejections of `run`, so that it can be resumed and its gates ask again.
    pub fn reopen(&mut self, run: &str) {
        for review in self.0.values_mut() {
            review.decisions.retain(|decision| *decision.run != *run || decision.choice != REJECT);
        }
    }

    pub(crate) fn of(&self, gate: &str) -> Option<&Review> {
        self.0.get(gate)
    }

    pub(crate) fn rejected_in(&self, run: &str) -> Option<&str> {
        let rejects =
            |review: &Review| review.decisions.last().is_some_and(|last| *last.run == *run && last.choice == REJECT);
        self.0.iter().find(|(_, review)| rejects(review)).map(|(gate, _)| gate.as_str())
    }
}

impl Review {
    fn amend(&mut self, pending: &PendingDecision, request: &DecisionRequest) -> Result<(), String> {
        let versions: BTreeMap<&str, &str> = pending.rows.iter().map(|row| (&*row.key, &*row.version)).collect();
        // An element that failed this time has no row, and may come back unchanged.
        self.amendments
            .retain(|key, amendment| versions.get(&**key).is_none_or(|version| *version == amendment.version));
        if request.exclude.as_ref().is_some_and(Vec::is_empty) {
            self.amendments.values_mut().for_each(|amendment| amendment.excluded = false);
        }
        let excluded = request.exclude.iter().flatten().map(|key| (key, true));
        for (key, excluded) in request.include.iter().map(|key| (key, false)).chain(excluded) {
            self.amendment(&versions, key)?.excluded = excluded;
        }
        for (key, edits) in &request.edits {
            let amendment = self.amendment(&versions, key)?;
            match edits.as_ref().filter(|edits| !edits.is_empty()) {
                None => amendment.fields.clear(),
                Some(edits) => {
                    amendment.fields.extend(verified(pending, edits).map_err(|fault| format!("`{key}`: {fault}"))?)
                }
            }
        }
        self.amendments.retain(|_, amendment| amendment.excluded || !amendment.fields.is_empty());
        Ok(())
    }

    fn amendment(&mut self, versions: &BTreeMap<&str, &str>, key: &str) -> Result<&mut Amendment, String> {
        // A path typed on a Mac may be in another Unicode form than the key.
        let as_path = cairn_workspace::WorkspacePath::new(key).ok();
        let found = versions.get_key_value(key).or_else(|| versions.get_key_value(as_path.as_ref()?.as_str()));
        let (key, version) = found.ok_or_else(|| match versions.keys().next() {
            Some(example) => format!("no element under review has the key `{key}`; a key looks like `{example}`"),
            None => format!("`{key}` cannot be excluded or corrected, because this gate does not show a map's outputs"),
        })?;
        let fresh = || Amendment { version: (*version).to_owned(), ..Amendment::default() };
        Ok(self.amendments.entry((*key).to_owned()).or_insert_with(fresh))
    }
}

fn verified(pending: &PendingDecision, edits: &Fields) -> Result<Fields, String> {
    let declared = pending.fields.as_ref().ok_or("this element has no fields to correct")?;
    let field = |name: &String| match declared.get(name) {
        Some(field) => Ok((name.clone(), field.clone())),
        None => {
            Err(format!("there is no field `{name}`; choose from {}", declared.names().collect::<Vec<_>>().join(", ")))
        }
    };
    edits.keys().map(field).collect::<Result<Outputs, _>>()?.verify(&Value::Object(edits.clone()))
}
