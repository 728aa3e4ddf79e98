use cairn_model::{ModelError, Request, Usage};
use cairn_testkit::Raw;
use serde_json::{Value, json};

use crate::support::{Fixture, KEY, following, image, with_schema, with_tool};

fn fixture(answers: impl IntoIterator<Item = Raw>) -> Fixture {
    Fixture::new("anthropic:m", "/v1/messages", answers)
}

/// The events of a message whose blocks are each given as a start and its deltas.
fn events(blocks: &[&[Value]], stop_reason: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 20, "cache_read_input_tokens": 5, "output_tokens": 1});
    let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];
    for (index, block) in blocks.iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block[0]}));
        events.extend(
            block[1..].iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
        events.extend([json!({"type": "ping"}), json!({"type": "content_block_stop", "index": index})]);
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 7}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn saying(text: &str, stop_reason: &str) -> Vec<Value> {
    events(&[&[json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text})]], stop_reason)
}

#[tokio::test]
async fn a_request_and_its_reply() {
    let fixture = fixture([Raw::events(saying("hi", "end_turn"))]);
    let reply = fixture.send(&Request { system: "Be brief.".into(), ..with_schema() }).await.unwrap();
    assert_eq!((&*reply.text, reply.usage), ("hi", Some(Usage { input_tokens: 25, output_tokens: 7 })));
    let call = &fixture.server.calls()[0];
    assert_eq!(call.path, "/v1/messages");
    assert_eq!(call.headers["x-api-key"], KEY);
    assert_eq!(call.body["system"], "Be brief.");
    assert_eq!(call.body["output_config"]["format"]["schema"], with_schema().schema.unwrap());
    assert!(call.body["max_tokens"].is_u64() && call.headers.contains_key("anthropic-version"));
}

#[tokio::test]
async fn reasoning_goes_back_whole_and_results_share_one_message() {
    let call = |id| json!({"type": "tool_use", "id": id, "name": "a", "input": {}});
    let piece = |text| json!({"type": "input_json_delta", "partial_json": text});
    let thinking =
        [json!({"type": "thinking", "thinking": ""}), json!({"type": "signature_delta", "signature": "signed"})];
    let redacted = json!({"type": "redacted_thinking", "data": "sealed"});
    let blocks: [&[Value]; 4] = [
        &thinking,
        std::slice::from_ref(&redacted),
        &[call("1"), piece(r#"{"x":"#), piece("1}")],
        &[call("2"), piece("")],
    ];
    let fixture = fixture([Raw::events(events(&blocks, "tool_use"))]);
    let reply = fixture.ask().await.unwrap();
    assert_eq!(reply.tool_calls.iter().map(|call| &call.arguments).collect::<Vec<_>>(), [r#"{"x":1}"#, "{}"]);

    fixture.send(&following(with_tool("a"), &reply, &[image()])).await.unwrap();
    let messages = &fixture.last_body()["messages"];
    let first = json!({"type": "tool_use", "id": "1", "name": "a", "input": {"x": 1}});
    let signed = json!({"type": "thinking", "thinking": "", "signature": "signed"});
    assert_eq!(messages[1]["content"], json!([signed, redacted, first, call("2")]));
    assert_eq!(messages.as_array().unwrap().len(), 3);
    assert_eq!(messages[2]["content"][1]["tool_use_id"], "2");
    assert_eq!(messages[2]["content"][1]["content"][0]["source"]["data"], "cG5n");
}

#[tokio::test]
async fn overload_and_a_broken_stream_are_retried() {
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let half = || saying("half", "end_turn").into_iter().take(3);
    let faults = [Raw::new(529, &overloaded), Raw::events(half().chain([overloaded])), Raw::events(half())];
    let fixture = fixture(faults.into_iter().chain([Raw::events(saying("whole", "end_turn"))]));
    assert_eq!(fixture.ask().await.unwrap().text, "whole");
}

#[tokio::test]
async fn only_an_ended_turn_is_a_reply() {
    let ending = async |reason| fixture([Raw::events(saying("{}", reason))]).ask().await;
    assert!(matches!(ending("max_tokens").await, Err(ModelError::CutOff { .. })));
    assert!(matches!(ending("model_context_window_exceeded").await, Err(ModelError::CutOff { .. })));
    assert!(matches!(ending("refusal").await, Err(ModelError::Refused { .. })));
}

#[tokio::test]
async fn an_older_model_gets_a_lower_limit_and_no_schema() {
    let fixture = fixture([
        Raw::error(400, "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens"),
        Raw::error(400, "This model does not support output format."),
        Raw::events(saying("hi", "end_turn")),
    ]);
    fixture.send(&with_schema()).await.unwrap();
    assert_eq!(fixture.last_body()["max_tokens"], 4096);
    assert!(fixture.last_body().get("output_config").is_none());
}
