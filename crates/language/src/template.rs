//! Text and JSON with references in them. A reference only addresses a value: nothing is evaluated.

use std::fmt;

use cairn_workspace::Glob;
use indexmap::IndexMap;
use serde_json::Value;

use crate::value::text_of;

/// Where a reference starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// The definition's `config`.
    Config,
    /// The run's input file.
    Inputs,
    /// The current element of the enclosing map, whatever `as` calls it.
    Item,
    /// That element's key, as text. The path is empty.
    Key,
    /// The fields of the step with this [`index`](crate::Step::index). The path starts with a field's name.
    Step(usize),
    /// The run: the path is `id`, `date` or `week`.
    Run,
    /// What started the run.
    Trigger,
}

/// A `{dotted.path}` whose root is known to be in scope.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// Where it starts.
    pub root: Root,
    /// The segments after the root, each to be followed with [`member`](crate::member).
    pub path: Vec<String>,
    /// The reference as it was written, braces included.
    pub text: String,
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    Text(String),
    Reference(Reference),
}

/// Text with references. A value is put in once and never scanned for references itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    pub(crate) parts: Vec<Part>,
}

impl Template {
    /// The text, with each reference replaced by the [text of](text_of) its value.
    pub fn render<E>(&self, resolve: impl FnMut(&Reference) -> Result<Value, E>) -> Result<String, E> {
        self.join(resolve, String::push_str)
    }

    /// A glob pattern in which the author's wildcards match and the values are literal.
    pub fn render_glob<E>(&self, resolve: impl FnMut(&Reference) -> Result<Value, E>) -> Result<String, E> {
        self.join(resolve, |pattern, value| pattern.push_str(&Glob::escape(value)))
    }

    /// As [`render`](Self::render), for an entry of a list: a lone reference to a list gives one text for each
    /// element that is not `null`.
    pub fn render_each<E>(&self, mut resolve: impl FnMut(&Reference) -> Result<Value, E>) -> Result<Vec<String>, E> {
        let Some(reference) = self.as_reference() else { return Ok(vec![self.render(resolve)?]) };
        Ok(match resolve(reference)? {
            Value::Array(values) => values.iter().filter(|value| !value.is_null()).map(|v| text_of(v).into()).collect(),
            value => vec![text_of(&value).into()],
        })
    }

    /// The reference, if the template is one reference and nothing else.
    pub fn as_reference(&self) -> Option<&Reference> {
        match self.parts.as_slice() {
            [Part::Reference(reference)] => Some(reference),
            _ => None,
        }
    }

    /// Its references, in order.
    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.parts.iter().filter_map(|part| match part {
            Part::Reference(reference) => Some(reference),
            Part::Text(_) => None,
        })
    }

    fn join<E>(
        &self,
        mut resolve: impl FnMut(&Reference) -> Result<Value, E>,
        append_value: impl Fn(&mut String, &str),
    ) -> Result<String, E> {
        let mut joined = String::new();
        for part in &self.parts {
            match part {
                Part::Text(text) => joined.push_str(text),
                Part::Reference(reference) => append_value(&mut joined, &text_of(&resolve(reference)?)),
            }
        }
        Ok(joined)
    }
}

/// For people to read: references appear as they were written.
impl fmt::Display for Template {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            Part::Text(text) => formatter.write_str(text),
            Part::Reference(reference) => reference.fmt(formatter),
        })
    }
}

/// JSON whose strings are templates. Keys are literal.
#[derive(Clone, Debug, PartialEq)]
pub enum ValueTemplate {
    /// `null`, a boolean or a number.
    Constant(Value),
    /// A string. One that is a lone reference keeps the type of its value.
    Text(Template),
    /// A list.
    List(Vec<ValueTemplate>),
    /// An object.
    Object(IndexMap<String, ValueTemplate>),
}

impl ValueTemplate {
    /// The value, with every reference resolved.
    pub fn render<E>(&self, mut resolve: impl FnMut(&Reference) -> Result<Value, E>) -> Result<Value, E> {
        self.render_with(&mut resolve)
    }

    /// Its references, in order.
    pub fn references(&self) -> Vec<&Reference> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Text(template) => template.references().collect(),
            Self::List(elements) => elements.iter().flat_map(Self::references).collect(),
            Self::Object(fields) => fields.values().flat_map(Self::references).collect(),
        }
    }

    fn render_with<E>(&self, resolve: &mut impl FnMut(&Reference) -> Result<Value, E>) -> Result<Value, E> {
        match self {
            Self::Constant(value) => Ok(value.clone()),
            Self::Text(template) => match template.as_reference() {
                Some(reference) => resolve(reference),
                None => template.render(resolve).map(Value::String),
            },
            Self::List(elements) => elements.iter().map(|element| element.render_with(resolve)).collect(),
            Self::Object(fields) => fields.iter().map(|(key, field)| Ok((key, field.render_with(resolve)?))).collect(),
        }
    }
}
