//! No definition that compiles fails at run time over a scope or a reference.

use cairn_engine::Outcome;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::folder::Folder;
use crate::steps::*;

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

/// Refers to anything, in scope or not, and leaves it to the compiler to refuse.
fn random_reference(random: &mut Rng) -> String {
    let name = NAMES[random.usize(..NAMES.len())];
    match random.u8(..12) {
        0..=2 => format!("{{steps.{name}.text}}"),
        3 => format!("{{steps.{name}.{}}}", ["outputs", "feedback", "choice"][random.usize(..3)]),
        4 => "{item}".to_owned(),
        5 => "{run.week}".to_owned(),
        _ => "{config.word}".to_owned(),
    }
}

fn random_steps(random: &mut Rng, depth: u8) -> Vec<Value> {
    let mut step = |_| {
        let name = NAMES[random.usize(..NAMES.len())];
        match random.u8(..if depth == 0 { 4 } else { 8 }) {
            0 => gate(name).with(json!({"summary_from": random_reference(random)})),
            1..=3 => echo(name, &random_reference(random)),
            4 => each(name, "{config.list}", random_steps(random, depth - 1)),
            5 => each(
                name,
                format!("{{steps.{}.outputs}}", NAMES[random.usize(..NAMES.len())]),
                random_steps(random, depth - 1),
            ),
            _ => {
                let (cases, default) = (
                    json!({["x", "y"][random.usize(..2)]: random_steps(random, depth - 1)}),
                    random_steps(random, depth - 1),
                );
                json!({"type": "switch", "on": random_reference(random), "cases": cases, "default": default})
            }
        }
    };
    (0..usize::from(depth) + 1).map(&mut step).collect()
}

#[test]
fn whatever_compiles_resolves() {
    let (mut random, mut folder, mut compiled) = (Rng::with_seed(7), Folder::new(), 0);
    while compiled < 150 {
        let definition = json!({"config": {"word": "x", "list": ["x", "y"]}, "steps": random_steps(&mut random, 2)});
        if folder.try_define(&definition).is_err() {
            continue;
        }
        compiled += 1;
        let mut outcome = folder.run();
        while matches!(outcome, Outcome::Paused(_)) {
            outcome = folder.try_decide(json!({"choice": "approve"})).unwrap();
        }
        assert!(matches!(outcome, Outcome::Done(_)), "{outcome:?} from {definition}");
        assert_eq!(folder.progress().failures, [], "{definition}");
    }
}
