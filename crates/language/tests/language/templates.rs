//! Which braces are references, and what they render to.

use cairn_language::{Check, Over, Requires, StepKind, Template};
use serde_json::{Value, json};

use crate::support::{agent, from, only};

fn prompt(text: &str) -> Template {
    let StepKind::Agent(step) = only(agent(json!({"prompt": text}))) else { unreachable!() };
    step.prompt
}

fn rendered(text: &str) -> String {
    let inputs = json!({"a": "A", "n": 3, "list": ["x", {"y": true}], "名-稱": "林", "again": "{inputs.a}"});
    prompt(text).render(from(&inputs)).unwrap()
}

#[test]
fn braces_that_hold_no_dotted_path_are_text() {
    for text in [
        r#"{"a": {"b": 1}}"#,
        "{type, score}",
        "{} {0} {0.5}",
        "${HOME} ${inputs} ${user.name}",
        "{print $1}",
        "{a..z} {a-z}",
        "{ inputs.a }",
        "{inputs.}",
        "{inputs.a",
        "{{ a }}",
        "}{",
    ] {
        assert_eq!(rendered(text), text);
    }
}

#[test]
fn references_are_replaced_once() {
    for (text, expected) in [
        ("{inputs.a}{inputs.n}", "A3"),
        ("{inputs.list}", r#"["x",{"y":true}]"#),
        ("{inputs.list.1.y}", "true"),
        ("{inputs.名-稱}", "林"),
        (r#"{"n": {inputs.n}}"#, r#"{"n": 3}"#),
        ("${inputs.n}", "$3"),
        ("{inputs.again}", "{inputs.a}"),
    ] {
        assert_eq!(rendered(text), expected);
    }
}

#[test]
fn doubled_braces_write_a_reference_as_text() {
    assert_eq!(
        rendered("{{inputs.a}} {{print}} ${{a.b}} {{{a}}} {{a}}{{b}}"),
        "{inputs.a} {print} ${a.b} {{a}} {a}{b}"
    );
}

#[test]
fn a_value_in_a_glob_is_literal() {
    let StepKind::Map(map) =
        only(json!({"type": "map", "over": "{inputs.folder}/*.{md,txt}", "do": [agent(json!({}))]}))
    else {
        unreachable!()
    };
    let Over::Glob(glob) = map.over else { panic!() };
    assert_eq!(glob.render_glob(from(&json!({"folder": "[1]*"}))).unwrap(), r"\[1\]\*/*.{md,txt}");
}

#[test]
fn a_lone_reference_keeps_its_type() {
    let args = json!({"n": "{inputs.n}", "text": "#{inputs.n}", "deep": [{"n": "{inputs.n}"}, null, 1.5]});
    let StepKind::Capability(call) =
        only(json!({"type": "capability", "call": "create_entity", "type_name": "t", "args": args}))
    else {
        unreachable!()
    };
    let arguments = call.render(from(&json!({"n": 3}))).unwrap();
    assert_eq!(arguments["args"], json!({"n": 3, "text": "#3", "deep": [{"n": 3}, null, 1.5]}));
}

#[test]
fn a_lone_reference_to_a_list_fills_a_list_of_texts() {
    let inputs = json!({"paths": ["a.md", null, "b.md"]});
    assert_eq!(prompt("{inputs.paths}").render_each(from(&inputs)).unwrap(), ["a.md", "b.md"]);
    assert_eq!(prompt("in/{inputs.paths.0}").render_each(from(&inputs)).unwrap(), ["in/a.md"]);
}

#[test]
fn every_check_renders_to_the_form_that_code_sends() {
    for written in [
        json!({"file_nonempty": {"path": "{inputs.a}.md"}}),
        json!({"choice_in": {"path": "p.json", "key": "{inputs.a}", "allowed": ["{inputs.a}", 2]}}),
        json!({"collection_has": {"collection": "{inputs.a}", "path": "p"}}),
        json!({"exec": {"run": ["test", "{inputs.a}"]}}),
        json!({"llm_judge": {"criteria": "Mentions {inputs.a}"}}),
    ] {
        let StepKind::Agent(step) = only(agent(json!({"check": written}))) else { unreachable!() };
        let check = step.check.unwrap().render(from(&json!({"a": "A"}))).unwrap();
        let sent: Value = written.to_string().replace("{inputs.a}", "A").parse().unwrap();
        assert_eq!(json!(check), sent);
        assert_eq!(serde_json::from_value::<Check>(sent).unwrap(), check);
    }
}

#[test]
fn allowed_choices_that_turn_out_to_be_no_list_are_refused() {
    let check = json!({"choice_in": {"path": "p.json", "key": "k", "allowed": "{inputs.a}"}});
    let StepKind::Agent(step) = only(agent(json!({"check": check}))) else { unreachable!() };
    let error = step.check.unwrap().render(from(&json!({"a": "notes"}))).unwrap_err();
    assert_eq!(error.to_string(), r#"`allowed` of `choice_in` must be a list, not "notes""#);
}

#[test]
fn requirements_are_rendered_and_name_all_that_is_lacking() {
    let StepKind::Agent(step) = only(agent(json!({"requires": {"contains": ["# {inputs.a}"], "min_length": 5}})))
    else {
        unreachable!()
    };
    let requires = step.requires.render(from(&json!({"a": "週報"}))).unwrap();
    assert_eq!(requires, Requires { contains: vec!["# 週報".into()], min_length: 5 });
    assert_eq!(requires.verify("# 週報。"), Ok(()));
    let feedback = "the text must contain \"# 週報\"; the text must have at least 5 characters, and has 2";
    assert_eq!(requires.verify(" 週報\n\n\n").unwrap_err(), feedback);
}
