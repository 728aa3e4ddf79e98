//! Measures how fast an embedded model loads, reads and writes.
//!
//! `cargo run --release -p cairn-embedded --example chat-speed [OWNER/NAME]`

use std::time::Instant;

use cairn_embedded::{LocalModels, Progress};
use cairn_model::{ChatModel, LocalProvider, ModelError, Request, Silent, Usage};
use futures_util::future::join_all;
use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), ModelError> {
    let models = LocalModels::from_environment().with_progress(|_, progress| {
        if let Progress::Notice(notice) = progress {
            eprintln!("{notice}");
        }
    });
    let model = models.chat(&std::env::args().nth(1).unwrap_or_default())?;
    let start = Instant::now();
    model.load(&Silent).await?;
    println!("loading {}: {:.2} s", model.name(), start.elapsed().as_secs_f64());

    // The weights are paged in, and the short prompt is read, before anything is timed.
    measure(&*model, "Write a story.", 1, 1).await?;
    for replies in [1, 6] {
        let (usage, seconds) = measure(&*model, "Write a story.", 32, replies).await?;
        println!("writing {replies} at once: {:.1} tokens/s", usage.output_tokens as f64 / seconds);
    }
    let (usage, seconds) = measure(&*model, &"The pump in hall four needs a new bearing. ".repeat(50), 0, 1).await?;
    println!("reading {} tokens: {:.1} tokens/s", usage.input_tokens, usage.input_tokens as f64 / seconds);
    Ok(())
}

/// Asks for `replies` that are too long to end within `tokens`, so that each is cut off there.
async fn measure(model: &dyn ChatModel, prompt: &str, tokens: u32, replies: usize) -> Result<(Usage, f64), ModelError> {
    let schema = json!({"type": "string", "minLength": 2000});
    let request = Request { schema: Some(schema), max_output_tokens: Some(tokens), ..Request::prompt(prompt) };
    let start = Instant::now();
    let mut total = Usage::default();
    for outcome in join_all((0..replies).map(|_| model.complete(&request, &Silent))).await {
        match outcome {
            Err(ModelError::CutOff { usage, .. }) => total += usage.unwrap_or_default(),
            other => total += other?.usage.unwrap_or_default(),
        }
    }
    Ok((total, start.elapsed().as_secs_f64()))
}
