//! Short ways to write, compile and render definitions.

use cairn_language::{Compiled, Diagnostic, Environment, Plan, Reference, Root, StepKind, ValueError, compile, member};
use serde_json::{Value, json};

pub fn compile_text(source: &str) -> Result<Compiled, Vec<Diagnostic>> {
    compile(source, &Environment::new("test"))
}

pub fn compile_steps(steps: Value) -> Result<Compiled, Vec<Diagnostic>> {
    compile_text(&json!({"steps": steps}).to_string())
}

#[track_caller]
pub fn plan(steps: Value) -> Plan {
    compile_steps(steps).unwrap().plan
}

/// The kind of the only step of a definition.
#[track_caller]
pub fn only(step: Value) -> StepKind {
    plan(json!([step])).steps.remove(0).kind
}

/// A valid agent step, with `more` fields.
pub fn agent(more: Value) -> Value {
    let mut step = json!({"type": "agent", "prompt": "x", "outputs": {"text": "str"}});
    step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    step
}

/// Resolves `{inputs.*}` in `inputs`.
pub fn from(inputs: &Value) -> impl FnMut(&Reference) -> Result<Value, ValueError> {
    |reference| {
        assert_eq!(reference.root, Root::Inputs);
        Ok(reference.path.iter().fold(&*inputs, |value, segment| member(value, segment).unwrap()).clone())
    }
}

pub fn pick<T: Copy>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
