//! What a model may call in an agent step.

use serde_json::{Map, Value};

use super::parameter::ParameterKind::{AtLeast, Path, Record, Text};
use super::parameter::{self, Parameter};
use crate::value::ValueError;

/// A built-in tool.
#[derive(Debug, PartialEq, Eq)]
pub struct Tool {
    /// Its name.
    pub name: &'static str,
    /// What it does, as the model is told.
    pub description: &'static str,
    /// Whether it changes nothing. A step without `tools` gets the read-only tools of its profile.
    pub read_only: bool,
    /// Its arguments.
    pub parameters: &'static [Parameter],
}

impl Tool {
    /// The JSON Schema of its arguments.
    pub fn json_schema(&self) -> Value {
        Record(self.parameters).json_schema()
    }

    /// The arguments in declared order, without `null`s; or every fault in them.
    pub fn validate(&self, arguments: &Value) -> Result<Map<String, Value>, ValueError> {
        parameter::validate(self.name, self.parameters, arguments)
    }
}

/// The built-in tool called `name`.
pub fn tool(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

const FILE: Parameter = Parameter::required("path", Path, "The file, relative to the workspace.");
const FOLDER: Parameter = Parameter::optional("path", Path, "The folder. Left out: the whole workspace.");
const COLLECTION: Parameter = Parameter::optional("collection", Text, "The collection. Left out: all of them.");

/// Every built-in tool.
pub static TOOLS: &[Tool] = &[
    Tool {
        name: "read_file",
        description: "Read a file as text. PDF and Office documents are converted, and a long file comes in pages.",
        read_only: true,
        parameters: &[FILE, Parameter::optional("offset", AtLeast(0), "Where to continue, as the last page said.")],
    },
    Tool { name: "list_files", description: "List the files in a folder.", read_only: true, parameters: &[FOLDER] },
    Tool {
        name: "search_files",
        description: "Find the lines of files that contain a text.",
        read_only: true,
        parameters: &[Parameter::required("query", Text, "The text to find."), FOLDER],
    },
    Tool { name: "read_image", description: "Look at an image file.", read_only: true, parameters: &[FILE] },
    Tool {
        name: "write_file",
        description: "Create a file, or replace all that it holds.",
        read_only: false,
        parameters: &[FILE, Parameter::required("content", Text, "The file's whole text.")],
    },
    Tool {
        name: "edit_file",
        description: "Replace one passage of a text file.",
        read_only: false,
        parameters: &[
            FILE,
            Parameter::required("old", Text, "The passage, which must occur exactly once."),
            Parameter::required("new", Text, "The text to put in its place."),
        ],
    },
    Tool {
        name: "move_file",
        description: "Move or rename a file.",
        read_only: false,
        parameters: &[FILE, Parameter::required("to", Path, "Its new path.")],
    },
    Tool { name: "delete_file", description: "Delete a file.", read_only: false, parameters: &[FILE] },
    Tool {
        name: "exec",
        description: "Run a shell command in the workspace, without network access.",
        read_only: false,
        parameters: &[Parameter::required("command", Text, "The command, for a POSIX shell.")],
    },
    Tool {
        name: "ask_knowledge_base",
        description: "Find the passages of filed documents that bear on a question.",
        read_only: true,
        parameters: &[Parameter::required("question", Text, "The question, or its keywords."), COLLECTION],
    },
    Tool {
        name: "lookup_glossary",
        description: "Look up the context cards for an exact term, such as a part number or an abbreviation.",
        read_only: true,
        parameters: &[Parameter::required("term", Text, "The term."), COLLECTION],
    },
    Tool {
        name: "load_skill",
        description: "Load the instructions of one of the listed skills.",
        read_only: true,
        parameters: &[
            Parameter::required("name", Text, "The skill's name."),
            Parameter::optional("file", Text, "Another file of the skill, which its instructions name."),
        ],
    },
    Tool {
        name: "save_workflow",
        description: "Check a workflow definition and save it if it is valid. Gives back every problem, and runs nothing.",
        read_only: false,
        parameters: &[Parameter::required("definition", Text, "The definition, as JSON text.")],
    },
];
