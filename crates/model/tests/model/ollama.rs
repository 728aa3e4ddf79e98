use cairn_model::{Message, ModelError, Request};
use cairn_testkit::{Answer, Raw};
use serde_json::{Value, json};

use crate::support::{Fixture, following, image, with_tool};

const WINDOW: u64 = 65_536;

fn fixture<A: Into<Answer>>(answers: impl IntoIterator<Item = A>) -> Fixture {
    let fixture = Fixture::new("ollama:qwen:8b", "/api/chat", answers);
    let info = json!({"general.architecture": "qwen", "qwen.context_length": WINDOW});
    fixture
        .server
        .on("/api/show", [Raw::new(200, json!({"model_info": info, "capabilities": ["completion", "tools"]}))]);
    fixture
}

fn lines(message: Value, prompt_tokens: u64) -> Raw {
    let end = json!({"done": true, "done_reason": "stop", "prompt_eval_count": prompt_tokens, "eval_count": 2});
    Raw::new(200, format!("{}\n{end}\n", json!({"message": message, "done": false})))
}

#[tokio::test]
async fn tools_work_and_cutting_is_forbidden() {
    let message = json!({"thinking": "hm", "tool_calls": [{"function": {"name": "a", "arguments": {"x": 1}}}]});
    let fixture = fixture([lines(message, 10)]);
    let reply = fixture.ask().await.unwrap();
    assert_eq!((&*reply.text, &*reply.tool_calls[0].arguments), ("", r#"{"x":1}"#));
    fixture.send(&following(with_tool("a"), &reply, &[])).await.unwrap();
    let body = fixture.last_body();
    assert_eq!(body["model"], "qwen:8b");
    assert_eq!((&body["truncate"], &body["options"]["num_ctx"]), (&json!(false), &json!(8192)));
    assert_eq!(body["messages"][1]["thinking"], "hm");
    assert_eq!(body["messages"][2]["tool_name"], "a");
    let paths: Vec<_> = fixture.server.calls().into_iter().map(|call| call.path).collect();
    assert_eq!(paths, ["/api/show", "/api/chat", "/api/chat"]);
}

#[tokio::test]
async fn a_prompt_is_read_whole_or_refused_whichever_way_the_server_cuts() {
    let ways: [fn(u64) -> Raw; 3] = [
        |context| lines(json!({"content": "from part"}), context - 1),
        |context| lines(json!({"content": "from part"}), context / 2 + 2),
        |_| Raw::new(400, json!({"error": "the input length exceeds the context length"})),
    ];
    for overflow in ways {
        // Each digit is a token, three times what the client expects.
        let fixture = fixture([Answer::with(move |call| {
            let (tokens, context) = (call.text().len() as u64, call.body["options"]["num_ctx"].as_u64().unwrap());
            assert!(context <= WINDOW);
            if tokens < context { lines(json!({"content": "from all"}), tokens) } else { overflow(context) }
        })]);
        assert_eq!(fixture.send(&Request::prompt("7".repeat(30_000))).await.unwrap().text, "from all");
        assert_eq!(*fixture.heard.text.lock(), "from all");
        let error = fixture.send(&Request::prompt("7".repeat(70_000))).await.unwrap_err();
        assert!(matches!(error, ModelError::TooLong { window: Some(65_536), .. }), "{error}");
    }
}

#[tokio::test]
async fn a_model_without_vision_is_not_sent_images() {
    let fixture = fixture([lines(json!({"content": "a cat, surely"}), 10)]);
    let messages = vec![Message::User { text: "What is it?".into(), images: vec![image()] }];
    let error = fixture.send(&Request { messages, ..Request::default() }).await.unwrap_err();
    assert!(matches!(error, ModelError::NoVision { .. }));
}

#[tokio::test]
async fn a_model_that_is_not_there_is_to_be_pulled() {
    let fixture =
        Fixture::new("ollama:qwen:8b", "/api/show", [Raw::new(404, json!({"error": "model 'qwen:8b' not found"}))]);
    assert!(fixture.ask().await.unwrap_err().to_string().contains("`ollama pull qwen:8b`"));
}

#[tokio::test]
async fn a_stream_without_its_last_line_is_retried() {
    let half = json!({"message": {"content": "half"}});
    let crashed = format!("{half}\n{}\n", json!({"error": "the runner stopped"}));
    let fixture = fixture([Raw::new(200, half), Raw::new(200, crashed), lines(json!({"content": "whole"}), 10)]);
    assert_eq!(fixture.ask().await.unwrap().text, "whole");
}
