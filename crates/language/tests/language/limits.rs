//! A definition past a limit is refused by the limit's name, and one just within it compiles.

use cairn_language::limits;
use serde_json::{Value, json};

use crate::support::{agent, compile_steps, compile_text};

#[track_caller]
fn only_problem(source: &str) -> String {
    let problems = compile_text(source).unwrap_err();
    assert_eq!(problems.len(), 1, "{problems:?}");
    problems[0].render("w.json", source, false);
    problems[0].message.clone()
}

fn switches(depth: usize) -> String {
    let inner =
        json!({"type": "map", "over": "*", "do": [agent(json!({"outputs": {"a": {"type": "int", "enum": [1]}}}))]});
    let open = r#"{"type": "switch", "on": "{inputs.x}", "cases": {"a": ["#;
    format!(r#"{{"steps": [{}{inner}{}]}}"#, open.repeat(depth), "]}}".repeat(depth))
}

#[test]
fn switches_nest_to_the_limit() {
    assert_eq!(
        compile_text(&switches(limits::NESTED_SWITCHES)).unwrap().plan.walk().count(),
        limits::NESTED_SWITCHES + 2
    );
    for depth in [limits::NESTED_SWITCHES + 1, 100, 10_000] {
        assert!(only_problem(&switches(depth)).contains("32"));
    }
}

#[test]
fn deep_nesting_is_refused_without_exhausting_the_stack() {
    for depth in [200, 500, 400_000] {
        let source = format!(r#"{{"config": {{"a": {}{}}}}}"#, "[".repeat(depth), "]".repeat(depth));
        assert!(only_problem(&source).contains("nested too deeply"));
    }
    for opener in ["$(", "\"$(", "${a:-", "$((", "cat <<END\n$("] {
        let step = json!({"type": "sandbox", "run": opener.repeat(10_000) + "{inputs.a}"});
        assert!(only_problem(&json!({"steps": [step]}).to_string()).contains("too deeply"));
    }
}

#[test]
fn a_glob_too_intricate_to_match_is_refused() {
    for over in ["{a,".repeat(300) + &"}".repeat(300), "{,".repeat(80) + &"}".repeat(80) + "[", "*a".repeat(300_000)] {
        let step = json!({"type": "map", "over": over, "do": [agent(json!({}))]});
        assert!(only_problem(&json!({"steps": [step]}).to_string()).contains("`over`"));
    }
}

#[test]
fn the_longest_and_deepest_globs_still_compile() {
    for over in ["*a".repeat(4096), "**/?".repeat(2048), "{,*".repeat(32) + &"}".repeat(32)] {
        assert!(compile_steps(json!([{"type": "map", "over": over, "do": [agent(json!({}))]}])).is_ok());
    }
}

#[test]
fn a_definition_may_fill_its_size_limit() {
    let step =
        |n: usize| agent(json!({"name": format!("s{n}"), "prompt": if n == 0 { "x" } else { "{steps.s0.text}" }}));
    let mut source = json!({"steps": (0..10_000).map(step).collect::<Value>()}).to_string();
    source += &" ".repeat(limits::DEFINITION_BYTES - source.len());
    assert_eq!(compile_text(&source).unwrap().plan.steps.len(), 10_000);
    assert!(only_problem(&(source + " ")).contains("size limit of 1 MiB"));
}

#[test]
fn a_flood_of_errors_is_cut_short_and_says_so() {
    let problems = compile_steps(json!([agent(json!({"prompt": "{nothing}".repeat(50_000)}))])).unwrap_err();
    assert_eq!(problems.len(), limits::PROBLEMS + 1);
    assert!(problems[limits::PROBLEMS].message.starts_with("more than 200 errors"));
}
