//! JSON with comments and trailing commas, read into values that know their place.

use std::collections::HashSet;
use std::rc::Rc;

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use serde_json::Value;

use super::problems::{Problems, Span};
use crate::limits;
use crate::wording::quoted;

#[derive(Debug)]
pub(super) struct Node {
    pub(super) span: Span,
    /// The key that it stands under, directly or within lists, for messages.
    pub(super) key: Rc<str>,
    pub(super) json: Json,
}

#[derive(Debug)]
pub(super) enum Json {
    /// `null`, a boolean or a number.
    Scalar(Value),
    Text(String),
    List(Vec<Node>),
    Object(Vec<Member>),
}

#[derive(Debug)]
pub(super) struct Member {
    pub(super) key_span: Span,
    pub(super) value: Node,
}

impl Member {
    pub(super) fn key(&self) -> &str {
        &self.value.key
    }
}

impl Node {
    /// `value` as if it had been written at `span`.
    pub(super) fn implied(key: &str, value: Value, span: &Span) -> Self {
        let member =
            |(key, value): (String, Value)| Member { key_span: span.clone(), value: Self::implied(&key, value, span) };
        let json = match value {
            Value::String(text) => Json::Text(text),
            Value::Array(values) => {
                Json::List(values.into_iter().map(|value| Self::implied(key, value, span)).collect())
            }
            Value::Object(fields) => Json::Object(fields.into_iter().map(member).collect()),
            scalar => Json::Scalar(scalar),
        };
        Self { span: span.clone(), key: key.into(), json }
    }

    pub(super) fn as_text(&self) -> Option<&str> {
        if let Json::Text(text) = &self.json { Some(text) } else { None }
    }

    pub(super) fn to_value(&self) -> Value {
        match &self.json {
            Json::Scalar(value) => value.clone(),
            Json::Text(text) => text.as_str().into(),
            Json::List(elements) => elements.iter().map(Self::to_value).collect(),
            Json::Object(members) => members.iter().map(|member| (member.key(), member.value.to_value())).collect(),
        }
    }

    /// Where `part`, a range of this string's text, stands in `source`. Escapes shift it, so it is found by counting.
    pub(super) fn span_of(&self, source: &str, part: &Span) -> Span {
        let find = || {
            let text = self.as_text()?;
            let needle = text.get(part.clone())?;
            let earlier = text[..part.start].matches(needle).count();
            let (offset, _) = source.get(self.span.clone())?.match_indices(needle).nth(earlier)?;
            Some(self.span.start + offset..self.span.start + offset + needle.len())
        };
        find().unwrap_or_else(|| self.span.clone())
    }
}

const STRICT_BUT_FOR_COMMENTS_AND_COMMAS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn parse(problems: &mut Problems<'_>) -> Option<Node> {
    let source = problems.source;
    if source.len() > limits::DEFINITION_BYTES {
        let limit = limits::DEFINITION_BYTES >> 20;
        let help = "move long texts and lists to files in the workspace";
        return problems.refuse(&(0..0), format!("the definition is over the size limit of {limit} MiB; {help}"));
    }
    match parse_to_ast(source, &CollectOptions::default(), &STRICT_BUT_FOR_COMMENTS_AND_COMMAS).map(|ast| ast.value) {
        Ok(Some(value)) => convert(problems, value, &Rc::from(""), 0),
        Ok(None) => problems.refuse(&(0..0), "the definition is empty; write an object with `steps`"),
        Err(error) => problems.refuse(&(error.range().start..error.range().end), explain(source, &error)),
    }
}

fn explain(source: &str, error: &ParseError) -> String {
    let found = source.get(error.range().start..).and_then(|rest| rest.chars().next());
    let help = match (error.kind(), found) {
        (ParseErrorKind::NestingDepthExceeded, _) => return too_deep(),
        (ParseErrorKind::ExpectedComma, _) => "; add it, or put `\\` before a quote that is inside a string",
        (ParseErrorKind::UnexpectedWord | ParseErrorKind::ExpectedStringObjectProperty, Some(first))
            if first.is_alphabetic() =>
        {
            "; put it in double quotes, or write `true`, `false` or `null`"
        }
        (_, Some('“' | '”' | '‘' | '’' | '\'')) => "; write strings in straight double quotes (\")",
        (_, Some('，' | '：' | '｛' | '｝' | '［' | '］')) => {
            "; replace the full-width punctuation with its ASCII form"
        }
        (_, Some('\\')) => "; write a backslash as two",
        (_, Some('`')) => "; remove the Markdown fence around the JSON",
        _ => "",
    };
    let mut cause = error.kind().to_string();
    if let Some(initial) = cause.get_mut(..1) {
        initial.make_ascii_lowercase();
    }
    format!("invalid JSON: {cause}{help}")
}

fn too_deep() -> String {
    let (values, switches) = (limits::NESTED_VALUES, limits::NESTED_SWITCHES);
    format!("the definition is nested too deeply; the limit is {values} lists and objects, or {switches} switches")
}

fn convert(problems: &mut Problems<'_>, value: ast::Value<'_>, key: &Rc<str>, depth: usize) -> Option<Node> {
    let span = value.start()..value.end();
    let json = match value {
        ast::Value::Array(_) | ast::Value::Object(_) if depth == limits::NESTED_VALUES => {
            return problems.refuse(&span, too_deep());
        }
        ast::Value::NullKeyword(_) => Json::Scalar(Value::Null),
        ast::Value::BooleanLit(boolean) => Json::Scalar(boolean.value.into()),
        ast::Value::NumberLit(number) => match number.value.parse() {
            Ok(number) => Json::Scalar(Value::Number(number)),
            Err(_) => {
                return problems.refuse(&span, format!("{} is out of range; put it in quotes", quoted(number.value)));
            }
        },
        ast::Value::StringLit(text) => Json::Text(text.value.into_owned()),
        ast::Value::Array(list) => {
            let elements = list.elements.into_iter().map(|element| convert(problems, element, key, depth + 1));
            Json::List(elements.collect::<Option<_>>()?)
        }
        ast::Value::Object(object) => Json::Object(members(problems, object, depth + 1)?),
    };
    Some(Node { span, key: Rc::clone(key), json })
}

fn members(problems: &mut Problems<'_>, object: ast::Object<'_>, depth: usize) -> Option<Vec<Member>> {
    let mut seen = HashSet::new();
    let mut members = Vec::with_capacity(object.properties.len());
    for property in object.properties {
        let key_span = property.name.start()..property.name.end();
        let key = Rc::from(property.name.as_str());
        if seen.insert(Rc::clone(&key)) {
            members.push(Member { key_span, value: convert(problems, property.value, &key, depth)? });
        } else {
            problems.error(&key_span, format!("the key {} is repeated; keep one of them", quoted(&key)));
        }
    }
    Some(members)
}
