//! A Llama of a few kilobytes with random weights: it loads at once and writes nonsense.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cairn_embedded::LocalModels;
use cairn_model::{ChatModel, LocalProvider, ModelError, Reply, Request, Silent};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Map, json};
use tempfile::TempDir;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

pub type Files = BTreeMap<String, Vec<u8>>;

pub const WINDOW: usize = 4096;

/// One token for each byte, and ChatML's two.
pub fn files(seed: u64) -> Files {
    let config = json!({
        "model_type": "llama", "vocab_size": 258, "max_position_embeddings": WINDOW, "hidden_size": 32,
        "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "hidden_act": "silu",
        "rms_norm_eps": 1e-5,
    });
    let mut alphabet: Vec<char> = ByteLevel::alphabet().into_iter().collect();
    alphabet.sort_unstable();
    let vocabulary: Map<_, _> = alphabet.iter().zip(0..).map(|(byte, id)| (byte.to_string(), json!(id))).collect();
    let special = |id, content| {
        json!({"id": id, "content": content, "special": true,
               "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
    };
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false});
    let tokenizer = json!({
        "added_tokens": [special(256, "<|im_start|>"), special(257, "<|im_end|>")],
        "pre_tokenizer": bytes, "decoder": bytes, "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    });

    let mut shapes = vec![("model.norm".to_owned(), vec![32])];
    shapes.extend(["model.embed_tokens", "lm_head"].map(|name| (name.to_owned(), vec![258, 32])));
    let in_layer = |name| format!("model.layers.0.{name}");
    shapes.extend(["input_layernorm", "post_attention_layernorm"].map(|name| (in_layer(name.to_owned()), vec![32])));
    for name in ["self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down"] {
        shapes.push((in_layer(format!("{name}_proj")), vec![32, 32]));
    }
    let mut random = fastrand::Rng::with_seed(seed);
    // Louder weights for `<` make about half of these models begin a tool call where they may.
    let loud = alphabet.binary_search(&'<').unwrap();
    let mut values = |(name, shape): &(String, Vec<usize>)| {
        let scale = |index: usize| if name == "lm_head" && index / 32 == loud { 100.0 } else { 1.0 };
        (0..shape.iter().product()).flat_map(|index| ((random.f32() - 0.5) * scale(index)).to_le_bytes()).collect()
    };
    let data: Vec<Vec<u8>> = shapes.iter().map(&mut values).collect();
    let tensors = shapes
        .into_iter()
        .zip(&data)
        .map(|((name, shape), data)| (format!("{name}.weight"), TensorView::new(Dtype::F32, shape, data).unwrap()));

    Files::from([
        ("config.json".into(), config.to_string().into_bytes()),
        ("tokenizer.json".into(), tokenizer.to_string().into_bytes()),
        ("model.safetensors".into(), safetensors::serialize(tensors, None).unwrap()),
    ])
}

pub fn write(folder: &Path, files: &Files) {
    std::fs::create_dir_all(folder).unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.join(name), bytes).unwrap();
    }
}

/// The model in `root/model`, cached in `root/cache`.
pub fn open(root: &Path) -> Arc<dyn ChatModel> {
    let models = LocalModels::from_environment().with_cache(root.join("cache"));
    models.chat(root.join("model").to_str().unwrap()).unwrap()
}

pub fn model(seed: u64) -> (Arc<dyn ChatModel>, TempDir) {
    let root = TempDir::new().unwrap();
    write(&root.path().join("model"), &files(seed));
    (open(root.path()), root)
}

/// Asks for twenty letters, which depend on the weights.
pub async fn ask(model: &dyn ChatModel) -> Result<Reply, ModelError> {
    let schema = json!({"type": "string", "pattern": "^[a-z]{20}$"});
    model.complete(&Request { schema: Some(schema), ..Request::prompt("Hello") }, &Silent).await
}
