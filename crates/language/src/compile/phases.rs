//! The phases of a definition: those that it declares, or else those that its steps name.

use indexmap::IndexMap;

use super::outline::Outline;
use super::problems::Problems;
use super::syntax::Node;
use crate::grammar;
use crate::plan::Phase;
use crate::wording::{quoted, suggestion};

pub(super) struct Phases {
    /// The title of each, by id.
    titles: IndexMap<String, String>,
    declared: bool,
    /// The phase of the last step.
    current: String,
}

impl Phases {
    pub(super) fn declared(problems: &mut Problems<'_>, list: Option<Node>) -> Self {
        let mut titles = IndexMap::new();
        for node in list.and_then(|list| problems.owned_list(list)).unwrap_or_default() {
            let Some(record) = problems.record(node, "a phase", grammar::PHASE) else { continue };
            let title = record.get("title").and_then(|title| problems.text(title));
            let Some((node, id)) = record.get("id").and_then(|node| Some((node, problems.name(node)?))) else {
                continue;
            };
            if titles.insert(id.clone(), title.unwrap_or(&id).to_owned()).is_some() {
                problems.error(&node.span, format!("the phase {} is declared twice; keep one", quoted(&id)));
            }
        }
        let current = titles.keys().next().map_or(grammar::DEFAULT_PHASE, String::as_str).to_owned();
        Self { declared: !titles.is_empty(), titles, current }
    }

    /// The phase of `step`, which is the next in order.
    pub(super) fn of(&mut self, problems: &mut Problems<'_>, step: &Outline, enclosing: Option<&str>) -> String {
        let own = step.record.get("phase").and_then(|node| self.named(problems, node));
        // A map or switch that names none starts where its first step does, so as to add no phase of its own.
        let first_inner = || step.walk().nth(1)?.record.get("phase")?.as_text();
        if let Some(phase) = own.as_deref().or(enclosing).or_else(first_inner) {
            phase.clone_into(&mut self.current);
        }
        if !self.declared && !self.titles.contains_key(&self.current) {
            self.titles.insert(self.current.clone(), self.current.clone());
        }
        self.current.clone()
    }

    fn named(&self, problems: &mut Problems<'_>, node: &Node) -> Option<String> {
        let id = problems.name(node)?;
        if self.declared && !self.titles.contains_key(&id) {
            let help = suggestion(&id, self.titles.keys().map(String::as_str));
            return problems.refuse(&node.span, format!("the phase {} is not in `phases`; {help}", quoted(&id)));
        }
        Some(id)
    }

    pub(super) fn into_list(self) -> Vec<Phase> {
        self.titles.into_iter().map(|(id, title)| Phase { id, title }).collect()
    }
}
