//! What is known about a value before the run.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::outputs::{OutputField, Outputs};
use crate::value::{ValueType, case_of, member};
use crate::wording::{quoted, suggestion};

/// A list in `config` that is longer than this is not checked element by element, for each reference to them.
const INSPECTED_ELEMENTS: usize = 256;

#[derive(Clone, Debug, Default)]
pub(super) enum Shape<'a> {
    #[default]
    Unknown,
    /// Any value of this type. A string may name a JSON file, whose fields are then within reach.
    Typed(ValueType),
    /// A string that does not name a JSON file.
    Text,
    /// One of the values of an `enum`, each as the key of the case that takes it.
    Enum {
        value_type: ValueType,
        cases: Rc<IndexSet<String>>,
        may_name_json_file: bool,
    },
    /// One of these parts of `config`.
    Constants(Vec<&'a Value>),
    Record(Rc<IndexMap<String, Shape<'a>>>),
    List(Rc<Shape<'a>>),
}

impl<'a> Shape<'a> {
    pub(super) fn record<'n>(fields: impl IntoIterator<Item = (&'n str, Self)>) -> Self {
        Self::Record(Rc::new(fields.into_iter().map(|(name, shape)| (name.to_owned(), shape)).collect()))
    }

    pub(super) fn of_outputs(outputs: &Outputs) -> Self {
        Self::record(outputs.iter().map(|(name, field)| (name, Self::of_field(field))))
    }

    fn of_field(field: &OutputField) -> Self {
        let Some(allowed) = &field.allowed else { return Self::Typed(field.value_type) };
        Self::Enum {
            value_type: field.value_type,
            cases: Rc::new(allowed.iter().map(case_of).collect()),
            may_name_json_file: allowed.iter().any(names_json_file),
        }
    }

    /// Its type, if that is certain.
    pub(super) fn value_type(&self) -> Option<ValueType> {
        match self {
            Self::Unknown => None,
            Self::Typed(value_type) | Self::Enum { value_type, .. } => Some(*value_type),
            Self::Text => Some(ValueType::Str),
            Self::Constants(values) => common_type(values),
            Self::Record(_) => Some(ValueType::Obj),
            Self::List(_) => Some(ValueType::List),
        }
    }

    /// The shape of the elements of a map over it.
    pub(super) fn element(&self) -> Self {
        match self {
            Self::List(element) => Self::clone(element),
            Self::Constants(values) => match values.as_slice() {
                [Value::Array(list)] if (1..=INSPECTED_ELEMENTS).contains(&list.len()) => {
                    Self::Constants(list.iter().collect())
                }
                _ => Self::Unknown,
            },
            _ => Self::Unknown,
        }
    }

    /// The shape that `segment` selects; or why it selects nothing, to follow the name of this value in a sentence.
    pub(super) fn follow(&self, segment: &str) -> Result<Self, String> {
        let lacks = |help: String| Err(format!("has no field {}; {help}", quoted(segment)));
        let is_position = segment.parse::<usize>().is_ok();
        match self {
            Self::Record(fields) => match fields.get(segment) {
                Some(field) => Ok(field.clone()),
                None if fields.is_empty() => lacks("declare it in the step's `outputs`".to_owned()),
                None => lacks(suggestion(segment, fields.keys().map(String::as_str))),
            },
            Self::Constants(values) if values.iter().any(|value| names_json_file(value)) => Ok(Self::Unknown),
            Self::Constants(values) => {
                let found: Vec<&Value> = values.iter().filter_map(|value| member(value, segment)).collect();
                match values.first() {
                    _ if !found.is_empty() => Ok(Self::Constants(found)),
                    Some(Value::Object(fields)) => lacks(suggestion(segment, fields.keys().map(String::as_str))),
                    Some(Value::Array(list)) if is_position => {
                        lacks(format!("positions start at 0, and its length is {}", list.len()))
                    }
                    _ => lacks(self.why_fieldless()),
                }
            }
            Self::Enum { may_name_json_file: true, .. } => Ok(Self::Unknown),
            Self::List(element) if is_position => Ok(Self::clone(element)),
            Self::Typed(ValueType::List) if is_position => Ok(Self::Unknown),
            Self::Unknown | Self::Typed(ValueType::Obj | ValueType::Str) => Ok(Self::Unknown),
            Self::Typed(_) | Self::Text | Self::Enum { .. } | Self::List(_) => lacks(self.why_fieldless()),
        }
    }

    fn why_fieldless(&self) -> String {
        match self.value_type() {
            Some(ValueType::List) => "it is a list, so give a position such as `.0`, or use a map".to_owned(),
            Some(ValueType::Str) => "it is text, and only the path of a `.json` file has fields".to_owned(),
            Some(other) => format!("it is {}", other.described()),
            None => "it is not an object".to_owned(),
        }
    }
}

fn common_type(values: &[&Value]) -> Option<ValueType> {
    let mut types = values.iter().copied().map(ValueType::of);
    let first = types.next()?;
    first.filter(|_| types.all(|other| other == first))
}

fn names_json_file(value: &Value) -> bool {
    value.as_str().and_then(|path| path.rsplit_once('.')).is_some_and(|(_, suffix)| suffix.eq_ignore_ascii_case("json"))
}
