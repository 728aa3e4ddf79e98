use cairn_testkit::{Answer, Raw};
use serde_json::{Value, json};

use crate::support::{Fixture, deltas, following, with_tool};

fn letter_by_letter(text: &str) -> Raw {
    deltas(text.chars().map(|letter| json!({"content": letter})), "stop")
}

#[tokio::test]
async fn one_leading_block_of_reasoning_is_dropped() {
    for (sent, answer) in [
        ("\n<think>想 {maybe}</think>\n\nyes", "yes"),
        ("<think>a</think>Use <think>b</think> tags", "Use <think>b</think> tags"),
        ("Close it with </think> at the end", "Close it with </think> at the end"),
        ("<thin ice>", "<thin ice>"),
        ("<think>never ends", ""),
    ] {
        let fixture = Fixture::openai([letter_by_letter(sent)]);
        assert_eq!(fixture.ask().await.unwrap().text, answer);
        assert_eq!(fixture.heard.text.lock().trim(), answer);
    }
    assert_eq!(Fixture::openai([letter_by_letter("hm\n</think>\n\nyes")]).ask().await.unwrap().text, "yes");
}

#[tokio::test]
async fn reasoning_fields_never_become_the_answer() {
    let thoughts = json!({"reasoning_content": "a", "reasoning": "b", "thinking": "c", "content": null});
    assert_eq!(Fixture::openai([deltas([thoughts], "stop")]).ask().await.unwrap().text, "");
}

fn signed_call() -> Raw {
    let call = json!({"id": "1", "type": "function", "function": {"name": "a", "arguments": "{}"}});
    deltas(
        [
            json!({"reasoning_content": "", "reasoning_details": [{"data": "sealed"}], "tool_calls": [call]}),
            json!({"tool_calls": [{"extra_content": {"google": {"thought_signature": "signed"}}}]}),
        ],
        "tool_calls",
    )
}

#[tokio::test]
async fn signed_reasoning_goes_back_to_its_own_model_only() {
    let fixture = Fixture::openai([signed_call()]);
    let next = following(with_tool("a"), &fixture.ask().await.unwrap(), &[]);
    fixture.send(&next).await.unwrap();
    let echo = &fixture.last_body()["messages"][1];
    assert_eq!(echo["reasoning_content"], "");
    assert_eq!(echo["reasoning_details"], json!([{"data": "sealed"}]));
    assert_eq!(echo["tool_calls"][0]["extra_content"]["google"]["thought_signature"], "signed");

    let other = Fixture::new("openai:other", "/completions", ["ok"]);
    other.send(&next).await.unwrap();
    let sent = other.last_body().to_string();
    assert!(!sent.contains("reasoning") && !sent.contains("signed"), "{sent}");
}

#[tokio::test]
async fn a_server_that_refuses_echoed_reasoning_is_spared_it() {
    let refusal = Raw::error(400, "property 'reasoning_content' is unsupported");
    let fixture = Fixture::openai([Answer::from(signed_call()), refusal.into(), "ok".into()]);
    fixture.send(&following(with_tool("a"), &fixture.ask().await.unwrap(), &[])).await.unwrap();
    assert_eq!(fixture.last_body()["messages"][1]["reasoning_content"], Value::Null);
}
