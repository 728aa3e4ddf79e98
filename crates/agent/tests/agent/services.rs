use cairn_engine::StepError;
use serde_json::json;

use crate::support::Fixture;

#[tokio::test]
async fn a_command_gives_its_exit_code_and_both_ends_of_long_output() {
    let fixture = Fixture::new();
    assert_eq!(fixture.tool("exec", json!({"command": "hi"})).await, "exit code 3\nstdout:\nhi\nstderr:\noops");
    let long = fixture.tool("exec", json!({"command": format!("start{}end", "字".repeat(100_000))})).await;
    assert!(
        long.len() < 50_000 && ["start", "bytes are left out", "end\nstderr"].iter().all(|part| long.contains(part))
    );
}

#[tokio::test]
async fn the_knowledge_tools_are_passed_on() {
    let fixture = Fixture::new();
    assert_eq!(fixture.tool("ask_knowledge_base", json!({"question": "why"})).await, "ask_knowledge_base: why");
    assert_eq!(fixture.tool("lookup_glossary", json!({"term": "CMP"})).await, "lookup_glossary: CMP");
}

#[tokio::test]
async fn only_a_fault_that_ends_the_run_ends_the_turn() {
    let fixture = Fixture::new();
    for (tool, argument) in [("exec", "command"), ("lookup_glossary", "term")] {
        assert_eq!(fixture.tool(tool, json!({argument: "fail"})).await, "Error: as told");
        assert!(matches!(fixture.try_tool(tool, json!({argument: "end the run"})).await, Err(StepError::Fatal(_))));
    }
}
