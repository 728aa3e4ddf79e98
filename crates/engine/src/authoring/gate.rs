//! A gate in code: which gate a call is, and what its digest covers.

use std::collections::{BTreeMap, BTreeSet};

use cairn_language::{Choice, Outputs, ValueType};
use cairn_workspace::{Fingerprint, Glob, WorkspacePath};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Element, Error, Flow, Mapped, Result};
use crate::gate::{REJECT, REVISE};
use crate::{Gate, Place, Table};

/// A question for a person.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Review {
    name: Option<String>,
    phase: Option<String>,
    title: String,
    summary: Value,
    rows: Option<Vec<Element<Value>>>,
    fields: Option<Outputs>,
    allow: Option<Vec<String>>,
}

impl Review {
    /// A question with the choices `approve` and `reject`. Its phase is also its name, unless it is given one.
    pub fn new(phase: &str, title: impl Into<String>) -> Self {
        Self { phase: Some(phase.to_owned()), title: title.into(), ..Self::default() }
    }

    /// Names it in the journal.
    pub fn name(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }

    /// Shows this value.
    pub fn summary(self, summary: impl Into<Value>) -> Self {
        Self { summary: summary.into(), ..self }
    }

    /// Offers these choices. After `revise`, draft again and ask the same question: it is the same gate.
    pub fn allow(self, choices: &[&str]) -> Self {
        Self { allow: Some(choices.iter().map(ToString::to_string).collect()), ..self }
    }

    /// Says what a correction of a row must fit. By default each field must keep its type.
    pub fn fields(self, fields: Outputs) -> Self {
        Self { fields: Some(fields), ..self }
    }
}

/// What a person decided.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Decided {
    /// The choice.
    pub choice: String,
    /// The note that came with it.
    pub input: String,
    /// The note of the last `revise`.
    pub feedback: String,
}

impl Decided {
    /// Whether the choice is `approve`.
    pub fn is_approved(&self) -> bool {
        self.choice == Choice::Approve.name()
    }
}

/// A decision, with the rows that it was about.
#[derive(Debug, Clone, Serialize)]
pub struct Reviewed<T> {
    /// The decision.
    #[serde(flatten)]
    pub decision: Decided,
    /// The key and corrected value of each row that was not left out, in the map's order.
    pub rows: Vec<(String, T)>,
}

/// What the code has done so far that concerns its gates. Files are only noted, because a gate may never come.
#[derive(Default)]
pub(super) struct Ledger(Mutex<Noted>);

#[derive(Default)]
struct Noted {
    files: BTreeSet<WorkspacePath>,
    globs: BTreeMap<String, Glob>,
    /// How many gates of each name have been left behind.
    passed: FxHashMap<String, usize>,
}

impl Ledger {
    pub fn note_file(&self, path: &WorkspacePath) {
        self.0.lock().files.insert(path.clone());
    }

    pub fn note_glob(&self, glob: &Glob) {
        self.0.lock().globs.insert(glob.as_str().to_owned(), glob.clone());
    }
}

impl Flow {
    /// Gives a person's decision, or pauses the run to ask for one.
    ///
    /// An approval covers the question, the source, the config, the inputs, the upload folder, every step so far and
    /// every file that the code has read or globbed.
    pub fn gate(&self, review: Review) -> Result<Decided> {
        Ok(self.ask(review)?.decision)
    }

    /// A gate that shows a map's values as rows, which the person may correct or leave out. Later maps skip the keys that
    /// were left out.
    pub fn review<T: Serialize + DeserializeOwned>(&self, review: Review, mapped: &Mapped<T>) -> Result<Reviewed<T>> {
        let rows = Some(serde_json::from_value(serde_json::to_value(&mapped.elements)?)?);
        let Reviewed { decision, rows } = self.ask(Review { rows, ..review })?;
        let typed = |(key, value): (String, Value)| match serde_json::from_value(value) {
            Ok(value) => Ok((key, value)),
            Err(fault) => Err(Error::Failed(format!("the correction of `{key}` does not fit: {fault}"))),
        };
        Ok(Reviewed { decision, rows: rows.into_iter().map(typed).collect::<Result<_>>()? })
    }

    /// [`gate`](Self::gate) or [`review`](Self::review), for a question that was deserialized.
    pub fn ask(&self, review: Review) -> Result<Reviewed<Value>> {
        self.outside_functions("a gate")?;
        let Review { name, phase, title, summary, rows, fields, allow } = review;
        let allow = allow.unwrap_or_else(|| vec![Choice::Approve.name().to_owned(), REJECT.to_owned()]);
        if allow.is_empty() {
            return Err(Error::Mistake("the gate allows no choice; list at least `approve`".to_owned()));
        }
        let wanted = name.or_else(|| phase.clone()).unwrap_or_else(|| "gate".to_owned());
        let step = match self.walk.gates.0.lock().passed.get(&wanted) {
            None => wanted.as_str().into(),
            Some(passed) => format!("{wanted}.{}", passed + 1).into(),
        };
        let table = rows.map(|rows| table(rows, fields));
        let shown = table.as_ref().map(|table| table.rows.clone()).unwrap_or_default();
        self.cover()?;

        let place = Place { step, phase: self.phase(phase.as_deref()), key: None };
        let verdict = self.scope.gate(&place, Gate { title, summary, table, allow, returns_revisions: true })?;
        if verdict.choice != REVISE {
            *self.walk.gates.0.lock().passed.entry(wanted).or_default() += 1;
        }
        let rows = shown.into_iter().filter_map(|(key, mut value, _)| {
            if let Some(amendment) = verdict.amendments.get(&*key) {
                let corrections = amendment.clone()?;
                value.as_object_mut().into_iter().for_each(|fields| fields.extend(corrections.clone()));
            }
            Some((key.to_string(), value))
        });
        let rows = rows.collect();
        Ok(Reviewed {
            decision: Decided { choice: verdict.choice, input: verdict.input, feedback: verdict.feedback },
            rows,
        })
    }

    fn cover(&self) -> Result<()> {
        self.scope.cover("the workflow's code", self.walk.program.version()?);
        self.scope.cover("the workflow's config", Fingerprint::of_json(self.config()));
        let (files, globs) = {
            let mut noted = self.walk.gates.0.lock();
            (std::mem::take(&mut noted.files), std::mem::take(&mut noted.globs))
        };
        files.iter().for_each(|path| self.scope.cover_file(path));
        let uploads = [Glob::new(&self.in_uploads("*"))?, Glob::new(&self.in_uploads("**/*"))?];
        Ok(globs.values().chain(&uploads).try_for_each(|glob| self.scope.cover_glob(glob))?)
    }
}

fn table(elements: Vec<Element<Value>>, fields: Option<Outputs>) -> Table {
    let rows = elements.into_iter().filter_map(|Element { key, value, version }| Some((key, value?, version)));
    let rows: Vec<_> = rows.collect();
    let inferred = || {
        let first = rows.first()?.1.as_object()?;
        Some(first.iter().filter_map(|(name, value)| Some((name, ValueType::of(value)?))).collect())
    };
    Table { fields: fields.or_else(inferred), rows }
}
