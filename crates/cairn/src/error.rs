//! How a command ends.

use std::fmt::Display;
use std::io;
use std::path::Path;

use cairn_knowledge::KnowledgeError;
use cairn_runtime::{ErrorKind, Inspection, RuntimeError, SettingsError, TemplateError};
use cairn_workspace::{FileError, PathError};
use serde_json::json;

use crate::problems;
use crate::terminal::{print_json, tell_error};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Error = 1,
    Usage = 2,
    Waiting = 3,
    DoneWithFailures = 4,
    Stopped = 130,
}

/// Why a command could not do its job.
#[derive(Debug)]
pub enum Error {
    /// A sentence for a person, and the exit code.
    Message(String, Exit),
    /// The workflow does not compile.
    Definition(Box<Inspection>),
}

impl Error {
    /// Something went wrong.
    pub fn failed(message: impl Display) -> Self {
        Self::Message(message.to_string(), Exit::Error)
    }

    /// The command was given something that it cannot use.
    pub fn usage(message: impl Display) -> Self {
        Self::Message(message.to_string(), Exit::Usage)
    }

    /// A path from the command line cannot be used.
    pub fn at(path: &Path, cause: io::Error) -> Self {
        let exit = if cause.kind() == io::ErrorKind::NotFound { Exit::Usage } else { Exit::Error };
        Self::Message(format!("cannot use `{}`: {cause}", path.display()), exit)
    }

    /// Tells the person, and with `--json` the script too.
    pub fn report(self, json: bool) -> Exit {
        let (value, exit) = match self {
            Self::Message(message, exit) => {
                tell_error(&message);
                (json!({"error": message}), exit)
            }
            Self::Definition(inspection) => {
                let inspections = [*inspection];
                problems::tell(&inspections);
                let error = format!("{} is not a valid workflow", inspections[0].origin);
                (json!({"error": error, "problems": problems::json(&inspections)}), Exit::Usage)
            }
        };
        if json {
            // The first error is the one to tell.
            _ = print_json(&value);
        }
        exit
    }
}

impl From<RuntimeError> for Error {
    fn from(error: RuntimeError) -> Self {
        match Inspection::of_refusal(error) {
            Ok(inspection) => Self::Definition(Box::new(inspection)),
            Err(error) => match error.kind() {
                ErrorKind::BadRequest | ErrorKind::NotFound | ErrorKind::Invalid => Self::usage(error),
                _ => Self::failed(error),
            },
        }
    }
}

impl From<KnowledgeError> for Error {
    fn from(error: KnowledgeError) -> Self {
        Self::failed(error)
    }
}

impl From<TemplateError> for Error {
    fn from(error: TemplateError) -> Self {
        match error {
            TemplateError::Conflict(_) => Self::failed(format!("{error}; --force does so")),
            TemplateError::File(_) | TemplateError::Folder { .. } => Self::failed(error),
            _ => Self::usage(error),
        }
    }
}

impl From<SettingsError> for Error {
    fn from(error: SettingsError) -> Self {
        Self::usage(error)
    }
}

impl From<PathError> for Error {
    fn from(error: PathError) -> Self {
        Self::usage(error)
    }
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        Self::failed(error)
    }
}
