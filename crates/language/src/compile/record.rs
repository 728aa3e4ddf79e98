//! Reading objects by the grammar, and the values that hold no references.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::problems::{Problems, Span};
use super::scan::is_name_character;
use super::syntax::{Json, Member, Node};
use crate::catalog::ParameterKind;
use crate::grammar::{Field, Presence};
use crate::limits;
use crate::wording::{closest, quoted, shown, suggestion};

/// An object whose keys are fields. One that is `null` counts as left out.
#[derive(Debug)]
pub(super) struct Record {
    pub(super) span: Span,
    pub(super) members: Vec<Member>,
}

impl Record {
    pub(super) fn get(&self, name: &str) -> Option<&Node> {
        field(&self.members, name)
    }

    pub(super) fn take(&mut self, name: &str) -> Option<Node> {
        let position = self.members.iter().position(|member| member.key() == name)?;
        Some(self.members.remove(position).value)
    }

    /// Adds the default of each field that was left out.
    pub(super) fn fill_in(&mut self, fields: &[Field]) {
        for field in fields {
            if let Presence::Default(json) = field.presence
                && self.get(field.name).is_none()
                && let Ok(value) = serde_json::from_str(json)
            {
                let value = Node::implied(field.name, value, &self.span);
                self.members.push(Member { key_span: self.span.clone(), value });
            }
        }
    }
}

pub(super) fn field<'a>(members: &'a [Member], name: &str) -> Option<&'a Node> {
    members.iter().find(|member| member.key() == name && !is_null(member)).map(|member| &member.value)
}

fn is_null(member: &Member) -> bool {
    matches!(member.value.json, Json::Scalar(Value::Null))
}

/// The name of each field, and whether it is required.
pub(super) fn keys(fields: &[Field]) -> impl Iterator<Item = (&'static str, bool)> {
    fields.iter().map(|field| (field.name, field.presence == Presence::Required))
}

impl Problems<'_> {
    /// `node` as an object, whatever its keys. `what` names it in a sentence.
    pub(super) fn open_record(&mut self, node: Node, what: &str) -> Option<Record> {
        let Json::Object(mut members) = node.json else {
            return self.refuse(&node.span, format!("{what} must be an object, not {}", shown(&node.to_value())));
        };
        members.retain(|member| !is_null(member));
        Some(Record { span: node.span, members })
    }

    /// `node` as an object with `fields`, defaults filled in.
    pub(super) fn record(&mut self, node: Node, what: &str, fields: &[Field]) -> Option<Record> {
        let mut record = self.open_record(node, what)?;
        self.expect_keys(&record.span, &record.members, what, keys(fields));
        record.fill_in(fields);
        Some(record)
    }

    /// The members of `node`, an object with the `known` keys.
    pub(super) fn members<'n>(
        &mut self,
        node: &'n Node,
        known: impl Iterator<Item = (&'static str, bool)>,
    ) -> Option<&'n [Member]> {
        let members = self.object(node)?;
        self.expect_keys(&node.span, members, &quoted(&node.key), known);
        Some(members)
    }

    /// Reports the keys that are not `known` and the required ones that are missing.
    pub(super) fn expect_keys(
        &mut self,
        span: &Span,
        members: &[Member],
        what: &str,
        known: impl Iterator<Item = (&'static str, bool)>,
    ) {
        let known: Vec<(&str, bool)> = known.collect();
        let absent: Vec<(&str, bool)> =
            known.iter().copied().filter(|(name, _)| field(members, name).is_none()).collect();
        let unused = || absent.iter().map(|&(name, _)| name);
        let mut misspelt = Vec::new();
        for member in members.iter().filter(|member| known.iter().all(|&(name, _)| name != member.key())) {
            if self.is_full() {
                return;
            }
            let key = member.key();
            misspelt.extend(closest(key, unused()));
            let help = if absent.is_empty() { "remove it".to_owned() } else { suggestion(key, unused()) };
            self.error(&member.key_span, format!("unknown field {} in {what}; {help}", quoted(key)));
        }
        for &(name, required) in &absent {
            if required && !misspelt.contains(&name) {
                self.error(span, format!("{what} has no `{name}`; add it"));
            }
        }
    }

    pub(super) fn mismatch<T>(&mut self, node: &Node, expected: &str) -> Option<T> {
        self.refuse(&node.span, format!("{} must be {expected}, not {}", quoted(&node.key), shown(&node.to_value())))
    }

    pub(super) fn text<'n>(&mut self, node: &'n Node) -> Option<&'n str> {
        node.as_text().or_else(|| self.mismatch(node, "a string"))
    }

    pub(super) fn object<'n>(&mut self, node: &'n Node) -> Option<&'n [Member]> {
        if let Json::Object(members) = &node.json { Some(members) } else { self.mismatch(node, "an object") }
    }

    pub(super) fn list<'n>(&mut self, node: &'n Node) -> Option<&'n [Node]> {
        if let Json::List(elements) = &node.json { Some(elements) } else { self.mismatch(node, "a list") }
    }

    pub(super) fn owned_list(&mut self, node: Node) -> Option<Vec<Node>> {
        if let Json::List(elements) = node.json { Some(elements) } else { self.mismatch(&node, "a list") }
    }

    /// A constant of the given kind.
    pub(super) fn constant<T: DeserializeOwned>(&mut self, node: &Node, kind: ParameterKind) -> Option<T> {
        match (kind.admit(&node.to_value()), kind, node.as_text()) {
            (Some(value), ..) => T::deserialize(value).ok().or_else(|| self.mismatch(node, "a smaller number")),
            (None, ParameterKind::Choice(choices), Some(text)) => {
                let help = suggestion(text, choices.iter().copied());
                self.refuse(&node.span, format!("{} cannot be {}; {help}", quoted(&node.key), quoted(text)))
            }
            (None, ..) => self.mismatch(node, &kind.described()),
        }
    }

    pub(super) fn duration(&mut self, node: &Node) -> Option<Duration> {
        let duration = match node.to_value() {
            Value::String(text) => humantime::parse_duration(&text).ok(),
            seconds => seconds.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        };
        let usable = duration.filter(|duration| !duration.is_zero() && *duration <= limits::TIMEOUT);
        usable.or_else(|| self.mismatch(node, "a duration of up to a year, such as \"90s\" or \"2h\""))
    }

    /// The name of a step or a phase.
    pub(super) fn name(&mut self, node: &Node) -> Option<String> {
        self.spelled(node, "letters, digits, `_` and `-`", |text| text.chars().all(is_name_character))
    }

    /// The id of a workflow. No reference holds it, so it may have dots.
    pub(super) fn id(&mut self, node: &Node) -> Option<String> {
        self.spelled(node, "letters, digits, `_`, `-` and inner dots", |text| {
            text.split('.').all(|part| !part.is_empty() && part.chars().all(is_name_character))
        })
    }

    fn spelled(&mut self, node: &Node, rule: &str, obeys: impl Fn(&str) -> bool) -> Option<String> {
        let text = self.text(node)?;
        if !text.is_empty() && text.len() <= limits::NAME_BYTES && obeys(text) {
            return Some(text.to_owned());
        }
        let help = format!("use {rule}, up to {} bytes", limits::NAME_BYTES);
        self.refuse(&node.span, format!("{} cannot be {}; {help}", quoted(&node.key), shown(&text.into())))
    }
}
