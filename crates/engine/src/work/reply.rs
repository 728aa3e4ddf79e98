//! Reading a model's reply as fields or as a document.

use cairn_language::{OutputKind, Outputs};
use cairn_workspace::WorkspacePath;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::{Fields, StepError};

/// The instruction that asks for `outputs`.
pub(super) fn ask_for(outputs: &Outputs) -> String {
    format!("Reply with one JSON object, and nothing else, that has these fields:\n{}", outputs.describe())
}

/// The fields in a reply. Models like to put a fence or a sentence around the object.
pub(super) fn fields(reply: &str, outputs: &Outputs) -> Result<Fields, StepError> {
    let bare = unfenced(reply).map_or(reply, |(_, inner)| inner);
    let embedded = |text: &str| {
        let (start, end) = text.find('{').zip(text.rfind('}'))?;
        Some(serde_json::from_str::<Value>(text.get(start..=end)?))
    };
    let value = serde_json::from_str::<Value>(bare).or_else(|error| embedded(bare).unwrap_or(Err(error)));
    // The sentences around a fenced object may have braces of their own.
    let value = value.or_else(|error| match bare.split("```").collect::<Vec<_>>()[..] {
        [_, fenced, _] => embedded(fenced).unwrap_or(Err(error)),
        _ => Err(error),
    });
    let value = value.map_err(|error| StepError::Rejected(format!("the reply is not a JSON object: {error}")))?;
    outputs.verify(&value).map_err(StepError::Rejected)
}

/// The document in a reply: all of it, unless a fence is wrapped around a format in which fences mean nothing.
pub(super) fn document(
    reply: &str,
    kind: Option<OutputKind>,
    out: Option<&WorkspacePath>,
) -> Result<String, StepError> {
    let is_prose = match kind {
        Some(kind) => matches!(kind, OutputKind::Markdown | OutputKind::Text),
        None => {
            out.and_then(WorkspacePath::extension).is_none_or(|ending| ["md", "markdown", "txt"].contains(&&*ending))
        }
    };
    let wrapped = unfenced(reply).filter(|(language, _)| !is_prose || ["markdown", "md"].contains(language));
    match wrapped.map_or(reply, |(_, inner)| inner) {
        document if document.trim().is_empty() => Err(StepError::Rejected("the reply is empty".to_owned())),
        document => Ok(document.to_owned()),
    }
}

pub(super) fn verify_kind(document: &str, kind: OutputKind) -> Result<(), StepError> {
    let (format, fault) = match kind {
        OutputKind::Json => ("JSON", serde_json::from_str::<IgnoredAny>(document).err().map(|error| error.to_string())),
        OutputKind::Yaml => ("YAML", yaml_fault(document).map(|error| error.to_string())),
        OutputKind::Csv => {
            let mut rows = csv::ReaderBuilder::new().has_headers(false).from_reader(document.as_bytes());
            ("CSV", rows.records().find_map(Result::err).map(|error| error.to_string()))
        }
        OutputKind::Markdown | OutputKind::Text | OutputKind::Code => return Ok(()),
    };
    fault.map_or(Ok(()), |fault| Err(StepError::Rejected(format!("the reply is not valid {format}: {fault}"))))
}

/// Only the events are read, so that aliases are never expanded.
fn yaml_fault(document: &str) -> Option<yaml_rust2::ScanError> {
    let mut parser = yaml_rust2::parser::Parser::new_from_str(document);
    loop {
        match parser.next_token() {
            Ok((yaml_rust2::Event::StreamEnd, _)) => return None,
            Ok(_) => {}
            Err(error) => return Some(error),
        }
    }
}

/// The language and content of a reply that is one fenced block and nothing else.
fn unfenced(reply: &str) -> Option<(&str, &str)> {
    let (language, rest) = reply.trim().strip_prefix("```")?.split_once('\n')?;
    let inner = rest.strip_suffix("```")?;
    (!inner.lines().any(|line| line.starts_with("```"))).then_some((language.trim(), inner))
}
