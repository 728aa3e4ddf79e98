//! What a workflow may do outside its workspace. No model ever holds these.

use serde_json::{Map, Value};

use super::parameter::ParameterKind::{AtLeast, Choice, Flag, Object, Path, Record, Text, TextList};
use super::parameter::{self, Parameter};
use crate::outputs::Outputs;
use crate::value::ValueError;
use crate::value::ValueType::{self, Bool, Int, List, Obj, Str};

/// A platform operation that is safe to repeat.
#[derive(Debug, PartialEq, Eq)]
pub struct Capability {
    /// Its name: a step's `call`.
    pub name: &'static str,
    /// What it does.
    pub doc: &'static str,
    /// Its arguments.
    pub arguments: &'static [Parameter],
    /// The fields that it gives.
    pub outputs: &'static [CapabilityOutput],
    /// Whether it changes anything outside the workspace.
    pub has_effect: bool,
}

/// One field that a [`Capability`] gives.
#[derive(Debug, PartialEq, Eq)]
pub struct CapabilityOutput {
    /// Its name.
    pub name: &'static str,
    /// Its type.
    pub value_type: ValueType,
    /// What it means.
    pub doc: &'static str,
}

impl Capability {
    /// The arguments in declared order, without `null`s; or every fault in them.
    pub fn validate(&self, arguments: &Value) -> Result<Map<String, Value>, ValueError> {
        parameter::validate(self.name, self.arguments, arguments)
    }

    /// The workspace paths among validated `arguments`.
    pub fn paths<'a>(&self, arguments: &'a Map<String, Value>) -> impl Iterator<Item = &'a str> {
        let paths = self.arguments.iter().filter(|parameter| parameter.kind == Path);
        paths.filter_map(|parameter| arguments.get(parameter.name)?.as_str())
    }

    /// The JSON Schema of its arguments.
    pub fn json_schema(&self) -> Value {
        Record(self.arguments).json_schema()
    }

    /// What it gives, in the form that a step's `outputs` have.
    pub fn fields(&self) -> Outputs {
        self.outputs.iter().map(|output| (output.name, output.value_type)).collect()
    }
}

/// The capability called `name`.
pub fn capability(name: &str) -> Option<&'static Capability> {
    CAPABILITIES.iter().find(|capability| capability.name == name)
}

const fn gives(name: &'static str, value_type: ValueType, doc: &'static str) -> CapabilityOutput {
    CapabilityOutput { name, value_type, doc }
}

const COLLECTION: Parameter = Parameter::required("collection", Text, "The collection, which must exist.");
const TYPE_NAME: Parameter = Parameter::required("type_name", Text, "The type of the entity, such as `issue`.");
const ENTITY: &[CapabilityOutput] = &[
    gives("number", Int, "The entity's number among those of its type."),
    gives("created", Bool, "Whether this call made it."),
    gives("action", Str, "What happened to it."),
];

/// The capability that reaches a profile's tool packages past its ceiling, and so needs trust.
pub const CALL_TOOL: &str = "call_tool";

/// Every capability.
pub static CAPABILITIES: &[Capability] = &[
    Capability {
        name: "ingest_to_collection",
        doc: "Files a document in a collection, and returns once keywords find it.",
        arguments: &[
            COLLECTION,
            Parameter::required("path", Path, "The file."),
            Parameter::optional("digest", Text, "A summary to keep with the document."),
            Parameter::optional("replace", Flag, "Replace another item's document of the same name."),
        ],
        outputs: &[gives("doc_id", Str, "The document's id."), gives("action", Str, "What happened to the document.")],
        has_effect: true,
    },
    Capability {
        name: "search_collection",
        doc: "Searches a collection.",
        arguments: &[
            COLLECTION,
            Parameter::required("query", Text, "What to look for."),
            Parameter::optional("limit", AtLeast(1), "The most hits to give."),
        ],
        outputs: &[gives("hits", List, "The hits, best first, each with its document's `path`.")],
        has_effect: false,
    },
    Capability {
        name: "split_document",
        doc: "Cuts a document's text at paragraphs into numbered files, for a map to read one at a time.",
        arguments: &[
            Parameter::required("path", Path, "The document."),
            Parameter::required("to", Path, "The folder that gets `0001.md`, `0002.md` and so on."),
            Parameter::optional("size", AtLeast(100), "The most bytes in a part. Left out: 6000."),
        ],
        outputs: &[gives("parts", List, "The paths of the parts, in order.")],
        has_effect: false,
    },
    Capability {
        name: "upsert_context_card",
        doc: "Makes or updates the card that an exact lookup of its keys finds.",
        arguments: &[
            COLLECTION,
            Parameter::required("keys", TextList, "The terms that find the card."),
            Parameter::optional("title", Text, "Its title."),
            Parameter::required("body", Text, "Its text."),
            Parameter::optional("reference_doc_ids", TextList, "The documents that it links to. Left out: kept."),
        ],
        outputs: &[gives("card_id", Str, "The card's id.")],
        has_effect: true,
    },
    Capability {
        name: "create_entity",
        doc: "Makes a numbered record in the item.",
        arguments: &[
            TYPE_NAME,
            Parameter::required("args", Object, "Its fields."),
            Parameter::optional(
                "on_duplicate",
                Choice(&["update", "skip", "create_new"]),
                "What to do if this step has made the entity before. Left out: `update`.",
            ),
        ],
        outputs: ENTITY,
        has_effect: true,
    },
    Capability {
        name: "update_entity",
        doc: "Changes a numbered record of the item.",
        arguments: &[
            TYPE_NAME,
            Parameter::required("number", AtLeast(1), "The entity's number."),
            Parameter::required("args", Object, "A JSON merge patch: `null` removes a field."),
        ],
        outputs: ENTITY,
        has_effect: true,
    },
    Capability {
        name: "send_notification",
        doc: "Sends a user a message in the app.",
        arguments: &[
            Parameter::required(
                "args",
                Record(&[
                    Parameter::optional("recipient", Text, "The user. Left out: the one who started the run."),
                    Parameter::optional("topic", Text, "What the message is about."),
                    Parameter::optional("title", Text, "Its title."),
                    Parameter::optional("body", Text, "Its text."),
                ]),
                "The message.",
            ),
            Parameter::optional(
                "window",
                Choice(&["daily", "weekly", "monthly"]),
                "How often the same message may be sent. Left out: once.",
            ),
        ],
        outputs: &[gives("sent", Bool, "Whether this call sent it; false if it had been sent already.")],
        has_effect: true,
    },
    Capability {
        name: CALL_TOOL,
        doc: "Calls a tool of one of the profile's packages, once in each run. For trusted workflows only.",
        arguments: &[
            Parameter::required("tool", Text, "The tool, as `package__tool`."),
            Parameter::optional("args", Object, "Its arguments."),
            Parameter::optional("cache", Flag, "Let later runs reuse the answer to the same arguments."),
        ],
        outputs: &[gives("text", Str, "The answer as text."), gives("data", Obj, "The structured answer, or `{}`.")],
        // Whatever it did, nothing can ask whether that still holds.
        has_effect: false,
    },
];
