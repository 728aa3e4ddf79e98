use std::time::Duration;

use cairn_model::{Finish, ModelError, Models, Request, Silent, Usage};
use cairn_testkit::{Answer, Raw, ScriptedModel, chunk};
use serde_json::json;

use crate::support::{Fixture, deltas, settings};

#[tokio::test]
async fn text_is_streamed_and_usage_is_read_after_the_finish() {
    let fixture = Fixture::openai(["hello there"]);
    let reply = fixture.ask().await.unwrap();
    assert_eq!(reply.usage, Some(Usage { input_tokens: 100, output_tokens: 10 }));
    assert_eq!(*fixture.heard.text.lock(), "hello there");
}

#[tokio::test]
async fn every_framing_gives_the_same_reply() {
    let piece = |text, finish| chunk(json!({"content": text}), finish);
    let (first, last) = (piece("蝕刻", None), piece("機台", Some("stop")));
    let unstreamed = json!({"choices": [{"message": {"content": "蝕刻機台"}, "finish_reason": "stop"}]});
    let parts = json!({"content": [{"type": "thinking", "text": "hm"}, {"type": "text", "text": "蝕刻機台"}]});
    for answer in [
        Raw::new(200, format!(": PROCESSING\r\n\r\ndata:{first}\r\n\r\nevent: x\r\ndata:{last}\r\n\r\ndata:[DONE]")),
        Raw::new(200, format!("data: {first}\ndata: {last}\ndata: [DONE]\n")),
        Raw::new(200, format!("data: {}\n\ndata: {last}\n\n", format!("{first:#}").replace('\n', "\ndata: "))),
        Raw::new(200, format!("\n\n{unstreamed:#}")),
        Raw::events([json!({"choices": []}), json!({"choices": [{"index": 0}]}), first.clone(), last.clone()]),
        Raw::events([piece("蝕刻", Some("stop")), last.clone()]).done(),
        Raw::events([first.clone(), piece("機台", None)]).done(),
        deltas([parts], "stop"),
    ] {
        for answer in [answer.clone(), answer.byte_by_byte()] {
            let reply = Fixture::openai([answer.clone()]).ask().await.unwrap();
            assert_eq!((&*reply.text, reply.usage), ("蝕刻機台", None), "{answer:?}");
        }
    }
}

#[tokio::test]
async fn a_server_that_stays_open_after_the_end_holds_nothing_up() {
    let fixture = Fixture::openai([deltas([json!({"content": "all"})], "stop").unfinished()]);
    assert_eq!(fixture.ask().await.unwrap().text, "all");
}

#[tokio::test]
async fn a_stream_that_falls_silent_is_given_up() {
    let server = ScriptedModel::start();
    server.on("ASK", [Raw::new(200, ": keep-alive\n\n").unfinished()]);
    for is_silence in [true, false] {
        let mut settings = settings("openai:m", &server.url());
        settings.patience.attempts = 1;
        *(if is_silence { &mut settings.patience.silence } else { &mut settings.patience.deadline }) =
            Duration::from_millis(20);
        let error = Models::new(settings).chat(None).unwrap().complete(&Request::prompt("ASK"), &Silent).await;
        assert!(error.unwrap_err().to_string().contains("took too long"));
    }
}

#[tokio::test]
async fn text_that_parses_is_no_reply_if_it_was_cut_or_filtered() {
    let ending = async |finish| Fixture::openai([deltas([json!({"content": "{}"})], finish)]).ask().await;
    assert!(matches!(ending("length").await, Err(ModelError::CutOff { .. })));
    assert!(matches!(ending("content_filter").await, Err(ModelError::Refused { .. })));
    assert_eq!(ending("eos").await.unwrap().finish, Finish::Other("eos".into()));
    let refusal = Fixture::openai([deltas([json!({"refusal": "I cannot"})], "stop")]).ask().await;
    assert!(refusal.unwrap_err().to_string().contains("I cannot"));
}

#[tokio::test]
async fn a_stream_of_nothing_is_an_error() {
    let error = Fixture::openai([Raw::events([]).done()]).ask().await.unwrap_err();
    assert!(error.to_string().contains("overflows"));
}

#[tokio::test]
async fn a_prompt_that_the_server_cut_silently_is_too_long() {
    let reading = |tokens: u64| {
        let usage = json!({"usage": {"prompt_tokens": tokens, "completion_tokens": 1}});
        Fixture::openai([Raw::events([chunk(json!({"content": "fine"}), Some("stop")), usage])])
    };
    let long = Request::prompt("word ".repeat(20_000));
    for cut in [2050, 4095, 4096] {
        assert!(matches!(reading(cut).send(&long).await, Err(ModelError::TooLong { .. })), "{cut}");
    }
    assert!(reading(20_010).send(&long).await.is_ok());
    assert!(reading(4096).send(&Request::prompt("word ".repeat(4090))).await.is_ok());
}

#[tokio::test]
async fn damaged_streams_never_give_part_of_a_reply() {
    let body = format!(
        "data: {}\n\ndata: {}\n\n",
        chunk(json!({"content": "前半"}), None),
        chunk(json!({"content": "後半"}), Some("stop"))
    );
    let fixture = Fixture::openai(["unused"]);
    for (end, _) in body.char_indices() {
        fixture.server.on("/v1/chat/completions", [Answer::from(Raw::new(200, &body[..end])), "前半後半".into()]);
        assert_eq!(fixture.ask().await.unwrap().text, "前半後半", "cut at {end}");
    }
}
