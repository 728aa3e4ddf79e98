use cairn_model::{Finish, ModelError};
use cairn_testkit::{Answer, Raw};
use serde_json::{Value, json};

use crate::support::{Fixture, deltas, following, with_tool};

fn fragment(index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: &str) -> Value {
    json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}})
}

fn stream(fragments: impl IntoIterator<Item = Value>, finish: &str) -> Raw {
    deltas(fragments.into_iter().map(|fragment| json!({"tool_calls": [fragment]})), finish)
}

#[tokio::test]
async fn fragments_are_merged_however_a_server_numbers_them() {
    let (a, b) = (Some("a"), Some("b"));
    let (zero, one) = (Some(0), Some(1));
    let (front, back) = (r#"{"x":"#, "1}");
    let whole = r#"{"x":1}"#;
    let cases = [
        (
            "interleaved",
            stream(
                [fragment(zero, a, a, front), fragment(one, b, b, "{}"), fragment(zero, None, None, back)],
                "tool_calls",
            ),
        ),
        (
            "no index",
            stream([fragment(None, a, a, front), fragment(None, None, None, back), fragment(None, b, b, "{}")], "stop"),
        ),
        (
            "one index",
            stream(
                [fragment(zero, a, a, whole), fragment(zero, b, b, "{"), fragment(zero, None, Some(""), "}")],
                "stop",
            ),
        ),
        ("empty ids", stream([fragment(None, Some(""), a, whole), fragment(None, Some(""), b, "")], "stop")),
        (
            "repeated id",
            stream([fragment(zero, a, a, front), fragment(zero, a, a, back), fragment(one, b, b, "")], "stop"),
        ),
        (
            "one chunk",
            deltas([json!({"tool_calls": [fragment(zero, a, a, whole), fragment(one, b, b, "{}")]})], "stop"),
        ),
        (
            "object",
            stream(
                [json!({"function": {"name": "a", "arguments": {"x": 1}}}), json!({"function": {"name": "b"}})],
                "stop",
            ),
        ),
    ];
    for (case, answer) in cases {
        let fixture = Fixture::openai([Answer::from(answer), "ok".into()]);
        let reply = fixture.ask().await.unwrap();
        let calls: Vec<_> = reply.tool_calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
        assert_eq!(calls, [("a", whole), ("b", "{}")], "{case}");
        assert_eq!(reply.finish, Finish::ToolCalls);
        assert_ne!(reply.tool_calls[0].id, reply.tool_calls[1].id);

        fixture.send(&following(with_tool("a"), &reply, &[])).await.unwrap();
        let messages = &fixture.last_body()["messages"];
        assert_eq!(messages[1]["tool_calls"][0]["function"]["arguments"], whole);
        assert_eq!(messages[1]["tool_calls"][1]["function"]["arguments"], "{}");
        assert_eq!(messages[1]["tool_calls"][1]["id"], messages[3]["tool_call_id"]);
    }
}

#[tokio::test]
async fn two_calls_run_together_stay_unparsable_and_are_not_echoed() {
    let glued =
        stream([fragment(Some(0), Some("1"), Some("a"), "{}"), fragment(Some(0), None, Some(""), "{}")], "stop");
    let fixture = Fixture::openai([glued]);
    let reply = fixture.ask().await.unwrap();
    assert_eq!((&*reply.tool_calls[0].name, &*reply.tool_calls[0].arguments), ("a", "{}{}"));
    fixture.send(&following(with_tool("a"), &reply, &[])).await.unwrap();
    assert_eq!(fixture.last_body()["messages"][1]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[tokio::test]
async fn a_call_that_was_cut_off_is_not_taken_for_one_without_arguments() {
    let fixture = Fixture::openai([stream([fragment(Some(0), Some("1"), Some("delete_all"), "")], "length")]);
    assert!(matches!(fixture.ask().await, Err(ModelError::CutOff { .. })));
}

#[tokio::test]
async fn names_that_providers_refuse_are_mapped_both_ways() {
    let fixture = Fixture::openai([Answer::with(|call| Answer::tool(call.tools()[0], json!({})))]);
    for name in ["files.read", "查詢", &"long".repeat(40)] {
        assert_eq!(fixture.send(&with_tool(name)).await.unwrap().tool_calls[0].name, name);
        let body = fixture.last_body();
        let sent = body["tools"][0]["function"]["name"].as_str().unwrap();
        assert!(sent.len() <= 64 && sent.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'), "{sent}");
    }
}
