//! The fields of a definition, declared once.
//!
//! The compiler takes from here which fields exist, which are required and their defaults. The editor schema and the
//! manual are printed from the same tables.

use crate::plan::Choice;
use crate::triggers::EntityChange;

/// One field of an object in a definition.
#[derive(Debug)]
pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) form: Form,
    pub(crate) presence: Presence,
    pub(crate) doc: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Required,
    Optional,
    /// Left out, it is this JSON.
    Default(&'static str),
}

/// What a field's value looks like.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Form {
    /// A string that is taken as it is.
    Literal,
    Name,
    Template,
    Templates,
    Path,
    Paths,
    Globs,
    Reference,
    AtLeast(u64),
    /// A whole number, or a reference to one.
    Count,
    Flag,
    /// A flag, or a number of tokens.
    Fit,
    Duration,
    Version,
    Choice(&'static [&'static str]),
    Choices(&'static [&'static str]),
    Tools,
    Capability,
    List,
    Object,
    Record(&'static [Field]),
    Records(&'static [Field]),
    Outputs,
    Check,
    Command,
    Over,
    Steps,
    Cases,
}

const fn required(name: &'static str, form: Form, doc: &'static str) -> Field {
    Field { name, form, presence: Presence::Required, doc }
}

const fn optional(name: &'static str, form: Form, doc: &'static str) -> Field {
    Field { name, form, presence: Presence::Optional, doc }
}

const fn defaulted(name: &'static str, form: Form, json: &'static str, doc: &'static str) -> Field {
    Field { name, form, presence: Presence::Default(json), doc }
}

/// One of the alternatives that an object may be: a type of step, or a kind of check.
#[derive(Debug)]
pub(crate) struct Variant<Tag> {
    pub(crate) tag: Tag,
    pub(crate) name: &'static str,
    pub(crate) doc: &'static str,
    pub(crate) fields: &'static [Field],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepType {
    Agent,
    Sandbox,
    Gate,
    Capability,
    Map,
    Switch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CheckType {
    FileNonempty,
    ChoiceIn,
    CollectionHas,
    Exec,
    LlmJudge,
}

/// The only value of `schema`.
pub(crate) const VERSION: u64 = 1;
/// The phase of a step when the definition names none.
pub(crate) const DEFAULT_PHASE: &str = "main";
/// The first segments of references, beside a map's variable.
pub(crate) const ROOTS: [&str; 5] = ["config", "inputs", "steps", "run", "trigger"];
pub(crate) const RUN_FIELDS: [&str; 3] = ["id", "date", "week"];
pub(crate) const TRIGGER_FIELDS: [&str; 5] = ["kind", "time", "files", "entity", "chain"];
pub(crate) const ENTITY_CHANGES: &[&str] = &[EntityChange::Created.name(), EntityChange::Updated.name()];
pub(crate) const CHOICES: &[&str] = &[Choice::Approve.name(), Choice::Revise.name(), Choice::Reject.name()];
pub(crate) const KINDS: &[&str] = &["markdown", "text", "code", "json", "yaml", "csv"];

pub(crate) const DEFINITION: &[Field] = &[
    optional("$schema", Form::Literal, "Where an editor finds the JSON Schema. Cairn ignores it."),
    optional("schema", Form::Version, "The version of the language."),
    optional("id", Form::Name, "Names the journal. Left out: taken from the file's name."),
    optional("title", Form::Literal, "What people see. Left out: the id."),
    optional("description", Form::Literal, "What the workflow is for."),
    optional("tag", Form::Literal, "A short label for lists."),
    optional("hint", Form::Literal, "What to prepare before a run."),
    defaulted("config", Form::Object, "{}", "Constants, for `{config.*}`."),
    optional("phases", Form::Records(PHASE), "The stages that progress is counted in. Left out: those the steps name."),
    optional("triggers", Form::Record(TRIGGERS), "What starts it unattended, once a user has armed it."),
    required("steps", Form::Steps, "The steps, in order."),
];

pub(crate) const TRIGGERS: &[Field] = &[
    optional("schedule", Form::Record(SCHEDULE), "Starts a run at fixed times."),
    optional("files", Form::Record(FILES), "Starts a run when files arrive or change."),
    optional("entity", Form::Record(ENTITY), "Starts a run for each entity of the item that changes."),
];

pub(crate) const SCHEDULE: &[Field] = &[
    required("cron", Form::Literal, "Minute, hour, day, month and weekday, such as `0 8 * * MON`."),
    required("timezone", Form::Literal, "Where those times hold, such as `Europe/Paris` or `UTC`."),
];

pub(crate) const FILES: &[Field] = &[
    optional("glob", Form::Literal, "The files to watch. Left out: all of the upload folder."),
    defaulted("settle", Form::Duration, "\"5s\"", "How long they must stay unchanged first."),
];

pub(crate) const ENTITY: &[Field] = &[
    required("type_name", Form::Name, "The type of the entities, such as `issue`."),
    defaulted("on", Form::Choices(ENTITY_CHANGES), "[\"created\", \"updated\"]", "The changes that count."),
];

pub(crate) const PHASE: &[Field] = &[
    required("id", Form::Name, "What steps call it."),
    optional("title", Form::Literal, "What people see. Left out: the id."),
];

/// The fields that every step has.
pub(crate) const STEP: &[Field] = &[
    required("type", Form::Literal, "The type of step."),
    optional("name", Form::Name, "What references and the journal call it."),
    optional("phase", Form::Name, "Left out: that of the enclosing step, else of the step before, else the first."),
];

/// The fields that change how a step is run or shown, but not what it does.
pub(crate) const INCIDENTAL: [&str; 4] = ["phase", "retries", "timeout", "concurrency"];

const OUTPUTS: Field = optional("outputs", Form::Outputs, "The fields that it gives to later steps.");
const CHECK: Field = optional("check", Form::Check, "A test that its work must pass.");
const READS: Field = optional("reads", Form::Globs, "Files that it depends on, beyond those it is seen to read.");
const TIMEOUT: Field = optional("timeout", Form::Duration, "The time allowed. Left out: the operator's limit.");

pub(crate) const STEP_TYPES: &[Variant<StepType>] = &[
    Variant {
        tag: StepType::Agent,
        name: "agent",
        doc: "One model turn. It needs `out`, `outputs` or `check`, so that bad work is noticed and tried again.",
        fields: &[
            required("prompt", Form::Template, "What the model is asked."),
            optional("tools", Form::Tools, "The tools that it gets. Left out: the profile's read-only tools."),
            optional("attach", Form::Paths, "Files to put in the prompt, as text or as images."),
            defaulted(
                "fit",
                Form::Fit,
                "false",
                "Cut attachments that are too long for the model, or for a message of this many tokens.",
            ),
            optional("model", Form::Literal, "One of the operator's models. Left out: the run's."),
            optional("out", Form::Path, "The file that the reply is written to."),
            optional("kind", Form::Choice(KINDS), "The document's format; `json`, `yaml` and `csv` must parse."),
            optional("requires", Form::Record(REQUIRES), "What the document must hold."),
            OUTPUTS,
            CHECK,
            READS,
            optional("cache", Form::Flag, "Let later runs reuse it. Left out: yes, if all its tools are built in."),
            defaulted("retries", Form::AtLeast(0), "2", "Further attempts, each told why the last one failed."),
            TIMEOUT,
        ],
    },
    Variant {
        tag: StepType::Sandbox,
        name: "sandbox",
        doc: "One command, which sees only the workspace. Its `outputs` are the JSON object in the file \
              `$CAIRN_OUTPUT` if it wrote that, and else on its standard output.",
        fields: &[
            required("run", Form::Command, "A POSIX shell script, or a program and its arguments."),
            defaulted("network", Form::Flag, "false", "Let it reach the network. For trusted workflows only."),
            OUTPUTS,
            CHECK,
            READS,
            optional("cache", Form::Flag, "Let later runs reuse it. Left out: yes, unless it has the network."),
            defaulted("retries", Form::AtLeast(0), "0", "Further attempts after a failure."),
            TIMEOUT,
        ],
    },
    Variant {
        tag: StepType::Gate,
        name: "gate",
        doc: "Pauses for a person's decision. Gives `choice`, `input` (the note with the last decision) and \
              `feedback` (the note with a revise).",
        fields: &[
            defaulted("title", Form::Template, r#""Continue?""#, "The question."),
            optional("summary_from", Form::Template, "What to show: one reference, or a path or glob."),
            defaulted("allow", Form::Choices(CHOICES), r#"["approve", "reject"]"#, "The decisions on offer."),
            optional("revise_to", Form::Name, "The agent step that `revise` returns to."),
        ],
    },
    Variant {
        tag: StepType::Capability,
        name: "capability",
        doc: "Calls a capability, with no model involved. Its arguments are further fields of the step.",
        fields: &[required("call", Form::Capability, "The capability.")],
    },
    Variant {
        tag: StepType::Map,
        name: "map",
        doc: "Runs `do` for each element, in parallel. An element that fails does not stop the others. Gives \
              `outputs`: one entry for each element, `null` if it failed or never reached the collected step.",
        fields: &[
            required("over", Form::Over, "The elements."),
            defaulted("as", Form::Name, r#""item""#, "What references call the element."),
            optional(
                "key_by",
                Form::Literal,
                "The field that identifies an element of a list. Left out: its position.",
            ),
            optional("collect", Form::Name, "The inner step whose fields `outputs` holds."),
            optional("concurrency", Form::AtLeast(1), "The most elements at once."),
            required("do", Form::Steps, "The steps of one element. None may be a map or a gate."),
        ],
    },
    Variant {
        tag: StepType::Switch,
        name: "switch",
        doc: "Runs the one case that a value names.",
        fields: &[
            required("on", Form::Reference, "The value: a string, a number or a boolean."),
            required("cases", Form::Cases, "The steps for each value."),
            optional("default", Form::Steps, "The steps for any other value. Left out: any other value is an error."),
        ],
    },
];

pub(crate) const RANGE: &[Field] =
    &[required("range", Form::Count, "How many elements: the numbers from 0, without this one.")];

pub(crate) const REQUIRES: &[Field] = &[
    optional("contains", Form::Templates, "Texts that it must contain."),
    optional("min_length", Form::AtLeast(0), "The fewest characters that it may have."),
];

/// The long form of one entry of `outputs`.
pub(crate) const OUTPUT: &[Field] = &[
    required("type", Form::Choice(&["str", "int", "float", "bool", "list", "obj"]), "Its type."),
    optional("enum", Form::List, "The only values that it may have. Not for `list` and `obj`."),
    optional("description", Form::Literal, "What it means, for the model."),
];

const CHECKED_FILE: Field = required("path", Form::Path, "The file.");

pub(crate) const CHECKS: &[Variant<CheckType>] = &[
    Variant {
        tag: CheckType::FileNonempty,
        name: "file_nonempty",
        doc: "The file is not empty. An agent step must have written it in this execution.",
        fields: &[CHECKED_FILE],
    },
    Variant {
        tag: CheckType::ChoiceIn,
        name: "choice_in",
        doc: "The JSON file holds an object, or a list of objects, whose `key` is among `allowed`.",
        fields: &[
            CHECKED_FILE,
            required("key", Form::Template, "The field to look at."),
            required("allowed", Form::List, "The values that pass."),
        ],
    },
    Variant {
        tag: CheckType::CollectionHas,
        name: "collection_has",
        doc: "The collection holds the document.",
        fields: &[required("collection", Form::Template, "The collection."), CHECKED_FILE],
    },
    Variant {
        tag: CheckType::Exec,
        name: "exec",
        doc: "The command exits with 0.",
        fields: &[required("run", Form::Command, "The command.")],
    },
    Variant {
        tag: CheckType::LlmJudge,
        name: "llm_judge",
        doc: "A second model turn finds that the work meets the criteria. Prefer any of the others.",
        fields: &[required("criteria", Form::Template, "What good work looks like.")],
    },
];
