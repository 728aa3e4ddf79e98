//! Even a model that writes nonsense keeps to the request's shape and limits.

use cairn_model::{Image, Message, ModelError, Request, Silent, ToolDefinition};
use serde_json::{Value, json};

use crate::tiny;

fn with_schema(schema: Value) -> Request {
    Request { schema: Some(schema), max_output_tokens: Some(4000), ..Request::prompt("Go") }
}

#[tokio::test]
async fn fields_come_in_order_and_strings_end() {
    let request = with_schema(json!({
        "type": "object",
        "properties": {"zone": {"enum": ["north", "南"]}, "about": {"type": "string"}, "done": {"type": "boolean"}},
        "required": ["about", "done", "zone"],
    }));
    let mut longest = 0;
    for seed in 0..6 {
        let (model, _root) = tiny::model(seed);
        let text = model.complete(&request, &Silent).await.unwrap().text;
        let object: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(object.as_object().unwrap().keys().collect::<Vec<_>>(), ["zone", "about", "done"]);
        assert!(object["zone"] == "north" || object["zone"] == "南");
        longest = longest.max(object["about"].as_str().unwrap().chars().count());
    }
    assert!((600..=901).contains(&longest), "{longest}");
}

#[tokio::test]
async fn with_tools_and_a_schema_a_reply_fits_one_of_them() {
    let parameters = json!({"type": "object", "properties": {"on": {"type": "boolean"}}, "required": ["on"]});
    let tool =
        |name: &str| ToolDefinition { name: name.into(), description: "".into(), parameters: parameters.clone() };
    let request = Request { tools: vec![tool("lamp"), tool("say \"hi\"")], ..with_schema(json!({"const": {"a": 1}})) };
    let (mut calls, mut answers) = (0, 0);
    for seed in 0..16 {
        let (model, _root) = tiny::model(seed);
        let reply = model.complete(&request, &Silent).await.unwrap();
        assert_eq!(reply.text, if reply.tool_calls.is_empty() { r#"{"a": 1}"# } else { "" });
        answers += usize::from(reply.tool_calls.is_empty());
        for call in reply.tool_calls {
            assert!(request.tools.iter().any(|tool| tool.name == call.name));
            assert!(serde_json::from_str::<Value>(&call.arguments).unwrap()["on"].is_boolean());
            calls += 1;
        }
    }
    assert!(calls > 0 && answers > 0, "{calls} calls, {answers} answers");
}

#[tokio::test]
async fn a_second_try_can_differ() {
    let (model, _root) = tiny::model(0);
    let mut request = with_schema(json!({"type": "string", "pattern": "^[a-z]{40}$"}));
    request.messages.extend([Message::assistant("no"), Message::user("Try again.")]);
    let (first, second) = tokio::join!(model.complete(&request, &Silent), model.complete(&request, &Silent));
    assert_ne!(first.unwrap().text, second.unwrap().text);
}

#[tokio::test]
async fn a_reply_past_its_limit_is_no_result() {
    let (model, _root) = tiny::model(0);
    let request = Request { max_output_tokens: Some(9), ..with_schema(json!({"type": "string", "minLength": 20})) };
    assert!(matches!(model.complete(&request, &Silent).await, Err(ModelError::CutOff { usage: Some(_), .. })));
}

#[tokio::test]
async fn a_long_prompt_is_refused_with_both_numbers() {
    let (model, _root) = tiny::model(0);
    let error = model.complete(&Request::prompt("a".repeat(5000)), &Silent).await.unwrap_err();
    assert!(matches!(error, ModelError::TooLong { tokens: Some(5000..5100), window: Some(tiny::WINDOW), .. }));
    let error = model.complete(&Request::prompt("a".repeat(50_000_000)), &Silent).await.unwrap_err();
    assert!(matches!(error, ModelError::TooLong { window: Some(tiny::WINDOW), .. }));
}

#[tokio::test]
async fn what_cannot_be_done_fails_only_its_own_request() {
    let (model, _root) = tiny::model(0);
    let impossible = with_schema(json!({"type": "integer", "minimum": 2, "maximum": 1}));
    assert!(matches!(model.complete(&impossible, &Silent).await, Err(ModelError::Rejected { .. })));
    let images = vec![Image { media_type: "image/png", bytes: Default::default() }];
    let picture = Request { messages: vec![Message::User { text: "Look".into(), images }], ..Request::default() };
    assert!(matches!(model.complete(&picture, &Silent).await, Err(ModelError::NoVision { .. })));
    tiny::ask(&*model).await.unwrap();
}
