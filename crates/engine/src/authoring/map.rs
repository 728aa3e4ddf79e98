//! The same code for many elements at once. An element that fails is collected, and the rest go on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cairn_language::limits;
use cairn_workspace::{ElementKey, Fingerprint};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::work::key_within;
use super::{Error, Flow, Result};
use crate::{Failure, Interrupt, Lineup, MapSetup, Place, Scope, StepError};

/// How a map runs. A `&str` converts to one with that name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Each {
    /// What tells it from other maps whose steps have the same names.
    pub name: String,
    /// The phase that counts its elements. Without one, each step counts in its own.
    pub phase: Option<String>,
    /// Each element's key. By default, texts that all differ are their own keys, and anything else goes by position.
    pub keys: Option<Vec<String>>,
    /// The most elements at once, if that is less than the operator allows.
    pub concurrency: Option<usize>,
}

impl Each {
    /// A map that is named for the phase that counts its elements.
    pub fn in_phase(phase: &str) -> Self {
        Self { phase: Some(phase.to_owned()), ..phase.into() }
    }
}

impl From<&str> for Each {
    fn from(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }
}

/// What one element gave.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Element<T> {
    /// Its key.
    pub key: Arc<str>,
    /// Its value; none if it failed or a reviewer left it out.
    pub value: Option<T>,
    /// The hash of its steps' results and of the files that they read.
    pub version: Option<Fingerprint>,
}

/// What a map gave.
#[derive(Debug, Clone, Serialize)]
pub struct Mapped<T> {
    /// One for each item, in order.
    pub elements: Vec<Element<T>>,
    /// The elements that failed, in order.
    pub failures: Vec<Failure>,
}

impl<T> Mapped<T> {
    /// The key and value of each element that gave one.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.elements.iter().filter_map(|element| Some((&*element.key, element.value.as_ref()?)))
    }
}

struct Keys {
    keys: Vec<ElementKey>,
    /// Whether each names the same thing in every run.
    is_stable: bool,
    /// The items, if the keys are their positions.
    by_position: Option<Vec<Value>>,
}

impl Flow {
    /// Calls `element` for each item, many at once, with a handle whose steps have that item's key.
    pub async fn map<Item: Serialize, T, Running: Future<Output = Result<T>>>(
        &self,
        each: impl Into<Each>,
        items: impl IntoIterator<Item = Item>,
        element: impl Fn(Self, Item) -> Running,
    ) -> Result<Mapped<T>> {
        let mut each = each.into();
        let items: Vec<Item> = items.into_iter().take(limits::MAP_ELEMENTS + 1).collect();
        if items.len() > limits::MAP_ELEMENTS {
            return Err(Error::Mistake(format!("the map is over the limit of {} elements", limits::MAP_ELEMENTS)));
        }
        let keys = self.keys(each.keys.take(), &items)?;
        let items: Vec<_> = items.into_iter().map(|item| Mutex::new(Some(item))).collect();
        let element = |flow, index: usize| element(flow, items[index].lock().take().expect("each index comes once"));
        self.run_map(each, keys, element).await
    }

    fn keys(&self, given: Option<Vec<String>>, items: &[impl Serialize]) -> Result<Keys> {
        if let Some(given) = &given {
            if given.len() != items.len() {
                return Err(Error::Mistake(format!("the map has {} items but {} keys", items.len(), given.len())));
            }
            if let Some(key) = repeated(given) {
                return Err(Error::Failed(format!("two elements of the map have the key `{key}`; keys must differ")));
            }
        }
        let text = |item| match serde_json::to_value(item) {
            Ok(Value::String(text)) => Some(text),
            _ => None,
        };
        let own = || items.iter().map(text).collect::<Option<Vec<_>>>().filter(|texts| repeated(texts).is_none());
        let named = given.or_else(own);
        let is_stable = named.is_some() && self.scope.element.as_ref().is_none_or(|outer| outer.frame.stable_keys);
        let value = |item| serde_json::to_value(item).unwrap_or_default();
        let by_position = named.is_none().then(|| items.iter().map(value).collect());
        let texts = named.unwrap_or_else(|| (0..items.len()).map(|index| index.to_string()).collect());
        let keys = match self.scope.element {
            None => ElementKey::distinct(texts.iter().map(String::as_str)),
            Some(_) => texts.iter().map(|text| key_within(&self.scope, text)).collect(),
        };
        Ok(Keys { keys, is_stable, by_position })
    }

    async fn run_map<T, Running: Future<Output = Result<T>>>(
        &self,
        each: Each,
        Keys { keys, is_stable, by_position }: Keys,
        element: impl Fn(Self, usize) -> Running,
    ) -> Result<Mapped<T>> {
        self.outside_functions("a map")?;
        let name: Arc<str> = if each.name.is_empty() { "map".into() } else { each.name.into() };
        let known_steps = self.walk.names.begin_map(&name);
        let runs_once = known_steps.is_some();
        let phase = self.phase(each.phase.as_deref());
        let mut map = self.scope.map(MapSetup {
            name: name.clone(),
            phase: each.phase.map(|_| phase.clone()),
            elements: keys.iter().map(|key| (key.clone(), true)).collect(),
            stable_keys: is_stable,
            lineup: by_position.map(|items| Lineup::new(name.clone(), items.into())),
            steps: known_steps.filter(|_| !self.is_dated()).unwrap_or_default(),
        })?;
        if !runs_once {
            map.expect_again();
        }
        let (failures, is_unknown) = (Mutex::new(Vec::new()), AtomicBool::new(false));
        let (name, phase, element, collected, unknown) = (&name, &phase, &element, &failures, &is_unknown);
        let one = move |index: usize, scope: Scope| async move {
            let flow = Self { scope, phase: Arc::new(phase.clone().into()), ..self.clone() };
            let interrupt = match element(flow.clone(), index).await {
                Ok(value) => return Ok(Some(value)),
                Err(error) => flow.interrupt(name, error),
            };
            match &interrupt {
                Interrupt::Failed(failure) => collected.lock().push((index, Failure::clone(failure))),
                Interrupt::Unknown => unknown.store(true, Ordering::Relaxed),
                Interrupt::Halted => {}
            }
            Err(interrupt)
        };
        let finished = map.run(each.concurrency, one).await?;
        if is_unknown.into_inner() {
            return Err(Error::Unknown);
        }
        let mut failures = failures.into_inner();
        failures.sort_unstable_by_key(|(index, _)| *index);
        let elements = keys.iter().zip(finished).map(|(key, finished)| Element {
            key: key.text().clone(),
            version: finished.as_ref().and_then(|finished| finished.version),
            value: finished.map(|finished| finished.value),
        });
        Ok(Mapped {
            elements: elements.collect(),
            failures: failures.into_iter().map(|(_, failure)| failure).collect(),
        })
    }

    /// What an error that left this element's code means to the map.
    fn interrupt(&self, map: &Arc<str>, error: Error) -> Interrupt {
        match error {
            Error::Step(failure) => Interrupt::Failed(failure),
            Error::Failed(_) | Error::File(_) => {
                let place = Place { step: map.clone(), phase: self.phase(None), key: None };
                self.scope.fail(&place, StepError::Failed(error.to_string()))
            }
            Error::Mistake(cause) => self.scope.abort(cause),
            Error::Halted => Interrupt::Halted,
            Error::Unknown => Interrupt::Unknown,
        }
    }
}

fn repeated(texts: &[String]) -> Option<&String> {
    let mut seen = FxHashSet::default();
    texts.iter().find(|text| !seen.insert(*text))
}
