//! The steps that steer: gates, maps and switches.

use std::collections::HashSet;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::Compiler;
use super::outline::Outline;
use super::problems::Span;
use super::record::{field, keys};
use super::scan::is_root;
use super::shape::Shape;
use super::steps::{Built, Enclosing};
use super::syntax::{Json, Node};
use super::templates::Resolved;
use crate::catalog::ParameterKind::{self, AtLeast};
use crate::grammar;
use crate::limits;
use crate::plan::{Choice, Collect, GateStep, MapStep, Over, Step, StepKind, Summary, SwitchStep};
use crate::template::{Part, Reference, Root, Template, ValueTemplate};
use crate::value::ValueType;
use crate::wording::{listed, quoted, suggestion};

impl<'a> Compiler<'a, '_> {
    pub(super) fn gate(&mut self, outline: &Outline) -> Built<'a> {
        let record = &outline.record;
        let gate = GateStep {
            title: record.get("title").and_then(|node| self.prose(node)).unwrap_or_default(),
            summary_from: record.get("summary_from").and_then(|node| self.summary(node)),
            allow: record.get("allow").and_then(|node| self.allow(node)).unwrap_or_default(),
            revise_to: outline.name.as_deref().and_then(|name| self.scope.revise_target(name)),
        };
        let fields = Shape::record(["choice", "input", "feedback"].map(|name| (name, Shape::Text)));
        Some((StepKind::Gate(gate), fields))
    }

    fn summary(&mut self, node: &Node) -> Option<Summary> {
        let template = self.template(node)?;
        match template.as_reference() {
            Some(reference) => Some(Summary::Value(reference.clone())),
            None => self.check_glob(node, template).map(Summary::Files),
        }
    }

    fn allow(&mut self, node: &Node) -> Option<Vec<Choice>> {
        let nodes = self.problems.list(node)?;
        let read = nodes.iter().map(|choice| self.problems.constant(choice, ParameterKind::Choice(grammar::CHOICES)));
        let mut choices = Vec::new();
        for choice in read.collect::<Vec<Option<Choice>>>() {
            if !choices.contains(&choice?) {
                choices.extend(choice);
            }
        }
        if !choices.contains(&Choice::Approve) {
            self.problems.error(&node.span, "no run could pass this gate; add `approve` to `allow`");
        }
        Some(choices)
    }

    pub(super) fn map(&mut self, outline: &Outline, inner: Enclosing<'_>) -> Built<'a> {
        let record = &outline.record;
        let (over, element) = record.get("over").and_then(|node| self.over(node)).unzip();
        let element = element.unwrap_or_default();
        let key_by = record.get("key_by").and_then(|node| self.key_by(node, over.as_ref(), &element));
        let concurrency = record.get("concurrency").and_then(|node| self.problems.constant(node, AtLeast(1)));
        let variable = self.variable(record.get("as")?)?;

        let outer = self.scope.element.replace((variable.clone(), element));
        let steps = outline.branches.first().map(|body| self.steps(&body.steps, inner)).unwrap_or_default();
        self.scope.element = outer;

        let (collect, collected) = self.collect(outline, &steps)?;
        let map = MapStep { over: over?, variable, key_by, concurrency, collect, steps };
        Some((StepKind::Map(map), Shape::record([("outputs", Shape::List(Rc::new(collected)))])))
    }

    /// The elements, and the shape of one.
    fn over(&mut self, node: &Node) -> Option<(Over, Shape<'a>)> {
        const EXPECTED: &str = "a glob, a list or `{\"range\": …}`";
        match &node.json {
            Json::Text(_) => {
                let Resolved { template, shape, .. } =
                    self.typed(node, &[ValueType::List, ValueType::Str], EXPECTED)?;
                if let Some(reference) = template.as_reference() {
                    if matches!((reference.root, shape.value_type()), (Root::Step(_), Some(ValueType::Str))) {
                        let problem =
                            format!("{} is a string, not a list, so it is taken as a glob", quoted(&reference.text));
                        self.problems
                            .warn(|_| (node.span.clone(), format!("{problem}; declare it as a `list` if it is one")));
                    }
                    return Some((Over::List(reference.clone()), shape.element()));
                }
                let element = if may_match_json(&template) { Shape::Typed(ValueType::Str) } else { Shape::Text };
                Some((Over::Glob(self.check_glob(node, template)?), element))
            }
            Json::List(_) => Some((Over::Literal(self.value(node)?), Shape::Unknown)),
            Json::Object(_) => {
                let count = field(self.problems.members(node, keys(grammar::RANGE))?, "range")?;
                Some((Over::Range(self.count(count)?), Shape::Typed(ValueType::Int)))
            }
            Json::Scalar(_) => self.problems.mismatch(node, EXPECTED),
        }
    }

    fn count(&mut self, node: &Node) -> Option<ValueTemplate> {
        if node.as_text().is_some() {
            return Some(ValueTemplate::Text(self.typed(node, &[ValueType::Int], "a whole number")?.template));
        }
        let count: usize = self.problems.constant(node, AtLeast(0))?;
        if count > limits::MAP_ELEMENTS {
            let limit = limits::MAP_ELEMENTS;
            return self
                .problems
                .refuse(&node.span, format!("`range` is over the limit of {limit} elements in a map; split the work"));
        }
        Some(ValueTemplate::Constant(count.into()))
    }

    fn key_by(&mut self, node: &Node, over: Option<&Over>, element: &Shape<'a>) -> Option<String> {
        let name = self.problems.text(node)?;
        let reason = match (over?, element.follow(name)) {
            (Over::Glob(_) | Over::Range(_), _) => "applies only to a list of objects; remove it".to_owned(),
            _ if name.starts_with('{') => "is the name of a field, not a reference; write it like `\"id\"`".to_owned(),
            (_, Err(reason)) => format!("cannot be used, as the element {reason}"),
            (_, Ok(_)) => return Some(name.to_owned()),
        };
        self.problems.refuse(&node.span, format!("`key_by` {reason}"))
    }

    /// A name that is refused is given all the same, so that the map's steps are still checked.
    fn variable(&mut self, node: &Node) -> Option<String> {
        let name = self.problems.text(node)?;
        if !is_root(name) || name.len() > limits::NAME_BYTES || grammar::ROOTS.contains(&name) {
            let help = format!("use a word of letters, digits and `_`, other than {}", listed(grammar::ROOTS));
            self.problems.error(&node.span, format!("`as` cannot be {}; {help}", quoted(name)));
        }
        Some(name.to_owned())
    }

    /// What the map collects, and the shape of one entry.
    fn collect(&mut self, outline: &Outline, steps: &[Step]) -> Option<(Collect, Shape<'a>)> {
        let inner: Vec<&Outline> = outline.walk().skip(1).collect();
        let declaring: Vec<&Outline> =
            inner.iter().copied().filter(|step| step.record.get("outputs").is_some()).collect();
        let collect = outline.record.get("collect");
        let index = match (collect, declaring.as_slice()) {
            (Some(node), _) => self.collected_by_name(node, &inner)?,
            (None, [only]) => only.index,
            // Nothing can refer to the `outputs` of a map without a name.
            (None, several) if several.is_empty() || outline.name.is_none() => {
                return Some((Collect::Paths, Shape::Typed(ValueType::Str)));
            }
            (None, _) => {
                let message = "several steps of this map declare `outputs`; say in `collect` which one it gathers";
                return self.problems.refuse(&outline.record.span, message);
            }
        };
        let step = steps.iter().flat_map(Step::walk).find(|step| step.index == index)?;
        let outputs = match &step.kind {
            StepKind::Agent(agent) => agent.outputs.clone(),
            StepKind::Sandbox(sandbox) => sandbox.outputs.clone(),
            StepKind::Capability(call) => Some(call.capability.fields()),
            _ => None,
        };
        let Some(outputs) = outputs else {
            let message = format!("`collect` names {}, which has no fields; give it `outputs`", quoted(step.label()));
            return self.problems.refuse(&collect?.span, message);
        };
        // Outputs are empty only if they are broken, which has been reported.
        outputs.names().next()?;
        Some((Collect::Fields(index), Shape::of_outputs(&outputs)))
    }

    fn collected_by_name(&mut self, node: &Node, inner: &[&Outline]) -> Option<usize> {
        let name = self.problems.text(node)?;
        inner.iter().find(|step| step.name.as_deref() == Some(name)).map(|step| step.index).or_else(|| {
            let help = suggestion(name, inner.iter().filter_map(|step| step.name.as_deref()));
            self.problems
                .refuse(&node.span, format!("`collect` names {}, which is not in this map; {help}", quoted(name)))
        })
    }

    pub(super) fn switch(&mut self, outline: &Outline, inner: Enclosing<'_>) -> Built<'a> {
        let on = outline.record.get("on").and_then(|node| {
            let (reference, shape) = self.on(node)?;
            self.check_cases(outline, &node.span, &reference, &shape);
            Some(reference)
        });
        let (mut cases, mut default) = (IndexMap::new(), None);
        for branch in &outline.branches {
            let steps = self.steps(&branch.steps, inner);
            match &branch.case {
                Some((value, _)) => _ = cases.insert(value.clone(), steps),
                None => default = Some(steps),
            }
        }
        Some((StepKind::Switch(Box::new(SwitchStep { on: on?, cases, default })), Shape::record([])))
    }

    fn on(&mut self, node: &Node) -> Option<(Reference, Shape<'a>)> {
        let scalars = [ValueType::Str, ValueType::Int, ValueType::Float, ValueType::Bool];
        let Resolved { template, shape, .. } = self.typed(node, &scalars, "a string, a number or a boolean")?;
        match template.as_reference() {
            Some(reference) => Some((reference.clone(), shape)),
            None => self.problems.mismatch(node, "one reference and nothing else"),
        }
    }

    /// Reports the cases that can never be taken, and the values that no case takes.
    fn check_cases(&mut self, outline: &Outline, on_span: &Span, on: &Reference, shape: &Shape<'a>) {
        let on = quoted(&on.text);
        let cases = || outline.branches.iter().filter_map(|branch| branch.case.as_ref());
        let possible: Rc<IndexSet<String>> = match shape {
            Shape::Enum { cases, .. } => Rc::clone(cases),
            Shape::Typed(ValueType::Bool) => Rc::new([true, false].map(|value| value.to_string()).into()),
            Shape::Typed(ValueType::Int) => {
                for (case, span) in
                    cases().filter(|(case, _)| case.parse::<i128>().map(|n| n.to_string()).as_ref() != Ok(case))
                {
                    self.problems.error(
                        span,
                        format!("{on} is a whole number, so it is never {}; remove the case", quoted(case)),
                    );
                }
                return;
            }
            _ => return,
        };
        for (case, span) in cases().filter(|(case, _)| !possible.contains(case)).take(limits::PROBLEMS) {
            let help = suggestion(case, possible.iter().map(String::as_str));
            self.problems.error(span, format!("{on} is never {}; {help}", quoted(case)));
        }
        let covered: HashSet<&String> = cases().map(|(case, _)| case).collect();
        let mut missed = possible.iter().filter(|value| !covered.contains(value)).peekable();
        if missed.peek().is_some() && outline.branches.iter().all(|branch| branch.case.is_some()) {
            let help = "add the case, or `\"default\": []` to do nothing";
            self.problems
                .warn(|_| (on_span.clone(), format!("the switch fails if {on} is {}; {help}", listed(missed))));
        }
    }
}

/// False if the glob ends in a fixed extension that is not `.json`.
fn may_match_json(glob: &Template) -> bool {
    let Some(Part::Text(end)) = glob.parts.last() else { return true };
    end.rsplit_once('.').is_none_or(|(_, extension)| {
        !extension.chars().all(char::is_alphanumeric) || extension.eq_ignore_ascii_case("json")
    })
}
