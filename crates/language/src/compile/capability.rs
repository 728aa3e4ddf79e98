//! Capability steps, whose arguments are checked against the catalog as far as they are known.

use serde_json::Value;

use super::Compiler;
use super::record::{Record, field};
use super::shape::Shape;
use super::steps::Built;
use super::syntax::{Json, Member, Node};
use crate::catalog::{self, CAPABILITIES, Parameter, ParameterKind};
use crate::plan::{CapabilityStep, StepKind};
use crate::template::ValueTemplate;
use crate::value::ValueType;

impl<'a> Compiler<'a, '_> {
    pub(super) fn capability(&mut self, record: &Record) -> Built<'a> {
        let call = record.get("call")?;
        let existing = CAPABILITIES.iter().map(|capability| capability.name);
        let permitted = self.permitted(call, "capability", &self.environment.capabilities, existing);
        let Some(capability) = call.as_text().and_then(catalog::capability) else {
            let name = permitted?;
            return self
                .problems
                .refuse(&call.span, format!("the profile allows `{name}`, but there is no such capability"));
        };
        if capability.name == catalog::CALL_TOOL && !self.environment.trusted {
            let help = "move this one into a profile, or give the tool to an agent step";
            self.problems.error(&call.span, format!("only a trusted workflow can call `call_tool`; {help}"));
        }
        let arguments = self.arguments(&record.members, capability.arguments);
        Some((StepKind::Capability(CapabilityStep { capability, arguments }), Shape::of_outputs(&capability.fields())))
    }

    fn arguments(&mut self, members: &[Member], parameters: &[Parameter]) -> ValueTemplate {
        let given = parameters.iter().filter_map(|&Parameter { name, kind, .. }| {
            Some((name.to_owned(), self.argument(field(members, name)?, kind)?))
        });
        ValueTemplate::Object(given.collect())
    }

    fn argument(&mut self, node: &Node, kind: ParameterKind) -> Option<ValueTemplate> {
        match (kind, &node.json) {
            (ParameterKind::Text, Json::Text(_)) | (ParameterKind::Object, Json::Object(_)) => self.value(node),
            (ParameterKind::Path, Json::Text(_)) => self.path(node).map(ValueTemplate::Text),
            (ParameterKind::TextList, Json::List(_)) => {
                let text = |compiler: &mut Self, element: &Node| {
                    compiler.typed(element, &[ValueType::Str, ValueType::Int, ValueType::Float], "a list of strings")
                };
                let elements = self.each(Some(node), text).into_iter();
                Some(ValueTemplate::List(elements.map(|element| ValueTemplate::Text(element.template)).collect()))
            }
            (ParameterKind::Record(parameters), Json::Object(_)) => {
                let members = self.problems.members(node, parameters.iter().map(Parameter::key))?;
                Some(self.arguments(members, parameters))
            }
            (_, Json::Text(text)) if text.contains('{') => {
                Some(ValueTemplate::Text(self.typed(node, &[kind.value_type()], &kind.described())?.template))
            }
            _ => self.problems.constant::<Value>(node, kind).and_then(|_| self.value(node)),
        }
    }
}
