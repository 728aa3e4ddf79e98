use std::sync::Arc;

use cairn_model::{Embedder, ModelSettings, Models};
use cairn_testkit::{Raw, ScriptedModel};
use serde_json::{Value, json};

use crate::support::settings;

/// The chat model is the embedded one, so the URL belongs to the embedder's provider.
fn embedder(name: &str, server: &ScriptedModel) -> Arc<dyn Embedder> {
    let settings = ModelSettings { embedder: Some(name.into()), ..settings("local:", &server.url()) };
    Models::new(settings).embedder().unwrap().unwrap()
}

#[tokio::test]
async fn vectors_come_in_order_and_at_unit_length() {
    let server = ScriptedModel::start();
    server.on_call("/v1/embeddings", |call| {
        let texts = call.body["input"].as_array().unwrap().iter().enumerate().rev();
        let data =
            texts.map(|(index, text)| json!({"index": index, "embedding": if text == "a" { [3, 4] } else { [0, 2] }}));
        Raw::new(200, json!({"data": data.collect::<Value>()}))
    });
    let embedder = embedder("openai:e", &server);
    let texts: Vec<String> = (0..70).map(|number| if number % 3 == 0 { "a" } else { "b" }.into()).collect();
    let expected: Vec<_> = texts.iter().map(|text| if text == "a" { [0.6, 0.8] } else { [0.0, 1.0] }).collect();
    assert_eq!(embedder.embed(&texts).await.unwrap(), expected);
    assert_eq!(embedder.dimensions(), Some(2));
    assert_eq!(server.calls().len(), 3);
}

#[tokio::test]
async fn a_missing_or_differently_sized_vector_is_an_error() {
    let server = ScriptedModel::start();
    let answers = [json!([[1, 0]]), json!([]), json!([[1, 0, 0]])];
    server.on("/api/embed", answers.map(|vectors| Raw::new(200, json!({"embeddings": vectors}))));
    let (embedder, texts) = (embedder("ollama:e", &server), ["a".to_owned()]);
    assert_eq!(embedder.embed(&texts).await.unwrap(), [[1.0, 0.0]]);
    assert!(embedder.embed(&texts).await.is_err());
    assert!(embedder.embed(&texts).await.is_err());
}
