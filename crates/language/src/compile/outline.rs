//! The tree of steps, before any reference is looked at: their numbers, names, fields and nesting.

use std::collections::{HashMap, HashSet};

use super::problems::{Problems, Span};
use super::record::{Record, keys};
use super::syntax::{Json, Node};
use crate::catalog::{self, Parameter};
use crate::grammar::{self, StepType, Variant};
use crate::limits;
use crate::wording::{listed, quoted, suggestion};

pub(super) struct Outline {
    pub(super) index: usize,
    /// `None` if the type is missing or unknown.
    pub(super) step_type: Option<StepType>,
    pub(super) name: Option<String>,
    /// Its fields, without those that hold steps.
    pub(super) record: Record,
    pub(super) branches: Vec<Branch>,
}

/// A map's body, or one case of a switch, or its default.
pub(super) struct Branch {
    /// The value of a case, and its place.
    pub(super) case: Option<(String, Span)>,
    pub(super) steps: Vec<Outline>,
}

impl Outline {
    /// This step and then all the steps inside it, in order.
    pub(super) fn walk(&self) -> Box<dyn Iterator<Item = &Self> + '_> {
        Box::new([self].into_iter().chain(self.branches.iter().flat_map(|branch| &branch.steps).flat_map(Self::walk)))
    }
}

/// Where a step stands.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) index: usize,
    pub(super) in_map: bool,
    pub(super) switches: usize,
}

/// Every step of each name, to say why a reference cannot see one.
pub(super) type Directory = HashMap<String, Vec<Place>>;

pub(super) struct Outliner<'a, 'source> {
    problems: &'a mut Problems<'source>,
    count: usize,
    /// The names used so far at the top level, or in the current map.
    names: HashSet<String>,
    directory: Directory,
}

impl<'a, 'source> Outliner<'a, 'source> {
    pub(super) fn outline(problems: &'a mut Problems<'source>, steps: Node) -> (Vec<Outline>, Directory) {
        let mut outliner = Self { problems, count: 0, names: HashSet::new(), directory: Directory::new() };
        (outliner.some_steps(steps, Place::default()), outliner.directory)
    }

    fn some_steps(&mut self, list: Node, place: Place) -> Vec<Outline> {
        if matches!(&list.json, Json::List(steps) if steps.is_empty()) {
            self.problems.error(&list.span, format!("`{}` is empty; add a step", list.key));
        }
        self.steps(list, place)
    }

    fn steps(&mut self, list: Node, place: Place) -> Vec<Outline> {
        let nodes = self.problems.owned_list(list).unwrap_or_default();
        nodes.into_iter().filter_map(|node| self.step(node, place)).collect()
    }

    fn step(&mut self, node: Node, outer: Place) -> Option<Outline> {
        if self.problems.is_full() {
            return None;
        }
        let mut record = self.problems.open_record(node, "a step")?;
        let place = Place { index: self.count, ..outer };
        self.count += 1;
        let name = record.get("name").and_then(|name| self.claim(name, place));
        let step_type = self.variant(&record).map(|variant| {
            self.expect_fields(&record, variant);
            record.fill_in(variant.fields);
            variant.tag
        });
        if let (true, Some(StepType::Map | StepType::Gate), Some(written)) =
            (place.in_map, step_type, record.get("type"))
        {
            let message = match step_type {
                Some(StepType::Map) => {
                    "a map cannot stand inside a map; run a second map over the first one's `outputs`"
                }
                _ => "a gate cannot stand inside a map; put it after the map, with the map's `outputs` as its summary",
            };
            self.problems.error(&written.span, message);
        }
        let branches = match step_type {
            Some(StepType::Map) => self.body(&mut record, place).into_iter().collect(),
            Some(StepType::Switch) => self.cases(&mut record, place),
            _ => Vec::new(),
        };
        Some(Outline { index: place.index, step_type, name, record, branches })
    }

    fn claim(&mut self, node: &Node, place: Place) -> Option<String> {
        let name = self.problems.name(node)?;
        if !self.names.insert(name.clone()) {
            self.problems.error(&node.span, format!("an earlier step is named {} too; rename one", quoted(&name)));
        }
        self.directory.entry(name.clone()).or_default().push(place);
        Some(name)
    }

    fn variant(&mut self, record: &Record) -> Option<&'static Variant<StepType>> {
        let names = grammar::STEP_TYPES.iter().map(|variant| variant.name);
        let Some(node) = record.get("type") else {
            return self.problems.refuse(&record.span, format!("a step has no `type`; choose from {}", listed(names)));
        };
        let name = self.problems.text(node)?;
        grammar::STEP_TYPES.iter().find(|variant| variant.name == name).or_else(|| {
            self.problems.refuse(&node.span, format!("unknown step type {}; {}", quoted(name), suggestion(name, names)))
        })
    }

    fn expect_fields(&mut self, record: &Record, variant: &Variant<StepType>) {
        let own = keys(grammar::STEP).chain(keys(variant.fields));
        let Record { span, members } = record;
        match record.get("call").filter(|_| variant.tag == StepType::Capability) {
            None => self.problems.expect_keys(span, members, &format!("the {} step", variant.name), own),
            // The arguments of an unknown capability cannot be judged; the capability itself is reported later.
            Some(call) => {
                let Some(capability) = call.as_text().and_then(catalog::capability) else { return };
                let known = own.chain(capability.arguments.iter().map(Parameter::key));
                self.problems.expect_keys(span, members, &format!("the call of `{}`", capability.name), known);
            }
        }
    }

    fn body(&mut self, record: &mut Record, place: Place) -> Option<Branch> {
        let list = record.take("do")?;
        let outer_names = std::mem::take(&mut self.names);
        let steps = self.some_steps(list, Place { in_map: true, ..place });
        self.names = outer_names;
        Some(Branch { case: None, steps })
    }

    fn cases(&mut self, record: &mut Record, place: Place) -> Vec<Branch> {
        if place.switches == limits::NESTED_SWITCHES {
            let limit = limits::NESTED_SWITCHES;
            self.problems.error(&record.span, format!("switches are nested more than {limit} deep; flatten them"));
        }
        let inner = Place { switches: place.switches + 1, ..place };
        let mut branches = Vec::new();
        match record.take("cases") {
            Some(Node { json: Json::Object(cases), span, .. }) => {
                if cases.is_empty() {
                    self.problems.error(&span, "`cases` is empty; add a case");
                }
                for member in cases {
                    let case = Some((member.key().to_owned(), member.key_span));
                    branches.push(Branch { case, steps: self.steps(member.value, inner) });
                }
            }
            Some(other) => _ = self.problems.object(&other),
            None => {}
        }
        branches.extend(record.take("default").map(|list| Branch { case: None, steps: self.steps(list, inner) }));
        branches
    }
}
