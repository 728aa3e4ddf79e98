//! No definition that compiles can fail at run time over scope or the name of a field.

use std::collections::{HashMap, HashSet};

use cairn_language::{Plan, Root, Step, StepKind};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{agent, compile_steps, pick};

/// Checks a plan against the promises that its runner relies on, without the compiler's own bookkeeping.
pub fn assert_sound(plan: &Plan) {
    let mut signatures = HashSet::new();
    for (position, step) in plan.walk().enumerate() {
        assert_eq!((step.index, plan.step(position).map(|found| found.index)), (position, Some(position)));
        assert!(signatures.insert(&step.signature));
        assert!(plan.phases.iter().any(|phase| phase.id == step.phase));
    }
    assert!(plan.step(signatures.len()).is_none());
    assert_in_scope(plan, &plan.steps, HashMap::new(), false);
}

/// `finished` holds the fields of the steps that have certainly run.
fn assert_in_scope(plan: &Plan, steps: &[Step], mut finished: HashMap<usize, Vec<String>>, in_map: bool) {
    for step in steps {
        assert!(!in_map || !matches!(step.kind, StepKind::Map(_) | StepKind::Gate(_)));
        for reference in step.references() {
            match reference.root {
                Root::Item | Root::Key => assert!(in_map),
                Root::Config => assert!(reference.path.first().is_none_or(|key| plan.config.get(key).is_some())),
                Root::Step(index) => assert!(match (finished.get(&index), &plan.step(index).unwrap().kind) {
                    (Some(fields), _) => fields.contains(&reference.path[0]),
                    (None, StepKind::Gate(gate)) =>
                        gate.revise_to == Some(step.index) && reference.path == ["feedback"],
                    (None, _) => false,
                }),
                Root::Inputs | Root::Run | Root::Trigger => {}
            }
        }
        for branch in step.branches() {
            assert_in_scope(plan, branch, finished.clone(), in_map || matches!(step.kind, StepKind::Map(_)));
        }
        let fields: Vec<&str> = match &step.kind {
            StepKind::Agent(agent) => agent.outputs.iter().flat_map(|outputs| outputs.names()).collect(),
            StepKind::Sandbox(sandbox) => sandbox.outputs.iter().flat_map(|outputs| outputs.names()).collect(),
            StepKind::Capability(call) => call.capability.outputs.iter().map(|output| output.name).collect(),
            StepKind::Gate(_) => vec!["choice", "input", "feedback"],
            StepKind::Map(_) => vec!["outputs"],
            StepKind::Switch(_) => vec![],
        };
        finished.insert(step.index, fields.into_iter().map(String::from).collect());
    }
}

const NAMES: &[&str] = &["a", "b", "c"];

fn random_reference(random: &mut Rng) -> String {
    match random.usize(..8) {
        0 => "{item}".to_owned(),
        1..4 => format!("{{steps.{}.{}}}", pick(random, NAMES), pick(random, &["text", "text", "outputs", "feedback"])),
        _ => "{inputs.x}".to_owned(),
    }
}

/// Starts with a step to refer to, without which few would compile.
fn random_definition(random: &mut Rng) -> Value {
    json!([
        agent(json!({"name": "a", "prompt": pick(random, &["x", "x", "{steps.b.feedback}"])})),
        random_step(random, 0),
        random_step(random, 0)
    ])
}

fn random_steps(random: &mut Rng, depth: usize) -> Value {
    (0..random.usize(1..3)).map(|_| random_step(random, depth)).collect()
}

fn random_step(random: &mut Rng, depth: usize) -> Value {
    let reference = random_reference(random);
    let mut step = match random.usize(..8) {
        0 | 1 if depth < 2 => json!({"type": "map", "over": reference, "do": random_steps(random, depth + 1)}),
        2 if depth < 2 => {
            let (case, default) = (random_steps(random, depth + 1), random_steps(random, depth + 1));
            json!({"type": "switch", "on": reference, "cases": {"x": case}, "default": default})
        }
        3 if random.bool() => json!({"type": "gate", "allow": ["approve", "revise"], "revise_to": pick(random, NAMES)}),
        3 => json!({"type": "gate", "title": reference}),
        _ => agent(json!({"prompt": reference})),
    };
    step["name"] = json!((random.usize(..4) > 0).then(|| pick(random, NAMES)));
    step
}

#[test]
fn every_random_definition_that_compiles_is_sound() {
    let mut random = Rng::with_seed(3);
    let mut referring = 0;
    for compiled in (0..10_000).filter_map(|_| compile_steps(random_definition(&mut random)).ok()) {
        assert_sound(&compiled.plan);
        referring +=
            compiled.plan.walk().flat_map(Step::references).filter(|r| matches!(r.root, Root::Step(_))).count();
    }
    assert!(referring > 100, "only {referring} references to steps were exercised");
}
