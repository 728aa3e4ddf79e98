//! From text to a [`Plan`], in three passes that each report all that they find.
//!
//! 1. [`syntax`] reads JSON, keeping the place of every value.
//! 2. [`outline`] finds the steps, numbers them, and checks their names, fields and nesting; [`revise`] checks the
//!    one edge that points backwards.
//! 3. [`Compiler`] goes through the steps in order, resolving each reference against what is then in scope.
//!
//! A reader that meets a problem reports it and gives `None`, and its caller goes on to the next field. No plan
//! leaves here once an error has been reported, so what is built after one need only be harmless.

mod actions;
mod capability;
mod control;
mod outline;
mod phases;
mod problems;
mod record;
mod revise;
mod scan;
mod scope;
mod shape;
mod steps;
mod syntax;
mod templates;
mod triggers;

use std::collections::HashMap;

use serde_json::Value;

use self::outline::Outliner;
use self::phases::Phases;
use self::problems::Problems;
use self::scope::Scope;
pub use self::triggers::compile_triggers;
use crate::diagnostic::{Diagnostic, without_byte_order_mark};
use crate::environment::Environment;
use crate::grammar;
use crate::plan::Plan;
use crate::value::same_value;
use crate::wording::shown;

/// A valid definition.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// What to run.
    pub plan: Plan,
    /// What may be a mistake all the same, in source order.
    pub warnings: Vec<Diagnostic>,
}

/// Compiles the text of a `workflow.json`. If it has an error, gives every problem, warnings too, in source order.
pub fn compile(source: &str, environment: &Environment) -> Result<Compiled, Vec<Diagnostic>> {
    let mut problems = Problems::new(without_byte_order_mark(source));
    match plan(&mut problems, environment) {
        Some(plan) if !problems.has_errors() => Ok(Compiled { plan, warnings: problems.into_sorted() }),
        _ => Err(problems.into_sorted()),
    }
}

/// Reads any other file that is written in the JSON of definitions, or gives its first problem.
pub fn parse_json(source: &str) -> Result<Value, Diagnostic> {
    let mut problems = Problems::new(without_byte_order_mark(source));
    let value = syntax::parse(&mut problems).map(|node| node.to_value());
    problems.into_sorted().into_iter().next().map_or(Ok(value.unwrap_or_default()), Err)
}

/// The state of the last pass.
struct Compiler<'a, 'source> {
    problems: &'a mut Problems<'source>,
    environment: &'a Environment,
    scope: Scope<'a>,
    phases: Phases,
    /// How many steps have had each signature, to tell exact twins apart.
    signatures: HashMap<String, usize>,
}

fn plan(problems: &mut Problems<'_>, environment: &Environment) -> Option<Plan> {
    let root = syntax::parse(problems)?;
    let mut record = problems.record(root, "the workflow", grammar::DEFINITION)?;
    if let Some(version) =
        record.get("schema").filter(|version| !same_value(&version.to_value(), &grammar::VERSION.into()))
    {
        problems.error(
            &version.span,
            format!(
                "unknown `schema` {}; this version of Cairn reads {}",
                shown(&version.to_value()),
                grammar::VERSION
            ),
        );
    }
    let id = record.get("id").and_then(|id| problems.id(id)).unwrap_or_else(|| environment.default_id.clone());
    let [title, description, tag, hint] = ["title", "description", "tag", "hint"]
        .map(|field| record.get(field).and_then(|text| problems.text(text)).map(str::to_owned));
    let config = record.get("config").filter(|config| problems.object(config).is_some());
    let config = config.map_or(Value::Null, syntax::Node::to_value);
    let phases = Phases::declared(problems, record.take("phases"));
    let triggers = problems.triggers(record.take("triggers"));

    let (outlines, directory) = Outliner::outline(problems, record.take("steps")?);
    let revisions = revise::check(problems, &outlines);
    let scope = Scope::new(&config, directory, revisions);
    let mut compiler = Compiler { problems, environment, scope, phases, signatures: HashMap::new() };
    let steps = compiler.steps(&outlines, steps::Enclosing::default());
    let phases = compiler.phases.into_list();
    drop(compiler.scope);
    Some(Plan {
        title: title.unwrap_or_else(|| id.clone()),
        id,
        description,
        tag,
        hint,
        config,
        phases,
        triggers,
        steps,
    })
}
