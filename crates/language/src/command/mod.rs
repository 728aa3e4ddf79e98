//! Commands in which a value is always data.
//!
//! A value is never spliced into the author's script. It is assigned to a shell variable ahead of the script, and
//! the reference becomes an expansion of that variable. The shell does not parse what an expansion yields, so no
//! value can end a quote or a here-document, whatever it holds.

mod quoting;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::quoting::{Refusal, runs_as_code};
use crate::template::{Reference, Template};
use crate::value::{ValueError, text_of};

/// A command that is ready to run. Its JSON form is the definition's: a string or a list of strings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a command must be a string or a list of strings")]
pub enum Command {
    /// A complete script for a POSIX `sh`. It may be too long to pass as an argument.
    Shell(String),
    /// A program and its arguments, which no shell sees.
    Argv(Vec<String>),
}

/// A [`Command`] before its references are resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct CommandTemplate(Form);

#[derive(Clone, Debug, PartialEq)]
enum Form {
    Shell { written: Template, script: String, variables: Vec<Reference> },
    Argv(Vec<Template>),
}

impl CommandTemplate {
    /// Also gives the positions, among the references, of those that the script hands to an interpreter as code.
    pub(crate) fn shell(written: Template) -> Result<(Self, Vec<usize>), Vec<Refusal>> {
        let quoting::Rewritten { script, variables, evaluated } = quoting::rewrite(&written)?;
        Ok((Self(Form::Shell { written, script, variables }), evaluated))
    }

    pub(crate) fn argv(arguments: Vec<Template>) -> Self {
        Self(Form::Argv(arguments))
    }

    /// The command, with each value as one piece of text.
    pub fn render<E: From<ValueError>>(
        &self,
        mut resolve: impl FnMut(&Reference) -> Result<Value, E>,
    ) -> Result<Command, E> {
        let mut resolve = |reference: &Reference| match resolve(reference)? {
            Value::String(text) if text.contains('\0') => {
                Err(E::from(ValueError(format!("{reference} holds a NUL character, which no command can be given"))))
            }
            value => Ok(value),
        };
        match &self.0 {
            Form::Argv(arguments) => {
                let arguments = arguments.iter().map(|argument| argument.render(&mut resolve));
                arguments.collect::<Result<_, E>>().map(Command::Argv)
            }
            Form::Shell { script, variables, .. } => {
                let mut whole = String::new();
                for (number, reference) in variables.iter().enumerate() {
                    let value = text_of(&resolve(reference)?).replace('\'', r"'\''");
                    // On the script's first line, so that the shell's messages keep the author's line numbers.
                    whole.extend([&quoting::variable(number), "='", &value, "'; "]);
                }
                Ok(Command::Shell(whole + script))
            }
        }
    }

    /// Its references, in order.
    pub fn references(&self) -> Vec<&Reference> {
        match &self.0 {
            Form::Shell { written, .. } => written.references().collect(),
            Form::Argv(arguments) => arguments.iter().flat_map(Template::references).collect(),
        }
    }
}

/// For people to read: the command as it was written.
impl fmt::Display for CommandTemplate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::Shell { written, .. } => written.fmt(formatter),
            Form::Argv(arguments) => {
                arguments.iter().map(Template::to_string).collect::<Vec<_>>().join(" ").fmt(formatter)
            }
        }
    }
}
