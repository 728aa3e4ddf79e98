//! What a step's work must satisfy. The resolved forms are shared with workflows written as code.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::command::{Command, CommandTemplate};
use crate::template::{Reference, Template, ValueTemplate};
use crate::value::ValueError;
use crate::wording::shown;

/// A step's `check`, with its values resolved. Its JSON form is the definition's: `{"file_nonempty": {"path": "a"}}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Check {
    /// A file exists and is not empty.
    FileNonempty {
        /// The file.
        path: String,
    },
    /// A JSON file holds an object, or a list of objects, whose `key` has an allowed value.
    ChoiceIn {
        /// The file.
        path: String,
        /// The field to look at.
        key: String,
        /// The values that pass.
        allowed: Vec<Value>,
    },
    /// A collection holds a document, ready to be searched.
    CollectionHas {
        /// The collection's name.
        collection: String,
        /// The path that the document was filed from.
        path: String,
    },
    /// A command exits with 0.
    Exec {
        /// The command.
        run: Command,
    },
    /// A second model turn finds that the work meets the criteria.
    LlmJudge {
        /// What good work looks like.
        criteria: String,
    },
}

/// A [`Check`] before its references are resolved.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant and field is that of `Check`")]
pub enum CheckTemplate {
    FileNonempty { path: Template },
    ChoiceIn { path: Template, key: Template, allowed: ValueTemplate },
    CollectionHas { collection: Template, path: Template },
    Exec { run: CommandTemplate },
    LlmJudge { criteria: Template },
}

impl CheckTemplate {
    /// The check, with every reference resolved.
    pub fn render<E: From<ValueError>>(
        &self,
        mut resolve: impl FnMut(&Reference) -> Result<Value, E>,
    ) -> Result<Check, E> {
        Ok(match self {
            Self::FileNonempty { path } => Check::FileNonempty { path: path.render(resolve)? },
            Self::ChoiceIn { path, key, allowed } => {
                let allowed = match allowed.render(&mut resolve)? {
                    Value::Array(values) => values,
                    other => {
                        Err(ValueError(format!("`allowed` of `choice_in` must be a list, not {}", shown(&other))))?
                    }
                };
                Check::ChoiceIn { path: path.render(&mut resolve)?, key: key.render(resolve)?, allowed }
            }
            Self::CollectionHas { collection, path } => {
                Check::CollectionHas { collection: collection.render(&mut resolve)?, path: path.render(resolve)? }
            }
            Self::Exec { run } => Check::Exec { run: run.render(resolve)? },
            Self::LlmJudge { criteria } => Check::LlmJudge { criteria: criteria.render(resolve)? },
        })
    }

    /// Its references.
    pub fn references(&self) -> Vec<&Reference> {
        match self {
            Self::FileNonempty { path: only } | Self::LlmJudge { criteria: only } => only.references().collect(),
            Self::ChoiceIn { path, key, allowed } => {
                path.references().chain(key.references()).chain(allowed.references()).collect()
            }
            Self::CollectionHas { collection, path } => collection.references().chain(path.references()).collect(),
            Self::Exec { run } => run.references(),
        }
    }
}

/// An agent step's `kind`: the format of the document that it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputKind {
    /// Markdown.
    Markdown,
    /// Plain text.
    Text,
    /// Source code.
    Code,
    /// JSON, which must parse.
    Json,
    /// YAML, which must parse.
    Yaml,
    /// CSV, which must parse.
    Csv,
}

/// An agent step's `requires`, with its values resolved. The default requires nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Requires {
    /// Texts that the document must contain.
    pub contains: Vec<String>,
    /// The fewest characters that it may have, not counting white space at its ends.
    pub min_length: usize,
}

impl Requires {
    /// Feedback that names everything that `document` lacks.
    pub fn verify(&self, document: &str) -> Result<(), String> {
        let missing = self.contains.iter().filter(|text| !document.contains(text.as_str()));
        let mut faults: Vec<String> = missing.map(|text| format!("the text must contain \"{text}\"")).collect();
        let length = document.trim().chars().count();
        if length < self.min_length {
            faults.push(format!("the text must have at least {} characters, and has {length}", self.min_length));
        }
        if faults.is_empty() { Ok(()) } else { Err(faults.join("; ")) }
    }
}

/// [`Requires`] before its references are resolved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RequiresTemplate {
    pub(crate) contains: Vec<Template>,
    pub(crate) min_length: usize,
}

impl RequiresTemplate {
    /// The requirements, with every reference resolved.
    pub fn render<E>(&self, mut resolve: impl FnMut(&Reference) -> Result<Value, E>) -> Result<Requires, E> {
        let mut contains = Vec::new();
        for template in &self.contains {
            contains.extend(template.render_each(&mut resolve)?);
        }
        Ok(Requires { contains, min_length: self.min_length })
    }
}
