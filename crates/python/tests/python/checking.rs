use serde_json::json;

use crate::support::{Bench, NOTHING, assert_says};

fn problems(source: &str) -> Vec<String> {
    let manifest = serde_json::from_value(json!({"phases": [{"id": "p"}, {"id": "review"}]})).unwrap();
    Bench::new(source).script().check(&manifest).iter().map(ToString::to_string).collect()
}

#[test]
fn a_good_script_is_not_run() {
    assert_eq!(problems("print('noise')\nasync def run(wf, inputs): 1 / 0"), NOTHING);
}

#[test]
fn each_problem_has_its_place() {
    for (source, expected) in [
        ("def run(wf, inputs): pass", ["1:1", "must define `async def run(wf, inputs)`"]),
        ("async def run(wf): pass", ["1:1", "two arguments"]),
        ("\n\nx = 1\nimport absent", ["4:1", "No module named 'absent'"]),
        ("x = )", ["3:5", "SyntaxError"]),
        ("os._exit(3)", ["1:1", "status: 3"]),
        ("async def run(wf, _): await human_gate(wf, title='é', phase='reveiw')", ["3:61", "did you mean `review`"]),
    ] {
        assert_says(&problems(source).join("\n"), &expected);
    }
}
