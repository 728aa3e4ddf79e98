use std::sync::Arc;

use cairn_engine::{Boundary, Limits, Outcome, Pass, Reviews, RunFacts, Spent};
use cairn_language::{Environment, compile};
use cairn_testkit::Answer;
use cairn_workspace::WorkspacePath;
use serde_json::{Value, json};

use crate::support::Fixture;

/// Runs a workflow of one step, as a run of its own.
async fn run(fixture: &Fixture, step: &Value) -> Outcome {
    let plan = compile(&json!({"id": "w", "steps": [step]}).to_string(), &Environment::new("w")).unwrap().plan;
    let pass = Pass {
        workspace: fixture.context.trace().workspace().clone(),
        journal: "w".into(),
        run: RunFacts {
            id: fastrand::u64(..).to_string().into(),
            date: jiff::civil::date(2027, 1, 4),
            trigger: json!({}),
        },
        input_file: WorkspacePath::new("input.json").unwrap(),
        boundary: Boundary::default(),
        profile: None,
        reviews: Reviews::default(),
        services: fixture.context.services().clone(),
        limits: Limits::with_concurrency(4),
        spent: Spent::default(),
        events: Arc::new(|_| {}),
        stop: Default::default(),
    };
    pass.execute(&plan).await.outcome
}

#[tokio::test]
async fn what_a_tool_looked_at_makes_the_step_stale_and_nothing_else_does() {
    for (tool, arguments, changed) in [
        ("read_file", json!({"path": "in/a.md"}), "in/a.md"),
        ("read_file", json!({"path": "in/missing.md"}), "in/missing.md"),
        ("list_files", json!({"path": "in"}), "in/new.md"),
        ("search_files", json!({"path": "in", "query": "absent"}), "in/deep/b.md"),
        ("search_files", json!({"path": "in", "query": "absent"}), "in/deep/new.md"),
    ] {
        let fixture = Fixture::new();
        fixture.write("in/a.md", "one");
        fixture.write("in/deep/b.md", "one");
        fixture.model.on("ASK", [Answer::after_tools([Answer::tool(tool, arguments)], json!({"text": "ok"}))]);
        let step = json!({"type": "agent", "name": "a", "prompt": "ASK", "outputs": {"text": "str"}});
        for (written, attempts) in [("other.md", 1), ("unrelated.md", 0), (changed, 1)] {
            fixture.write(written, "two");
            assert!(matches!(run(&fixture, &step).await, Outcome::Done(_)));
            assert_eq!(fixture.model.asked("ASK").len(), attempts, "{tool} after {written}");
        }
    }
}

#[tokio::test]
async fn an_element_whose_own_file_is_unreadable_fails_and_one_that_only_met_it_does_not() {
    let fixture = Fixture::new();
    fixture.sample("locked.docx");
    fixture.write("plain.docx.txt", "text");
    let read = Answer::tool("read_file", json!({"path": "locked.docx"}));
    fixture.model.on("ASK", [Answer::after_tools([read], "a guess")]);
    let each = json!({"type": "agent", "name": "a", "prompt": "ASK {item}", "out": "out/{item}.md"});
    run(&fixture, &json!({"type": "map", "over": "*.docx*", "do": [each]})).await;
    assert_eq!(fixture.read("out/locked.docx.md"), None);
    assert_eq!(fixture.read("out/plain.docx.txt.md").unwrap(), "a guess");
}

#[tokio::test]
async fn a_cut_is_in_the_result_even_after_a_rejected_attempt() {
    let fixture = Fixture::new();
    fixture.write("long.md", "word ".repeat(5000));
    fixture.model.on("ASK", [Answer::Cut("{".into()), "prose".into(), json!({"text": "ok"}).into()]);
    let step = json!({"type": "agent", "name": "a", "prompt": "ASK", "attach": ["long.md"], "fit": 500, "outputs": {"text": "str"}});
    assert!(matches!(run(&fixture, &step).await, Outcome::Done(_)));
    let entry: Value = serde_json::from_str(&fixture.read(".workflow/w/step_a/main.json").unwrap()).unwrap();
    assert_eq!(entry["result"]["cut"], json!(["long.md"]));
    assert!(fixture.model.calls()[0].text().len() <= 1500);
}
