//! Mutated definitions, templates and commands never panic the compiler, and what it accepts is sound.
//!
//! `CAIRN_FUZZ_SECONDS=600` runs for that long instead of for a few thousand rounds. Each round has its own seed,
//! which a failure prints along with the definition.

use std::panic::catch_unwind;
use std::time::{Duration, Instant};

use cairn_language::{StepKind, ValueError};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::plans::EVERYTHING;
use crate::scope::assert_sound;
use crate::support::{agent, compile_text, pick};

const QUICK_ROUNDS: u64 = 3_000;

const FRAGMENTS: &[&str] = &[
    "{",
    "}",
    "{{",
    "}}",
    "[",
    "]",
    "\"",
    "'",
    "`",
    "\\",
    "\\\\",
    "\\u0000",
    "\\ud800",
    ",",
    ":",
    ".",
    "/",
    "..",
    "*",
    " ",
    "\n",
    "\r",
    "\t",
    "\0",
    "#",
    "//",
    "/*",
    "$",
    "$(",
    "$((",
    "${a:-",
    "${a#",
    "(",
    ")",
    "))",
    ";",
    ";;",
    "<<",
    "<<-",
    "<<'E'",
    "<<E",
    "\nE\n",
    "case a in a)",
    "esac",
    "eval ",
    "sh -c ",
    "{inputs.a}",
    "{inputs.a}",
    "{inputs.b.0}",
    "{item}",
    "{steps.draft.text}",
    "{config.teams.0.id}",
    "{run.week}",
    "null",
    "-1",
    "1e999",
    "0.5",
    "週",
    "é",
    "🦀",
    "\u{feff}",
    "\u{202e}",
];

fn noise(random: &mut Rng) -> String {
    (0..random.usize(1..12)).map(|_| pick(random, FRAGMENTS)).collect()
}

fn mutate_text(random: &mut Rng, text: &mut String) {
    let mut range = |text: &str| {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        start..text.ceil_char_boundary(start + random.usize(..12))
    };
    let (target, copied) = (range(text), text[range(text)].to_owned());
    let fragment = pick(random, FRAGMENTS);
    text.replace_range(target, pick(random, &["", fragment, &copied]));
}

fn somewhere<'a>(random: &mut Rng, value: &'a mut Value) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).unwrap_or(0);
    if count == 0 || random.usize(..8) == 0 {
        return value;
    }
    let position = random.usize(..count);
    match value {
        Value::Array(elements) => somewhere(random, &mut elements[position]),
        fields => somewhere(random, fields.as_object_mut().unwrap().values_mut().nth(position).unwrap()),
    }
}

/// Changes that keep the JSON well formed, so as to reach the later passes.
fn mutate_tree(random: &mut Rng, definition: &mut Value) {
    let donor = somewhere(random, &mut definition["steps"]).clone();
    let root = if random.usize(..8) == 0 { definition } else { &mut definition["steps"] };
    match (random.usize(..5), somewhere(random, root)) {
        (0, target) if target.get("steps").is_none() => *target = donor,
        (1, Value::Array(elements)) => elements.insert(random.usize(..=elements.len()), donor),
        (2, Value::Array(elements)) => random.shuffle(elements),
        (_, Value::String(text)) => mutate_text(random, text),
        (_, target) if target.get("steps").is_none() => *target = Value::Null,
        _ => {}
    }
}

fn random_source(random: &mut Rng, seed_tree: &Value) -> String {
    match random.usize(..4) {
        0 => {
            let mut source = EVERYTHING.to_owned();
            (0..random.usize(1..4)).for_each(|_| mutate_text(random, &mut source));
            source
        }
        1 => {
            let mut definition = seed_tree.clone();
            (0..random.usize(1..4)).for_each(|_| mutate_tree(random, &mut definition));
            format!("{definition:#}")
        }
        2 => json!({"steps": [{"type": "sandbox", "run": noise(random) + "{inputs.a}" + &noise(random)}]}).to_string(),
        _ => json!({"steps": [agent(json!({pick(random, &["prompt", "out", "reads"]): noise(random)}))]}).to_string(),
    }
}

/// Whether `source` compiled.
fn exercise(source: &str) -> bool {
    let (plan, problems) = match compile_text(source) {
        Ok(compiled) => (Some(compiled.plan), compiled.warnings),
        Err(problems) => (None, problems),
    };
    for problem in &problems {
        assert!(problem.render("w.json", source, false).contains("w.json"));
    }
    let Some(plan) = plan else {
        assert!(!problems.is_empty());
        return false;
    };
    assert_sound(&plan);
    assert!(plan.mermaid().starts_with("flowchart"));
    for step in plan.walk() {
        if let StepKind::Sandbox(sandbox) = &step.kind {
            sandbox.run.render(|_| Ok::<_, ValueError>("it's".into())).unwrap();
        }
    }
    true
}

#[test]
fn no_mutation_panics_or_compiles_to_an_unsound_plan() {
    let budget = std::env::var("CAIRN_FUZZ_SECONDS").ok().map(|seconds| Duration::from_secs(seconds.parse().unwrap()));
    let without_comment = EVERYTHING.split_once('\n').unwrap().1;
    let compact: String = without_comment.lines().map(str::trim).collect();
    let seed_tree: Value = compact.replace(",]", "]").replace(",}", "}").parse().unwrap();
    let start = Instant::now();
    let (mut rounds, mut compiled) = (0, 0);
    while budget.map_or(rounds < QUICK_ROUNDS, |budget| start.elapsed() < budget) {
        let source = random_source(&mut Rng::with_seed(rounds), &seed_tree);
        compiled +=
            u64::from(catch_unwind(|| exercise(&source)).unwrap_or_else(|_| panic!("seed {rounds}:\n{source}")));
        rounds += 1;
    }
    println!("{rounds} definitions, of which {compiled} compiled");
    assert!(compiled > rounds / 20, "the mutations are too coarse to reach the last pass");
}
