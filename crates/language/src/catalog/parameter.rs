//! The named arguments of a tool or a capability.

use serde_json::{Map, Value, json};

use crate::value::{ValueError, ValueType};
use crate::wording::{listed, quoted, shown, suggestion};

/// One named argument.
#[derive(Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its name.
    pub name: &'static str,
    /// The values that it takes.
    pub kind: ParameterKind,
    /// Whether every call must give it.
    pub required: bool,
    /// What it means.
    pub doc: &'static str,
}

/// The values that a [`Parameter`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// Any string.
    Text,
    /// A path in the workspace. The file that a capability names in this way is a dependency of its step.
    Path,
    /// One of these strings.
    Choice(&'static [&'static str]),
    /// A whole number, this one or greater.
    AtLeast(u64),
    /// `true` or `false`.
    Flag,
    /// A list of strings.
    TextList,
    /// Any object.
    Object,
    /// An object with these fields.
    Record(&'static [Parameter]),
}

impl Parameter {
    pub(super) const fn required(name: &'static str, kind: ParameterKind, doc: &'static str) -> Self {
        Self { name, kind, required: true, doc }
    }

    pub(super) const fn optional(name: &'static str, kind: ParameterKind, doc: &'static str) -> Self {
        Self { name, kind, required: false, doc }
    }

    /// Its name, and whether it is required.
    pub(crate) fn key(&self) -> (&'static str, bool) {
        (self.name, self.required)
    }
}

impl ParameterKind {
    pub(crate) fn value_type(self) -> ValueType {
        match self {
            Self::Text | Self::Path | Self::Choice(_) => ValueType::Str,
            Self::AtLeast(_) => ValueType::Int,
            Self::Flag => ValueType::Bool,
            Self::TextList => ValueType::List,
            Self::Object | Self::Record(_) => ValueType::Obj,
        }
    }

    pub(crate) fn described(self) -> String {
        match self {
            Self::Path => "a path".to_owned(),
            Self::Choice(choices) => format!("one of {}", listed(choices)),
            Self::AtLeast(least) => format!("a whole number from {least}"),
            Self::TextList => "a list of strings".to_owned(),
            other => other.value_type().described().to_owned(),
        }
    }

    /// The JSON Schema of its values.
    pub fn json_schema(self) -> Value {
        let mut schema = json!({"type": self.value_type().json_name()});
        match self {
            Self::Choice(choices) => schema["enum"] = json!(choices),
            Self::AtLeast(least) => schema["minimum"] = json!(least),
            Self::TextList => schema["items"] = json!({"type": "string"}),
            Self::Record(parameters) => {
                let properties =
                    parameters.iter().map(|field| (field.name, field.required, field.doc, field.kind.json_schema()));
                return crate::schema::object(properties);
            }
            Self::Text | Self::Path | Self::Flag | Self::Object => {}
        }
        schema
    }

    /// `value` as this kind, if it is one. The fields of a record are not looked at.
    pub(crate) fn admit(self, value: &Value) -> Option<Value> {
        self.value_type().admit(value).filter(|value| match self {
            Self::Choice(choices) => value.as_str().is_some_and(|text| choices.contains(&text)),
            Self::AtLeast(least) => value.as_u64().is_some_and(|number| number >= least),
            Self::TextList => value.as_array().is_some_and(|elements| elements.iter().all(Value::is_string)),
            Self::Text | Self::Path | Self::Flag | Self::Object | Self::Record(_) => true,
        })
    }
}

/// The arguments of a call to `callee` in declared order, without `null`s; or every fault in them.
pub(super) fn validate(
    callee: &str,
    parameters: &[Parameter],
    given: &Value,
) -> Result<Map<String, Value>, ValueError> {
    let Value::Object(given) = given else {
        return Err(ValueError(format!("the arguments of `{callee}` must be an object, not {}", shown(given))));
    };
    let mut faults = Vec::new();
    let arguments = admit_fields("", parameters, given, &mut faults);
    if faults.is_empty() { Ok(arguments) } else { Err(ValueError(format!("`{callee}`: {}", faults.join("; ")))) }
}

fn admit_fields(
    prefix: &str,
    parameters: &[Parameter],
    given: &Map<String, Value>,
    faults: &mut Vec<String>,
) -> Map<String, Value> {
    let names = || parameters.iter().map(|parameter| parameter.name);
    for key in given.keys().filter(|key| names().all(|name| name != *key)).take(crate::limits::PROBLEMS) {
        faults.push(format!("unknown argument {} ({})", quoted(&format!("{prefix}{key}")), suggestion(key, names())));
    }
    let mut admitted = Map::new();
    for &Parameter { name, kind, required, .. } in parameters {
        let Some(value) = given.get(name).filter(|value| !value.is_null()) else {
            faults.extend(required.then(|| format!("`{prefix}{name}` is missing and must be {}", kind.described())));
            continue;
        };
        match (kind, kind.admit(value)) {
            (ParameterKind::Record(inner), Some(Value::Object(fields))) => {
                admitted.insert(name.to_owned(), admit_fields(&format!("{name}."), inner, &fields, faults).into());
            }
            (_, Some(value)) => _ = admitted.insert(name.to_owned(), value),
            (_, None) => faults.push(format!("`{prefix}{name}` must be {}, not {}", kind.described(), shown(value))),
        }
    }
    admitted
}
