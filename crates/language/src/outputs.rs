//! The named fields that a step promises, and the test that a reply keeps the promise.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::grammar;
use crate::value::{ValueType, same_value};
use crate::wording::{listed, quoted, shown, suggestion};

/// A step's `outputs`, in declared order. Its JSON form is the definition's: `{"score": "float"}`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Outputs(IndexMap<String, OutputField>);

impl Outputs {
    /// The field called `name`.
    pub fn get(&self, name: &str) -> Option<&OutputField> {
        self.0.get(name)
    }

    /// The fields, in declared order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &OutputField)> {
        self.0.iter().map(|(name, field)| (name.as_str(), field))
    }

    /// The fields' names, in declared order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The declared fields of `value`, in declared order; or feedback that names every field at fault.
    pub fn verify(&self, value: &Value) -> Result<Map<String, Value>, String> {
        let Value::Object(given) = value else {
            return Err(format!(
                "expected a JSON object with the fields {}, not {}",
                listed(self.names()),
                shown(value)
            ));
        };
        let mut fields = Map::with_capacity(self.0.len());
        let mut faults = Vec::new();
        for (name, field) in self.iter() {
            match given.get(name).map(|value| field.admit(value).ok_or(value)) {
                Some(Ok(value)) => _ = fields.insert(name.to_owned(), value),
                Some(Err(value)) => faults.push(format!("`{name}` must be {}, not {}", field.expected(), shown(value))),
                None => faults.push(format!("`{name}` is missing and must be {}", field.expected())),
            }
        }
        if faults.is_empty() { Ok(fields) } else { Err(faults.join("; ")) }
    }

    /// The JSON Schema of an object with exactly these fields.
    pub fn json_schema(&self) -> Value {
        let properties: Value = self.iter().map(|(name, field)| (name, field.json_schema())).collect();
        let required: Value = self.names().collect();
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    }

    /// The fields as a list for a prompt, one on each line: `- "score": a number`.
    pub fn describe(&self) -> String {
        let line = |(name, field): (&str, &OutputField)| {
            let meaning = field.description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
            format!("- {}: {}{meaning}", Value::from(name), field.expected())
        };
        self.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

impl<Name: Into<String>, Field: Into<OutputField>> FromIterator<(Name, Field)> for Outputs {
    fn from_iter<Fields: IntoIterator<Item = (Name, Field)>>(fields: Fields) -> Self {
        Self(fields.into_iter().map(|(name, field)| (name.into(), field.into())).collect())
    }
}

/// One field of [`Outputs`]: `"str"`, or `{"type": "str", "enum": […], "description": "…"}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct OutputField {
    /// Its type.
    pub value_type: ValueType,
    /// Its `enum`: the only values that it may have.
    pub allowed: Option<Vec<Value>>,
    /// What it means, for the model.
    pub description: Option<String>,
    /// For a list, the JSON Schema of an element. It guides a model that can be held to one, and is not verified.
    pub elements: Option<Value>,
}

impl OutputField {
    fn admit(&self, value: &Value) -> Option<Value> {
        let value = self.value_type.admit(value)?;
        match &self.allowed {
            Some(allowed) => allowed.iter().find(|choice| same_value(choice, &value)).cloned(),
            None => Some(value),
        }
    }

    fn expected(&self) -> String {
        match &self.allowed {
            Some(allowed) => format!("one of {}", allowed.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")),
            None => self.value_type.described().to_owned(),
        }
    }

    fn json_schema(&self) -> Value {
        let mut schema = self.to_object(self.value_type.json_name());
        if let Some(elements) = &self.elements {
            schema["items"] = elements.clone();
        }
        schema
    }

    fn to_object(&self, type_name: &str) -> Value {
        let mut object = json!({"type": type_name});
        if let Some(allowed) = &self.allowed {
            object["enum"] = json!(allowed);
        }
        if let Some(description) = &self.description {
            object["description"] = json!(description);
        }
        object
    }
}

impl From<ValueType> for OutputField {
    fn from(value_type: ValueType) -> Self {
        Self { value_type, allowed: None, description: None, elements: None }
    }
}

impl From<OutputField> for Value {
    fn from(field: OutputField) -> Self {
        let name = field.value_type.name();
        if field == field.value_type.into() { name.into() } else { field.to_object(name) }
    }
}

impl TryFrom<Value> for OutputField {
    type Error = String;

    fn try_from(declaration: Value) -> Result<Self, String> {
        let Value::Object(keys) = &declaration else { return parse_type(&declaration).map(Self::from) };
        let known = || grammar::OUTPUT.iter().map(|field| field.name);
        if let Some(key) = keys.keys().find(|key| known().all(|name| name != *key)) {
            return Err(format!("unknown field {}; {}", quoted(key), suggestion(key, known())));
        }
        let value_type =
            parse_type(keys.get("type").ok_or("`type` is missing; add one, such as `\"type\": \"str\"`")?)?;
        let allowed = keys.get("enum").map(|choices| parse_enum(value_type, choices)).transpose()?;
        let description = keys.get("description").map(|text| text.as_str().ok_or("`description` must be a string"));
        Ok(Self { value_type, allowed, description: description.transpose()?.map(str::to_owned), elements: None })
    }
}

fn parse_type(name: &Value) -> Result<ValueType, String> {
    let names = ValueType::ALL.map(ValueType::name);
    let Some(name) = name.as_str() else {
        return Err(format!("{} is not a type; choose from {}", shown(name), listed(names)));
    };
    ValueType::ALL.into_iter().find(|candidate| candidate.name() == name).ok_or_else(|| {
        let meant = ValueType::ALL.into_iter().find(|candidate| candidate.json_name() == name);
        format!("unknown type {}; {}", quoted(name), suggestion(meant.map_or(name, |meant| meant.name()), names))
    })
}

fn parse_enum(value_type: ValueType, choices: &Value) -> Result<Vec<Value>, String> {
    if !value_type.is_scalar() {
        return Err(format!("`enum` does not apply to {}; remove it, or use a single value", value_type.described()));
    }
    let choices = choices.as_array().filter(|list| !list.is_empty()).ok_or("`enum` must list at least one value")?;
    let misfit = |choice| format!("the `enum` value {} is not {}", shown(choice), value_type.described());
    choices.iter().map(|choice| value_type.admit(choice).ok_or_else(|| misfit(choice))).collect()
}
