use std::sync::Arc;

use async_trait::async_trait;
use cairn_agent::{Exchange, MAX_TOOL_ROUNDS, Tool, ToolError, ToolOutput};
use cairn_engine::{Activity, Agent, StepContext, StepError};
use cairn_model::ToolDefinition;
use cairn_testkit::{Answer, Raw, chunk};
use serde_json::{Value, json};

use crate::support::Fixture;

#[tokio::test]
async fn a_conversation_sees_the_system_prompt_and_its_own_turns_only() {
    let fixture = Fixture::with(|settings| settings.system_prompt = "Be kind.".into());
    fixture.say(&mut fixture.dialogue(&[]), "private").await.unwrap();
    let mut dialogue = fixture.dialogue(&[]).with_past(vec![Exchange { said: "earlier".into(), reply: "yes".into() }]);
    fixture.say(&mut dialogue, "first").await.unwrap();
    fixture.say(&mut dialogue, "second").await.unwrap();
    assert_eq!(fixture.last_call().text(), "Be kind.\nearlier\nyes\nfirst\nok\nsecond");
}

#[test]
fn a_step_gets_the_read_only_tools_within_the_ceiling() {
    let fixture = Fixture::with(|settings| settings.ceiling = Some(vec!["write_file".into(), "read_file".into()]));
    assert_eq!(*fixture.assistant.setup(None, None).unwrap().tools, ["read_file"]);
    let beyond = fixture.assistant.setup(None, Some(&["exec".into()])).unwrap_err();
    assert!(beyond.to_string().contains("`exec` is not available"));
    assert!(matches!(fixture.assistant.setup(Some("openai:unlisted"), None), Err(StepError::Fatal(_))));
}

#[tokio::test]
async fn the_model_is_told_of_its_mistakes_and_nothing_is_run() {
    let fixture = Fixture::new();
    let broken = json!({"tool_calls": [{"id": "1", "function": {"name": "read_file", "arguments": "{}{}"}}]});
    let mistakes = [
        Answer::tool("write_file", json!({"path": "x.md", "content": "x"})),
        Raw::events([chunk(broken, Some("stop"))]).into(),
        Answer::tool("read_file", json!({"paht": "x.md"})),
    ];
    fixture.model.on("ASK", [Answer::after_tools(mistakes, "sorry")]);
    assert_eq!(fixture.say(&mut fixture.dialogue(&["read_file"]), "ASK").await.unwrap().text, "sorry");
    let call = fixture.last_call();
    assert_eq!(call.tools(), ["read_file"]);
    for (result, words) in call.results().iter().zip(["not available; you have read_file", "valid JSON", "`path`"]) {
        assert!(result.starts_with("Error: ") && result.contains(words), "{result}");
    }
    assert_eq!(fixture.read("x.md"), None);
}

#[tokio::test]
async fn endless_tool_calls_end_at_the_limit() {
    let fixture = Fixture::new();
    fixture.model.on("ASK", [Answer::tool("list_files", json!({}))]);
    let error = fixture.say(&mut fixture.dialogue(&["list_files"]), "ASK").await.unwrap_err();
    assert!(matches!(&error, StepError::Failed(message) if message.contains("50 tool rounds")), "{error}");
    assert_eq!(fixture.last_call().results().len(), MAX_TOOL_ROUNDS);
}

#[tokio::test]
async fn a_cut_or_empty_reply_may_be_tried_again_and_is_paid_for() {
    for shortfall in [Answer::Cut("The three causes are".into()), " ".into(), "<think>only this</think>".into()] {
        let fixture = Fixture::new();
        fixture.model.on("ASK", [shortfall, "whole".into()]);
        let mut dialogue = fixture.dialogue(&[]);
        assert!(matches!(fixture.say(&mut dialogue, "ASK").await, Err(StepError::Rejected(_))));
        assert_eq!(fixture.say(&mut dialogue, "again").await.unwrap().text, "whole");
        let call = fixture.last_call();
        assert_eq!(
            call.messages().iter().map(|message| &message["role"]).collect::<Vec<_>>(),
            ["user", "assistant", "user"]
        );
        let charges =
            fixture.activities.lock().iter().filter(|activity| matches!(activity, Activity::Usage { .. })).count();
        assert_eq!(charges, 2);
    }
}

#[tokio::test]
async fn a_failure_reaches_as_far_as_its_cause() {
    let fixture = Fixture::new();
    fixture.model.on("ASK", [Raw::error(400, "bad request"), Raw::error(401, "Incorrect API key")]);
    assert!(matches!(fixture.say(&mut fixture.dialogue(&[]), "ASK").await, Err(StepError::Failed(_))));
    assert!(matches!(fixture.say(&mut fixture.dialogue(&[]), "ASK").await, Err(StepError::Fatal(_))));
}

#[tokio::test]
async fn the_transcript_tells_the_turn_in_order() {
    let fixture = Fixture::new();
    let broken = Raw::events([chunk(json!({"content": "ha"}), None)]);
    fixture.model.on("ASK", [Answer::tool("list_files", json!({})), broken.into(), "done".into()]);
    fixture.say(&mut fixture.dialogue(&["list_files"]), "ASK").await.unwrap();
    let activities = fixture.activities.lock();
    let told = activities.iter().filter_map(|activity| match activity {
        Activity::ToolCall { name, .. } => Some(name.as_str()),
        Activity::Text { text } | Activity::ToolResult { text, .. } => Some(text),
        Activity::Restarted { .. } => Some("restart"),
        _ => None,
    });
    assert_eq!(told.collect::<Vec<_>>(), ["list_files", "[The folder is empty.]", "ha", "restart", "done"]);
}

struct Echo(ToolDefinition);

#[async_trait]
impl Tool for Echo {
    fn definition(&self) -> &ToolDefinition {
        &self.0
    }

    async fn call(&self, arguments: Value, _: &StepContext) -> Result<ToolOutput, ToolError> {
        Ok(arguments.to_string().into())
    }
}

#[tokio::test]
async fn further_tools_plug_in() {
    let definition = ToolDefinition { name: "echo".into(), description: "Repeats.".into(), parameters: json!({}) };
    let fixture = Fixture::with(|settings| settings.extra_tools.push(Arc::new(Echo(definition))));
    assert_eq!(fixture.tool("echo", json!({"a": 1})).await, r#"{"a":1}"#);
    assert!(!fixture.assistant.setup(None, None).unwrap().tools.contains(&"echo".into()));
}
