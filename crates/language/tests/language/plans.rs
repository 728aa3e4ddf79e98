//! What a valid definition compiles to.

use std::time::Duration;

use cairn_language::{Choice, Collect, Environment, Plan, Root, StepKind, compile};
use serde_json::{Value, json};

use crate::support::{agent, compile_text, only, plan};

pub const EVERYTHING: &str = include_str!("everything.json");

fn everything() -> Plan {
    let compiled = compile_text(EVERYTHING).unwrap();
    assert_eq!(compiled.warnings, []);
    compiled.plan
}

#[test]
fn steps_are_numbered_phased_and_resolved() {
    let plan = everything();
    let lines = plan.walk().map(|step| {
        let references =
            step.references().into_iter().map(|reference| format!(" {:?}{:?}", reference.root, reference.path));
        format!("{} {} ({}):{}\n", step.index, step.signature, step.phase, references.collect::<String>())
    });
    insta::assert_snapshot!(lines.collect::<String>());
}

#[test]
fn the_diagram_shows_every_path() {
    insta::assert_snapshot!(everything().mermaid());
}

#[test]
fn collect_and_revise_to_are_indices() {
    let plan = everything();
    let (StepKind::Map(map), StepKind::Gate(gate)) = (&plan.steps[0].kind, &plan.steps[2].kind) else { panic!() };
    let Collect::Fields(collected) = map.collect else { panic!() };
    let StepKind::Agent(rate) = &plan.step(collected).unwrap().kind else { panic!() };
    assert_eq!(rate.timeout, Some(Duration::from_secs(90)));
    assert_eq!(plan.step(gate.revise_to.unwrap()).unwrap().label(), "draft");
}

#[test]
fn a_map_collects_its_only_outputs_or_else_paths() {
    let collect = |steps: Value| match only(json!({"type": "map", "name": "all", "over": "*", "do": steps})) {
        StepKind::Map(map) => map.collect,
        _ => unreachable!(),
    };
    let writer = json!({"type": "agent", "prompt": "x", "out": "{item}.md"});
    assert_eq!(collect(json!([writer])), Collect::Paths);
    assert_eq!(
        collect(json!([writer, {"type": "switch", "on": "{item}", "cases": {"a": [agent(json!({}))]}}])),
        Collect::Fields(3)
    );
}

#[test]
fn defaults_are_filled_in() {
    let plan = plan(json!([agent(json!({"tools": null})), {"type": "sandbox", "run": "true"}, {"type": "gate"}]));
    let kinds: Vec<_> = plan.steps.iter().map(|step| &step.kind).collect();
    let [StepKind::Agent(agent), StepKind::Sandbox(sandbox), StepKind::Gate(gate)] = kinds[..] else { panic!() };
    assert_eq!((plan.id.as_str(), plan.title.as_str()), ("test", "test"));
    assert_eq!((agent.retries, agent.cache, &agent.tools), (2, true, &None));
    assert_eq!((sandbox.retries, sandbox.cache, sandbox.network), (0, true, false));
    assert_eq!(gate.allow, [Choice::Approve, Choice::Reject]);
}

#[test]
fn a_step_that_reaches_what_cannot_be_traced_is_not_cached_unless_it_says_so() {
    let environment = Environment { tools: vec!["tickets".into()], trusted: true, ..Environment::new("test") };
    let steps = json!({"steps": [
        agent(json!({"tools": ["tickets"]})),
        {"type": "sandbox", "run": "true", "network": true},
        {"type": "sandbox", "run": "true", "network": true, "cache": true},
    ]});
    let plan = compile(&steps.to_string(), &environment).unwrap().plan;
    let cached = plan.walk().map(|step| match &step.kind {
        StepKind::Agent(agent) => agent.cache,
        StepKind::Sandbox(sandbox) => sandbox.cache,
        _ => unreachable!(),
    });
    assert_eq!(cached.collect::<Vec<_>>(), [false, false, true]);
}

#[test]
fn phases_left_out_come_from_the_steps() {
    let map = json!({"type": "map", "over": "*", "do": [agent(json!({"phase": "read"})), agent(json!({}))]});
    let phased = plan(json!([map, agent(json!({"phase": "write"})), {"type": "gate"}]));
    assert_eq!(phased.phases.iter().map(|phase| &phase.id).collect::<Vec<_>>(), ["read", "write"]);
    assert_eq!(phased.walk().map(|step| &step.phase).collect::<Vec<_>>(), ["read", "read", "read", "write", "write"]);
    assert_eq!(plan(json!([{"type": "gate"}])).phases[0].id, "main");
}

#[test]
fn an_inner_name_hides_an_outer_one_only_within_its_map() {
    let (first, user) = (agent(json!({"name": "a"})), agent(json!({"prompt": "{steps.a.text}"})));
    let plan = plan(json!([first, {"type": "map", "over": "*", "do": [user, first, user]}, user]));
    let roots = [2, 4, 5].map(|index| plan.step(index).unwrap().references()[0].root);
    assert_eq!(roots, [Root::Step(0), Root::Step(3), Root::Step(0)]);
}

#[test]
fn a_switch_selects_by_the_text_of_the_value() {
    let cases = json!({"3": [{"type": "gate", "name": "three"}], "true": [{"type": "gate", "name": "yes"}]});
    let StepKind::Switch(switch) = only(json!({"type": "switch", "on": "{inputs.x}", "cases": cases})) else {
        unreachable!()
    };
    let selected =
        [json!(3), json!(3.0), json!("3"), json!(true)].map(|value| switch.select(&value).unwrap()[0].label());
    assert_eq!(selected, ["three", "three", "three", "yes"]);
    assert_eq!(
        switch.select(&json!("other")).unwrap_err().to_string(),
        "{inputs.x} is \"other\", but the switch has only the cases `3`, `true`; add a case or a `default`"
    );
}

#[test]
fn a_definition_as_windows_saves_it_is_the_same_plan() {
    let saved = compile_text(&format!("\u{feff}{}", EVERYTHING.replace('\n', "\r\n"))).unwrap().plan;
    assert!(saved.walk().map(|step| step.fingerprint).eq(everything().walk().map(|step| step.fingerprint)));
}
