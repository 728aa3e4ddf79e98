//! The name under which each step of a plan is journaled.
//!
//! A step takes its own name, or its phase's. Where two want the same one, the journal remembers who had it first, so
//! that adding, removing or moving a step never renames another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cairn_language::{Plan, Step, StepKind};
use cairn_workspace::{FileError, Fingerprint};

use super::Journal;
use super::kept::NAMES;

impl Journal {
    /// The name of each step of `plan`, by its index.
    pub fn names(&self, plan: &Plan) -> Vec<Arc<str>> {
        let remembered: BTreeMap<String, String> = self.read_file(&self.file(NAMES)).unwrap_or_default();
        let steps: Vec<&Step> = plan.walk().collect();
        let mut names: Vec<Option<String>> = vec![None; steps.len()];
        let mut taken = BTreeSet::new();
        let mut offer = |step: &Step, name: &str| {
            if names[step.index].is_none() && taken.insert(name.to_lowercase()) {
                names[step.index] = Some(name.to_owned());
            }
        };
        outside_maps(&plan.steps)
            .iter()
            .filter_map(|step| Some((step, step.name.as_ref()?)))
            .for_each(|(step, name)| offer(step, name));
        for step in &steps {
            if let Some(name) = remembered.get(&step.signature).filter(|name| label_of(name) == step.label()) {
                offer(step, name);
            }
        }
        for (step, name) in edited_calls(&steps, &remembered) {
            offer(step, name);
        }
        // An unnamed map or switch has no entry, so it leaves its phase's name to a step that has.
        let has_entry = |step: &&&Step| !matches!(step.kind, StepKind::Map(_) | StepKind::Switch(_));
        steps.iter().filter(|step| step.name.is_some()).for_each(|step| offer(step, step.label()));
        steps.iter().filter(has_entry).for_each(|step| offer(step, step.label()));
        steps.iter().zip(names).map(|(step, name)| name.unwrap_or_else(|| distinct(step, &mut taken)).into()).collect()
    }

    /// The steps that `name` stands for. A map or a switch does no work of its own, so it stands for those within it.
    pub fn steps_meant_by(&self, name: &str, plan: Option<&Plan>) -> Vec<Arc<str>> {
        let names = plan.map(|plan| self.names(plan)).unwrap_or_default();
        let Some(found) = plan.and_then(|plan| plan.walk().find(|step| *names[step.index] == *name)) else {
            return vec![name.into()];
        };
        found.walk().filter(|inner| inner.branches().next().is_none()).map(|inner| names[inner.index].clone()).collect()
    }

    pub(crate) fn remember_names(&self, plan: &Plan, names: &[Arc<str>]) -> Result<(), FileError> {
        let certain: BTreeSet<usize> =
            outside_maps(&plan.steps).iter().filter(|step| step.name.is_some()).map(|step| step.index).collect();
        let contested = plan.walk().filter(|step| !certain.contains(&step.index));
        let table: BTreeMap<&str, &str> = contested.map(|step| (&*step.signature, &*names[step.index])).collect();
        if table.is_empty() { Ok(()) } else { self.refresh_file(&self.file(NAMES), &table) }
    }
}

fn distinct(step: &Step, taken: &mut BTreeSet<String>) -> String {
    let mut name = format!("{}.{}", step.label(), Fingerprint::of(&step.signature).short(12));
    while !taken.insert(name.to_lowercase()) {
        name.push('0');
    }
    name
}

fn label_of(name: &str) -> &str {
    name.split_once('.').map_or(name, |(label, _)| label)
}

/// An edit changes an unnamed step's signature, but a call's effects are known by its name, and must not be repeated.
/// So where one unnamed step has gone from a map and phase and one call has come, that call keeps the name.
fn edited_calls<'a>(steps: &[&'a Step], remembered: &'a BTreeMap<String, String>) -> Vec<(&'a Step, &'a str)> {
    let present: BTreeSet<&str> = steps.iter().map(|step| step.signature.as_str()).collect();
    let mut gone: BTreeMap<(&str, &str), Vec<&'a str>> = BTreeMap::new();
    for (signature, name) in remembered.iter().filter(|(signature, _)| !present.contains(signature.as_str())) {
        if let Some(map) = around_unnamed(signature) {
            gone.entry((map, label_of(name))).or_default().push(name);
        }
    }
    let mut come: BTreeMap<(&str, &str), Vec<&'a Step>> = BTreeMap::new();
    for &step in steps {
        let is_new_call = matches!(step.kind, StepKind::Capability(_)) && !remembered.contains_key(&step.signature);
        if let Some(map) = around_unnamed(&step.signature).filter(|_| is_new_call) {
            come.entry((map, step.label())).or_default().push(step);
        }
    }
    let mut edited = Vec::new();
    for (place, calls) in &come {
        if let ([call], Some([name])) = (calls.as_slice(), gone.get(place).map(Vec::as_slice)) {
            edited.push((*call, *name));
        }
    }
    edited
}

/// For an unnamed step, the signature of the map that it is in; empty outside maps.
fn around_unnamed(signature: &str) -> Option<&str> {
    let (map, own) = signature.rsplit_once('/').unwrap_or(("", signature));
    own.starts_with('~').then_some(map)
}

fn outside_maps(steps: &[Step]) -> Vec<&Step> {
    let inner = |step: &'_ Step| matches!(step.kind, StepKind::Switch(_));
    let cases = steps.iter().filter(|step| inner(step)).flat_map(Step::branches).flat_map(outside_maps);
    steps.iter().chain(cases).collect()
}
