//! A definition that has passed every static rule, with its names resolved and its defaults filled in.

use std::ops::Range;
use std::time::Duration;

use cairn_workspace::Fingerprint;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::catalog::{Capability, Parameter, ParameterKind};
use crate::check::{CheckTemplate, OutputKind, RequiresTemplate};
use crate::command::CommandTemplate;
use crate::outputs::Outputs;
use crate::template::{Reference, Template, ValueTemplate};
use crate::triggers::Trigger;
use crate::value::{ValueError, case_of, text_of};
use crate::wording::{listed, shown};

/// A workflow that is ready to run. Only [`compile`](crate::compile) makes one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// Its id, which names its journal.
    pub id: String,
    /// Its title; the id if it has none.
    pub title: String,
    /// What it is for.
    pub description: Option<String>,
    /// A short label for lists.
    pub tag: Option<String>,
    /// What to prepare before running it.
    pub hint: Option<String>,
    /// The object that `{config.*}` addresses.
    pub config: Value,
    /// Every phase that a step belongs to, in order.
    pub phases: Vec<Phase>,
    /// What may start it unattended.
    pub triggers: Vec<Trigger>,
    /// The top-level steps.
    pub steps: Vec<Step>,
}

impl Plan {
    /// Every step, inner ones too, in the order of their [`index`](Step::index).
    pub fn walk(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flat_map(Step::walk)
    }

    /// The step with this [`index`](Step::index), at any depth.
    pub fn step(&self, index: usize) -> Option<&Step> {
        fn last_up_to(steps: &[Step], index: usize) -> Option<&Step> {
            steps[..steps.partition_point(|step| step.index <= index)].last()
        }
        let mut step = last_up_to(&self.steps, index)?;
        while step.index != index {
            step = step.branches().rev().find_map(|steps| last_up_to(steps, index))?;
        }
        Some(step)
    }
}

/// How far a step's attachments are cut. It is written `false`, `true` or as a number of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum Fit {
    /// Not at all: one that is too long fails the step.
    #[default]
    Never,
    /// Until the prompt fits the model.
    Window,
    /// Until the message has at most this many tokens, and the prompt fits the model.
    Tokens(usize),
}

impl TryFrom<Value> for Fit {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match (value.as_bool(), value.as_u64().and_then(|tokens| usize::try_from(tokens).ok())) {
            (Some(false), _) => Ok(Self::Never),
            (Some(true), _) => Ok(Self::Window),
            (_, Some(tokens @ 100..)) => Ok(Self::Tokens(tokens)),
            _ => Err("true, false or a number of tokens from 100"),
        }
    }
}

impl From<Fit> for Value {
    fn from(fit: Fit) -> Self {
        match fit {
            Fit::Never => false.into(),
            Fit::Window => true.into(),
            Fit::Tokens(tokens) => tokens.into(),
        }
    }
}

/// A stage of a workflow, under which progress is counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Phase {
    /// What steps call it.
    pub id: String,
    /// What people see; the id if it has no title.
    pub title: String,
}

/// One step of a [`Plan`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// Its position in a pre-order walk of the whole plan, from 0.
    pub index: usize,
    /// Its name: letters, digits, `_` and `-`. Unique at the top level and within each map.
    pub name: Option<String>,
    /// The id of its phase, spelled like a name.
    pub phase: String,
    /// An identity that is unique in the plan and survives the adding, removing and moving of other steps.
    pub signature: String,
    /// The hash of its definition, inner steps included; not of the values that it refers to, `config` among them.
    /// Layout, key order, `phase`, `retries`, `timeout` and `concurrency` do not count.
    pub fingerprint: Fingerprint,
    /// Its bytes in the source, counted after any byte-order mark.
    pub span: Range<usize>,
    /// What it does.
    pub kind: StepKind,
}

impl Step {
    /// Its name, or else its phase's.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.phase)
    }

    /// The lists of steps directly inside it: a map's body, or a switch's cases and then its default.
    pub fn branches(&self) -> impl DoubleEndedIterator<Item = &[Step]> {
        let (cases, last) = match &self.kind {
            StepKind::Map(map) => (None, Some(&map.steps)),
            StepKind::Switch(switch) => (Some(switch.cases.values()), switch.default.as_ref()),
            _ => (None, None),
        };
        cases.into_iter().flatten().chain(last).map(Vec::as_slice)
    }

    /// This step and then all the steps inside it, in the order of their [`index`](Self::index).
    pub fn walk(&self) -> impl Iterator<Item = &Step> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let step = pending.pop()?;
            pending.extend(step.branches().flatten().rev());
            Some(step)
        })
    }

    /// The references in its own fields. Those of inner steps are theirs.
    pub fn references(&self) -> Vec<&Reference> {
        match &self.kind {
            StepKind::Agent(agent) => {
                let texts = [&agent.prompt].into_iter().chain(&agent.out).chain(&agent.attach).chain(&agent.reads);
                let texts = texts.chain(&agent.requires.contains).flat_map(Template::references);
                texts.chain(agent.check.iter().flat_map(CheckTemplate::references)).collect()
            }
            StepKind::Sandbox(sandbox) => {
                let own =
                    sandbox.run.references().into_iter().chain(sandbox.reads.iter().flat_map(Template::references));
                own.chain(sandbox.check.iter().flat_map(CheckTemplate::references)).collect()
            }
            StepKind::Gate(gate) => match &gate.summary_from {
                Some(Summary::Value(reference)) => gate.title.references().chain([reference]).collect(),
                Some(Summary::Files(pattern)) => gate.title.references().chain(pattern.references()).collect(),
                None => gate.title.references().collect(),
            },
            StepKind::Capability(call) => call.arguments.references(),
            StepKind::Map(map) => match &map.over {
                Over::Glob(pattern) => pattern.references().collect(),
                Over::List(reference) => vec![reference],
                Over::Literal(value) | Over::Range(value) => value.references(),
            },
            StepKind::Switch(switch) => vec![&switch.on],
        }
    }
}

/// What a step does.
#[derive(Clone, Debug)]
pub enum StepKind {
    /// One model turn.
    Agent(Box<AgentStep>),
    /// One command.
    Sandbox(Box<SandboxStep>),
    /// A pause for a person's decision.
    Gate(GateStep),
    /// One call of a capability.
    Capability(CapabilityStep),
    /// The same steps for each element of a collection.
    Map(MapStep),
    /// One of several lists of steps.
    Switch(Box<SwitchStep>),
}

/// One model turn. It has at least one of `out`, `outputs` and `check`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AgentStep {
    /// What the model is asked.
    pub prompt: Template,
    /// The tools that it gets; `None` means the profile's read-only tools.
    pub tools: Option<Vec<String>>,
    /// Paths of files to put in the prompt, for [`Template::render_each`].
    pub attach: Vec<Template>,
    /// Whether an attachment that is too long may be cut.
    pub fit: Fit,
    /// The model, if it is not the run's.
    pub model: Option<String>,
    /// The path of the file that the reply is written to.
    pub out: Option<Template>,
    /// The format of the document.
    pub kind: Option<OutputKind>,
    /// What the document must hold.
    pub requires: RequiresTemplate,
    /// The fields of the reply.
    pub outputs: Option<Outputs>,
    /// A further test of the work.
    pub check: Option<CheckTemplate>,
    /// Globs of further dependencies.
    pub reads: Vec<Template>,
    /// Whether a later run may reuse the result. False by default with a tool that is not built in.
    pub cache: bool,
    /// How many more attempts follow one that fails its checks.
    pub retries: u32,
    /// The time allowed, if it is not the operator's default.
    pub timeout: Option<Duration>,
}

/// One command.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SandboxStep {
    /// The command.
    pub run: CommandTemplate,
    /// Whether it may reach the network. Only a trusted definition can set this.
    pub network: bool,
    /// The fields that it gives.
    pub outputs: Option<Outputs>,
    /// A further test of the work.
    pub check: Option<CheckTemplate>,
    /// Globs of further dependencies.
    pub reads: Vec<Template>,
    /// Whether a later run may reuse the result. False by default with `network`.
    pub cache: bool,
    /// How many more attempts follow one that fails.
    pub retries: u32,
    /// The time allowed, if it is not the operator's default.
    pub timeout: Option<Duration>,
}

/// A pause for a person's decision. Its fields are `choice`, `input` and `feedback`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GateStep {
    /// The question.
    pub title: Template,
    /// What the person is shown.
    pub summary_from: Option<Summary>,
    /// The decisions on offer. It includes [`Choice::Approve`].
    pub allow: Vec<Choice>,
    /// The index of the top-level agent step that a revise returns to; present exactly if revise is allowed.
    pub revise_to: Option<usize>,
}

/// What a gate shows.
#[derive(Clone, Debug)]
pub enum Summary {
    /// The value of a lone reference.
    Value(Reference),
    /// The files at a path or glob, for [`Template::render_glob`].
    Files(Template),
}

/// A person's decision at a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    /// Go on.
    Approve,
    /// Draft again, with feedback.
    Revise,
    /// End the run.
    Reject,
}

impl Choice {
    /// Its name in a definition and in a decision.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::Revise => "revise",
            Self::Reject => "reject",
        }
    }
}

/// One call of a capability. Its fields are the capability's outputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CapabilityStep {
    /// What is called.
    pub capability: &'static Capability,
    /// The object of its arguments.
    pub arguments: ValueTemplate,
}

impl CapabilityStep {
    /// The resolved and [validated](Capability::validate) arguments.
    pub fn render<E: From<ValueError>>(
        &self,
        resolve: impl FnMut(&Reference) -> Result<Value, E>,
    ) -> Result<Map<String, Value>, E> {
        let mut arguments = self.arguments.render(resolve)?;
        spell_out(ParameterKind::Record(self.capability.arguments), &mut arguments);
        Ok(self.capability.validate(&arguments)?)
    }
}

/// A lone reference keeps its value's type, yet `"title": "{item.id}"` means text even if the id is a number.
fn spell_out(kind: ParameterKind, value: &mut Value) {
    match (kind, value) {
        (_, Value::Null | Value::String(_)) => {}
        (ParameterKind::Text, value) => *value = text_of(value).into(),
        (ParameterKind::TextList, Value::Array(elements)) => {
            elements
                .iter_mut()
                .filter(|element| element.is_number())
                .for_each(|number| *number = text_of(number).into());
        }
        (ParameterKind::Record(parameters), Value::Object(fields)) => {
            for Parameter { name, kind, .. } in parameters {
                fields.get_mut(*name).into_iter().for_each(|field| spell_out(*kind, field));
            }
        }
        _ => {}
    }
}

/// The same steps for each element of a collection. Its one field is `outputs`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MapStep {
    /// The elements.
    pub over: Over,
    /// What references call the element: `as`.
    pub variable: String,
    /// The field of each element that identifies it, in place of its position.
    pub key_by: Option<String>,
    /// The most elements at once; at least 1.
    pub concurrency: Option<usize>,
    /// What `outputs` holds for each element.
    pub collect: Collect,
    /// The steps of one element: `do`. None is a map or a gate, at any depth.
    pub steps: Vec<Step>,
}

/// The elements of a map.
#[derive(Clone, Debug)]
pub enum Over {
    /// The files that match, for [`Template::render_glob`].
    Glob(Template),
    /// A lone reference, whose value is a list, or else a string that is a glob.
    List(Reference),
    /// A list written in the definition.
    Literal(ValueTemplate),
    /// The numbers from 0 up to, and without, this one.
    Range(ValueTemplate),
}

/// What a map's `outputs` holds for each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collect {
    /// The fields of the inner step with this index.
    Fields(usize),
    /// The path of the element's `out` file.
    Paths,
}

/// One of several lists of steps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SwitchStep {
    /// The value that chooses.
    pub on: Reference,
    /// The steps for each value, by the [text of](text_of) the value.
    pub cases: IndexMap<String, Vec<Step>>,
    /// The steps for any other value. Without it, any other value is an error.
    pub default: Option<Vec<Step>>,
}

impl SwitchStep {
    /// The steps to run when [`on`](Self::on) has this value.
    pub fn select(&self, value: &Value) -> Result<&[Step], ValueError> {
        self.cases.get(&case_of(value)).or(self.default.as_ref()).map(Vec::as_slice).ok_or_else(|| {
            let (value, cases) = (shown(value), listed(self.cases.keys()));
            ValueError(format!(
                "{} is {value}, but the switch has only the cases {cases}; add a case or a `default`",
                self.on
            ))
        })
    }
}
