//! The values that flow between steps, and their types.

use std::borrow::Cow;

use serde_json::Value;

/// A value that does not fit the place where a definition uses it, found once the value is known.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ValueError(pub(crate) String);

/// The text that stands for `value` in a template: a string as it is, anything else as JSON.
pub fn text_of(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(other.to_string()),
    }
}

/// The key of the switch case that takes `value`. `3.0` takes the case `3`.
pub(crate) fn case_of(value: &Value) -> String {
    whole(value).map_or_else(|| text_of(value).into_owned(), |number| number.to_string())
}

/// What one segment of a reference selects in `value`: an object's field, or a list's element by position.
pub fn member<'a>(value: &'a Value, segment: &str) -> Option<&'a Value> {
    match value {
        Value::Object(fields) => fields.get(segment),
        Value::Array(elements) => elements.get(segment.parse::<usize>().ok()?),
        _ => None,
    }
}

/// Equality under which `1` is `1.0`, since JSON does not tell them apart.
pub fn same_value(left: &Value, right: &Value) -> bool {
    left == right || (left.is_f64() || right.is_f64()) && left.as_f64() == right.as_f64()
}

/// The type of an output field. Lists and objects are shallow: what they hold is not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    /// Text.
    Str,
    /// A whole number.
    Int,
    /// Any number.
    Float,
    /// `true` or `false`.
    Bool,
    /// Any list.
    List,
    /// Any object.
    Obj,
}

impl ValueType {
    /// Every type.
    pub const ALL: [Self; 6] = [Self::Str, Self::Int, Self::Float, Self::Bool, Self::List, Self::Obj];

    /// Its name in a definition.
    pub fn name(self) -> &'static str {
        match self {
            Self::Str => "str",
            Self::Int => "int",
            Self::Float => "float",
            Self::Bool => "bool",
            Self::List => "list",
            Self::Obj => "obj",
        }
    }

    /// Its name in JSON Schema.
    pub fn json_name(self) -> &'static str {
        match self {
            Self::Str => "string",
            Self::Int => "integer",
            Self::Float => "number",
            Self::Bool => "boolean",
            Self::List => "array",
            Self::Obj => "object",
        }
    }

    /// Its name in a sentence.
    pub fn described(self) -> &'static str {
        match self {
            Self::Str => "a string",
            Self::Int => "a whole number",
            Self::Float => "a number",
            Self::Bool => "true or false",
            Self::List => "a list",
            Self::Obj => "an object",
        }
    }

    /// The narrowest type of `value`; `null` has none.
    pub fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::Bool(_) => Self::Bool,
            Value::Number(number) if !number.is_f64() || whole(value).is_some() => Self::Int,
            Value::Number(_) => Self::Float,
            Value::String(_) => Self::Str,
            Value::Array(_) => Self::List,
            Value::Object(_) => Self::Obj,
        })
    }

    /// `value` as this type, if it is one. `3.0` is the int `3`, and every int is a float.
    pub fn admit(self, value: &Value) -> Option<Value> {
        match (self, Self::of(value)?) {
            (Self::Int, Self::Int) if value.is_f64() => whole(value).map(Value::from),
            (Self::Float, Self::Int) => Some(value.clone()),
            (wanted, found) => (wanted == found).then(|| value.clone()),
        }
    }

    pub(crate) fn is_scalar(self) -> bool {
        !matches!(self, Self::List | Self::Obj)
    }
}

/// A number without a fraction, within the range where floats are exact.
fn whole(value: &Value) -> Option<i64> {
    let exact = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < exact).map(|number| number as i64)
}
