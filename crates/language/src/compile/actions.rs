//! Agent and sandbox steps, with their outputs and checks.

use super::Compiler;
use super::record::{Record, field, keys};
use super::shape::Shape;
use super::steps::Built;
use super::syntax::{Json, Node};
use crate::catalog::ParameterKind::{AtLeast, Choice, Flag};
use crate::catalog::{self, TOOLS};
use crate::check::{CheckTemplate, RequiresTemplate};
use crate::grammar::{self, CheckType};
use crate::outputs::{OutputField, Outputs};
use crate::plan::{AgentStep, Fit, SandboxStep, StepKind};
use crate::template::ValueTemplate;
use crate::value::ValueType;
use crate::wording::{listed, quoted, suggestion};

impl<'a> Compiler<'a, '_> {
    pub(super) fn agent(&mut self, record: &Record) -> Built<'a> {
        if ["out", "outputs", "check"].iter().all(|name| record.get(name).is_none()) {
            let help = "give it `out`, `outputs` or `check`";
            self.problems.error(&record.span, format!("nothing would notice if this agent step did bad work; {help}"));
        }
        let tools = record.get("tools").map(|tools| self.each(Some(tools), Self::tool));
        let traceable = tools.iter().flatten().all(|name| catalog::tool(name).is_some());
        let (outputs, fields) = self.outputs(record);
        let agent = AgentStep {
            prompt: record.get("prompt").and_then(|node| self.prose(node)).unwrap_or_default(),
            tools,
            attach: self.each(record.get("attach"), Self::paths),
            fit: record.get("fit").and_then(|node| self.fit(node)).unwrap_or_default(),
            model: record.get("model").and_then(|node| self.model(node)),
            out: record.get("out").and_then(|node| self.writable_path(node)),
            kind: record.get("kind").and_then(|node| self.problems.constant(node, Choice(grammar::KINDS))),
            requires: record.get("requires").and_then(|node| self.requires(node)).unwrap_or_default(),
            outputs,
            check: record.get("check").and_then(|node| self.check(node)),
            reads: self.each(record.get("reads"), Self::glob),
            cache: self.flag(record, "cache").unwrap_or(traceable),
            retries: self.retries(record),
            timeout: record.get("timeout").and_then(|node| self.problems.duration(node)),
        };
        Some((StepKind::Agent(Box::new(agent)), fields))
    }

    pub(super) fn sandbox(&mut self, record: &Record) -> Built<'a> {
        let network = self.flag(record, "network").unwrap_or_default();
        if let Some(node) = record.get("network").filter(|_| network && !self.environment.trusted) {
            let help = "remove it, or have the operator move the workflow into a profile";
            self.problems.error(&node.span, format!("only a trusted workflow can set `network`; {help}"));
        }
        let (outputs, fields) = self.outputs(record);
        let sandbox = SandboxStep {
            network,
            outputs,
            check: record.get("check").and_then(|node| self.check(node)),
            reads: self.each(record.get("reads"), Self::glob),
            cache: self.flag(record, "cache").unwrap_or(!network),
            retries: self.retries(record),
            timeout: record.get("timeout").and_then(|node| self.problems.duration(node)),
            // Last, so that the other fields have been checked if it fails.
            run: self.command(record.get("run")?)?,
        };
        Some((StepKind::Sandbox(Box::new(sandbox)), fields))
    }

    fn flag(&mut self, record: &Record, name: &str) -> Option<bool> {
        self.problems.constant(record.get(name)?, Flag)
    }

    fn fit(&mut self, node: &Node) -> Option<Fit> {
        Fit::try_from(node.to_value()).map_or_else(|expected| self.problems.mismatch(node, expected), Some)
    }

    fn retries(&mut self, record: &Record) -> u32 {
        record.get("retries").and_then(|node| self.problems.constant(node, AtLeast(0))).unwrap_or_default()
    }

    fn tool(&mut self, node: &Node) -> Option<String> {
        let built_in = TOOLS.iter().map(|tool| tool.name);
        self.permitted(node, "tool", &self.environment.tools, built_in)
    }

    fn model(&mut self, node: &Node) -> Option<String> {
        self.permitted(node, "model", &self.environment.models, std::iter::empty())
    }

    /// A name among `allowed`. One that is among `existing` instead is told apart from a slip.
    pub(super) fn permitted(
        &mut self,
        node: &Node,
        noun: &str,
        allowed: &[String],
        mut existing: impl Iterator<Item = &'static str>,
    ) -> Option<String> {
        let name = self.problems.text(node)?;
        if allowed.iter().any(|candidate| candidate == name) {
            return Some(name.to_owned());
        }
        let message = if allowed.is_empty() {
            format!("the {noun} {} is not allowed here; the operator has allowed none", quoted(name))
        } else if existing.any(|candidate| candidate == name) {
            format!("the {noun} {} is not allowed here; the profile allows {}", quoted(name), listed(allowed))
        } else {
            format!("unknown {noun} {}; {}", quoted(name), suggestion(name, allowed.iter().map(String::as_str)))
        };
        self.problems.refuse(&node.span, message)
    }

    /// The declared outputs, and the shape of the step's fields.
    fn outputs(&mut self, record: &Record) -> (Option<Outputs>, Shape<'a>) {
        let Some(node) = record.get("outputs") else { return (None, Shape::record([])) };
        let Some(members) = self.problems.object(node) else { return (Some(Outputs::default()), Shape::Unknown) };
        if members.is_empty() {
            self.problems.error(&node.span, "`outputs` is empty; declare a field, such as `\"summary\": \"str\"`");
        }
        let fields = members.iter().filter_map(|member| match OutputField::try_from(member.value.to_value()) {
            Ok(field) => Some((member.key(), field)),
            Err(reason) => {
                self.problems.refuse(&member.value.span, format!("in the output {}: {reason}", quoted(member.key())))
            }
        });
        let outputs: Outputs = fields.collect();
        if outputs.names().count() < members.len() {
            return (Some(Outputs::default()), Shape::Unknown);
        }
        let shape = Shape::of_outputs(&outputs);
        (Some(outputs), shape)
    }

    fn requires(&mut self, node: &Node) -> Option<RequiresTemplate> {
        let members = self.problems.members(node, keys(grammar::REQUIRES))?;
        let contains = self.each(field(members, "contains"), Self::template);
        let min_length = field(members, "min_length").and_then(|node| self.problems.constant(node, AtLeast(0)));
        Some(RequiresTemplate { contains, min_length: min_length.unwrap_or_default() })
    }

    fn check(&mut self, node: &Node) -> Option<CheckTemplate> {
        let names = || grammar::CHECKS.iter().map(|variant| variant.name);
        let [member] = self.problems.object(node)? else {
            return self
                .problems
                .refuse(&node.span, format!("`check` must have exactly one key; choose from {}", listed(names())));
        };
        let Some(variant) = grammar::CHECKS.iter().find(|variant| variant.name == member.key()) else {
            let message = format!("unknown check {}; {}", quoted(member.key()), suggestion(member.key(), names()));
            return self.problems.refuse(&member.key_span, message);
        };
        let members = self.problems.members(&member.value, keys(variant.fields))?;
        let get = |name| field(members, name);
        let path = get("path").and_then(|node| self.path(node));
        Some(match variant.tag {
            CheckType::FileNonempty => CheckTemplate::FileNonempty { path: path? },
            CheckType::ChoiceIn => {
                let allowed = get("allowed").and_then(|node| self.allowed(node));
                CheckTemplate::ChoiceIn { key: self.prose(get("key")?)?, path: path?, allowed: allowed? }
            }
            CheckType::CollectionHas => {
                CheckTemplate::CollectionHas { collection: self.prose(get("collection")?)?, path: path? }
            }
            CheckType::Exec => CheckTemplate::Exec { run: self.command(get("run")?)? },
            CheckType::LlmJudge => CheckTemplate::LlmJudge { criteria: self.prose(get("criteria")?)? },
        })
    }

    fn allowed(&mut self, node: &Node) -> Option<ValueTemplate> {
        match &node.json {
            Json::Text(_) => Some(ValueTemplate::Text(self.typed(node, &[ValueType::List], "a list")?.template)),
            Json::List(values) if !values.is_empty() => self.value(node),
            _ => self.problems.mismatch(node, "a list of at least one value"),
        }
    }
}
