//! The workflow language: [`compile`] turns the text of a `workflow.json` into a [`Plan`], or into every
//! [`Diagnostic`].
//!
//! Validation is compilation. Nothing else can make a `Plan`, so whatever runs one can rely on every static rule.
//! The crate also holds what definitions share with workflows written as code: [`Outputs`], [`Check`], [`Command`]
//! and the [`catalog`].
//!
//! It does no I/O, and knows nothing of journals, models or runs: a template asks its caller for each value.

pub mod catalog;
mod check;
mod command;
mod compile;
mod diagnostic;
mod environment;
mod grammar;
pub mod limits;
mod manual;
mod mermaid;
mod outputs;
mod plan;
mod schema;
mod template;
mod triggers;
mod value;
mod wording;

pub use check::{Check, CheckTemplate, OutputKind, Requires, RequiresTemplate};
pub use command::{Command, CommandTemplate};
pub use compile::{Compiled, compile, compile_triggers, parse_json};
pub use diagnostic::{Diagnostic, Severity};
pub use environment::Environment;
pub use manual::{reference, reference_for};
pub use outputs::{OutputField, Outputs};
pub use plan::{
    AgentStep, CapabilityStep, Choice, Collect, Fit, GateStep, MapStep, Over, Phase, Plan, SandboxStep, Step, StepKind,
    Summary, SwitchStep,
};
pub use schema::json_schema;
pub use template::{Reference, Root, Template, ValueTemplate};
pub use triggers::{EntityChange, EntityTrigger, FilesTrigger, Schedule, Trigger};
pub use value::{ValueError, ValueType, member, same_value, text_of};
pub use wording::suggestion;
