//! What references stand for at one point of a walk.

use std::sync::Arc;

use cairn_language::{Plan, Reference, Root, ValueError, member};
use cairn_workspace::{ElementKey, FileError, Fingerprint, GlobError, PathError, WorkspacePath};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::pass::parse_json_file;
use crate::{Interrupt, Lineup, Place, Scope, StepError};

/// Why a step's references could not be resolved.
pub(super) enum Unresolved {
    Invalid(StepError),
    /// It refers to a step that has not given its result: in a preview, or when a gate looks ahead.
    Unknown,
}

macro_rules! invalid {
    ($($error:ty),*) => {$(
        impl From<$error> for Unresolved {
            fn from(error: $error) -> Self {
                Self::Invalid(error.into())
            }
        }
    )*};
}

invalid!(StepError, ValueError, PathError, GlobError, FileError);

impl Unresolved {
    pub fn because(message: String) -> Self {
        Self::Invalid(StepError::Failed(message))
    }

    /// Reports it as the end of the step at `place`.
    pub fn report(self, scope: &Scope, place: &Place) -> Interrupt {
        match self {
            Self::Invalid(error) => scope.fail(place, error),
            Self::Unknown if scope.pass.preview.is_none() => {
                scope.fail(place, StepError::Failed("it refers to a step that did not run".to_owned()))
            }
            Self::Unknown => {
                scope.plan(place, crate::Action::Unknown, || "it uses a result that is not known yet".to_owned());
                Interrupt::Unknown
            }
        }
    }
}

/// The identity of the elements behind a map's `outputs`, which stays out of the data itself.
pub(super) struct Roster {
    pub keys: Vec<ElementKey>,
    pub versions: Vec<Option<Fingerprint>>,
    pub stable_keys: bool,
    pub lineup: Option<Arc<Lineup>>,
    /// The inner step whose fields were collected.
    pub collected: Option<usize>,
}

/// The results of the top level, or of one element.
#[derive(Default)]
pub(super) struct Values<'a> {
    pub outer: Option<&'a Values<'a>>,
    pub element: Option<(&'a ElementKey, &'a Value)>,
    /// By step index.
    pub fields: FxHashMap<usize, Value>,
    pub rosters: FxHashMap<usize, Roster>,
    /// The `out` of the last step that had one.
    pub artifact: Option<Value>,
}

impl Values<'_> {
    /// The roster of the map whose whole `outputs` the reference names.
    pub fn roster(&self, reference: &Reference) -> Option<(usize, &Roster)> {
        match (reference.root, reference.path.len()) {
            (Root::Step(index), 1) => Some((index, self.rosters.get(&index)?)),
            _ => None,
        }
    }

    fn of_step(&self, index: usize) -> Option<&Value> {
        self.fields.get(&index).or_else(|| self.outer?.of_step(index))
    }
}

/// Resolves references for one step.
#[derive(Clone, Copy)]
pub(super) struct Resolver<'a> {
    pub plan: &'a Plan,
    pub scope: &'a Scope,
    pub values: &'a Values<'a>,
    /// The gate that sends its feedback back to this step, and the note that stands for it.
    pub feedback: Option<(usize, &'a str)>,
}

impl Resolver<'_> {
    pub fn resolve(&self, reference: &Reference) -> Result<Value, Unresolved> {
        let run;
        let root = match reference.root {
            Root::Config => &self.plan.config,
            Root::Inputs => self.scope.inputs(),
            Root::Trigger => &self.scope.run().trigger,
            Root::Item => self.values.element.ok_or(Unresolved::Unknown)?.1,
            Root::Key => return Ok(self.values.element.ok_or(Unresolved::Unknown)?.0.text().to_string().into()),
            Root::Run => {
                run = self.scope.run().fields();
                &run
            }
            Root::Step(index) => match self.feedback {
                Some((gate, note)) if gate == index => return Ok(note.into()),
                _ => self.values.of_step(index).ok_or(Unresolved::Unknown)?,
            },
        };
        self.follow(root, &reference.path, reference)
    }

    /// A field of a text that names a JSON file is read from that file.
    fn follow(&self, value: &Value, path: &[String], reference: &Reference) -> Result<Value, Unresolved> {
        let Some((segment, rest)) = path.split_first() else { return Ok(value.clone()) };
        if let Some(inner) = member(value, segment) {
            return self.follow(inner, rest, reference);
        }
        let file = value.as_str().and_then(|text| WorkspacePath::new(text).ok());
        if let Some(file) = file.filter(|file| file.extension().is_some_and(|extension| extension == "json")) {
            self.scope.cover_file(&file);
            let content = parse_json_file(&file, &self.scope.read(&file)?)?;
            let missing = || Unresolved::because(format!("{reference} has no value: `{file}` has no `{segment}`"));
            return self.follow(member(&content, segment).ok_or_else(missing)?, rest, reference);
        }
        Err(Unresolved::because(match (reference.root, value) {
            (Root::Inputs, _) => {
                format!("{reference} has no value; add `{segment}` to `{}`", self.scope.pass.input_file)
            }
            (_, Value::Object(fields)) if !fields.is_empty() => {
                let names: Vec<&str> = fields.keys().take(20).map(String::as_str).collect();
                format!("{reference} has no value: there is no `{segment}` among {}", names.join(", "))
            }
            _ => format!("{reference} has no value: there is no `{segment}` in {:.80}", value.to_string()),
        }))
    }
}
