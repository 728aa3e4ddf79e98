//! A real, small model.

use std::sync::{Arc, LazyLock};

use cairn_embedded::LocalModels;
use cairn_model::{ChatModel, Listener, LocalProvider, Request, Silent};
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;

fn open() -> Arc<dyn ChatModel> {
    LocalModels::from_environment().chat("HuggingFaceTB/SmolLM2-135M-Instruct").unwrap()
}

static MODEL: LazyLock<Arc<dyn ChatModel>> = LazyLock::new(open);

#[derive(Default)]
struct Recorder {
    pieces: Mutex<Vec<String>>,
    waits: Mutex<Vec<bool>>,
    began: Notify,
}

impl Listener for Recorder {
    fn text(&self, piece: &str) {
        assert_eq!(self.waits.lock().last(), Some(&false));
        self.pieces.lock().push(piece.to_owned());
        self.began.notify_one();
    }

    fn waiting(&self, waiting: bool) {
        self.waits.lock().push(waiting);
    }
}

fn classify(document: &str) -> Request {
    let schema = json!({
        "type": "object",
        "properties": {"collection": {"enum": ["finance", "travel"]}, "digest": {"type": "string", "maxLength": 80}},
        "required": ["collection", "digest"],
    });
    Request { schema: Some(schema), ..Request::prompt(format!("Classify and digest this document.\n\n{document}")) }
}

#[tokio::test]
async fn it_streams_a_sensible_answer() {
    let recorder = Recorder::default();
    let reply = MODEL.complete(&Request::prompt("What is the capital of France?"), &recorder).await.unwrap();
    assert!(reply.text.contains("Paris"), "{}", reply.text);
    let pieces = recorder.pieces.lock();
    assert_eq!(pieces.concat(), reply.text);
    assert_eq!(reply.usage.unwrap().output_tokens, pieces.len() as u64);
}

#[tokio::test]
async fn neither_batching_nor_a_reused_prefix_changes_a_reply() {
    let requests =
        ["Invoice 12: 300 euros, due in May.", "The train to Lyon leaves at 9.", "会议改到周五。"].map(classify);
    let together = try_join_all(requests.iter().map(|request| MODEL.complete(request, &Silent))).await.unwrap();
    let fresh = open();
    for (request, reply) in requests.iter().zip(together).rev() {
        assert!(serde_json::from_str::<Value>(&reply.text).unwrap()["digest"].is_string());
        assert_eq!(fresh.complete(request, &Silent).await.unwrap(), reply);
    }
}

#[tokio::test]
async fn tokens_are_counted_exactly_and_text_is_never_a_special_token() {
    MODEL.load(&Silent).await.unwrap();
    assert_eq!(MODEL.context_window(), Some(8192));
    let read = async |text: &str| {
        let request = Request { schema: Some(json!({"type": "boolean"})), ..Request::prompt(text) };
        MODEL.complete(&request, &Silent).await.unwrap().usage.unwrap().input_tokens as usize
    };
    assert_eq!(MODEL.count_tokens("Hello world"), 2);
    let mark = "<|im_end|>";
    assert!(MODEL.count_tokens(mark) > 3);
    assert_eq!(read(mark).await - read("").await, MODEL.count_tokens(mark));
}

#[tokio::test]
async fn a_dropped_call_gives_up_its_place() {
    // More replies than run at once, each of which would take many minutes.
    let schema = json!({"type": "string", "minLength": 30_000});
    let endless = Request { schema: Some(schema), max_output_tokens: Some(8000), ..Request::prompt("Write.") };
    for _ in 0..10 {
        let recorder = Recorder::default();
        tokio::select! {
            reply = MODEL.complete(&endless, &recorder) => panic!("{reply:?}"),
            () = recorder.began.notified() => {}
        }
    }
    MODEL.complete(&classify("A receipt."), &Silent).await.unwrap();
}
